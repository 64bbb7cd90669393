//! Reads several logs side by side, and fetches each entry's contents only once.
//!
//! Contents come from whichever validator lists their hash first, and are cached in a [`Recent`].
//! So no validator can hide an entry that another lists, and one that lists a hash whose contents
//! it cannot supply fails at that page.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::Cursor;
use paxpay_rpc::{CallError, Content, ContentHash, Depth, Listed, Listing};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout};

use crate::committee::Committee;
use crate::error::Result;

/// A scan starts at a multiple of this, so that many wallets ask for the same position.
const POSITION_STEP: u64 = 64;
/// How many entries' contents are cached. A log that lags the others by more has them fetched
/// again.
const KEPT_CONTENTS: usize = 4096;

/// Consecutive entries of one validator's log. Only the hashes have been checked.
#[derive(Clone)]
pub struct Page {
    /// The validator's part of each entry, with the entry's contents.
    pub entries: Vec<(Listed, Arc<Content>)>,
    /// The cursor just past these entries.
    pub next: Cursor,
    /// How many entries the validator says that it has beyond these.
    pub remaining: u64,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// Whether the log is being rebuilt after a recovery, and so may lack final requests.
    pub is_rebuilding: bool,
}

impl Page {
    fn new(listing: Listing, contents: impl Iterator<Item = Arc<Content>>) -> Self {
        Self {
            entries: listing.entries.into_iter().zip(contents).collect(),
            next: listing.next,
            remaining: listing.remaining,
            policy_epoch: listing.policy_epoch,
            is_rebuilding: listing.is_rebuilding,
        }
    }

    /// Whether there is more to read. An empty page ends a log, whatever it says.
    pub fn has_more(&self) -> bool {
        self.remaining > 0 && !self.entries.is_empty()
    }

    /// The position of the page's first entry.
    pub(super) fn start(&self) -> u64 {
        self.next.position.saturating_sub(self.entries.len() as u64)
    }

    /// Leaves out the entries before `cursor`, if that lies in this page.
    pub fn skip_to(&mut self, cursor: Cursor) {
        if cursor.incarnation == self.next.incarnation && cursor.position <= self.next.position {
            let read = cursor.position.saturating_sub(self.start());
            self.entries.drain(..read as usize);
        }
    }
}

/// Whether a listing that was asked for at `cursor` is of the log that the cursor belongs to. A log
/// that has been rebuilt, or has become shorter, is read again from its start.
pub(super) fn continues(listing: &Listing, cursor: Cursor) -> bool {
    cursor.position == 0
        || listing.next.incarnation == cursor.incarnation
            && listing.next.position >= cursor.position
}

/// One reading of the logs, over connections of its own.
pub struct Download {
    committee: Committee,
    depth: Depth,
    known: Mutex<Recent<ContentHash, Arc<Content>>>,
    /// Held by the reader that is fetching contents, which the others are likely to need too.
    fetching: Mutex<Arc<tokio::sync::Mutex<()>>>,
}

impl Download {
    /// Prepares to read the logs at `depth`. No validator is contacted until a page is asked for.
    pub fn new(committee: &Committee, depth: Depth) -> Result<Self> {
        Ok(Self {
            committee: committee.isolated()?,
            depth,
            known: Mutex::new(Recent::new(KEPT_CONTENTS)),
            fetching: Mutex::default(),
        })
    }

    pub(super) fn committee(&self) -> &Committee {
        &self.committee
    }

    /// The first page of a scan of one validator's log. `saved` says, by seat, where earlier scans
    /// stopped.
    ///
    /// After a change of committee, a log that has never been read is begun at a landmark, past the
    /// entries that those scans saw in the former committee's logs.
    pub async fn resume(&self, validator: u16, saved: &[Cursor]) -> Result<Page, CallError> {
        let mut cursor = saved
            .get(usize::from(validator))
            .copied()
            .unwrap_or_default();
        if cursor == Cursor::default() {
            cursor = self
                .last_landmark(validator, saved)
                .await?
                .unwrap_or(cursor);
        }
        self.resume_at(validator, cursor).await
    }

    /// The last landmark in a new member's log that the `saved` cursors have passed. All landmarks
    /// are fetched and compared here, so that the cursors, which could identify the wallet, are not
    /// sent.
    async fn last_landmark(
        &self,
        validator: u16,
        saved: &[Cursor],
    ) -> Result<Option<Cursor>, CallError> {
        let file = self.committee.file();
        let Some(former) = file.era_of(validator).and_then(|era| file.era_before(era)) else {
            return Ok(None);
        };
        let seats = former.seats();
        let read = saved
            .get(seats.start.into()..seats.end.into())
            .unwrap_or_default();
        let report = self.committee.validator(validator)?.handover().await?;
        let mut landmarks = report.landmarks.into_iter();
        Ok(landmarks
            .rfind(|landmark| landmark.is_behind(read))
            .map(|landmark| landmark.cursor))
    }

