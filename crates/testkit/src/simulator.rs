//! Groth16's simulator, which forges proofs with the insecure setup's trapdoor. Its proofs take a
//! millisecond to make, and cost a validator exactly what real ones do.

use std::sync::LazyLock;

use ark_bw6_761::{G1Projective, G2Projective};
use ark_ec::PrimeGroup;
use ark_ec::scalar_mul::BatchMulPreprocessing;
use ark_ff::UniformRand;
use async_trait::async_trait;
use paxpay_client::{Network, Prover, Result, Settings};
use paxpay_founding::Blueprint;
use paxpay_protocol::{Bytes, CheckedNetwork, Field, ProofBytes, Witness};
use paxpay_snark::Proof;

use crate::{dev_keys, internal};

type Tables = (
    BatchMulPreprocessing<G1Projective>,
    BatchMulPreprocessing<G2Projective>,
);
static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    (
        BatchMulPreprocessing::new(G1Projective::generator(), 1024),
        BatchMulPreprocessing::new(G2Projective::generator(), 1024),
    )
});

/// Stands in for the prover on a network with the insecure keys.
#[derive(Clone, Copy, Debug)]
pub struct Simulator;

impl Simulator {
    /// Forges a proof for `witness`, after checking outside the circuit that the witness satisfies
    /// its relation.
    pub(crate) fn simulate(network: &CheckedNetwork, witness: &Witness) -> Result<ProofBytes> {
        let relation = network.relation(witness.statement.relation)?;
        let broken = relation.broken_rules(witness, network.committee());
        if !broken.is_empty() {
            return Err(internal(format!("the witness breaks {broken:?}")));
        }
        let blueprint = Blueprint::of(network).for_relation(relation.version().number());
        let circuit = dev_keys::circuit(
            &blueprint,
            witness.statement.circuit().name(),
            &Settings::default(),
        )?;

        let inputs =
            std::iter::once(Field::from(1u8)).chain(relation.public_inputs(&witness.statement));
        let input_sum: Field = inputs
            .zip(&circuit.input_terms)
            .map(|(input, term)| input * term.0)
            .sum();
        let ([a, b], trapdoor) = (
            [(); 2].map(|()| Field::rand(&mut rand::thread_rng())),
            &circuit.trapdoor,
        );
        let c = (a * b - trapdoor.alpha * trapdoor.beta - input_sum) / trapdoor.delta;
        let (in_g1, in_g2) = (TABLES.0.batch_mul(&[a, c]), TABLES.1.batch_mul(&[b]));
        let proof = Proof::from_ark(&ark_groth16::Proof {
            a: in_g1[0],
            b: in_g2[0],
            c: in_g1[1],
        });
        Ok(Bytes(proof.map_err(internal)?.to_bytes()))
    }
}

#[async_trait]
impl Prover for Simulator {
    async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes> {
        let owned = network.clone();
        let simulate = move || Self::simulate(owned.file(), &witness);
        network.settings().offload(simulate).await
    }
}
