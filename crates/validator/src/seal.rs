//! The outgoing member's side of a handover. It completes its log so that the log shows every lock,
//! hashes the log, and signs the result as its seal.

use paxpay_protocol::{Completeness, LogDigest, LogPage, Phase, Seal};

use crate::ledger;
use crate::ledger::{FORMAT_KEY, Ledger};
use crate::store::{StoreError, Table};
use crate::unsigned::UNSIGNED;
use crate::validator::Validator;

const SEAL_GIVEN_KEY: &[u8] = b"seal given";
const DIGEST_KEY: &[u8] = b"log digest";
/// How many entries are hashed, or appended, with one write.
const STRIDE: u64 = LogPage::MAX_ENTRIES as u64;

impl Ledger<'_> {
    /// The digest of the log, as far as that has been hashed. The incarnation is left at 0, since a
    /// recovery changes it.
    pub(crate) fn log_digest(&self) -> Result<LogDigest, StoreError> {
        Ok(self
            .get(Table::Meta, DIGEST_KEY)?
            .unwrap_or(LogDigest::empty(0)))
    }

    /// Whether the seal has been signed, after which the log never grows. A store of format 2
    /// records only that it accepts nothing more, so there that counts instead.
    pub(crate) fn has_given_seal(&self) -> Result<bool, StoreError> {
        let is_of_format_2 = self.get(Table::Meta, FORMAT_KEY)? == Some(2u32);
        Ok(self.raw(Table::Meta, SEAL_GIVEN_KEY)?.is_some()
            || is_of_format_2 && self.is_sealed()?)
    }

    /// Discards the digest, so that the log is hashed again from its start.
    pub(crate) fn forget_log_digest(&mut self) {
        self.delete(Table::Meta, DIGEST_KEY);
    }
}

impl Validator {
    /// Appends each request that holds locks and is not in the log, and then closes any handover.
    pub(crate) fn log_all_unsigned(&self) -> Result<(), StoreError> {
        let log_some = |ledger: &mut Ledger| {
            for id in UNSIGNED.ids(ledger, 0..STRIDE)? {
                if let Some(record) = ledger.unsigned(&id)?
                    && ledger.locks_held(&id, &record.lock_keys())? > 0
                {
                    ledger.log_unsigned(&id, record.forms()[0].clone(), (self.clock)())?;
                }
                ledger.forget_unsigned(&id)?;
            }
            let is_done = UNSIGNED.count(ledger)? == 0;
            if is_done {
                ledger.close_handover()?;
            }
            Ok(is_done)
        };
        while !ledger::update(&*self.store, log_some)? {}
        Ok(())
    }

    /// Adds up to [`STRIDE`] entries to the digest if at least `fewest` are unhashed, and returns
    /// whether it did.
    fn digest_entries(&self, fewest: u64) -> Result<bool, StoreError> {
        let mut before = self.ledger();
        let known = before.log_digest()?;
        let start = known.end.position;
        let count = before.log_length()?.saturating_sub(start).min(STRIDE);
        if count < fewest {
            return Ok(false);
        }
        before.fetch_entries(start..start + count)?;
        let mut digest = known;
        for position in start..start + count {
            digest.add(&self.id_at(&before, position)?);
        }
        ledger::update(&*self.store, |ledger| {
            if ledger.log_digest()? == known {
                ledger.put(Table::Meta, DIGEST_KEY, &digest);
            }
            Ok(true)
        })
    }

    /// Hashes another page of the log ahead of time, so that sealing is quick. Returns false if
    /// less than a full page is left to hash.
    pub fn digest_log(&self) -> Result<bool, StoreError> {
        self.digest_entries(STRIDE)
    }

    /// Whether the validator holds a network file that names a later committee than its own.
    pub fn is_succeeded(&self) -> bool {
        self.network().era() != self.era
    }

    /// Completes the log and signs the validator's seal.
    ///
    /// Returns `None` until the validator has stored the next committee's file, has itself taken
    /// over from any committee before, and no longer awaits its peers.
    pub fn seal(&self) -> Result<Option<Seal>, StoreError> {
        let ledger = self.ledger();
        ledger.expect_signing()?;
        if !ledger.is_sealed()? || ledger.phase()? == Phase::Following || self.awaits_peers() {
            return Ok(None);
        }
        self.log_all_unsigned()?;
        while self.digest_entries(1)? {}
        ledger::update(&*self.store, |ledger| {
            ledger.put(Table::Meta, SEAL_GIVEN_KEY, &true);
            // A sealed log is never rebuilt any further, and it shows every lock by now.
            ledger.set_completeness(Completeness::Whole);
            Ok(())
        })?;
        let mut log = ledger.log_digest()?;
        log.end.incarnation = self.identity.incarnation;
        let policy = self.policy_in(&ledger)?;
        let consent = self
            .pool
            .as_ref()
            .map(|pool| pool.consent_to_handover(self.network(), self.era));
        Ok(Some(Seal {
            pool_consent: consent
                .transpose()
                .map_err(|cause| StoreError(cause.to_string()))?,
            ..Seal::new(log, &policy, &self.signer, self.network().id())
        }))
    }
}
