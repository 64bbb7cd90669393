//! Making proofs in this process, or with the helpers that the settings name.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use paxpay_circuits::RequestCircuit;
use paxpay_protocol::{Bytes, CircuitKeys, ProofBytes, Witness};
use paxpay_snark::head_start::HeadStart;
use paxpay_snark::{Proof, ProvingKey};

use super::helped;
use super::helped::{Compiled, ProofJob, no_proof};
use super::key_cache::KeyCache;
use super::tables::TableKeeper;
use super::verifiers::Verifiers;
use crate::committee::Committee;
use crate::error::{Error, ErrorKind, Result};
use crate::settings::Stage;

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

/// Tells a proof on another thread that nobody waits for it any more.
#[derive(Default)]
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// This process's prover.
pub struct LocalProver {
    committee: Committee,
    keys: KeyCache,
    tables: TableKeeper,
    compiled: Compiled,
    verifiers: Arc<Verifiers>,
}

impl LocalProver {
    pub(crate) fn new(committee: Committee, verifiers: Arc<Verifiers>) -> Self {
        Self {
            keys: KeyCache::new(committee.clone()),
            tables: TableKeeper::new(committee.settings().table_bytes),
            committee,
            compiled: Compiled::default(),
            verifiers,
        }
    }

    /// The proving key that `keys` describes, for a helper to work with. It is fetched if need be.
    pub async fn key(&self, keys: &CircuitKeys) -> Result<Arc<ProvingKey>> {
        self.keys.get("helper", keys).await
    }

    pub(crate) async fn key_file(&self, keys: &CircuitKeys) -> Result<PathBuf> {
        Ok(self.keys.find("validator", keys).await?.0)
    }

    pub(crate) fn job_for(&self, witness: Witness) -> ProofJob {
        let (relation, circuit) = (witness.statement.relation, witness.statement.circuit());
        let constraints = RequestCircuit::of(self.committee.file(), relation, circuit);
        ProofJob {
            name: circuit.name(),
            compile: Box::new(move || Ok(constraints.compile()?.matrices)),
            assign: Box::new(move || constraints.assign(&witness)),
        }
    }

    pub(crate) async fn head_start(&self, keys: &CircuitKeys, guess: Witness) -> Result<HeadStart> {
        let ProofJob { name, assign, .. } = self.job_for(guess);
        let key = self.keys.get(name, keys).await?;
        let used = key.clone();
        let sum = move || assign().and_then(|guess| HeadStart::new(&key, guess));
        let head_start = self
            .committee
            .settings()
            .offload(|| sum().map_err(no_proof))
            .await?;
        self.tables.note_use(name, used);
        Ok(head_start)
    }

    /// Makes the job's proof under these keys, with the helpers if the settings name any.
    pub async fn prove(
        &self,
        job: ProofJob,
        keys: &CircuitKeys,
        head_start: Option<Arc<HeadStart>>,
    ) -> Result<ProofBytes> {
        let settings = self.committee.settings();
        if !settings.helpers.is_empty() {
            return helped::prove(job, keys, settings, &self.compiled, &self.verifiers).await;
        }
        let ProofJob { name, assign, .. } = job;
        // Loading the key leaves cores idle, so the assignment is computed meanwhile.
        let (key, assignment) =
            futures::try_join!(self.keys.get(name, keys), settings.offload(|| Ok(assign())))?;
        let report = settings.reporter(Stage::Prove, name);
        let failed = move |cause| match cause {
            paxpay_snark::Error::PoisonedKey => poisoned(name),
            cause => no_proof(cause),
        };
        let stop_if_dropped = StopOnDrop::default();
        let (stop, used) = (stop_if_dropped.0.clone(), key.clone());
        let prove = move || {
            report(0.0);
            let assignment = assignment.map_err(failed)?;
            let (rng, progress) = (&mut rand::thread_rng(), &|done| report(0.99 * done));
            let proof = match head_start {
                Some(head_start) => head_start.prove(&key, &stop, &assignment, rng, progress),
                None => key.prove_until(&stop, &assignment, rng, progress),
            };
            let proof = proof.map_err(failed)?;
            report(1.0);
            Ok(Bytes(proof.to_bytes()))
        };
        let proof = settings.offload(prove).await?;
        self.tables.note_use(name, used);
        Ok(proof)
    }
}
