//! Whether a validator's log and certificates can be relied on, after a recovery or an upgrade.

use paxpay_protocol::Completeness;

use crate::ledger;
use crate::ledger::Ledger;
use crate::store::{StoreError, Table};
use crate::validator::Validator;

const COMPLETENESS_KEY: &[u8] = b"completeness";

impl Ledger<'_> {
    pub(crate) fn set_completeness(&mut self, completeness: Completeness) {
        self.put(Table::Meta, COMPLETENESS_KEY, &completeness);
    }
}

impl Validator {
    /// How far it has come in finding what its peers can tell it of the past.
    pub fn completeness(&self) -> Result<Completeness, StoreError> {
        if self.era.quorum() == 1 {
            return Ok(Completeness::Whole);
        }
        let stored = self.ledger().get(Table::Meta, COMPLETENESS_KEY)?;
        Ok(stored.unwrap_or(Completeness::Filling))
    }

    /// Whether its store is from a release that kept no certificates, and has yet to collect them.
    pub fn is_upgrading(&self) -> Result<bool, StoreError> {
        let stored = self.ledger().raw(Table::Meta, COMPLETENESS_KEY)?;
        Ok(stored.is_none() && self.era.quorum() > 1)
    }

    /// How many valid requests it has found in others' logs, and has not signed.
    pub fn unsigned_requests(&self) -> Result<u64, StoreError> {
        self.ledger().unsigned_requests()
    }

    /// Counts itself as whole if it has learned enough, and says whether it is. `exhausted` has an item for
    /// each peer whose log it has read to the end, and whose certificates it has asked for and signed under.
    /// The item says how far that peer's log could be relied on.
    pub fn become_whole(&self, exhausted: &[Completeness]) -> Result<bool, StoreError> {
        let needed = self.era.quorum() - 1;
        let completeness = self.completeness()?;
        let count_of = |wanted| exhausted.iter().filter(|peer| **peer == wanted).count();
        let has_learned_enough = match completeness {
            Completeness::Whole => return Ok(true),
            _ if exhausted.len() < needed => false,
            _ if exhausted.len() == self.era.size() - 1 => true,
            // A log that is being rebuilt lacks the receipts that its validator once gave.
            Completeness::Filling => exhausted.len() - count_of(Completeness::Rebuilding) >= needed,
            Completeness::Rebuilding => {
                count_of(Completeness::Whole) >= needed || self.unsigned_requests()? == 0
            }
        };
        if has_learned_enough {
            if completeness == Completeness::Rebuilding {
                // The next validator to recover must find these locks in this log, as it would have before.
                self.log_all_unsigned()?;
            }
            ledger::update(&*self.store, |ledger| {
                ledger.set_completeness(Completeness::Whole);
                ledger.raise_format()
            })?;
        }
        Ok(has_learned_enough)
    }
}
