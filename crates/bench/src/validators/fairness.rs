//! A wallet's payment, with and without another source flooding the validator.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_founding::Blueprint;
use paxpay_sdk::{Progress, Result, Settings, Stage, Wallet};
use paxpay_testkit::dev_keys;
use serde::Serialize;
use tokio::time::Instant;

use super::flood::{Flood, OTHER_SOURCE};
use super::rig::{funded_wallet, pay_once};
use crate::percentile;

const PAIRS: usize = 3;
/// Long enough for a flood to fill the validator's queue.
const HEAD_START: Duration = Duration::from_secs(1);

/// How long a payment takes beside a flood. Times are medians, from `pay` to `confirmed`, with real
/// proofs.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FairnessReport {
    /// Transfers accepted a second with the validator's queue never empty and never full.
    pub capacity_tx_per_s: f64,
    /// Transfers that the flood sent a second.
    pub offered_tx_per_s: f64,
    /// The time of a payment on a quiet network.
    pub usual_ms: f64,
    /// The time of a payment during the flood.
    pub flooded_ms: f64,
    /// `flooded_ms` divided by `usual_ms`.
    pub slowdown: f64,
    /// The part of a usual payment that is not its proof: reading the log, and the round trip.
    pub usual_besides_proof_ms: f64,
    /// The part of a payment during the flood that is not its proof. The wallet must then read the
    /// flood's accepted transfers too.
    pub flooded_besides_proof_ms: f64,
}

/// When the latest proof began, and how long it took.
type ProofTime = Arc<Mutex<(Instant, Duration)>>;

struct Payer {
    wallet: Wallet,
    proof: ProofTime,
}

impl Payer {
    async fn join(flood: &Flood, settings: &Settings) -> Result<Self> {
        let folder = flood.rig.folder.path();
        let proof = ProofTime::new(Mutex::new((Instant::now(), Duration::ZERO)));
        let timer = proof.clone();
        let time_proofs = move |progress: Progress| match (progress.stage, &mut *timer.lock()) {
            (Stage::Prove, (began, _)) if progress.fraction == 0.0 => *began = Instant::now(),
            (Stage::Prove, (began, took)) => *took = began.elapsed(),
            _ => {}
        };
        let settings = settings
            .clone()
            .key_folder(dev_keys::folder())
            .on_progress(time_proofs);
        let wallet = funded_wallet(folder, settings).await?;
        Ok(Self { wallet, proof })
    }

    /// Makes one payment, and returns its whole time and the part of that time which is not its
    /// proof.
    async fn pay(&self) -> Result<[Duration; 2]> {
        let started = Instant::now();
        pay_once(&self.wallet).await?;
        let whole = started.elapsed();
        Ok([whole, whole.saturating_sub(self.proof.lock().1)])
    }
}

/// Times payments from 127.0.0.1, in turn on a quiet network and while 127.0.0.2 offers the
/// validator ten times its capacity. The validator has one core. The wallet shares the others with
/// the flood. With `same_source` both come from one address, as they would through one exit of Tor's.
pub async fn fairness(
    blueprint: &Blueprint,
    same_source: bool,
    settings: &Settings,
) -> Result<FairnessReport> {
    let source = if same_source {
        Ipv4Addr::LOCALHOST
    } else {
        OTHER_SOURCE
    };
    let flood = Flood::prepare(blueprint, source, settings).await?;
    let payer = Payer::join(&flood, settings).await?;
    // The first payment also loads the proving key.
    payer.pay().await?;
    let (mut usual, mut flooded, mut sent, mut seconds) = (Vec::new(), Vec::new(), 0, 0.0);
    for _ in 0..PAIRS {
        payer.wallet.sync().await?;
        let quiet = payer.pay().await?;
        flood.stock_for(HEAD_START + 2 * quiet[0])?;
        let (times, tally) = flood
            .during(async {
                tokio::time::sleep(HEAD_START).await;
                payer.pay().await
            })
            .await;
        usual.push(quiet);
        flooded.push(times?);
        (sent, seconds) = (sent + tally.sent, seconds + tally.seconds);
    }
    let median = |samples: &[[Duration; 2]], part: usize| {
        percentile(
            &mut samples.iter().map(|times| times[part]).collect::<Vec<_>>(),
            0.5,
        )
        .unwrap_or_default()
    };
    let (usual_ms, flooded_ms) = (median(&usual, 0), median(&flooded, 0));
    Ok(FairnessReport {
        capacity_tx_per_s: flood.capacity,
        offered_tx_per_s: (sent as f64 / seconds).round(),
        usual_ms,
        flooded_ms,
        slowdown: (100.0 * flooded_ms / usual_ms).round() / 100.0,
        usual_besides_proof_ms: median(&usual, 1),
        flooded_besides_proof_ms: median(&flooded, 1),
    })
}
