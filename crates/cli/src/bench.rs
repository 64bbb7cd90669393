//! `paxpay bench`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use paxpay_bench as bench;
use paxpay_founding::Blueprint;
use paxpay_sdk::{Network, Result, Settings, pasted};
use serde::Serialize;

use crate::input::invalid;
use crate::output::{Output, lines};

/// The most transfers in one measurement. Each is made beforehand and held in memory.
#[cfg(target_os = "linux")]
const MAX_TRANSFERS: u32 = 200_000;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Measure a plain network instead of a regulated one.
    #[arg(long, global = true)]
    plain: bool,
    /// Threads for proving, and for making the load; by default, one per core.
    #[arg(long, global = true, value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// The time to prove one transfer, witness included.
    Prove {
        /// The wide shape instead of the standard one.
        #[arg(long)]
        wide: bool,
        /// As a wallet that may use up to 1 GB for speed.
        #[arg(long, conflicts_with = "wide")]
        tables: bool,
        /// The relation.
        #[arg(long, default_value_t = Blueprint::newest().relation)]
        relation: u32,
        /// The median of this many proofs.
        #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..=1000))]
        runs: u16,
    },
    /// The time to merge one coin away in a sweep, against a wide transfer of relation 1.
    Sweep {
        /// The median of this many proofs of each.
        #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..=1000))]
        runs: u16,
    },
    /// The time to decode and verify one proof alone.
    Verify,
    /// A real validator process's CPU time per first-time transfer, under load.
    #[cfg(target_os = "linux")]
    Validator {
        /// The size of the committee.
        #[arg(long, default_value_t = 4)]
        validators: usize,
        /// How many transfers to send.
        #[arg(long, default_value_t = 1024)]
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_TRANSFERS)))]
        transfers: u32,
        /// The percentage of them with a bad proof.
        #[arg(long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=100))]
        bad: u8,
        /// Keep the locks in a local PostgreSQL server, and report its CPU time too.
        #[arg(long)]
        postgres: bool,
        /// Make each commit wait for a local synchronous standby.
        #[arg(long, requires = "postgres")]
        standby: bool,
        /// Start with this many spent serials; needs --validators 1.
        #[arg(long, default_value_t = 0, value_parser = value_parser!(u32).range(0..=100_000_000))]
        serials: u32,
    },
    /// One validator on one core at ten times its capacity, with slow and oversized requests.
    #[cfg(target_os = "linux")]
    Overload,
    /// A wallet's payment while another address offers the validator ten times its capacity.
    #[cfg(target_os = "linux")]
    Fairness {
        /// Flood from the wallet's own address, as someone on its Tor exit would.
        #[arg(long)]
        same_source: bool,
    },
    /// How long a wallet's payments pause while four validators hand over to four others.
    #[cfg(target_os = "linux")]
    Handover {
        /// How many transfers the logs hold.
        #[arg(long, default_value_t = 2048, value_parser = value_parser!(u32).range(1..=10_000_000))]
        transfers: u32,
    },
    /// How fast one new member follows the present committee's logs.
    #[cfg(target_os = "linux")]
    Follow {
        /// How many transfers the logs hold.
        #[arg(long, default_value_t = 2048, value_parser = value_parser!(u32).range(1..=10_000_000))]
        transfers: u32,
        /// Another build of paxpay-validator, to time on the same logs.
        #[arg(long, value_name = "PROGRAM")]
        baseline: Option<PathBuf>,
        /// The relation, which the baseline must know.
        #[arg(long, default_value_t = Blueprint::newest().relation)]
        relation: u32,
    },
    /// Send simulated transfers to a running network with the insecure keys, for a rehearsal.
    ///
    /// Their money was never minted, so the issuer's supply leaves it out. Do not redeem it.
    Traffic {
        /// The network file.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
        /// How many transfers to send.
        #[arg(value_parser = value_parser!(u64).range(1..=1_000_000_000))]
        count: u64,
        /// Have each of them pay the smallest amount to this address.
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
    },
    /// Latency against throughput of real validator processes, in an open loop.
    #[cfg(target_os = "linux")]
    Load {
        /// The size of the committee.
        #[arg(long, default_value_t = 4)]
        validators: usize,
        /// How many of them are down.
        #[arg(long, default_value_t = 0)]
        down: usize,
        /// Transfers a second, separated by commas; by default, a sweep up to the CPU's bound.
        #[arg(long, value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
        rates: Vec<u32>,
        /// Seconds at each rate.
        #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..=600))]
        seconds: u32,
        /// Draw the result into this file.
        #[arg(long, value_name = "FILE")]
        svg: Option<PathBuf>,
    },
}

