//! `paxpay network`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Subcommand;
use paxpay_founding::{Blueprint, Origin};
use paxpay_sdk::{ErrorKind, HandoverPhase, MemberHealth, Network, Result, Settings};
use paxpay_testkit::{Cluster, configure, dev_keys};
use serde_json::json;

use crate::chain::PoolOptions;
use crate::committee::OperatorsFile;
use crate::output::{Output, describe_handover, lines, tell};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Found a network as its one dealer, for trials. The dealer could create money unseen.
    Init {
        /// The folder for the network file and all keys.
        dir: PathBuf,
        /// The size of the committee. Under a third of it may be faulty.
        #[arg(long, default_value_t = Blueprint::default().validators)]
        validators: usize,
        /// No registration, limits or sanctions.
        #[arg(long)]
        plain: bool,
        /// The asset's code.
        #[arg(long, default_value_t = Blueprint::default().asset)]
        asset: String,
        /// The asset's decimals.
        #[arg(long, default_value_t = Blueprint::default().decimals)]
        decimals: u8,
        /// The first validator's loopback port; the others follow.
        #[arg(long, default_value_t = Blueprint::default().base_port)]
        base_port: u16,
        /// Each validator's host:port, separated by commas, in place of the loopback ports.
        #[arg(
            long,
            value_delimiter = ',',
            value_name = "HOST:PORT",
            conflicts_with = "base_port"
        )]
        endpoints: Vec<String>,
        /// Use TLS on loopback too. Everywhere else it is always used.
        #[arg(long)]
        tls: bool,
        /// The relation that keys are made for. An earlier one lacks safeguards, and serves only rehearsals.
        #[arg(long, default_value_t = Blueprint::newest().relation)]
        relation: u32,
        /// Under relation 1, the regulator's list holds one less than two to this power.
        #[arg(long, default_value_t = Blueprint::default().list_depth)]
        list_depth: u8,
        /// Use cached keys whose secrets are public. Anyone can forge such a network's money.
        #[arg(long)]
        insecure_dev_keys: bool,
        /// Make test keys for only these circuits, which is quicker. A payment needs mint and standard, and
        /// on a regulated network register.
        #[arg(
            long,
            value_delimiter = ',',
            requires = "insecure_dev_keys",
            value_name = "NAME"
        )]
        circuits: Vec<String>,
        #[command(flatten)]
        pool: Box<PoolOptions>,
        /// The chain node that every validator reads [default: http://127.0.0.1:8545].
        #[arg(long, requires = "pooled", value_name = "URL")]
        chain: Option<String>,
    },
    /// Sign the network file of a ceremony and, once all validators have, write this party's files.
    Assemble(crate::founding::FounderFolders),
    /// Run every validator of a folder on this machine, until Ctrl-C.
    Up {
        /// The folder that `init` made.
        dir: PathBuf,
    },
    /// Change the network file, with the signatures of a quorum.
    Update(crate::update::Arguments),
    /// Ask each validator how it is. Exits with 0 only while a quorum is healthy.
    Status {
        /// The network file.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
    },
}

impl Command {
    pub(crate) async fn run(self, settings: Settings, json: bool) -> Result<Output> {
        match self {
            Self::Init {
                dir,
                validators,
                plain,
                asset,
                decimals,
                base_port,
                endpoints,
                tls,
                relation,
                list_depth,
                insecure_dev_keys,
                circuits,
                pool,
                chain,
            } => {
                let mut blueprint = Blueprint::default().for_relation(relation);
                (blueprint.endpoints, blueprint.tls) = (endpoints, tls);
                (blueprint.validators, blueprint.regulated, blueprint.asset) =
                    (validators, !plain, asset);
                (
                    blueprint.decimals,
                    blueprint.base_port,
                    blueprint.list_depth,
                ) = (decimals, base_port, list_depth);
                blueprint.pool = pool.terms(decimals, true)?;
                let founded = if insecure_dev_keys {
                    dev_keys::found(&blueprint, &circuits, &dir, &settings)
                } else {
                    blueprint.found(&dir, &settings)
                }?;
                for (url, number) in chain.iter().cycle().zip(1..=validators) {
                    configure(
                        &dir.join(format!("validator-{number}/validator.toml")),
                        "chain",
                        json!(url),
                    )?;
                }
                let (network, file) = (
                    founded.network,
                    dir.join("network.toml").display().to_string(),
                );
                let text = format!(
                    "Founded network {}, with {validators} validators.\nIts file is {file}. Start \
                     it with: paxpay network up {}",
                    network.id(),
                    dir.display()
                );
                Ok(Output::new(
                    json!({
                        "network": network.id(),
                        "file": file,
                        "validators": validators,
                        "quorum": network.quorum(),
                    }),
                    text,
                ))
            }
            Self::Assemble(party) => party.assemble(settings),
            Self::Update(arguments) => arguments.run(settings).await,
            Self::Up { dir } => up(&dir, json).await,
            Self::Status { network } => {
                let file = OperatorsFile::open(network, settings).await?;
                file.network.file().check_share_keys()?;
                let output = status(&file.network).await;
                file.keep_if_agreed();
                Ok(output)
            }
        }
    }
}

