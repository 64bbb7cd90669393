//! Recovers the locks of a store that was lost or restored from a backup, and decides when the log
//! and the certificates can be relied on again after a recovery or an upgrade.

use std::sync::Arc;

use paxpay_protocol::{
    CheckedNetwork, Completeness, Head, Id, Policy, Request, Submission, ValidatorKey,
};
use rand::{CryptoRng, Rng};

use crate::ledger::{Identity, Ledger, LockRecord};
use crate::pool::expect_backed;
use crate::store::{StoreError, Table};
use crate::unsigned::Unsigned;
use crate::validator::{Validator, claim_store, membership};
use crate::{Failure, OpenError, Store, StoreState, ledger};

/// A recovery in progress. The validator takes the locks of the requests in its peers' logs, and
/// signs nothing until [`Recovery::finish`].
pub struct Recovery(Validator);

impl Recovery {
    /// Begins a recovery on an empty or an outdated store, or begins an interrupted one again. The
    /// log gets a new `incarnation`, since readers may have seen entries that it has lost.
    pub fn begin(
        network: Arc<CheckedNetwork>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
        incarnation: u64,
    ) -> Result<Self, OpenError> {
        let is_alone = membership(&network, key)?.1.size() == 1;
        if is_alone && matches!(StoreState::of(&*store), Err(OpenError::Uninitialised)) {
            return Err(OpenError::NothingToRecoverFrom);
        }
        claim_store(&network, key, &*store, incarnation, StoreState::Recovering)?;
        let validator = Validator::open_in(
            network,
            key,
            store,
            &[StoreState::Signing, StoreState::Recovering],
        )?;
        ledger::update(&*validator.store, |ledger| {
            ledger.set_identity(&Identity {
                incarnation,
                ..validator.identity
            });
            ledger.set_standing(StoreState::Recovering);
            Ok(())
        })?;
        Ok(Self(validator))
    }

    /// The validator being recovered, which can report on itself and take a network file. It signs
    /// nothing.
    pub fn validator(&self) -> &Validator {
        &self.0
    }

    /// Takes a peer's policy, even one that a former regulator key signed, unless the held policy
    /// is at least as late.
    pub fn take_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.0.take_logged_policy(policy)
    }

    /// Notes one of this validator's own heads that a peer holds, so that every head signed after
    /// the recovery ranks above it.
    pub fn outrank(&self, head: &Head) -> Result<(), Failure> {
        self.0.outrank(head)
    }

    /// Locks what the requests in a peer's log spend, skipping any request that a certified one has
    /// displaced. The whole batch is refused if it holds a request that no honest peer would log, or
    /// a deposit or a refund with neither a certificate nor the chain's word.
    pub fn lock_logged(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), Failure> {
        let network = self.0.network();
        let ids: Vec<_> = batch
            .iter()
            .map(|submission| submission.request.body.id(network.id()))
            .collect();
        let requests = || {
            ids.iter()
                .zip(batch.iter().map(|submission| &submission.request))
        };
        let mut before = self.0.ledger();
        before.fetch_for(requests())?;

        before.fetch_unsigned(&ids)?;

        let (mut news, mut unproved) = (Vec::new(), Vec::new());
        for (
            id,
            Submission {
                request,
                certificate,
            },
        ) in ids.iter().zip(batch)
        {
            let claim = LockRecord {
                keys: request.body.action.lock_keys(),
                certified: certificate.is_some(),
            };
            if is_news(&before, id, &claim)? {
                match certificate {
                    Some(certificate) => self.0.verify_certificate(certificate, id)?,
                    None => expect_backed(self.0.pool.as_ref(), &before, id, &request.body)??,
                }
                // An unsigned request is stored, and may later be logged for others to read. So its
                // proof is verified even if it has a certificate.
                if before.position_of(id)?.is_none() && before.unsigned(id)?.is_none() {
                    unproved.push((id, request));
                }
                news.push((id, claim, request));
            }
        }
        if news.is_empty() {
            return Ok(());
        }
        self.0.verify_logged(&unproved, rng)?;
        Ok(ledger::update(&*self.0.store, |ledger| {
            ledger.fetch_for(requests())?;
            ledger.fetch_unsigned(&ids)?;
            news.iter()
                .try_for_each(|(id, claim, request)| record(ledger, id, claim, request))
        })?)
    }

    /// Lets the store sign again. In a later committee, the peers that were read must have closed
    /// their handover, since only then do their logs show all that they have inherited.
    pub fn finish(self) -> Result<(), StoreError> {
        ledger::update(&*self.0.store, |ledger| {
            if self.0.era.size() > 1 {
                ledger.close_handover()?;
            }
            ledger.set_standing(StoreState::Signing);
            ledger.set_completeness(Completeness::Rebuilding);
            ledger.count_recovery((self.0.clock)())
        })
    }
}

