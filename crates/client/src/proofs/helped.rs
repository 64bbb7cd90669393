//! Making a proof with helpers, which takes the circuit's matrices and none of the proving key.
//! [`ProofJob`], the description of a proof that is still to be made, is defined here too.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::try_join_all;
use parking_lot::Mutex;
use paxpay_protocol::{Bytes, CircuitKeys, Field, ProofBytes};
use paxpay_rpc::helper::{self as rpc, SumRequest, sum_request};
use paxpay_snark::shared::{Part, Share};
use paxpay_snark::{Matrices, VerifyingKey, shared};
use tokio::sync::OnceCell;
use zeroize::Zeroizing;

use super::verifiers::Verifiers;
use crate::error::{Error, ErrorKind, Result};
use crate::helper::Helper;
use crate::settings::{Settings, Stage};

/// One network's compiled circuits, by the hashes of their proving keys. No key is read here, so a
/// hash is only what the network file claims. Another network must therefore not share this cache.
pub(super) type Compiled = Mutex<HashMap<Bytes<32>, Arc<OnceCell<Arc<Matrices>>>>>;

fn failed(helper: &Helper, cause: &str) -> Error {
    ErrorKind::Helper.because(format!("the helper at {} failed: {cause}", helper.endpoint))
}

/// Sends one helper its share of the witness, and returns its part of the proof.
async fn ask(
    helper: &Helper,
    share: Share,
    keys: &CircuitKeys,
    settings: &Settings,
) -> Result<Part> {
    // From here on, gRPC and TLS make copies of the share, which cannot be wiped.
    let request = SumRequest {
        proving_key_hash: keys.proving_key_hash.0.to_vec(),
        share: Some(match share {
            Share::Seed(seed) => sum_request::Share::Seed(seed.to_vec()),
            Share::Values(mut values) => sum_request::Share::Values(std::mem::take(&mut values)),
        }),
    };
    let reply = rpc::call(
        &helper.endpoint,
        helper.pin,
        settings.route()?.proxy_for(&helper.endpoint),
        request,
    )
    .await;
    let reply = reply.map_err(|cause| failed(helper, &cause))?;
    let part = settings
        .offload(move || Ok(Part::from_bytes(&reply.sums)))
        .await?;
    part.map_err(|cause| match cause {
        paxpay_snark::Error::PoisonedKey => failed(
            helper,
            "its sum has a point outside its group, which would mark the proof. Either it cheats, or the proving key is poisoned",
        ),
        _ => failed(helper, "its answer is not three points"),
    })
}

/// Splits the witness among the helpers, and assembles their sums into a proof. The proof is
/// returned only if it verifies.
pub(super) async fn prove(
    job: ProofJob,
    keys: &CircuitKeys,
    settings: &Settings,
    compiled: &Compiled,
    verifiers: &Arc<Verifiers>,
) -> Result<ProofBytes> {
    let (
        ProofJob {
            name,
            compile,
            assign,
        },
        helpers,
    ) = (job, &settings.helpers);
    let report = settings.reporter(Stage::Prove, name);
    report(0.0);
    let slot = compiled
        .lock()
        .entry(keys.proving_key_hash)
        .or_default()
        .clone();
    let compile = || settings.offload(|| Ok(Arc::new(compile().map_err(no_proof)?)));
    let (matrices, count) = (slot.get_or_try_init(compile).await?.clone(), helpers.len());
    let split = move || {
        let assignment = assign().map_err(no_proof)?;
        let shares = shared::split(&matrices, &assignment, count, &mut rand::thread_rng())
            .map_err(no_proof)?;
        Ok((shares, assignment[1..=matrices.public_inputs()].to_vec()))
    };
    let (shares, inputs) = settings.offload(split).await?;
    report(0.1);

    let calls = helpers
        .iter()
        .zip(shares)
        .map(|(helper, share)| ask(helper, share, keys, settings));
    let parts = try_join_all(calls).await?;
    let (keys, verifiers) = (keys.clone(), verifiers.clone());
    let assemble = move || {
        let key = VerifyingKey::from_bytes(&keys.verifying_key).map_err(no_proof)?;
        let proof = shared::assemble(&key, &parts, &mut rand::thread_rng()).map_err(no_proof)?;
        let proof = Bytes(proof.to_bytes());
        Ok(verifiers.verify(&keys, &proof, &inputs)?.then_some(proof))
    };
    let proof = settings.offload(assemble).await?.ok_or_else(|| {
        // The culprit cannot be named. Checking one helper's sum takes the proving key, and the
        // very work that the helpers were to spare.
        let endpoints: Vec<_> = helpers.iter().map(|helper| &*helper.endpoint).collect();
        ErrorKind::Helper.because(format!(
            "one of the helpers at {} returned a wrong sum, and only the total can be checked. Replace them one at a time to find which",
            endpoints.join(" and ")
        ))
    })?;
    report(1.0);
    Ok(proof)
}

type Step<T> = Box<dyn FnOnce() -> Result<T, paxpay_snark::Error> + Send>;

/// A proof that is still to be made: a circuit, and a witness for it. Both of its steps are costly,
/// so they are run off the async threads.
pub struct ProofJob {
    /// The circuit's name in the network file.
    pub name: &'static str,
    /// Gives the circuit's matrices. It is called only where no proving key supplies them.
    pub compile: Step<Matrices>,
    /// Gives the value of every variable.
    pub assign: Step<Zeroizing<Vec<Field>>>,
}

pub(super) fn no_proof(cause: paxpay_snark::Error) -> Error {
    ErrorKind::Internal.because(format!("no proof could be made: {cause}"))
}
