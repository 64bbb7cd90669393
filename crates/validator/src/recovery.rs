//! Getting back the locks of a store that was lost, or restored from a backup.

use std::sync::Arc;

use paxpay_protocol::live::{
    AcceptedKeys, CheckedNetwork, Policy, Request, Submission, ValidatorKey,
};
use paxpay_protocol::{Id, Refusal};
use rand::{CryptoRng, Rng};

use crate::ledger::{self, Claim, Identity, Ledger};
use crate::step::verify_all;
use crate::validator::{Validator, member_index};
use crate::{Failure, OpenError, Standing, Store, StoreError};

/// A validator that locks, and does not sign.
pub struct Recovery(Validator);

impl Recovery {
    /// Starts, or starts again, on an empty or an outdated store. Its log gets a new `incarnation`,
    /// since readers may have seen entries that it has lost.
    pub fn begin(
        network: Arc<CheckedNetwork>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
        incarnation: u64,
    ) -> Result<Self, OpenError> {
        let identity = Identity {
            network: *network.id(),
            index: member_index(&network, key)?,
            incarnation,
        };
        ledger::update(&*store, |ledger| {
            ledger.initialise(Some(&identity), Standing::Recovering)
        })?;
        let validator = Validator::open_in(
            network,
            key,
            store,
            &[Standing::Signing, Standing::Recovering],
        )?;
        ledger::update(&*validator.store, |ledger| {
            ledger.set_identity(&identity);
            ledger.set_standing(Standing::Recovering);
            Ok(())
        })?;
        Ok(Self(validator))
    }

    /// The validator, for what it says of itself and to hand it a network file. It signs nothing.
    pub fn validator(&self) -> &Validator {
        &self.0
    }

    /// Takes a peer's policy, even one that a former key signed, unless it holds a later one.
    #[doc(hidden)]
    pub fn take_policy(&self, policy: &Policy) -> Result<(), Failure> {
        match self.0.take_policy_from(policy, 0) {
            Err(Failure::Refused(Refusal::PolicyReplaced { .. })) => Ok(()),
            outcome => outcome,
        }
    }

    /// Locks what the requests in a peer's log spend. It skips a request that a certified one has
    /// displaced. If the batch holds one that no honest peer logs, it refuses them all.
    #[doc(hidden)]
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

        let (mut news, mut uncertified) = (Vec::new(), Vec::new());
        for (id, submission) in ids.iter().zip(batch) {
            let keys = submission.request.body.action.lock_keys();
            let claim = Claim {
                keys,
                certified: submission.certificate.is_some(),
            };
            if is_news(&before, id, &claim)? {
                match &submission.certificate {
                    // Honest validators verified the proof before they signed.
                    Some(certificate) => certificate.verify(network, id)?,
                    None => uncertified.push((id, &submission.request)),
                }
                news.push((id, claim));
            }
        }
        if news.is_empty() {
            return Ok(());
        }
        self.verify(&uncertified, rng)?;
        Ok(ledger::update(&*self.0.store, |ledger| {
            ledger.fetch_for(requests())?;
            news.iter()
                .try_for_each(|(id, claim)| record(ledger, id, claim))
        })?)
    }

    fn verify(
        &self,
        requests: &[(&Id, &Request)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), Failure> {
        let mut proofs = Vec::new();
        for (id, request) in requests {
            let decoded = self.0.decode(request)?;
            request.verify_authority(self.0.network(), id, AcceptedKeys::Any)?;
            proofs.push(decoded.with_statement(request, id)?);
        }
        let proofs: Vec<_> = proofs.iter().collect();
        if verify_all(&proofs, rng).contains(&false) {
            return Err(Refusal::InvalidProof.into());
        }
        Ok(())
    }

    /// Lets the store sign again.
    pub fn finish(self) -> Result<(), StoreError> {
        Standing::Signing.write(&*self.0.store)
    }
}

/// How many of the claim's locks the request holds or contests.
fn locks_held(ledger: &Ledger, id: &Id, claim: &Claim) -> Result<usize, StoreError> {
    claim
        .keys
        .iter()
        .map(|key| Ok(usize::from(ledger.claimants(key)?.contains(id))))
        .sum()
}

/// Whether the claim would change the store. Most requests are in every peer's log, and count once.
fn is_news(ledger: &Ledger, id: &Id, claim: &Claim) -> Result<bool, StoreError> {
    let held = locks_held(ledger, id, claim)?;
    Ok(if claim.certified {
        held < claim.keys.len() || !ledger.is_certified(id)?
    } else if ledger.is_displaced(id, &claim.keys)? {
        // A recovery by the first release left such a request its other locks.
        held > 0
    } else {
        held < claim.keys.len()
    })
}

fn record(ledger: &mut Ledger, id: &Id, claim: &Claim) -> Result<(), StoreError> {
    // An earlier request of the same batch may have changed the answer.
    if !is_news(ledger, id, claim)? {
        return Ok(());
    }
    if claim.certified {
        ledger.take_locks(id, &claim.keys)?;
    } else if ledger.is_displaced(id, &claim.keys)? {
        return ledger.give_up_locks(id, &claim.keys);
    } else {
        ledger.share_locks(id, &claim.keys)?;
    }
    ledger.set_claim(id, Some(claim));
    Ok(())
}
