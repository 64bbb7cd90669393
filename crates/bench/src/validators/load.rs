//! Validators under load: CPU time per transfer, and latency against throughput.

use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use paxpay_founding::Blueprint;
use paxpay_sdk::{Result, Settings};
use paxpay_testkit::internal;
use serde::Serialize;
use tokio::time::Instant;

use super::rig::Rig;
use crate::{Storage, milliseconds, peak_memory_mb, percentile};

/// How many transfers are in flight at a time. This keeps every batch full, and stays far from the
/// queue's bound.
const IN_FLIGHT: usize = 512;
/// The latency within which a rate counts as sustained.
const P99_GOAL_MS: f64 = 500.0;
/// The sweep's rates, as shares of what the CPU time per transfer allows.
const SWEEP: [f64; 7] = [0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1.0];
/// A pause that is long enough for the peers to have read each other's last entries.
const CATCH_UP: Duration = Duration::from_millis(1200);

/// What a transfer costs one validator.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ValidatorReport {
    /// A process's CPU time per first-time request, averaged over the committee: gRPC, decoding,
    /// verifying, signing, synced storage, and reading and serving the peers' logs.
    pub cpu_ms_per_transfer: f64,
    /// The CPU time per request of a validator's PostgreSQL database, if it has one.
    pub database_cpu_ms_per_transfer: Option<f64>,
    /// With PostgreSQL, the median time for which a full batch holds the turn that replicas
    /// share.
    pub commit_p50_ms: Option<f64>,
    /// The 90th percentile of the time that `commit_p50_ms` measures.
    pub commit_p90_ms: Option<f64>,
    /// How many requests each validator got.
    pub transfers: usize,
    /// How many of the requests had a bad proof, and were refused.
    pub refused: usize,
    /// The size of the committee.
    pub validators: usize,
    /// The first validator's peak memory.
    pub peak_memory_mb: Option<u64>,
    /// Where the requests' proofs came from.
    pub proofs: &'static str,
}

/// One offered rate.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoadPoint {
    /// Transfers offered a second.
    pub rate: f64,
    /// Transfers sent.
    pub offered: usize,
    /// Transfers that a quorum accepted.
    pub completed: usize,
    /// Transfers that no quorum accepted.
    pub failed: usize,
    /// Completed transfers a second, from the first send to the last answer.
    pub tx_per_s: f64,
    /// The median time from when a transfer was due until a quorum had accepted it.
    pub p50_ms: Option<f64>,
    /// The 99th percentile of the time that `p50_ms` measures.
    pub p99_ms: Option<f64>,
}

/// A sweep of rates.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LoadReport {
    /// The fastest point with no failure and a p99 under 500 ms; if there is none, the first.
    #[serde(flatten)]
    pub best: LoadPoint,
    /// A validator's CPU time per transfer as in [`ValidatorReport`], measured just before the
    /// sweep.
    pub cpu_ms_per_transfer: f64,
    /// The rate that the CPU allows: the number of cores, divided by the CPU time that one transfer
    /// takes of all validators that are up.
    pub cpu_bound_tx_per_s: f64,
    /// The result at every rate that was offered.
    pub points: Vec<LoadPoint>,
    /// Where the requests' proofs came from.
    pub proofs: &'static str,
}

