//! Real validator processes on loopback, with a supply of first-time transfers.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::request::{Circuit, Shape};
use paxpay_rpc::{GrpcClient, ValidatorApi};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{ErrorKind, Result, Settings};
use tempfile::TempDir;

use crate::{Cluster, TransferFactory, dev_keys, free_ports, internal};

pub(super) struct Rig {
    pub(super) cluster: Cluster,
    /// Of the validators that are up.
    pub(super) clients: Vec<Arc<GrpcClient>>,
    _folder: TempDir,
}

impl Rig {
    pub(super) async fn start(blueprint: &Blueprint, down: usize, settings: &Settings) -> Result<Self> {
        blueprint.check()?;
        if down >= blueprint.validators {
            return Err(ErrorKind::InvalidInput.because("at least one validator must be up"));
        }
        let mut blueprint = blueprint.clone();
        blueprint.base_port = free_ports(blueprint.validators as u16)?;
        // Not the temporary folder, which may be in memory, where a synced write costs nothing.
        std::fs::create_dir_all(dev_keys::folder())?;
        let folder = tempfile::tempdir_in(dev_keys::folder())?;
        let founded =
            dev_keys::found_with(&blueprint, &[Circuit::Transfer(Shape::Standard).name()], settings)?;
        founded.write(folder.path())?;
        let mut cluster = Cluster::start(folder.path()).await?;
        let up = blueprint.validators - down;
        for validator in up..blueprint.validators {
            cluster.kill(validator).await?;
        }
        let client = |validator| Ok(Arc::new(GrpcClient::new(&founded.network, validator, None)?));
        let clients = (0..up).map(client).collect::<Result<_>>()?;
        Ok(Self { cluster, clients, _folder: folder })
    }

    pub(super) fn transfers(&self, count: usize) -> Result<Vec<Submission>> {
        TransferFactory::new(self.cluster.network().file()).many(count)
    }

    /// Sends to every validator that is up, and says whether `needed` of them accepted. It returns
    /// as soon as they have, and the others carry on.
    pub(super) async fn submit(&self, submission: Submission, needed: usize) -> bool {
        let send = |client: &Arc<GrpcClient>| {
            let (client, submission) = (client.clone(), submission.clone());
            tokio::spawn(async move { client.submit(submission).await.is_ok() })
        };
        let answers: FuturesUnordered<_> = self.clients.iter().map(send).collect();
        answers.filter(|accepted| std::future::ready(matches!(accepted, Ok(true)))).take(needed).count().await
            == needed
    }

    /// The CPU time that the validators which are up have used, in user and kernel mode together.
    pub(super) fn cpu_time(&self) -> Result<Duration> {
        let ticks_of = |validator| {
            let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.cluster.process_id(validator)?))
                .ok()?;
            stat.rsplit_once(')')?
                .1
                .split_whitespace()
                .skip(11)
                .take(2)
                .map(|ticks| ticks.parse::<u64>().ok())
                .sum::<Option<u64>>()
        };
        let ticks: Option<u64> = (0..self.clients.len()).map(ticks_of).sum();
        let ticks = ticks.ok_or_else(|| {
            internal("a validator has ended, or this is not Linux, whose /proc gives its CPU time")
        })?;
        Ok(Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64))
    }
}