/// Whether recording the claim would change the store. Most requests are in every peer's log, and
/// need recording only once.
fn is_news(ledger: &Ledger, id: &Id, claim: &LockRecord) -> Result<bool, StoreError> {
    let held = ledger.locks_held(id, &claim.keys)?;
    Ok(if claim.certified {
        held < claim.keys.len() || !ledger.is_certified(id)?
    } else if ledger.is_displaced(id, &claim.keys)? {
        // A store of format 1 that was recovered may still give a displaced request its other
        // locks, which must now be freed.
        held > 0
    } else {
        held < claim.keys.len()
    })
}

/// Updates the locks for a request that the recovery has found, and keeps the request as unsigned
/// unless this validator's log has it.
fn record(
    ledger: &mut Ledger,
    id: &Id,
    claim: &LockRecord,
    request: &Request,
) -> Result<(), StoreError> {
    // An earlier request of the same batch may have changed the answer.
    if !is_news(ledger, id, claim)? {
        return Ok(());
    }
    let kept = ledger.unsigned(id)?;
    if claim.certified {
        ledger.take_locks(id, &claim.keys)?;
    } else if ledger.is_displaced(id, &claim.keys)? {
        return ledger.give_up_locks(id, &claim.keys);
    } else {
        ledger.share_locks(id, &claim.keys)?;
    }
    ledger.set_claim(id, Some(claim));
    if ledger.position_of(id)?.is_none() {
        ledger.put_unsigned(id, &kept.unwrap_or_else(|| Unsigned::of(request.clone())))?;
    }
    Ok(())
}

const COMPLETENESS_KEY: &[u8] = b"completeness";

impl Ledger<'_> {
    pub(crate) fn set_completeness(&mut self, completeness: Completeness) {
        self.put(Table::Meta, COMPLETENESS_KEY, &completeness);
    }
}

impl Validator {
    /// Whether the validator's log and certificates can be relied on yet, or are still being filled
    /// in from its peers.
    pub fn completeness(&self) -> Result<Completeness, StoreError> {
        if self.era.quorum() == 1 {
            return Ok(Completeness::Whole);
        }
        let stored = self.ledger().get(Table::Meta, COMPLETENESS_KEY)?;
        Ok(stored.unwrap_or(Completeness::Filling))
    }

    /// Whether the store was upgraded from format 1 or 2, which kept no certificates, and has yet
    /// to collect them.
    pub fn is_upgrading(&self) -> Result<bool, StoreError> {
        let stored = self.ledger().raw(Table::Meta, COMPLETENESS_KEY)?;
        Ok(stored.is_none() && self.era.quorum() > 1)
    }

    /// How many valid requests the validator has found in others' logs, and has not signed.
    pub fn unsigned_requests(&self) -> Result<u64, StoreError> {
        self.ledger().unsigned_requests()
    }

    /// Marks the log as whole if the peers have supplied enough, and returns whether it is whole.
    /// "Recovery" in `docs/protocol.md` has the rule.
    ///
    /// `exhausted` has an item for each peer whose log has been read to the end, and who has been
    /// asked for every missing certificate. The item says how far that peer's log could be relied
    /// on.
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
                // The next validator to recover must find these locks in this log, as it would have
                // before the store was lost.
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
