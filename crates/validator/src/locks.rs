//! Who holds each lock, and what a certificate takes from whom.
//!
//! A lock normally has one holder, whose request is in the log. A recovery adds two cases. It locks
//! for requests that it found in its peers' logs, and keeps a claim for each until it logs the
//! request itself. And it may find several requests for one lock. It does not know which of them it
//! had signed, so the lock is then contested, and refuses them all until a certificate settles the
//! matter.

use paxpay_protocol::live::{LockKey, Request};
use paxpay_protocol::{Bytes, Id};

use crate::ledger::Ledger;
use crate::{StoreError, Validator};

/// The holder of a lock that several requests claim.
const CONTESTED: Id = Bytes([0; 32]);

impl Ledger<'_> {
    /// Every request that holds the lock or contests it. A store of the first release does not name
    /// the parties to a contest, and [`CONTESTED`] then stands for them.
    pub(crate) fn claimants(&self, key: &LockKey) -> Result<Vec<Id>, StoreError> {
        Ok(match self.lock_holder(key)? {
            Some(CONTESTED) => self.contest(key)?.unwrap_or(vec![CONTESTED]),
            holder => holder.into_iter().collect(),
        })
    }

    fn set_claimants(&mut self, key: &LockKey, claimants: &[Id]) -> Result<(), StoreError> {
        if claimants.len() > 1 {
            self.set_contest(key, Some(claimants));
            self.set_lock(key, Some(&CONTESTED));
        } else {
            if self.lock_holder(key)? == Some(CONTESTED) {
                self.set_contest(key, None);
            }
            self.set_lock(key, claimants.first());
        }
        Ok(())
    }

    /// Whether this store has seen a certificate for the request.
    pub(crate) fn is_certified(&self, id: &Id) -> Result<bool, StoreError> {
        let by_claim = self.claim(id)?.is_some_and(|claim| claim.certified);
        Ok(by_claim
            || self
                .entry_of(id)?
                .is_some_and(|entry| entry.submission.certificate.is_some()))
    }

    /// Whether a certified request holds one of the locks of `id`, which can then never finish.
    pub(crate) fn is_displaced(&self, id: &Id, keys: &[LockKey]) -> Result<bool, StoreError> {
        for key in keys {
            for rival in self.claimants(key)? {
                if rival != *id && self.is_certified(&rival)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Adds the request to whoever claims each of the locks already.
    pub(crate) fn share_locks(&mut self, id: &Id, keys: &[LockKey]) -> Result<(), StoreError> {
        for key in keys {
            let mut claimants = self.claimants(key)?;
            if !claimants.contains(id) {
                claimants.push(*id);
                self.set_claimants(key, &claimants)?;
            }
        }
        Ok(())
    }

    /// Makes the request the only holder of the locks. If it has rivals it must be certified: they
    /// can then never finish, so their other locks are freed too.
    pub(crate) fn take_locks(&mut self, id: &Id, keys: &[LockKey]) -> Result<(), StoreError> {
        for key in keys {
            for claimant in self.claimants(key)? {
                if claimant != *id {
                    self.release_locks(&claimant)?;
                }
                self.set_claim(&claimant, None);
            }
            self.set_claimants(key, &[*id])?;
        }
        Ok(())
    }

    fn release_locks(&mut self, rival: &Id) -> Result<(), StoreError> {
        let keys = match self.entry_of(rival)? {
            Some(entry) => entry.submission.request.body.action.lock_keys(),
            None => self
                .claim(rival)?
                .map(|claim| claim.keys)
                .unwrap_or_default(),
        };
        self.give_up_locks(rival, &keys)
    }

    /// Only for a request that a certified one has displaced.
    pub(crate) fn give_up_locks(&mut self, id: &Id, keys: &[LockKey]) -> Result<(), StoreError> {
        for key in keys {
            let mut claimants = self.claimants(key)?;
            claimants.retain(|claimant| claimant != id);
            self.set_claimants(key, &claimants)?;
        }
        Ok(())
    }
}

impl Validator {
    /// `None` if all of these locks are free. Otherwise the request that holds the first that is not,
    /// unless the lock comes from a recovery, which does not log requests.
    #[doc(hidden)]
    pub fn first_holder(&self, keys: &[LockKey]) -> Result<Option<Option<Request>>, StoreError> {
        let ledger = self.ledger();
        for key in keys {
            if let Some(holder) = ledger.lock_holder(key)? {
                return Ok(Some(
                    ledger
                        .entry_of(&holder)?
                        .map(|entry| entry.submission.request),
                ));
            }
        }
        Ok(None)
    }

    /// Whether a recovery has left one of the request's locks contested, which its certificate
    /// would settle.
    #[doc(hidden)]
    pub fn is_contested(&self, request: &Request) -> Result<bool, StoreError> {
        let ledger = self.ledger();
        for key in request.body.action.lock_keys() {
            if ledger.lock_holder(&key)? == Some(CONTESTED) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
