//! Whether the store works, judged by the reads and writes that were really made.

use crate::ledger;
use crate::store::{Changes, Reader, Store, StoreError};
use crate::validator::Validator;
use crate::watched::{StoreHealth, Suspects};

/// The size of a test write, which is about what a full batch writes. A smaller one would prove
/// little, since a disk that is nearly full may still take a few bytes.
const PROBE_BYTES: usize = 256 << 10;

impl Validator {
    /// What the validator last learned of its store. This never waits for the store.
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
        // A failure that came during this check has not been looked into, so it must stay reported.
        if observed.failures == failures {
            (observed.health.trouble, observed.suspects) = (None, Suspects::default());
        }
        Ok(())
    }

    /// Refreshes the figures in [`StoreHealth`], and fails if the store may not sign.
    fn read_figures(&self) -> Result<(), StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_for(std::iter::empty())?;
        let epoch = self.policy_in(&ledger)?.terms.epoch;
        let bytes = self.store.store.size()?;
        self.store.note_log_length(Some(ledger.log_length()?));
        let (unsigned, completeness) = (ledger.unsigned_requests()?, self.completeness()?);
        let phase = ledger.phase()?;
        let health = &mut self.store.observed.lock().health;
        (health.unsigned_requests, health.completeness) = (Some(unsigned), Some(completeness));
        health.phase = Some(phase);
        (health.policy_epoch, health.bytes) = (Some(epoch), bytes);
        ledger.expect_signing()
    }

    /// Makes an empty write. After trouble it also repeats the reads that failed, and tries a write
    /// of a realistic size.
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