async fn measure_cpu(rig: &Rig, transfers: usize, bad_share: f64) -> Result<ValidatorReport> {
    let mut requests = rig.transfers(transfers + 1)?;
    // A bad proof is a well-formed proof of something else, which only the pairing can tell from a
    // good one.
    let other_proof = requests
        .pop()
        .ok_or_else(|| internal("no transfer was made"))?
        .request
        .proof;
    let refused = (bad_share * transfers as f64).round() as usize;
    for bad in rand::seq::index::sample(&mut rand::thread_rng(), transfers, refused.min(transfers))
    {
        requests[bad].request.proof = other_proof;
    }
    let (before, up) = (rig.cpu_time()?, rig.clients.len());
    let outcomes = futures::stream::iter(requests)
        .map(|request| rig.submit(request, up))
        .buffer_unordered(IN_FLIGHT);
    let accepted = outcomes
        .filter(|accepted| std::future::ready(*accepted))
        .count()
        .await;
    if accepted + refused != transfers {
        return Err(internal(format!(
            "{accepted} transfers were accepted, instead of {}",
            transfers - refused
        )));
    }
    tokio::time::sleep(CATCH_UP).await;
    let after = rig.cpu_time()?;
    let [own, database] = [0, 1].map(|part| {
        milliseconds(after[part].saturating_sub(before[part]) / (transfers * up).max(1) as u32)
    });
    let mut commits = rig.commit_times()?;
    Ok(ValidatorReport {
        commit_p50_ms: percentile(&mut commits, 0.5),
        commit_p90_ms: percentile(&mut commits, 0.9),
        cpu_ms_per_transfer: own,
        database_cpu_ms_per_transfer: (!after[1].is_zero()).then_some(database),
        transfers,
        refused,
        validators: up,
        peak_memory_mb: rig.cluster.process_id(0).and_then(peak_memory_mb),
        proofs: "simulated",
    })
}

/// Keeps a committee busy with `transfers` requests, of which `bad_share` have a bad proof.
pub async fn validator(
    blueprint: &Blueprint,
    transfers: usize,
    bad_share: f64,
    storage: Storage,
    settings: &Settings,
) -> Result<ValidatorReport> {
    measure_cpu(
        &Rig::start(blueprint, 0, storage, settings).await?,
        transfers,
        bad_share,
    )
    .await
}

/// Offers transfers at one rate, in an open loop: each is sent when it is due, however late the
/// earlier ones are.
async fn offer(rig: &Rig, rate: f64, duration: Duration) -> Result<LoadPoint> {
    let requests = rig.transfers((rate * duration.as_secs_f64()).ceil() as usize)?;
    let offered = requests.len();
    let quorum = rig.cluster.network().file().quorum();
    let started = Instant::now();
    let send = |(number, request)| async move {
        let due = started + Duration::from_secs_f64(number as f64 / rate);
        tokio::time::sleep_until(due).await;
        rig.submit(request, quorum).await.then(|| due.elapsed())
    };
    let mut latencies: Vec<_> = join_all(requests.into_iter().enumerate().map(send))
        .await
        .into_iter()
        .flatten()
        .collect();
    let completed = latencies.len();
    let tx_per_s =
        (completed as f64 / started.elapsed().max(duration).as_secs_f64() * 10.0).round() / 10.0;
    let [p50_ms, p99_ms] = [0.5, 0.99].map(|share| percentile(&mut latencies, share));
    Ok(LoadPoint {
        rate,
        offered,
        completed,
        failed: offered - completed,
        tx_per_s,
        p50_ms,
        p99_ms,
    })
}

/// Offers each of `rates` for `duration`, with the last `down` validators killed. With no rates
/// given, it sweeps up to what the CPU time per transfer allows.
pub async fn load(
    blueprint: &Blueprint,
    down: usize,
    rates: &[f64],
    duration: Duration,
    settings: &Settings,
) -> Result<LoadReport> {
    let rig = Rig::start(blueprint, down, Storage::default(), settings).await?;
    let cpu_ms_per_transfer = measure_cpu(&rig, 512, 0.0).await?.cpu_ms_per_transfer;
    let cores = std::thread::available_parallelism()?.get() as f64;
    let cpu_bound_tx_per_s =
        (1e3 * cores / (rig.clients.len() as f64 * cpu_ms_per_transfer)).round();
    let sweep = SWEEP.map(|share| (share * cpu_bound_tx_per_s).ceil());
    let mut points = Vec::new();
    for rate in if rates.is_empty() { &sweep } else { rates } {
        points.push(offer(&rig, *rate, duration).await?);
    }
    let sustained = points
        .iter()
        .filter(|point| point.failed == 0 && point.p99_ms.is_some_and(|p99| p99 < P99_GOAL_MS));
    let best = sustained
        .max_by(|a, b| a.tx_per_s.total_cmp(&b.tx_per_s))
        .unwrap_or(&points[0])
        .clone();
    Ok(LoadReport {
        best,
        cpu_ms_per_transfer,
        cpu_bound_tx_per_s,
        points,
        proofs: "simulated",
    })
}
