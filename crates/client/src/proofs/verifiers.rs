//! Checking proofs against the network file's verifying keys.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::{
    CheckedNetwork, CircuitKeys, Field, Id, PolicyHeader, ProofBytes, ProofStatement, Request,
};
use paxpay_snark::{Proof, Verifier, VerifyingKey};

use crate::error::{Result, invalid};

/// The verifying keys that have been prepared so far, by circuit and version.
#[derive(Default)]
pub struct Verifiers(Mutex<HashMap<(String, u32), Arc<Verifier>>>);

impl Verifiers {
    fn prepared(&self, keys: &CircuitKeys) -> Result<Arc<Verifier>> {
        let (mut prepared, name) = (self.0.lock(), (keys.name.clone(), keys.version));
        if let Some(verifier) = prepared.get(&name) {
            return Ok(verifier.clone());
        }
        let verifier = VerifyingKey::from_bytes(&keys.verifying_key)
            .and_then(|key| Verifier::new(&key))
            .map_err(|cause| {
                invalid(format!(
                    "the network file's key for `{}` is bad: {cause}",
                    keys.name
                ))
            })?;
        Ok(prepared.entry(name).or_insert(Arc::new(verifier)).clone())
    }

    /// Whether the proof is valid for these inputs. An error means that the keys are bad.
    pub fn verify(&self, keys: &CircuitKeys, proof: &ProofBytes, inputs: &[Field]) -> Result<bool> {
        let verifier = self.prepared(keys)?;
        Ok(Proof::from_bytes(&proof.0).is_ok_and(|proof| verifier.verify(&proof, inputs)))
    }

    /// Whether a request that was found in a log is well formed and validly proved.
    pub fn is_proved(&self, file: &CheckedNetwork, request: &Request, id: &Id) -> bool {
        let is_signed = |header: PolicyHeader| header.verify(file, file.regulator_keys()).is_ok();
        request.policy.is_none_or(is_signed)
            && self.verify_request(file, request, id).unwrap_or(false)
    }

    /// Like [`Verifiers::is_proved`], but does not check that the request's policy is signed. A
    /// malformed request is an error.
    pub fn verify_request(
        &self,
        file: &CheckedNetwork,
        request: &Request,
        id: &Id,
    ) -> Result<bool> {
        let relation = file.check_form(request)?;
        let inputs = relation.public_inputs(&ProofStatement::of(request, id)?);
        self.verify(file.keys_of(request)?, &request.proof, &inputs)
    }
}
