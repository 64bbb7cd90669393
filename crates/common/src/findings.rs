//! What a vault keeps from reading the validators' logs: how far it has read each log, the entries
//! of interest, and the validators' time stamps.
//!
//! Reading has two steps. A scan *files* each entry of interest as a [`Sighting`], unchecked.
//! [`drain`] later hands the sightings to the vault's owner, who checks them and *takes them in*.
//!
//! A validator is known by its *seat*, a number that counts on from one committee to the next.
//! Everything here that touches a vault blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Page, Result};
use paxpay_protocol::{Bytes, CheckedNetwork, Cursor, Era, Id, LogEntry, StampedEntry};
use paxpay_rpc::{Content, ContentHash, Depth, Listed};
use paxpay_vault::{Record, Transaction, Vault, record};

/// How many filed entries are taken in with one transaction.
const ENTRIES_PER_WRITE: u32 = 64;

/// The position that has been reached in each validator's log. The list is indexed by seat, and
/// ends with the latest committee that has been read. A vault without this record reads every log
/// from its start.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Cursors(pub Vec<Cursor>);
record!(Cursors, "cursors", 1, |_| -> () {});

impl Cursors {
    /// Whether the list lacks seats of `era`, which means that the vault has not yet read that
    /// committee's logs.
    pub fn are_before(&self, era: Era) -> bool {
        self.0.len() < era.seats().end.into()
    }
}

/// An entry of one validator's log, which has been filed but not checked.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Sighting {
    /// The seat of the validator whose log has the entry.
    pub validator: u16,
    /// The validator's own part of the entry: its shares and its time.
    pub listed: Listed,
    /// The part of the entry that all validators have alike.
    pub content: Content,
}
record!(Sighting, "sighting", 2, |this| -> (u16, ContentHash) {
    (this.validator, this.listed.hash)
});

impl Sighting {
    /// The sighting of a whole entry, such as a search finds.
    pub fn of_whole(validator: u16, stamped: StampedEntry) -> Self {
        // Only a short entry depends on the network's id.
        let (listed, content) = Listed::split(stamped, Depth::Whole, &Bytes([0; 32]));
        Self {
            validator,
            listed,
            content,
        }
    }
}

/// A sighting as format 1 stored it.
#[derive(BorshSerialize, BorshDeserialize)]
struct OldSighting {
    validator: u16,
    id: Id,
    entry: LogEntry,
}
record!(OldSighting, "sighting", 1, |this| -> (u16, Id) {
    (this.validator, this.id)
});

/// Upgrades the sightings that an interrupted scan has left in a vault of format 1 to format 2.
pub fn upgrade_sightings(store: &Transaction) -> Result<()> {
    store.rewrite(|old: OldSighting| {
        let (entry, time) = (old.entry, None);
        Sighting::of_whole(old.validator, StampedEntry { entry, time })
    })
}

/// How a log entry concerns whoever is reading the logs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// The entry is someone else's, and is skipped.
    None,
    /// The entry is filed, to be taken in later.
    Wanted,
    /// The entry concerns the reader, but its short form says too little. The page must be
    /// downloaded again in more detail.
    NeedsWhole,
}

/// Picks the entries of interest out of the logs.
pub trait Sift: Send + 'static {
    /// How much of each entry has to be downloaded.
    fn depth(&self) -> Depth;
    /// Decides whether one entry concerns the reader.
    fn sift(&mut self, content: &Content) -> Result<Interest>;
    /// Whether the `former` committee's logs have shown only part of something that may be final. The
    /// next committee's logs must then be read from their start.
    fn has_loose_ends(&self, store: &Transaction, former: Era) -> Result<bool>;
}

/// A scan's progress through the logs, and the entries that it has found since it last saved.
pub struct Findings<S> {
    /// Picks the entries that are filed.
    pub sieve: S,
    vault: Arc<Vault>,
    /// The era of the committee whose logs are read.
    era: Era,
    former: Option<Era>,
    saved: Cursors,
    cursors: Cursors,
    sightings: Vec<Sighting>,
    /// How many entries have been read since the last save.
    unsaved: usize,
}

impl<S: Sift> Findings<S> {
    /// Loads the vault's cursors, to continue from where its last scan stopped.
    pub fn load(vault: Arc<Vault>, file: &CheckedNetwork, sieve: S) -> Result<Self> {
        let era = file.era();
        let starts = Cursors(vec![Cursor::default(); era.seats().end.into()]);
        let mut findings = Self {
            sieve,
            vault,
            era,
            former: file.era_before(era),
            saved: starts.clone(),
            cursors: starts,
            sightings: Vec::new(),
            unsaved: 0,
        };
        findings.reload()?;
        Ok(findings)
    }

