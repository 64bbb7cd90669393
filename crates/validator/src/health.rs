//! Whether the store works, judged by the reads and writes that were really made.

use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::decode;

use crate::ledger::{self, LENGTH_KEY};
use crate::{Changes, Key, Reader, Store, StoreError, Table, Validator, Visitor};

/// About what a full batch writes. A disk that is nearly full may still take a few bytes.
const PROBE_BYTES: usize = 256 << 10;

/// What a validator last learned of its store. A figure is `None` until it has been read once.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreHealth {
    /// The latest failure, until [`Validator::check_store`] finds that it has passed.
    pub trouble: Option<StoreError>,
    /// The number of entries in the log.
    pub log_length: Option<u64>,
    /// The epoch of the policy.
    pub policy_epoch: Option<u64>,
    /// The room that the store takes on its disk.
    pub bytes: Option<u64>,
}

/// What failed first. Damage to one record is over only when that record reads again.
#[derive(Clone, Default)]
struct Suspects {
    unread: Vec<Key>,
    /// The position of a log entry that is missing or makes no sense.
    bad_entry: Option<u64>,
}

#[derive(Default)]
struct Observed {
    health: StoreHealth,
    failures: u64,
    suspects: Suspects,
}

/// A store that remembers its failures.
pub(crate) struct Watched {
    store: Arc<dyn Store>,
    observed: Mutex<Observed>,
}

impl Watched {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            observed: Mutex::default(),
        }
    }

    fn note_failure(&self, error: &StoreError, unread: &[Key]) {
        let mut observed = self.observed.lock();
        observed.health.trouble = Some(error.clone());
        observed.failures += 1;
        if observed.suspects.unread.is_empty() {
            observed.suspects.unread = unread.to_vec();
        }
    }

    pub(crate) fn note_bad_entry(&self, error: &StoreError, position: u64) {
        self.observed
            .lock()
            .suspects
            .bad_entry
            .get_or_insert(position);
        self.note_failure(error, &[]);
    }

    fn note_log_length(&self, length: Option<u64>) {
        let health = &mut self.observed.lock().health;
        health.log_length = health.log_length.max(length);
    }
}

fn new_log_length(changes: &Changes) -> Option<u64> {
    decode(
        changes.get(&(Table::Meta, LENGTH_KEY.to_vec()))?.as_ref()?,
        "log length",
    )
    .ok()
}

impl Reader for Watched {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.store
            .get(table, key)
            .inspect_err(|error| self.note_failure(error, &[(table, key.to_vec())]))
    }

    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.store
            .get_many(keys)
            .inspect_err(|error| self.note_failure(error, keys))
    }
}

impl Store for Watched {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let mut length = None;
        self.store
            .update(&mut |reader| {
                decide(reader).inspect(|changes| length = new_log_length(changes))
            })
            .inspect_err(|error| self.note_failure(error, &[]))?;
        self.note_log_length(length);
        Ok(())
    }

    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        self.store.for_each(visit)
    }
}

impl Validator {
    /// What it last learned of its store. This never waits for the store.
    pub fn store_health(&self) -> StoreHealth {
        self.store.observed.lock().health.clone()
    }

    /// Reads and writes the store, which brings [`Validator::store_health`] up to date.
    pub fn check_store(&self) -> Result<(), StoreError> {
        let watched = &self.store;
        let (failures, suspects, had_trouble) = {
            let observed = watched.observed.lock();
            (
                observed.failures,
                observed.suspects.clone(),
                observed.health.trouble.is_some(),
            )
        };
        self.read_figures()
            .and_then(|()| self.probe(&suspects, had_trouble))
            .inspect_err(|error| watched.note_failure(error, &[]))?;
        let mut observed = watched.observed.lock();
        // A failure that came meanwhile is news that this check has not looked into.
        if observed.failures == failures {
            (observed.health.trouble, observed.suspects) = (None, Suspects::default());
        }
        Ok(())
    }

    fn read_figures(&self) -> Result<(), StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_for(std::iter::empty())?;
        let (epoch, bytes) = (
            self.policy_in(&ledger)?.terms.epoch,
            self.store.store.size()?,
        );
        self.store.note_log_length(Some(ledger.log_length()?));
        let health = &mut self.store.observed.lock().health;
        (health.policy_epoch, health.bytes) = (Some(epoch), bytes);
        ledger.expect_signing()
    }

    /// Writes, and after trouble also repeats what failed.
    fn probe(&self, suspects: &Suspects, had_trouble: bool) -> Result<(), StoreError> {
        self.store.update(&mut |_| Ok(Changes::new()))?;
        if !had_trouble {
            return Ok(());
        }
        self.store.get_many(&suspects.unread)?;
        suspects
            .bad_entry
            .map(|position| self.ledger().entry(position))
            .transpose()?;
        for bytes in [Some(&vec![0; PROBE_BYTES][..]), None] {
            ledger::update(&*self.store, |ledger| {
                ledger.set_probe(bytes);
                Ok(())
            })?;
        }
        Ok(())
    }
}
