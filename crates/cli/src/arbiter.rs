//! `paxpay arbiter`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{Arbiter, Decision, Result, Settings};
use serde_json::json;

use crate::contract::{ExpectedTerms, describe_contract, given};
use crate::input::{Authority, expect_replaceable, save};
use crate::output::{Output, lines};
use crate::table::table;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    authority: Authority,
    /// Start an empty register if the old one is lost. It knows no earlier decision.
    #[arg(long)]
    new_register: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make the key file and its register, and show the public key that payers name.
    Create,
    /// Show that public key again.
    PublicKey,
    /// Show what a contract says.
    Show {
        /// The contract, or a file that holds it.
        contract: String,
        #[command(flatten)]
        expected: ExpectedTerms,
    },
    /// Name a contract's winner. This is final.
    Decide {
        /// The contract, or a file that holds it.
        contract: String,
        /// The winner.
        #[arg(long = "for", value_name = "payer|payee")]
        winner: String,
        #[command(flatten)]
        expected: ExpectedTerms,
        /// Where to write the verdict.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// List every decision.
    Decisions,
}

fn row(decision: &Decision) -> [String; 4] {
    let contract = &decision.contract;
    [
        decision.time.clone(),
        decision.winner.to_string(),
        contract.amount.to_string(),
        contract.id.to_string(),
    ]
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let network = &self.authority.network(settings).await?;
        let key_file = &self.authority.key;
        let arbiter = match self.command {
            Command::Create => Arbiter::create(network, key_file),
            _ if self.new_register => Arbiter::open_with_new_register(network, key_file),
            _ => Arbiter::open(network, key_file),
        }?;
        Ok(match self.command {
            Command::Create | Command::PublicKey => {
                Output::new(json!({"arbiter": arbiter.key()}), arbiter.key())
            }
            Command::Show { contract, expected } => {
                let contract = arbiter.review(&given(&contract, "Contract: ", network)?)?;
                expected.check(&contract)?;
                Output::new(&contract, describe_contract(&contract, network))
            }
            Command::Decide {
                contract,
                winner,
                expected,
                out,
            } => {
                let contract = arbiter.review(&given(&contract, "Contract: ", network)?)?;
                expected.check(&contract)?;
                expect_replaceable(&out, "paxpay-verdict-")?;
                let decision = arbiter.decide(&contract.text, winner.parse()?)?;
                save(&out, &decision.verdict)?;
                let next = format!(
                    "Decided for the {0}. Give {1} to the {0}.",
                    decision.winner,
                    out.display()
                );
                Output::new(
                    &decision,
                    lines([describe_contract(&contract, network), next]),
                )
            }
            Command::Decisions => {
                let decisions = arbiter.decisions()?;
                Output::new(
                    json!({"decisions": decisions}),
                    table(
                        ["time", "winner", "amount", "contract"],
                        decisions.iter().map(row),
                        "No decisions.",
                    ),
                )
            }
        })
    }
}