    /// Adopts the stored cursors, if another scan has moved them since the last save. After a
    /// change of committee, this also decides whether the new logs must be read from their start.
    pub fn reload(&mut self) -> Result<()> {
        let starts = Cursors(vec![Cursor::default(); self.era.seats().end.into()]);
        let stored = self.vault.read(|store| store.get(&()))?;
        let stored = stored.unwrap_or_else(|| starts.clone());
        if stored == self.saved {
            return Ok(());
        }
        self.cursors = stored.clone();
        if stored.are_before(self.era) {
            if self.has_loose_ends()? {
                self.cursors.0.clear();
            }
            self.cursors.0.resize(starts.0.len(), Cursor::default());
        }
        self.saved = stored;
        Ok(())
    }

    fn has_loose_ends(&self) -> Result<bool> {
        self.vault.read(|store| match self.former {
            Some(former) if store.last::<Sighting>(0)?.is_none() => {
                self.sieve.has_loose_ends(store, former)
            }
            _ => Ok(true),
        })
    }

    /// The era of the committee whose logs are read.
    pub fn era(&self) -> Era {
        self.era
    }

    /// The position that has been reached in each validator's log, indexed by seat.
    pub fn cursors(&self) -> &[Cursor] {
        &self.cursors.0
    }

    /// How many entries have been read since the last save.
    pub fn unsaved(&self) -> usize {
        self.unsaved
    }

    /// Whether any of the entries since the last save is of interest.
    pub fn has_found(&self) -> bool {
        !self.sightings.is_empty()
    }

    /// Sifts a page of one validator's log, and moves that log's cursor past it. If an entry needs
    /// more detail than the page has, this returns false and leaves the cursor before the page.
    pub fn add(&mut self, validator: u16, page: Page) -> Result<bool> {
        self.unsaved += page.entries.len();
        for (listed, content) in page.entries {
            match self.sieve.sift(&content)? {
                Interest::None => {}
                Interest::NeedsWhole => return Ok(false),
                Interest::Wanted => self.sightings.push(Sighting {
                    validator,
                    listed,
                    content: Content::clone(&content),
                }),
            }
        }
        self.cursors.0[usize::from(validator)] = page.next;
        Ok(true)
    }

    /// Stores the sightings and the cursors.
    ///
    /// Both are written in one transaction, so a cursor never passes an entry that was not filed. A
    /// save that ends late, after its caller was dropped, can only make the next scan read some
    /// entries again.
    pub fn save(&mut self) -> Result<()> {
        if self.cursors != self.saved || self.has_found() {
            self.vault.write(|store| {
                self.sightings
                    .iter()
                    .try_for_each(|found| store.put(found))?;
                store.put(&self.cursors)
            })?;
        }
        (self.saved, self.unsaved) = (self.cursors.clone(), 0);
        self.sightings.clear();
        Ok(())
    }
}

/// Hands each filed entry to `take_in`, oldest first, and forgets it in the same transaction.
pub fn drain(
    vault: &Vault,
    mut take_in: impl FnMut(&Transaction, Sighting) -> Result<()>,
) -> Result<()> {
    let oldest = |store: &Transaction| store.page::<Sighting>(0, 0, ENTRIES_PER_WRITE);
    while !vault.read(oldest)?.is_empty() {
        vault.write(|store| {
            for (_, filed) in oldest(store)? {
                store.delete::<Sighting>(&filed.key())?;
                take_in(store, filed)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The times at which validators say that they accepted one request, by seat and in Unix seconds.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Stamps(BTreeMap<u16, u64>);

impl Stamps {
    /// Records a validator's stamp, and returns whether it was kept. Only each validator's first
    /// stamp is kept. Once a quorum of one era has stamped the request, other eras' stamps are
    /// ignored.
    pub fn add(&mut self, validator: u16, time: Option<u64>, file: &CheckedNetwork) -> bool {
        let is_of_that_era = file
            .era_with_quorum_in(&self.0)
            .is_none_or(|era| era.seats().contains(&validator));
        let kept = time.filter(|_| is_of_that_era && !self.0.contains_key(&validator));
        self.0.extend(kept.map(|time| (validator, time)));
        kept.is_some()
    }

    /// The request's time, once a quorum has stamped it.
    ///
    /// With up to `f` faulty validators, this is the earliest stamp after the first `f`. That stamp
    /// lies between two honest clocks, and a validator that catches up late cannot move it.
    /// Everyone who has read every log gets the same time, in whatever order they read the logs.
    pub fn time(&self, file: &CheckedNetwork) -> Option<u64> {
        let era = file.era_with_quorum_in(&self.0)?;
        let mut stamps: Vec<_> = self.0.range(era.seats()).map(|(_, stamp)| *stamp).collect();
        stamps.sort_unstable();
        Some(stamps[era.tolerance()])
    }
}