async fn up(folder: &Path, json: bool) -> Result<Output> {
    let mut stop = std::pin::pin!(crate::terminal::stop_requested(true)?);
    let mut cluster = Cluster::start(folder).await?;
    let endpoints = cluster.network().file().config().endpoints.clone();
    let members: Vec<_> = endpoints
        .iter()
        .enumerate()
        .map(|(index, endpoint)| {
            json!({
                "validator": index + 1,
                "endpoint": endpoint,
                "pid": cluster.process_id(index),
            })
        })
        .collect();
    let text = format!(
        "{} validators are up, on {}. Ctrl-C stops them.",
        endpoints.len(),
        endpoints.join(", ")
    );
    let shown = Output::new(json!({"validators": members}), text).shown(json);
    while (0..endpoints.len()).any(|validator| cluster.process_id(validator).is_some()) {
        tokio::select! {
            biased;
            () = &mut stop => break,
            () = tokio::time::sleep(Duration::from_millis(500)) => {
                cluster.reap().iter().for_each(|ended| tell(ended));
            }
        }
    }
    cluster.stop().await.map(|()| shown)
}

fn describe(member: &MemberHealth) -> String {
    let state = match (
        &member.problem,
        &member.version,
        member.policy_epoch.zip(member.log_length),
    ) {
        (None, Some(version), Some((epoch, length))) => {
            format!(
                "healthy: release {version}, policy epoch {epoch}, {length} log entries, lag {}",
                member.lag.unwrap_or(0)
            )
        }
        (problem, ..) => problem.clone().unwrap_or_default(),
    };
    let state = match member.unsigned_requests {
        Some(count @ 1..) if member.healthy => format!("{state}, {count} unsigned"),
        _ => state,
    };
    let state = match &member.handover {
        Some(handover) if handover.phase == HandoverPhase::Following => describe_handover(handover),
        Some(handover) if handover.phase == HandoverPhase::Open => {
            format!("{state}; {}", describe_handover(handover))
        }
        _ => state,
    };
    format!(
        "validator {:<3} {}  {state}",
        member.validator, member.endpoint
    )
}

async fn status(network: &Network) -> Output {
    let health = network.health().await;
    let (mode, keys) = (
        if network.is_regulated() {
            "regulated"
        } else {
            "plain"
        },
        match health.origin {
            _ if network.file().genesis().insecure => "PUBLIC TEST KEYS".into(),
            Origin::Dealer => "keys from one dealer".into(),
            Origin::Ceremony { transcript, .. } => format!("keys from ceremony {transcript}"),
            _ => "keys of an unknown origin".into(),
        },
    );
    let heading = format!(
        "Network {}, version {}, era {}{} ({}, {mode}, {keys})",
        health.network,
        network.version(),
        health.era,
        if network.file().is_agreed() {
            ""
        } else {
            ", only proposed"
        },
        network.asset()
    );
    let verdict = health.healthy.then(|| {
        format!(
            "A quorum of {} is healthy, and {} more may fail.",
            health.quorum, health.spare
        )
    });
    let output = Output::new(
        &health,
        lines(
            [heading]
                .into_iter()
                .chain(health.validators.iter().map(describe))
                .chain(verdict),
        ),
    );
    if health.healthy {
        output
    } else {
        output.failing(&ErrorKind::Unavailable.because(format!(
            "fewer than {} validators are healthy",
            health.quorum
        )))
    }
}
