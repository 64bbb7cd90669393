//! One validator at ten times its capacity, with slow and oversized requests mixed in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use paxpay_protocol::certificate::Submission;
use paxpay_rpc::v1::{self, validator_client::ValidatorClient};
use paxpay_rpc::{CallError, ValidatorApi};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Result, Settings};
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::rig::Rig;
use super::usage::numbered;
use super::{Storage, peak_memory_mb};
use crate::internal;

const FACTOR: f64 = 10.0;
const DURATION: Duration = Duration::from_secs(10);
const CALM_TRANSFERS: usize = 3000;
/// More than the validator's queue and the wire hold.
const UNDER_WAY: usize = 2000;
/// Calls that are opened and then send nothing.
const SLOW_CALLS: usize = 1000;
const OVERSIZED_A_SECOND: f64 = 20.0;
const OVERSIZED_BYTES: usize = 4 << 20;

/// How a validator bears overload.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct OverloadReport {
    /// Transfers accepted a second with its queue never empty and never full.
    pub capacity_tx_per_s: f64,
    /// Transfers sent a second under overload.
    pub offered_tx_per_s: f64,
    /// Transfers accepted a second under overload.
    pub tx_per_s: f64,
    /// Transfers refused with RESOURCE_EXHAUSTED.
    pub refused: usize,
    /// Transfers that ended in any other way.
    pub failed: usize,
    /// The validator's peak memory.
    pub peak_memory_mb: Option<u64>,
    /// Where the requests' proofs came from.
    pub proofs: &'static str,
}

/// Gives the validator one core, and this process the others, so that the load takes none of its time.
fn separate(validator: u32) -> Result<()> {
    let (mut others, mut first) = (sched_getaffinity(None).map_err(internal)?, CpuSet::new());
    let core = (0..CpuSet::MAX_CPU).find(|core| others.is_set(*core)).filter(|_| others.count() > 1);
    let core = core.ok_or_else(|| internal("this benchmark needs two cores"))?;
    first.set(core);
    others.unset(core);
    for (process, cores) in [(validator, first), (std::process::id(), others)] {
        // A thread may have ended meanwhile.
        numbered(&format!("/proc/{process}/task"))
            .for_each(|thread| _ = sched_setaffinity(Pid::from_raw(thread as i32), &cores));
    }
    Ok(())
}

async fn harass(endpoint: String) -> Result<()> {
    let connect = async || ValidatorClient::connect(format!("http://{endpoint}")).await.map_err(internal);
    let (slow, large, mut calls) = (connect().await?, connect().await?, JoinSet::new());
    for mut client in std::iter::repeat_n(slow, SLOW_CALLS) {
        calls.spawn(async move { drop(client.publish_policy(futures::stream::pending()).await) });
    }
    let mut ticks = tokio::time::interval(Duration::from_secs_f64(1.0 / OVERSIZED_A_SECOND));
    loop {
        ticks.tick().await;
        let (mut client, request) =
            (large.clone(), v1::SubmitRequest { network: vec![0; OVERSIZED_BYTES], submission: None });
        calls.spawn(async move { drop(client.submit(request).await) });
    }
}

/// Measures a lone validator's capacity on one core, then offers ten times that for ten seconds.
pub async fn overload(blueprint: &Blueprint, settings: &Settings) -> Result<OverloadReport> {
    let mut blueprint = blueprint.clone();
    blueprint.validators = 1;
    let rig = Rig::start(&blueprint, 0, Storage::default(), settings).await?;
    let (process, client) = (rig.cluster.process_id(0).unwrap_or(0), rig.clients[0].clone());
    let (calm, mut pool) = (rig.transfers(CALM_TRANSFERS)?, rig.transfers(2 * CALM_TRANSFERS)?);
    separate(process)?;
    let started = Instant::now();
    futures::stream::iter(calm)
        .for_each_concurrent(512, |request| async { _ = rig.submit(request, 1).await })
        .await;
    let capacity = (client.status().await.map_err(internal)?.log_length as f64
        / started.elapsed().as_secs_f64())
    .round();
    pool.extend(
        rig.transfers(((capacity * DURATION.as_secs_f64()) as usize + UNDER_WAY).saturating_sub(pool.len()))?,
    );

    // A refused transfer is still unspent, so it is offered again.
    let (pool, counts) = (Arc::new(Mutex::new(pool)), Arc::new([(); 3].map(|()| AtomicUsize::new(0))));
    let offer = |request: Submission| {
        let (client, pool, counts) = (client.clone(), pool.clone(), counts.clone());
        tokio::spawn(async move {
            let outcome = client.submit(request.clone()).await;
            let is_refused = outcome == Err(CallError::Overloaded);
            counts[if outcome.is_ok() {
                0
            } else if is_refused {
                1
            } else {
                2
            }]
            .fetch_add(1, Relaxed);
            pool.lock().extend(is_refused.then_some(request));
        })
    };
    let (harassing, started, mut sent) = (
        tokio::spawn(harass(rig.cluster.network().file().config().endpoints[0].clone())),
        Instant::now(),
        0.0,
    );
    while started.elapsed() < DURATION {
        while sent < FACTOR * capacity * started.elapsed().as_secs_f64()
            && let Some(request) = pool.lock().pop()
        {
            offer(request);
            sent += 1.0;
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let ([accepted, refused, failed], seconds) =
        (counts.each_ref().map(|count| count.load(Relaxed)), started.elapsed().as_secs_f64());
    harassing.abort();
    harassing.await.unwrap_or(Ok(()))?;
    Ok(OverloadReport {
        capacity_tx_per_s: capacity,
        offered_tx_per_s: (sent / seconds).round(),
        tx_per_s: (accepted as f64 / seconds).round(),
        refused,
        failed,
        peak_memory_mb: peak_memory_mb(process),
        proofs: "simulated",
    })
}
