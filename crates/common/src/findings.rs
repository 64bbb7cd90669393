//! How far a vault has read each log, and the entries of interest that wait to be taken in.
//! Everything here blocks.
//!
//! When validators say that a request was accepted.

use std::collections::BTreeMap;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Page, Result};
use paxpay_protocol::{Bytes, CheckedNetwork, Cursor, Era, Id, LogEntry, StampedEntry};
use paxpay_rpc::{Content, ContentHash, Depth, Listed};
use paxpay_vault::{Record, Transaction, Vault, record};

/// How many filed entries are taken in with one transaction.
const ENTRIES_PER_WRITE: u32 = 64;

/// By seat, up to the last of the latest committee that has been read. A vault without them reads every
/// log from its start.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Cursors(pub Vec<Cursor>);
record!(Cursors, "cursors", 1, |_| -> () {});

impl Cursors {
    /// Whether they end before the seats of this era do.
    pub fn are_before(&self, era: Era) -> bool {
        self.0.len() < era.seats().end.into()
    }
}

/// An entry of one validator's log. Nothing about it has been checked.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Sighting {
    /// The seat of the validator whose log has the entry.
    pub validator: u16,
    /// That validator's own part of the entry: its shares and its time.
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

/// Rewrites for format 2 what an interrupted scan of the first release had filed.
pub fn upgrade_sightings(store: &Transaction) -> Result<()> {
    store.rewrite(|old: OldSighting| {
        let (entry, time) = (old.entry, None);
        Sighting::of_whole(old.validator, StampedEntry { entry, time })
    })
}

/// What an entry is to whoever reads the logs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// It is someone else's, and is passed over.
    None,
    /// It is filed, to be taken in.
    Wanted,
    /// It matters, and its short form says too little.
    NeedsWhole,
}

/// Picks the entries of interest out of the logs.
pub trait Sift: Send + 'static {
    /// How much of each entry has to be downloaded.
    fn depth(&self) -> Depth;
    /// Says what one entry is to the reader.
    fn sift(&mut self, content: &Content) -> Result<Interest>;
    /// Whether the `former` committee's logs have shown only part of something that may be final. The
    /// next committee's logs must then be read from their start.
    fn has_loose_ends(&self, store: &Transaction, former: Era) -> Result<bool>;
}

/// How far a reading has come, and what it has found since it last saved that.
pub struct Findings<S> {
    /// Picks the entries that are filed.
    pub sieve: S,
    vault: Arc<Vault>,
    /// That of the committee whose logs are read.
    era: Era,
    former: Option<Era>,
    saved: Cursors,
    cursors: Cursors,
    sightings: Vec<Sighting>,
    /// How many entries have been read since the last save.
    unsaved: usize,
}

impl<S: Sift> Findings<S> {
    /// Goes on from where the vault's last reading stopped.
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

    /// Goes on from the stored cursors, if anything else has moved them since the last save.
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

    /// By seat.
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

    /// Sifts a page, and moves past it. It returns false, and stays before the page, if that has to
    /// be read whole.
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

    /// The cursors move in the same transaction that files what lay before them. So a save that
    /// ends late, after its caller was dropped, can only make the next scan read some entries
    /// again.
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

/// By validator, in Unix seconds.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Stamps(BTreeMap<u16, u64>);

impl Stamps {
    /// Keeps each validator's first stamp, and says whether it kept this one. Once one era's quorum has
    /// given a time, no other era changes it.
    pub fn add(&mut self, validator: u16, time: Option<u64>, file: &CheckedNetwork) -> bool {
        let is_of_that_era = file
            .era_with_quorum_in(&self.0)
            .is_none_or(|era| era.seats().contains(&validator));
        let kept = time.filter(|_| is_of_that_era && !self.0.contains_key(&validator));
        self.0.extend(kept.map(|time| (validator, time)));
        kept.is_some()
    }

    /// The time, if a quorum has stamped it: the earliest stamp that is left without as many as may be
    /// faulty. That lies between two honest clocks, and a validator that catches up late cannot move it.
    /// All who have read every log get the same time, in whatever order they read them.
    pub fn time(&self, file: &CheckedNetwork) -> Option<u64> {
        let era = file.era_with_quorum_in(&self.0)?;
        let mut stamps: Vec<_> = self.0.range(era.seats()).map(|(_, stamp)| *stamp).collect();
        stamps.sort_unstable();
        Some(stamps[era.tolerance()])
    }
}
