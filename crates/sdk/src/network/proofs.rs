//! Making and checking proofs.

use std::sync::Arc;

use paxpay_circuits::Relation;
use paxpay_protocol::Bytes;
use paxpay_protocol::network::CircuitKeys;
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::{ProofBytes, Request};
use paxpay_protocol::statement::Statement;
use paxpay_protocol::{Field, Id};
use paxpay_snark::{Proof, Verifier, VerifyingKey};
use zeroize::Zeroizing;

use super::Stage;
use crate::error::invalid;
use crate::{Error, ErrorKind, Network, Result, blocking};

fn poisoned(circuit: &str) -> Error {
    ErrorKind::ProvingKey.because(format!(
        "the `{circuit}` proving key is poisoned: its proof had a point outside its group, which \
         could show amounts and addresses, and was discarded. Tell whoever runs the network, and \
         do not retry with this key"
    ))
}

impl Network {
    fn verifier(&self, keys: &CircuitKeys) -> Result<Arc<Verifier>> {
        let (mut verifiers, name) = (self.0.verifiers.lock(), (keys.name.clone(), keys.version));
        if let Some(verifier) = verifiers.get(&name) {
            return Ok(verifier.clone());
        }
        let verifier =
            VerifyingKey::from_bytes(&keys.verifying_key).and_then(|key| Verifier::new(&key));
        let verifier = verifier.map_err(|cause| {
            invalid(format!(
                "the network file's key for `{}` is bad: {cause}",
                keys.name
            ))
        })?;
        Ok(verifiers.entry(name).or_insert(Arc::new(verifier)).clone())
    }

    pub(crate) fn verifies(
        &self,
        keys: &CircuitKeys,
        proof: &ProofBytes,
        inputs: &[Field],
    ) -> Result<bool> {
        let verifier = self.verifier(keys)?;
        Ok(Proof::from_bytes(&proof.0).is_ok_and(|proof| verifier.verify(&proof, inputs)))
    }

    /// Whether a request found in a log is well formed and validly proved.
    pub(crate) fn is_proved(&self, request: &Request, id: &Id) -> bool {
        let check = || -> Result<bool> {
            request.check_form(self.is_regulated())?;
            request
                .policy
                .iter()
                .try_for_each(|header| header.verify(self.file(), self.file().regulator_keys()))?;
            let keys = self.file().circuit(
                request.body.action.circuit().name(),
                request.circuit_version,
            )?;
            self.verifies(
                keys,
                &request.proof,
                &Statement::of(request, id)?.public_inputs(),
            )
        };
        check().unwrap_or(false)
    }

    /// Proves with this process's prover.
    pub(crate) async fn prove_assignment(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
        assign: impl FnOnce() -> Result<Zeroizing<Vec<Field>>, paxpay_snark::Error> + Send + 'static,
    ) -> Result<ProofBytes> {
        // Loading the key leaves cores idle, so the witness is made meanwhile.
        let (key, assignment) =
            futures::try_join!(self.proving_key(name, keys), blocking(|| Ok(assign())))?;
        let report = self.settings().reporter(Stage::Prove, name);
        blocking(move || {
            report(0.0);
            let proof = assignment.and_then(|assignment| {
                key.prove(&assignment, &mut rand::thread_rng(), &|done| {
                    report(0.99 * done)
                })
            });
            let proof = proof.map_err(|cause| match cause {
                paxpay_snark::Error::PoisonedKey => poisoned(name),
                cause => ErrorKind::Internal.because(format!("no proof could be made: {cause}")),
            })?;
            report(1.0);
            Ok(Bytes(proof.to_bytes()))
        })
        .await
    }

    /// A proof, and the version of its keys. It has been verified, since a prover with a wrong key
    /// fails silently, and it shows nothing of the witness.
    pub(crate) async fn prove(&self, witness: Witness) -> Result<(ProofBytes, u32)> {
        let (circuit, inputs) = (
            witness.statement.circuit(),
            witness.statement.public_inputs(),
        );
        let keys = self.file().current_circuit(circuit.name())?.clone();
        let version = keys.version;
        let relation = Relation::of(self.file(), circuit);
        let proof = match &self.settings().prover {
            Some(prover) => {
                let proof = prover.prove(self, witness).await?;
                // Our own prover checks this itself.
                let leaks = move || {
                    Ok(Proof::from_bytes(&proof.0).is_ok_and(|proof| !proof.is_in_subgroups()))
                };
                if blocking(leaks).await? {
                    return Err(poisoned(circuit.name()));
                }
                proof
            }
            None => {
                self.prove_assignment(circuit.name(), &keys, move || relation.assign(&witness))
                    .await?
            }
        };
        let network = self.clone();
        let valid = blocking(move || network.verifies(&keys, &proof, &inputs)).await?;
        valid.then_some((proof, version)).ok_or_else(|| {
            ErrorKind::ProvingKey
                .because("the network file's proving and verifying keys do not match")
        })
    }
}