fn figures(report: impl Serialize) -> Output {
    let value = serde_json::to_value(report).unwrap_or_default();
    let line = |(name, figure): (&String, &serde_json::Value)| match figure.as_array() {
        Some(points) => lines(points.iter().map(|point| format!("  {point}"))),
        None => format!("{name}: {figure}"),
    };
    Output::new(
        &value,
        lines(value.as_object().into_iter().flatten().map(line)),
    )
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into());
        pool.build_global()
            .map_err(|cause| invalid(cause.to_string()))?;
        let mut blueprint = Blueprint::newest();
        blueprint.regulated = !self.plain;
        Ok(match self.command {
            Command::Sweep { runs } => figures(bench::sweep(&blueprint, runs.into(), &settings)?),
            Command::Prove {
                wide,
                tables,
                relation,
                runs,
            } => {
                blueprint.relation = relation;
                figures(bench::prove(
                    &blueprint,
                    wide,
                    tables,
                    runs.into(),
                    &settings,
                )?)
            }
            #[cfg(target_os = "linux")]
            Command::Handover { transfers } => {
                figures(bench::handover(&blueprint, transfers as usize, &settings).await?)
            }
            #[cfg(target_os = "linux")]
            Command::Follow {
                transfers,
                baseline,
                relation,
            } => {
                blueprint.relation = relation;
                let baseline = baseline.as_deref();
                figures(
                    bench::following(&blueprint, transfers as usize, baseline, &settings).await?,
                )
            }
            Command::Traffic { network, count, to } => {
                if self.plain {
                    return Err(invalid(
                        "--plain does not apply: the network file says what kind of network it is",
                    ));
                }
                let network = Network::open_with(network, settings).await?;
                let to = to.as_deref().map(pasted::address).transpose()?;
                figures(bench::traffic(&network, count, to).await?)
            }
            Command::Verify => figures(bench::verify(&blueprint, &settings)?),
            #[cfg(target_os = "linux")]
            Command::Overload => figures(bench::overload(&blueprint, &settings).await?),
            #[cfg(target_os = "linux")]
            Command::Fairness { same_source } => {
                figures(bench::fairness(&blueprint, same_source, &settings).await?)
            }
            #[cfg(target_os = "linux")]
            Command::Validator {
                validators,
                transfers,
                bad,
                postgres,
                standby,
                serials,
            } => {
                let mut storage = bench::Storage::default();
                (storage.postgres, storage.standby, storage.serials) = (postgres, standby, serials);
                blueprint.validators = validators;
                figures(
                    bench::validator(
                        &blueprint,
                        transfers as usize,
                        f64::from(bad) / 100.0,
                        storage,
                        &settings,
                    )
                    .await?,
                )
            }
            #[cfg(target_os = "linux")]
            Command::Load {
                validators,
                down,
                rates,
                seconds,
                svg,
            } => {
                if rates
                    .iter()
                    .any(|rate| rate.saturating_mul(seconds) > MAX_TRANSFERS)
                {
                    return Err(invalid(format!(
                        "a rate times the seconds may be at most {MAX_TRANSFERS}"
                    )));
                }
                blueprint.validators = validators;
                let rates: Vec<_> = rates.into_iter().map(f64::from).collect();
                let report = bench::load(
                    &blueprint,
                    down,
                    &rates,
                    std::time::Duration::from_secs(seconds.into()),
                    &settings,
                )
                .await?;
                svg.iter()
                    .try_for_each(|svg| std::fs::write(svg, bench::latency_plot(&report.points)))?;
                figures(report)
            }
        })
    }
}
