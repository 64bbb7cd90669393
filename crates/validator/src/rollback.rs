//! Finding that the store has lost what the validator once had, by the heads that it has signed.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::sync::atomic::Ordering;

use paxpay_protocol::{Bytes, Cursor, Error, Extent, Head, Id, Phase, digest};

use crate::errors::{Failure, StoreState};
use crate::ledger;
use crate::ledger::Ledger;
use crate::store::{StoreError, Table};
use crate::validator::Validator;

const RECOVERIES_KEY: &[u8] = b"recoveries";

impl Ledger<'_> {
    /// The count in the validator's heads. It is zero until this release recovers the store.
    pub(crate) fn recoveries(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, RECOVERIES_KEY)?.unwrap_or(0))
    }

    fn raise_recoveries_to(&mut self, count: u64) -> Result<(), StoreError> {
        let count = count.max(self.recoveries()?);
        self.put(Table::Meta, RECOVERIES_KEY, &count);
        self.raise_format()
    }

    /// Makes every head so far an earlier one. A lost store may have had a count that no peer at hand knows
    /// of, so the new one is at least the time.
    pub(crate) fn count_recovery(&mut self, now: u64) -> Result<(), StoreError> {
        let next = self.recoveries()?.saturating_add(1);
        self.raise_recoveries_to(next.max(now))
    }
}

impl Validator {
    /// Names the last entry of the log's first `length`.
    fn last_entry(&self, ledger: &Ledger, length: u64) -> Result<Id, StoreError> {
        let Some(position) = length.checked_sub(1) else {
            return Ok(Bytes([0; 32]));
        };
        let stamped = self.read_entry(ledger, position)?.0;
        let id = stamped
            .entry
            .submission
            .request
            .body
            .id(self.network().id());
        Ok(digest("last entry", &(id, stamped.time)))
    }

    /// Its signed word on how far its store has come.
    pub fn head(&self) -> Result<Head, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_for(std::iter::empty())?;
        ledger.expect_signing()?;
        // An heir that still follows has answered nobody, so it may start afresh if it loses its store.
        let (length, policy_epoch) = match ledger.phase()? {
            Phase::Following => (0, 0),
            _ => (ledger.log_length()?, self.policy_in(&ledger)?.terms.epoch),
        };
        let extent = Extent {
            recoveries: ledger.recoveries()?,
            length,
            policy_epoch,
            last_entry: self.last_entry(&ledger, length)?,
        };
        Ok(Head::new(extent, &self.signer, self.network().id()))
    }

    fn expect_own(&self, head: &Head) -> Result<(), Error> {
        let is_own = head.is_of(self.index(), self.network());
        Error::unless(is_own, "head", "this validator has not signed it")
    }

    fn is_contradicted_by(&self, extent: &Extent) -> Result<bool, StoreError> {
        let ledger = self.ledger();
        // An archive that is down proves nothing, and must not keep a validator from starting.
        let has_other_entry = || {
            let last = self.last_entry(&ledger, extent.length);
            last.is_ok_and(|last| last != extent.last_entry)
        };
        Ok(match extent.recoveries.cmp(&ledger.recoveries()?) {
            Less => false,
            Greater => true,
            Equal => {
                extent.length > ledger.log_length()?
                    || extent.policy_epoch > self.policy_in(&ledger)?.terms.epoch
                    || !ledger.is_mended(extent.length.saturating_sub(1))? && has_other_entry()
            }
        })
    }

    /// Checks a head of its own that anyone has shown it, and says whether that proves a rollback. The
    /// store then signs nothing until it is recovered.
    pub fn is_rolled_back_from(&self, head: &Head) -> Result<bool, Failure> {
        self.expect_own(head)?;
        let is_rolled_back = self.is_contradicted_by(&head.extent)?;
        if is_rolled_back {
            self.demand_recovery_after(head.extent.recoveries)?;
        }
        Ok(is_rolled_back)
    }

    /// Whether a peer that has read its log up to `cursor` has seen more than the store holds. A cursor
    /// is not signed, so it proves nothing alone.
    pub fn lacks_entries_before(&self, cursor: Cursor) -> Result<bool, StoreError> {
        let end = self.log_end()?;
        let is_new_store = end.position == 0 && self.ledger().recoveries()? == 0;
        Ok(cursor.position > end.position
            && (cursor.incarnation == end.incarnation || is_new_store))
    }

    /// Keeps the store from signing until it is recovered.
    pub fn demand_recovery(&self) -> Result<(), StoreError> {
        self.demand_recovery_after(0)
    }

    /// The recovery will then outrank every head with this count.
    fn demand_recovery_after(&self, recoveries: u64) -> Result<(), StoreError> {
        // The flag holds even if the store cannot be written.
        self.awaits_peers.store(true, Ordering::SeqCst);
        ledger::update(&*self.store, |ledger| {
            ledger.set_standing(StoreState::Recovering);
            ledger.raise_recoveries_to(recoveries)
        })
    }

    /// Has a recovery outrank this head of its own.
    pub(crate) fn outrank(&self, head: &Head) -> Result<(), Failure> {
        self.expect_own(head)?;
        Ok(self.demand_recovery_after(head.extent.recoveries)?)
    }

    /// Keeps it from signing anything new until [`Validator::stop_awaiting_peers`]. A validator that has
    /// been down cannot know by itself whether its store is the one that it left. One that has given
    /// its seal has nothing more to sign.
    pub fn await_peers(&self) -> Result<(), StoreError> {
        let is_due = self.era.quorum() > 1 && !self.ledger().has_given_seal()?;
        self.awaits_peers.store(is_due, Ordering::SeqCst);
        Ok(())
    }

    /// For when enough peers have answered, and none has shown a rollback.
    pub fn stop_awaiting_peers(&self) {
        self.awaits_peers.store(false, Ordering::SeqCst);
    }

    /// Whether it still waits for its peers' word.
    pub fn awaits_peers(&self) -> bool {
        self.awaits_peers.load(Ordering::SeqCst)
    }
}
