//! One real proof: making it, and verifying it alone.

use std::time::Instant;

use paxpay_circuits::RequestCircuit;
use paxpay_founding::{Blueprint, Founded};
use paxpay_protocol::{Circuit, Field, Shape, Version};
use paxpay_sdk::{Result, Settings};
use paxpay_snark::{Proof, ProvingKey, Verifier};
use paxpay_testkit::{Factory, dev_keys, internal};
use serde::Serialize;

use crate::{milliseconds, peak_memory_mb, percentile, reset_peak_memory};

/// With tables of this size, a regulated standard transfer is proved in under 1 GB.
const TABLE_BYTES: usize = 700_000_000;

/// The cost of proving.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ProveReport {
    /// The number of constraints in the circuit.
    pub constraints: usize,
    /// The median time from a transfer's plan to its proof, with the key in memory.
    pub prove_ms: f64,
    /// How long the key's tables took to build, if it has any.
    pub tables_ms: Option<f64>,
    /// How many threads proved.
    pub threads: usize,
    /// Whether the assembly kernel ran.
    pub assembly: bool,
    /// Whether points were added with AVX-512.
    pub avx512: bool,
    /// The size of the proving key's file.
    pub proving_key_bytes: u64,
    /// The most memory that the process held while it loaded the key and proved; Linux only.
    pub peak_memory_mb: Option<u64>,
}

/// The cost of verifying one proof alone.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct VerifyReport {
    /// The median time from a proof's bytes to the verdict.
    pub verify_ms: f64,
    /// How many public inputs the proof has.
    pub public_inputs: usize,
}

/// What it costs to merge coins into one, under each relation.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SweepReport {
    /// The median time to prove a wide transfer of relation 1, divided by the three coins that it
    /// merges away.
    pub wide_ms_per_coin: f64,
    /// The median time to prove a sweep, divided by the fifteen coins that it merges away.
    pub sweep_ms_per_coin: f64,
    /// `wide_ms_per_coin` divided by `sweep_ms_per_coin`.
    pub speed_up: f64,
}

struct Bench {
    founded: Founded,
    relation: Version,
    shape: Shape,
    key: ProvingKey,
    verifier: Verifier,
}

impl Bench {
    fn new(blueprint: &Blueprint, shape: Shape, settings: &Settings) -> Result<Self> {
        let founded =
            dev_keys::found_with(blueprint, &[Circuit::Transfer(shape).name()], settings)?;
        // Making the keys may have raised the peak, and only proving should count.
        reset_peak_memory();
        let bytes = std::fs::read(
            dev_keys::folder().join(founded.network.config().circuits[0].file_name()),
        )?;
        let key = ProvingKey::from_trusted_bytes(&bytes).map_err(internal)?;
        Ok(Self {
            relation: Version::new(blueprint.relation)?,
            founded,
            shape,
            verifier: Verifier::new(key.verifying_key()).map_err(internal)?,
            key,
        })
    }

    /// Proves and verifies one transfer. Returns the proof, its public inputs, and how long it took
    /// to make.
    fn prove(&self) -> Result<(Proof, Vec<Field>, std::time::Duration)> {
        let network = &self.founded.network;
        let factory = Factory::new(network, self.relation);
        let (plan, started) = (factory.plan(self.shape), Instant::now());
        let (_, witness) = factory.witness(&plan)?;
        let assignment = RequestCircuit::of(network, self.relation, Circuit::Transfer(self.shape))
            .assign(&witness)
            .map_err(internal)?;
        let proof = self
            .key
            .prove(&assignment, &mut rand::thread_rng(), &|_| ())
            .map_err(internal)?;
        let took = started.elapsed();
        let inputs = network
            .relation(self.relation)?
            .public_inputs(&witness.statement);
        self.verifier
            .verify(&proof, &inputs)
            .then_some((proof, inputs, took))
            .ok_or_else(|| internal("the proof does not verify"))
    }
}

/// Proves `runs` transfers under the blueprint's relation, on rayon's threads.
pub fn prove(
    blueprint: &Blueprint,
    wide: bool,
    tables: bool,
    runs: usize,
    settings: &Settings,
) -> Result<ProveReport> {
    let bench = Bench::new(
        blueprint,
        if wide { Shape::Wide } else { Shape::Standard },
        settings,
    )?;
    let started = Instant::now();
    let tables_ms =
        (tables && bench.key.keep_tables(TABLE_BYTES)).then(|| milliseconds(started.elapsed()));
    let mut times = (0..runs)
        .map(|_| Ok(bench.prove()?.2))
        .collect::<Result<Vec<_>>>()?;
    Ok(ProveReport {
        constraints: bench.key.matrices().constraints(),
        prove_ms: percentile(&mut times, 0.5).ok_or_else(|| internal("no run was made"))?,
        tables_ms,
        threads: rayon::current_num_threads(),
        assembly: paxpay_snark::uses_assembly(),
        avx512: paxpay_snark::uses_avx512(),
        proving_key_bytes: bench.founded.network.config().circuits[0].proving_key_bytes,
        peak_memory_mb: peak_memory_mb(std::process::id()),
    })
}

/// Proves `runs` merges of each kind, in turn, on rayon's threads.
pub fn sweep(blueprint: &Blueprint, runs: usize, settings: &Settings) -> Result<SweepReport> {
    let benches = [
        Bench::new(&blueprint.for_relation(1), Shape::Wide, settings)?,
        Bench::new(&blueprint.for_relation(2), Shape::Sweep, settings)?,
    ];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..runs {
        for (bench, times) in benches.iter().zip(&mut times) {
            let coins_gone = bench.shape.inputs() as u32 - 1;
            times.push(bench.prove()?.2 / coins_gone);
        }
    }
    let [Some(wide), Some(sweep)] = times.map(|mut times| percentile(&mut times, 0.5)) else {
        return Err(internal("no run was made"));
    };
    Ok(SweepReport {
        wide_ms_per_coin: wide,
        sweep_ms_per_coin: sweep,
        speed_up: (100.0 * wide / sweep).round() / 100.0,
    })
}

/// Decodes and verifies one standard transfer's proof a hundred times.
pub fn verify(blueprint: &Blueprint, settings: &Settings) -> Result<VerifyReport> {
    let bench = Bench::new(blueprint, Shape::Standard, settings)?;
    let (proof, inputs, _) = bench.prove()?;
    let (bytes, mut times) = (proof.to_bytes(), Vec::new());
    for _ in 0..100 {
        let started = Instant::now();
        if !bench
            .verifier
            .verify(&Proof::from_bytes(&bytes).map_err(internal)?, &inputs)
        {
            return Err(internal("the proof does not verify"));
        }
        times.push(started.elapsed());
    }
    Ok(VerifyReport {
        verify_ms: percentile(&mut times, 0.5).unwrap_or_default(),
        public_inputs: inputs.len(),
    })
}
