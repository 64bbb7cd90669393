//! Getting back the locks of a store that was lost, or restored from a backup.

use std::sync::Arc;

use paxpay_protocol::authority::ValidatorKey;
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::network::Network;
use paxpay_protocol::policy::Policy;
use paxpay_protocol::statement::Statement;
use paxpay_protocol::{Bytes, Id, Refusal};
use rand::{CryptoRng, Rng};

use crate::ledger::{self, Identity};
use crate::{Failure, OpenError, Standing, Store, StoreError, Validator, member_index};

/// Holds a lock that two requests claim. Either may have been signed, so only a certificate takes it.
const CONTESTED: Id = Bytes([0; 32]);

/// A validator that locks, and does not sign.
pub struct Recovery(Validator);

impl Recovery {
    /// Starts, or starts again, on an empty or an outdated store. Its log gets a new `incarnation`,
    /// since readers may have seen entries that it has lost.
    pub fn begin(
        network: Arc<Network>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
        incarnation: u64,
    ) -> Result<Self, OpenError> {
        let identity = Identity { network: *network.id(), index: member_index(&network, key)?, incarnation };
        ledger::update(&*store, |ledger| ledger.initialise(Some(&identity), Standing::Recovering))?;
        let validator = Validator::open_in(network, key, store, &[Standing::Signing, Standing::Recovering])?;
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
    pub fn accept_policy(&self, policy: &Policy) -> Result<(), Failure> {
        match self.0.accept_policy_of(policy, 0) {
            Err(Failure::Refused(Refusal::PolicyReplaced { .. })) => Ok(()),
            outcome => outcome,
        }
    }

    /// Locks what the requests in a peer's log spend. One that no honest peer logs refuses them all.
    pub fn lock(&self, batch: &[Submission], rng: &mut (impl Rng + CryptoRng)) -> Result<(), Failure> {
        let (validator, mut ledger, mut unseen) = (&self.0, self.0.ledger(), Vec::new());
        let ids: Vec<_> = batch
            .iter()
            .map(|Submission { request, .. }| request.body.id(validator.network().id()))
            .collect();
        ledger.fetch_for(ids.iter().zip(batch.iter().map(|submission| &submission.request)))?;
        for (id, Submission { request, .. }) in ids.iter().zip(batch) {
            let keys = request.body.action.lock_keys();
            let holders = keys.iter().map(|key| ledger.lock_holder(key)).collect::<Result<Vec<_>, _>>()?;
            if holders.iter().any(|holder| ![Some(*id), Some(CONTESTED)].contains(holder)) {
                let (verifier, proof) = validator.decode(request)?;
                validator.check_authentic(request, id)?;
                unseen.push((id, keys, verifier, proof, Statement::of(request, id)?.public_inputs()));
            }
        }
        unseen.sort_by_key(|(_, _, verifier, ..)| std::ptr::from_ref(*verifier));
        for group in unseen.chunk_by(|a, b| std::ptr::eq(a.2, b.2)) {
            let claims: Vec<_> = group.iter().map(|(.., proof, inputs)| (proof, &inputs[..])).collect();
            if group[0].2.verify_batch(&claims, rng).contains(&false) {
                return Err(Refusal::InvalidProof.into());
            }
        }
        Ok(ledger::update(&*validator.store, |ledger| {
            for (id, key) in unseen.iter().flat_map(|(id, keys, ..)| keys.iter().map(move |key| (*id, key))) {
                let is_contested = ledger.lock_holder(key)?.is_some_and(|holder| holder != *id);
                ledger.set_lock(key, Some(if is_contested { &CONTESTED } else { id }));
            }
            Ok(())
        })?)
    }

    /// Lets the store sign again.
    pub fn finish(self) -> Result<(), StoreError> {
        Standing::Signing.write(&*self.0.store)
    }
}
