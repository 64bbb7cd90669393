//! One validator at ten times its capacity, with slow and oversized requests mixed in.

use std::time::Duration;

use paxpay_founding::Blueprint;
use paxpay_rpc::v2;
use paxpay_rpc::v2::validator_client::ValidatorClient;
use paxpay_sdk::{Result, Settings};
use paxpay_testkit::internal;
use serde::Serialize;
use tokio::task::JoinSet;

use super::flood::{Flood, OTHER_SOURCE};
use crate::peak_memory_mb;

const DURATION: Duration = Duration::from_secs(10);
/// How many calls are opened and then send nothing.
const SLOW_CALLS: usize = 1000;
const OVERSIZED_A_SECOND: f64 = 20.0;
const OVERSIZED_BYTES: usize = 4 << 20;

/// How a validator bears overload.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct OverloadReport {
    /// Transfers accepted a second with the validator's queue never empty and never full.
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

async fn harass(endpoint: String) -> Result<()> {
    let connect = async || {
        ValidatorClient::connect(format!("http://{endpoint}"))
            .await
            .map_err(internal)
    };
    let (slow, large, mut calls) = (connect().await?, connect().await?, JoinSet::new());
    for mut client in std::iter::repeat_n(slow, SLOW_CALLS) {
        calls.spawn(async move { drop(client.publish_policy(futures::stream::pending()).await) });
    }
    let mut ticks = tokio::time::interval(Duration::from_secs_f64(1.0 / OVERSIZED_A_SECOND));
    loop {
        ticks.tick().await;
        let (mut client, request) = (
            large.clone(),
            v2::SubmitRequest {
                network: vec![0; OVERSIZED_BYTES],
                submission: None,
            },
        );
        calls.spawn(async move { drop(client.submit(request).await) });
    }
}

/// Measures a lone validator's capacity on one core, then offers ten times that for ten seconds.
pub async fn overload(blueprint: &Blueprint, settings: &Settings) -> Result<OverloadReport> {
    let flood = Flood::prepare(blueprint, OTHER_SOURCE, settings).await?;
    flood.stock_for(DURATION)?;
    let cluster = &flood.rig.cluster;
    let harassing = tokio::spawn(harass(
        cluster.network().file().config().endpoints[0].clone(),
    ));
    let ((), tally) = flood.during(tokio::time::sleep(DURATION)).await;
    harassing.abort();
    harassing.await.unwrap_or(Ok(()))?;
    Ok(OverloadReport {
        capacity_tx_per_s: flood.capacity,
        offered_tx_per_s: (tally.sent as f64 / tally.seconds).round(),
        tx_per_s: (tally.accepted as f64 / tally.seconds).round(),
        refused: tally.refused,
        failed: tally.failed,
        peak_memory_mb: cluster.process_id(0).and_then(peak_memory_mb),
        proofs: "simulated",
    })
}
