//! A wrapper around the store that remembers its failures, so that the validator can report its
//! health without waiting for the store.

use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::{Completeness, Phase, decode};

use crate::ledger::LENGTH_KEY;
use crate::store::{Changes, Key, Reader, Store, StoreError, Table, Visitor};

/// What a validator last learned of its store. A figure is `None` until it has been read once.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreHealth {
    /// The latest failure, until [`Validator::check_store`](crate::Validator::check_store) finds
    /// that it has passed.
    pub trouble: Option<StoreError>,
    /// The number of entries in the log.
    pub log_length: Option<u64>,
    /// The epoch of the policy.
    pub policy_epoch: Option<u64>,
    /// The room that the store takes on its disk.
    pub bytes: Option<u64>,
    /// How many valid requests the validator holds and has not signed.
    pub unsigned_requests: Option<u64>,
    /// Whether the validator's log and certificates can be relied on.
    pub completeness: Option<Completeness>,
    /// How far the validator has come in taking over from the former committee.
    pub phase: Option<Phase>,
}

/// The first reads that failed. The health check repeats them, since damage to one record is over
/// only when that record can be read again.
#[derive(Clone, Default)]
pub(crate) struct Suspects {
    /// The keys of the first read that the store failed.
    pub(crate) unread: Vec<Key>,
    /// The position of a log entry that is missing or cannot be decoded.
    pub(crate) bad_entry: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) health: StoreHealth,
    /// Counts the failures, so that a health check can tell whether another came while it ran.
    pub(crate) failures: u64,
    pub(crate) suspects: Suspects,
}

/// A store that remembers its failures.
pub(crate) struct Watched {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) observed: Mutex<Observed>,
}

impl Watched {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            observed: Mutex::default(),
        }
    }

    pub(crate) fn note_failure(&self, error: &StoreError, unread: &[Key]) {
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

    pub(crate) fn note_log_length(&self, length: Option<u64>) {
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
