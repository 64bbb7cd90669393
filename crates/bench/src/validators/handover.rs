//! How long payments pause while one committee hands over to the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use paxpay_founding::{Blueprint, Card, CommitteeChange, Role};
use paxpay_sdk::{FormerLog, Health, Result, Settings, Wallet, read_text};
use paxpay_testkit::{Cluster, Simulator, configure, dev_keys, free_ports, internal};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::rig::{Rig, Storage, funded_wallet, pay_once};
use crate::{cpu_time, milliseconds, percentile};

/// How many transfers are made, and held in memory, at a time.
const CHUNK: usize = 2048;
const IN_FLIGHT: usize = 256;
const TRIES: usize = 10;
const USUAL_PAYMENTS: usize = 9;

/// What a change of committee costs. One of the four present members is down throughout.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HandoverReport {
    /// How many transfers the logs held.
    pub transfers: usize,
    /// A new member's CPU time for each transfer, while it followed the old logs.
    pub following_cpu_ms_per_transfer: f64,
    /// The median time of a wallet's payment before the change, with a simulated proof.
    pub usual_payment_ms: Option<f64>,
    /// The time of the wallet's slowest payment, from the publishing of the change until the new
    /// members had confirmed some payments.
    pub longest_payment_ms: Option<f64>,
}

pub(crate) async fn fill(rig: &Rig, transfers: usize) -> Result<()> {
    for start in (0..transfers).step_by(CHUNK) {
        let requests = rig.transfers(CHUNK.min(transfers - start))?;
        let outcomes = futures::stream::iter(requests).map(async |request| {
            // A long fill outlasts its connections, and a call that meets the end of one fails.
            for _ in 0..TRIES {
                if rig.submit(request.clone(), rig.clients.len()).await {
                    return true;
                }
                sleep(Duration::from_secs(1)).await;
            }
            false
        });
        if !outcomes
            .buffer_unordered(IN_FLIGHT)
            .all(std::future::ready)
            .await
        {
            return Err(internal("a transfer was refused"));
        }
    }
    Ok(())
}

pub(crate) fn dealers_keys(rig: &Rig) -> [PathBuf; 3] {
    [0, 1, 2].map(|place| rig.cluster.home(place).join("validator.key"))
}

/// Takes the steps of a change of committee up to the installation, and leaves the new validators'
/// folders in `next`.
pub(crate) async fn prepare(
    rig: &Rig,
    next: &Path,
    settings: &Settings,
) -> Result<CommitteeChange> {
    let (port, mut cards) = (free_ports(4)?, Vec::new());
    let homes: Vec<_> = (0..4)
        .map(|place| next.join(format!("heir-{place}")))
        .collect();
    for (place, home) in (0..).zip(&homes) {
        let name = format!("heir-{place}");
        let endpoint = format!("127.0.0.1:{}", port + place);
        let card = Card::generate(home, &name, Role::Validator, Some(&endpoint), false)?;
        cards.push(Card::from_text(&read_text(card)?)?);
    }
    let change = CommitteeChange::plan(
        next.join("exchange"),
        rig.cluster.network().file(),
        vec![1, 2, 3],
        cards,
    )?;
    let (keys, fingerprint) = (dealers_keys(rig), change.fingerprint());
    keys.iter()
        .try_for_each(|key| change.deal(key, &fingerprint).map(drop))?;
    homes
        .iter()
        .try_for_each(|home| change.confirm(home, &fingerprint).map(drop))?;
    homes
        .iter()
        .try_for_each(|home| change.sign(home).map(drop))?;
    for (home, (number, _)) in homes.iter().zip(change.members()) {
        let proving_keys = dev_keys::folder();
        let config = change.install(home, Some(&proving_keys), settings.clone());
        configure(&config.await?, "workers", 1)?;
        let folder = format!("validator-{number}");
        std::fs::rename(home.join(&folder), next.join(&folder))?;
    }
    std::fs::copy(homes[0].join("network.toml"), next.join("network.toml"))?;
    Ok(change)
}

fn have_caught_up(health: &Health, transfers: usize) -> bool {
    let is_read = |log: &&FormerLog| log.read >= transfers as u64 && log.unread == Some(0);
    health.validators.iter().all(|member| {
        let logs = member.handover.iter().flat_map(|handover| &handover.logs);
        logs.filter(is_read).count() >= health.quorum
    })
}

async fn timed_payment(wallet: &Wallet) -> Result<Duration> {
    let started = Instant::now();
    pay_once(wallet).await.map(|()| started.elapsed())
}

/// Fills the logs with `transfers`, and lets four new members catch up. Then it publishes the change,
/// while a wallet makes one payment after another.
pub async fn handover(
    blueprint: &Blueprint,
    transfers: usize,
    settings: &Settings,
) -> Result<HandoverReport> {
    let mut blueprint = blueprint.clone();
    blueprint.validators = 4;
    let rig = Rig::start(&blueprint, 1, Storage::default(), settings).await?;
    let wallet = funded_wallet(
        rig.folder.path(),
        settings.clone().prover(Arc::new(Simulator)),
    )
    .await?;
    wallet.sync().await?;
    fill(&rig, transfers).await?;

    let next = rig.folder.path().join("next");
    let change = prepare(&rig, &next, settings).await?;
    let heirs = Cluster::start(&next).await?;
    while !have_caught_up(&heirs.network().health().await, transfers) {
        sleep(Duration::from_secs(1)).await;
    }
    let following = cpu_time(heirs.process_id(0).unwrap_or(0))?;
    for key in dealers_keys(&rig) {
        change
            .agree(key, &change.fingerprint(), settings.clone())
            .await?;
    }

    let (mut usual, mut during) = (Vec::new(), Vec::new());
    while usual.len() < USUAL_PAYMENTS {
        usual.push(timed_payment(&wallet).await?);
    }
    let keep_paying = async {
        let mut in_new_era = 0;
        while in_new_era < USUAL_PAYMENTS {
            during.push(timed_payment(&wallet).await?);
            in_new_era += usize::from(wallet.network().file().era().number() == change.era());
        }
        Ok(())
    };
    futures::try_join!(change.publish(settings.clone()), keep_paying)?;
    Ok(HandoverReport {
        transfers,
        following_cpu_ms_per_transfer: milliseconds(following / transfers.max(1) as u32),
        usual_payment_ms: percentile(&mut usual, 0.5),
        longest_payment_ms: percentile(&mut during, 1.0),
    })
}
