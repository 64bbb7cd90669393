//! `paxpay audit`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{
    AuditReport, Auditor, DisclosedEntry, Network, Result, Settings, pasted, read_text,
};
use serde_json::json;

use crate::output::{Output, lines, plain};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The network file.
    #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
    network: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a proof about a history, and say what it shows.
    Verify {
        /// The file from `wallet prove`.
        file: PathBuf,
        /// The text that the holder was given to answer.
        #[arg(long, value_name = "TEXT")]
        challenge: String,
        /// Accept a proof that leaves out some generations of the account.
        #[arg(long)]
        in_part: bool,
    },
    /// Check a proof of payment.
    Payment {
        /// The file from `wallet payment-proof`.
        file: PathBuf,
    },
    /// Count the money in circulation, from the validators' logs.
    Supply,
    /// Show how a disclosed history names the payee with this address.
    Fingerprint { address: String },
}

fn describe_entry(entry: &DisclosedEntry, asset: &str) -> String {
    let payee = entry.payee.as_ref().map(|payee| format!(" to {payee}"));
    let period = entry.period.map(|period| format!(" in {period}"));
    let may_be_escrow = entry.payee.is_some() && !entry.outright;
    let doubt = if may_be_escrow {
        ", or put into escrow"
    } else {
        ""
    };
    format!(
        "    {:<8} {:>14} {asset}{}{}{doubt}",
        entry.direction,
        entry.amount,
        payee.unwrap_or_default(),
        period.unwrap_or_default()
    )
}

fn describe(report: &AuditReport, asset: &str) -> String {
    let verdict = report
        .incomplete
        .map_or("Valid.".into(), |gap| format!("Incomplete. {gap}"));
    let generations = match report.first_generation {
        only if only == report.generation => format!("generation {only}"),
        first => format!("generations {first} to {}", report.generation),
    };
    let heading = format!(
        "{verdict} For {generations} of the account\n{}\nup to checkpoint {}, which the committee of era {} certified:",
        report.address, report.checkpoint, report.era
    );
    let entries = report
        .entries
        .iter()
        .map(|entry| describe_entry(entry, asset));
    let proved = report
        .proved
        .iter()
        .map(|words| format!("  - {words}"))
        .chain(entries);
    let caveats = report
        .not_covered
        .iter()
        .map(|caveat| format!("  - {caveat}"));
    lines(
        [heading]
            .into_iter()
            .chain(proved)
            .chain(["What this does not cover:".into()])
            .chain(caveats),
    )
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let network = Network::open_with(self.network, settings).await?;
        let auditor = Auditor::new(&network);
        Ok(match self.command {
            Command::Verify {
                file,
                challenge,
                in_part,
            } => {
                let report = auditor.verify_in_part(&read_text(file)?, &challenge)?;
                let output = Output::new(&report, describe(&report, network.asset()));
                match report.expect_complete() {
                    Err(gap) if !in_part => output.failing(&gap),
                    _ => output,
                }
            }
            Command::Payment { file } => {
                let paid = auditor.verify_payment(&read_text(file)?)?;
                Output::new(
                    &paid,
                    format!(
                        "Valid. Transfer {} paid {} {} to\n{}\nmemo: {}",
                        paid.id,
                        paid.amount,
                        network.asset(),
                        paid.to,
                        plain(&paid.memo)
                    ),
                )
            }
            Command::Supply => {
                let totals = auditor.supply().await?;
                let text = format!(
                    "Supply: {} {}, of {} minted and {} redeemed",
                    totals.supply,
                    network.asset(),
                    totals.minted,
                    totals.redeemed
                );
                Output::new(&totals, text)
            }
            Command::Fingerprint { address } => {
                let fingerprint = auditor.fingerprint(&pasted::address(&address)?)?;
                Output::new(json!({"fingerprint": fingerprint}), fingerprint)
            }
        })
    }
}
