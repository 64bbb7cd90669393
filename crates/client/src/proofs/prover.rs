//! Making proofs in this process.

use paxpay_circuits::live::RequestCircuit;
use paxpay_protocol::live::{CircuitKeys, ProofBytes, Witness};
use paxpay_protocol::{Bytes, Field};
use paxpay_snark::Proof;
use zeroize::Zeroizing;

use super::key_cache::KeyCache;
use crate::committee::Committee;
use crate::error::{Error, ErrorKind, Result};
use crate::settings::Stage;

/// The value of every variable of a circuit.
type Assignment = Result<Zeroizing<Vec<Field>>, paxpay_snark::Error>;

fn poisoned(circuit: &str) -> Error {
    ErrorKind::ProvingKey.because(format!(
        "the `{circuit}` proving key is poisoned: its proof had a point outside its group, which \
         could show amounts and addresses, and was discarded. Tell whoever runs the network, and \
         do not retry with this key"
    ))
}

/// Refuses a proof with a point outside its group, which could show the witness.
pub(crate) fn expect_no_leak(proof: &ProofBytes, circuit: &str) -> Result<()> {
    match Proof::from_bytes(&proof.0) {
        Ok(proof) if !proof.is_in_subgroups() => Err(poisoned(circuit)),
        _ => Ok(()),
    }
}

/// This process's prover.
pub struct LocalProver {
    committee: Committee,
    keys: KeyCache,
}

impl LocalProver {
    pub(crate) fn new(committee: Committee) -> Self {
        Self {
            keys: KeyCache::new(committee.clone()),
            committee,
        }
    }

    pub(crate) async fn prove_request(
        &self,
        keys: &CircuitKeys,
        witness: Witness,
    ) -> Result<ProofBytes> {
        let (relation, circuit) = (witness.statement.relation, witness.statement.circuit());
        let constraints = RequestCircuit::of(self.committee.file(), relation, circuit);
        self.prove(circuit.name(), keys, move || constraints.assign(&witness))
            .await
    }

    /// Proves the circuit `name` for the assignment that `assign` computes.
    pub async fn prove(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
        assign: impl FnOnce() -> Assignment + Send + 'static,
    ) -> Result<ProofBytes> {
        let settings = self.committee.settings();
        // Loading the key leaves cores idle, so the assignment is computed meanwhile.
        let (key, assignment) =
            futures::try_join!(self.keys.get(name, keys), settings.offload(|| Ok(assign())))?;
        let report = settings.reporter(Stage::Prove, name);
        let failed = move |cause| match cause {
            paxpay_snark::Error::PoisonedKey => poisoned(name),
            cause => ErrorKind::Internal.because(format!("no proof could be made: {cause}")),
        };
        let prove = move || {
            report(0.0);
            let assignment = assignment.map_err(failed)?;
            let proof = key.prove(&assignment, &mut rand::thread_rng(), &|done| {
                report(0.99 * done)
            });
            let proof = proof.map_err(failed)?;
            report(1.0);
            Ok(Bytes(proof.to_bytes()))
        };
        settings.offload(prove).await
    }
}
