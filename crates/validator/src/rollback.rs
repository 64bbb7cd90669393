//! Detects that the store was replaced by an older copy of itself, which may lack locks.
//!
//! A validator signs its *head*, a summary of how far its store has come, and leaves that with its
//! peers. A head of its own that contradicts the store proves a rollback.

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
    /// The count of recoveries that the validator's heads carry. It is zero until the store is
    /// recovered under format 3.
    pub(crate) fn recoveries(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, RECOVERIES_KEY)?.unwrap_or(0))
    }

    fn raise_recoveries_to(&mut self, count: u64) -> Result<(), StoreError> {
        let count = count.max(self.recoveries()?);
        self.put(Table::Meta, RECOVERIES_KEY, &count);
        self.raise_format()
    }

    /// Raises the count, so that later heads rank above all earlier ones. A lost store may have had
    /// a count that no reachable peer knows of, so the new count is at least `now`, the Unix time.
    pub(crate) fn count_recovery(&mut self, now: u64) -> Result<(), StoreError> {
        let next = self.recoveries()?.saturating_add(1);
        self.raise_recoveries_to(next.max(now))
    }
}

impl Validator {
    /// The hash of the id and the time of the last among the log's first `length` entries, or zeros
    /// if `length` is 0.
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

    /// The validator's signed statement of how far its store has come, which its peers keep as
    /// evidence against a rollback.
    pub fn head(&self) -> Result<Head, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_for(std::iter::empty())?;
        ledger.expect_signing()?;
        // An heir that still follows has answered nobody, so it may start afresh if it loses its
        // store.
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

    /// Checks one of the validator's own heads, which anyone may have shown it, and returns whether
    /// the head proves a rollback. If so, the store signs nothing until it is recovered.
    pub fn is_rolled_back_from(&self, head: &Head) -> Result<bool, Failure> {
        self.expect_own(head)?;
        let is_rolled_back = self.is_contradicted_by(&head.extent)?;
        if is_rolled_back {
            self.demand_recovery_after(head.extent.recoveries)?;
        }
        Ok(is_rolled_back)
    }

    /// Whether a peer that has read this validator's log up to `cursor` has seen more than the
    /// store holds. A cursor is not signed, so one alone proves nothing.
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

    /// Keeps the store from signing until it is recovered, and makes that recovery outrank every
    /// head whose count is at most `recoveries`.
    fn demand_recovery_after(&self, recoveries: u64) -> Result<(), StoreError> {
        // The flag in memory stops the signing even if the store cannot be written.
        self.awaits_peers.store(true, Ordering::SeqCst);
        ledger::update(&*self.store, |ledger| {
            ledger.set_standing(StoreState::Recovering);
            ledger.raise_recoveries_to(recoveries)
        })
    }

    /// Makes the recovery under way outrank this head, which must be the validator's own.
    pub(crate) fn outrank(&self, head: &Head) -> Result<(), Failure> {
        self.expect_own(head)?;
        Ok(self.demand_recovery_after(head.extent.recoveries)?)
    }

    /// Keeps the validator from signing anything new until [`Validator::stop_awaiting_peers`],
    /// since after a restart it cannot know by itself whether its store was rolled back.
    ///
    /// A validator does not wait if it is a quorum by itself, or has given its seal and so has
    /// nothing more to sign.
    pub fn await_peers(&self) -> Result<(), StoreError> {
        let is_due = self.era.quorum() > 1 && !self.ledger().has_given_seal()?;
        self.awaits_peers.store(is_due, Ordering::SeqCst);
        Ok(())
    }

    /// Lets the validator sign again. Call this once enough peers have answered, and none has shown
    /// a rollback.
    pub fn stop_awaiting_peers(&self) {
        self.awaits_peers.store(false, Ordering::SeqCst);
    }

    /// Whether the validator is still waiting for its peers to confirm that its store was not
    /// rolled back.
    pub fn awaits_peers(&self) -> bool {
        self.awaits_peers.load(Ordering::SeqCst)
    }
}
