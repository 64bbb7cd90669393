//! Which request holds each lock, and how a certified request displaces its rivals.
//!
//! A lock normally has one holder, whose request is in the log. A recovery adds two cases. First,
//! it takes locks for requests that it finds in the peers' logs, and keeps a `LockRecord` for each until
//! this validator logs the request itself. Second, it may find several requests for one lock. The
//! validator cannot know which of them it had signed, so the lock is *contested*, and all are
//! refused until one has a certificate. A handover adds the same two cases, for the requests that
//! it inherits.
//!
//! A certificate frees all the locks of the rivals that it displaces. The store no longer has the
//! lock keys of an archived rival, so that rival is marked as displaced instead, and its locks then
//! count as free.

use paxpay_protocol::{Bytes, Id, LockKey, Request};

use crate::ledger::{Ledger, named_key};
use crate::{StoreError, Table, Validator};

/// Stands in for the holder of a lock that several requests claim.
const CONTESTED: Id = Bytes([0; 32]);

/// The key that marks an archived request as displaced, so that its locks count as free.
pub(crate) fn key_of_displaced(id: &Id) -> Vec<u8> {
    named_key("displaced", id)
}

impl Ledger<'_> {
    /// Every request that holds the lock or contests it. A store of format 1 does not name the
    /// parties to a contest, and [`CONTESTED`] then stands for them.
    pub(crate) fn claimants(&self, key: &LockKey) -> Result<Vec<Id>, StoreError> {
        let stored = match self.stored_lock(key)? {
            Some(CONTESTED) => self.contest(key)?.unwrap_or(vec![CONTESTED]),
            holder => holder.into_iter().collect(),
        };
        let mut claimants = Vec::new();
        for id in stored {
            if self.raw(Table::Meta, &key_of_displaced(&id))?.is_none() {
                claimants.push(id);
            }
        }
        Ok(claimants)
    }

    /// The request that holds the lock, or [`CONTESTED`].
    pub(crate) fn lock_holder(&self, key: &LockKey) -> Result<Option<Id>, StoreError> {
        Ok(match self.claimants(key)?[..] {
            [] => None,
            [holder] => Some(holder),
            _ => Some(CONTESTED),
        })
    }

    /// How many of the locks the request holds or contests.
    pub(crate) fn locks_held(&self, id: &Id, keys: &[LockKey]) -> Result<usize, StoreError> {
        let is_held = |key| Ok(usize::from(self.claimants(key)?.contains(id)));
        keys.iter().map(is_held).sum()
    }

    fn set_claimants(&mut self, key: &LockKey, claimants: &[Id]) -> Result<(), StoreError> {
        if claimants.len() > 1 {
            self.set_contest(key, Some(claimants));
            self.set_lock(key, Some(&CONTESTED));
        } else {
            if self.stored_lock(key)? == Some(CONTESTED) {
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
            || self.keeps_certificate(id)?
            || self
                .stub_of(id)?
                .is_some_and(|stub| stub.logs_certificate())
            || self
                .entry_of(id)?
                .is_some_and(|entry| entry.submission.certificate.is_some()))
    }

    fn has_rival(
        &self,
        id: &Id,
        keys: &[LockKey],
        counts: impl Fn(&Id) -> Result<bool, StoreError>,
    ) -> Result<bool, StoreError> {
        for key in keys {
            for rival in self.claimants(key)? {
                if rival != *id && counts(&rival)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether a certified request holds one of the locks of `id`, which can then never finish.
    pub(crate) fn is_displaced(&self, id: &Id, keys: &[LockKey]) -> Result<bool, StoreError> {
        self.has_rival(id, keys, |rival| self.is_certified(rival))
    }

    /// Whether a request that this validator has signed holds one of the locks of `id`.
    pub(crate) fn has_signed_rival(&self, id: &Id, keys: &[LockKey]) -> Result<bool, StoreError> {
        self.has_rival(id, keys, |rival| Ok(self.position_of(rival)?.is_some()))
    }

    /// Adds the request to the claimants of each lock. A lock that has another claimant becomes
    /// contested.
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

    /// Makes the request the only holder of the locks. If it has rivals, it must be certified. The
    /// rivals can then never finish, so their other locks are freed too.
    pub(crate) fn take_locks(&mut self, id: &Id, keys: &[LockKey]) -> Result<(), StoreError> {
        for key in keys {
            for claimant in self.claimants(key)? {
                if claimant != *id {
                    self.release_locks(&claimant)?;
                }
                self.set_claim(&claimant, None);
                self.forget_unsigned(&claimant)?;
            }
            self.set_claimants(key, &[*id])?;
        }
        Ok(())
    }

    /// Like [`Ledger::take_locks`], but writes nothing in the usual case that the certified request
    /// already holds all its locks alone.
    pub(crate) fn settle_locks(&mut self, id: &Id, keys: &[LockKey]) -> Result<(), StoreError> {
        for key in keys {
            if self.lock_holder(key)? != Some(*id) {
                return self.take_locks(id, keys);
            }
        }
        Ok(())
    }

    /// Frees every lock of a displaced rival.
    fn release_locks(&mut self, rival: &Id) -> Result<(), StoreError> {
        if self.stub_of(rival)?.is_some() {
            self.put(Table::Meta, &key_of_displaced(rival), &true);
            return Ok(());
        }
        let keys = match self.entry_of(rival)? {
            Some(entry) => entry.submission.request.body.action.lock_keys(),
            None => self
                .claim(rival)?
                .map(|claim| claim.keys)
                .unwrap_or_default(),
        };
        self.give_up_locks(rival, &keys)
    }

    /// Removes the request from the claimants of these locks. This is safe only for a request that
    /// can never be final, or that no honest validator has signed.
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
    /// Looks for the first of these locks that is held, and returns `None` if all are free.
    ///
    /// The inner value is the request that holds the lock. It is `None` if the lock is contested,
    /// or if that request is archived or was not signed by this validator.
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
}
