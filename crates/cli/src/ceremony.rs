//! `paxpay ceremony`: the commands that make the circuits' keys jointly.

use std::path::PathBuf;

use clap::Subcommand;
use paxpay_founding::{Blueprint, Founder, Phase};
use paxpay_sdk::{ErrorKind, Network, Result, Settings, read_text, write_private};
use serde_json::json;

use crate::founding::{FounderFolders, Public, describe_ceremony};
use crate::output::{Output, lines};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start the ceremony, once the committee's key is made.
    New {
        #[command(flatten)]
        party: FounderFolders,
        /// Only these circuits, separated by commas. The network can do nothing that needs
        /// another.
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        circuits: Vec<String>,
        /// The relation that keys are made for [default: the newest].
        #[arg(long)]
        relation: Option<u32>,
    },
    /// Add fresh secrets to the open phase, which never leave memory. Parties take turns.
    Contribute(FounderFolders),
    /// Close a phase, once all who wish to have contributed. A rerun resumes.
    Finalize {
        #[command(flatten)]
        party: FounderFolders,
        /// The phase to close. The first takes long; the second makes the keys.
        #[arg(long, value_parser = clap::value_parser!(u8).range(1..=2))]
        phase: u8,
    },
    /// Check the whole transcript against this release's circuits. Anyone can.
    Verify {
        #[command(flatten)]
        public: Public,
        /// A party's private folder: skip what it has checked, and see that its contributions
        /// count.
        #[arg(long)]
        dir: Option<PathBuf>,
        /// Also check that this network has this roster's parties and terms, and uses only this
        /// ceremony's keys.
        #[arg(long, value_name = "FILE")]
        network: Option<PathBuf>,
        /// Write the keys as a circuits file, for `network update`.
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

impl Command {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let report = match self {
            Self::New {
                party,
                circuits,
                relation,
            } => {
                let founder = party.open(settings)?;
                let relation = relation.or(founder.ceremony_relation()?);
                founder
                    .start_ceremony(relation.unwrap_or(Blueprint::newest().relation), &circuits)?
            }
            Self::Contribute(party) => party.open(settings)?.contribute()?,
            Self::Finalize { party, phase } => party.open(settings)?.finalize(if phase == 1 {
                Phase::Powers
            } else {
                Phase::Circuits
            })?,
            Self::Verify {
                public,
                dir,
                network,
                out,
            } => {
                let network = match network {
                    Some(file) => Some(Network::open_with(file, settings.clone()).await?),
                    None => None,
                };
                let exchange = public.open(settings)?;
                let report = match dir {
                    Some(dir) => Founder::open(&dir, exchange)?.verify_ceremony(),
                    None => exchange.verify_ceremony(),
                }?;
                let unchecked = network
                    .map(|network| report.check_network(&network))
                    .transpose()?
                    .unwrap_or_default();
                if let Some(out) = out {
                    let text = report.circuits_file()?;
                    if out.exists() && *read_text(&out)? != text {
                        return Err(ErrorKind::AlreadyExists
                            .because(format!("{} exists; choose a new name", out.display())));
                    }
                    write_private(out, text)?;
                }
                let warnings = unchecked
                    .iter()
                    .map(|keys| format!("Not checked: {keys} is retired, and from elsewhere."));
                let text = lines([describe_ceremony(&report)].into_iter().chain(warnings));
                let mut answer = json!(report);
                answer["unchecked_keys"] = json!(unchecked);
                return Ok(Output::new(answer, text));
            }
        };
        Ok(Output::new(&report, describe_ceremony(&report)))
    }
}