    /// A page that begins at `saved` or a little before. The validator chose that cursor, and could
    /// recognise the wallet by it. So the position is rounded down, and the incarnation is not sent
    /// at all.
    async fn resume_at(&self, validator: u16, saved: Cursor) -> Result<Page, CallError> {
        let position = saved.position - saved.position % POSITION_STEP;
        self.go_on(validator, Cursor { position, ..saved }).await
    }

    /// The page at `cursor`, which is where an earlier page of this download ended. If the log has
    /// been rebuilt or has become shorter, its first page is returned instead.
    pub async fn go_on(&self, validator: u16, mut cursor: Cursor) -> Result<Page, CallError> {
        let link = self.committee.validator(validator)?;
        loop {
            let asked = Instant::now();
            let listing = link.list_log(cursor.position, self.depth).await?;
            if continues(&listing, cursor) {
                let filled = self.fill(validator, cursor.position, listing, asked.elapsed());
                return filled.await;
            }
            cursor = Cursor::default();
        }
    }

    /// Takes the turn to fetch contents. It waits for another reader's fetch only about as long as
    /// an honest one takes. It then replaces the lock, so that nobody waits for that fetch again.
    async fn turn_to_fetch(&self, round_trip: Duration) -> OwnedMutexGuard<()> {
        let patience = self.committee.settings().grace().max(4 * round_trip);
        loop {
            let turns = self.fetching.lock().clone();
            if let Ok(turn) = timeout(patience, turns.clone().lock_owned()).await {
                return turn;
            }
            let mut current = self.fetching.lock();
            if Arc::ptr_eq(&current, &turns) {
                *current = Arc::default();
            }
        }
    }

    /// Adds the cached contents of `entries` to `found`, and returns the indexes of the entries
    /// that are still missing. An entry that is listed twice has only its first index returned.
    fn look_up(
        &self,
        entries: &[Listed],
        found: &mut HashMap<ContentHash, Arc<Content>>,
    ) -> Vec<u8> {
        let (known, mut missing) = (self.known.lock(), HashMap::new());
        for (place, Listed { hash, .. }) in (0..=u8::MAX).zip(entries) {
            match known.get(hash) {
                Some(content) => drop(found.insert(*hash, content.clone())),
                None if found.contains_key(hash) => {}
                None => drop(missing.entry(*hash).or_insert(place)),
            }
        }
        let mut places: Vec<_> = missing.into_values().collect();
        places.sort_unstable();
        places
    }

    /// Makes a page of a listing that was asked for at `position`, by fetching from `validator` the
    /// contents that are not cached.
    pub(super) async fn fill(
        &self,
        validator: u16,
        position: u64,
        listing: Listing,
        round_trip: Duration,
    ) -> Result<Page, CallError> {
        let link = self.committee.validator(validator)?;
        self.committee
            .keep_up(link, listing.network_version)
            .await?;
        let mut found = HashMap::new();
        if !self.look_up(&listing.entries, &mut found).is_empty() {
            let _turn = self.turn_to_fetch(round_trip).await;
            let missing = self.look_up(&listing.entries, &mut found);
            if !missing.is_empty() {
                let contents = link.log_contents(position, self.depth, missing).await?;
                let mut known = self.known.lock();
                for content in contents
                    .into_iter()
                    .filter(|content| content.depth() == self.depth)
                {
                    let (hash, content) = (content.hash(), Arc::new(content));
                    known.insert(hash, content.clone());
                    found.insert(hash, content);
                }
            }
        }
        let content_of = |listed: &Listed| found.get(&listed.hash).cloned();
        let contents: Option<Vec<_>> = listing.entries.iter().map(content_of).collect();
        let contents = contents
            .ok_or_else(|| CallError::bad_answer("it lists an entry that it does not have"))?;
        Ok(Page::new(listing, contents.into_iter()))
    }
}

/// A map that forgets its oldest entries. It keeps at least the last `generation` entries, and at
/// most twice as many.
pub struct Recent<K, V> {
    generation: usize,
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// An empty map.
    pub fn new(generation: usize) -> Self {
        Self {
            generation,
            young: HashMap::new(),
            old: HashMap::new(),
        }
    }

    /// The value under `key`, unless it has been forgotten.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    /// Adds an entry.
    pub fn insert(&mut self, key: K, value: V) {
        if self.young.len() == self.generation {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, value);
    }
}
