//! How fast one new member reads and signs the present committee's logs.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use paxpay_founding::Blueprint;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{CheckedNetwork, NetworkFile, ValidatorKey};
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::{Result, Settings, read_text};
use paxpay_testkit::{find_binary, internal};
use serde::Serialize;
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use super::handover::{dealers_keys, fill, prepare};
use super::rig::{Rig, Storage};
use crate::{cpu_time, milliseconds};

/// How fast one validator program followed the old logs as the only new member, from its start
/// until it had read them all.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Following {
    /// The rate by the wall clock. The three old members serve their logs on the same machine.
    pub transfers_per_second: f64,
    /// The new member's own CPU time for each transfer.
    pub cpu_ms_per_transfer: f64,
}

/// What [`following`] has measured.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FollowingReport {
    /// How many transfers the logs held.
    pub transfers: usize,
    /// The result for the `paxpay-validator` that goes with this program.
    pub heir: Following,
    /// The result for the baseline program, if one was given.
    pub baseline: Option<Following>,
    /// How many times as fast as the baseline the heir was.
    pub speed_up: Option<f64>,
}

/// Adds the present members' agreements to the file at `path` at once, since a baseline program may
/// follow only under an agreed file.
fn agree_in_place(rig: &Rig, path: &Path) -> Result<CheckedNetwork> {
    let mut file = NetworkFile::parse(&read_text(path)?)?;
    for (place, key_file) in dealers_keys(rig).iter().enumerate() {
        let key = ValidatorKey::from_text(&read_text(key_file)?, rig.cluster.network().id())?;
        let agreement = file.agreement_by(&key);
        file.add_agreement(
            place,
            agreement.ok_or_else(|| internal("the file has no succession"))?,
        );
    }
    let network = CheckedNetwork::new(file)?;
    std::fs::write(path, network.text())?;
    Ok(network)
}

/// Runs the new member with this seat until it has read `transfers` entries in each of three logs.
async fn follow(
    program: &Path,
    folder: &Path,
    network: &CheckedNetwork,
    seat: u16,
    transfers: usize,
) -> Result<Following> {
    let config = folder.join(format!("validator-{}/validator.toml", seat + 1));
    let (client, started) = (GrpcClient::new(network, seat.into(), None)?, Instant::now());
    let mut command = Command::new(program);
    command
        .args(["run", "--config"])
        .arg(config)
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let unrunnable = |cause| internal(format!("cannot run {}: {cause}", program.display()));
    let mut heir = command.spawn().map_err(unrunnable)?;
    loop {
        if let Some(status) = heir.try_wait()? {
            return Err(internal(format!(
                "{} has ended: {status}",
                program.display()
            )));
        }
        let logs = client
            .handover()
            .await
            .into_iter()
            .flat_map(|report| report.old_logs);
        if logs.filter(|log| log.read >= transfers as u64).count() >= 3 {
            break;
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(Following {
        transfers_per_second: transfers as f64 / started.elapsed().as_secs_f64(),
        cpu_ms_per_transfer: milliseconds(cpu_time(heir.id().unwrap_or(0))?) / transfers as f64,
    })
}

/// Fills the logs of three validators out of four with `transfers`, and times one new member that
/// follows them. With a `baseline`, which is another build of `paxpay-validator`, that program is
/// then timed on the same logs.
pub async fn following(
    blueprint: &Blueprint,
    transfers: usize,
    baseline: Option<&Path>,
    settings: &Settings,
) -> Result<FollowingReport> {
    let mut blueprint = blueprint.clone();
    blueprint.validators = 4;
    let rig = Rig::start(&blueprint, 1, Storage::default(), settings).await?;
    fill(&rig, transfers).await?;
    let next = rig.folder.path().join("next");
    prepare(&rig, &next, settings).await?;
    let network = agree_in_place(&rig, &next.join("network.toml"))?;
    let first_seat = network.era().seats().start;

    let time = async |program: &Path, seat| {
        rig.settle().await?;
        follow(program, &next, &network, seat, transfers).await
    };
    let heir = time(&find_binary("paxpay-validator"), first_seat).await?;
    let baseline = match baseline {
        Some(program) => Some(time(program, first_seat + 1).await?),
        None => None,
    };
    Ok(FollowingReport {
        transfers,
        speed_up: (baseline.as_ref())
            .map(|other| heir.transfers_per_second / other.transfers_per_second),
        heir,
        baseline,
    })
}
