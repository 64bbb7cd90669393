//! `paxpay regulator`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Address, Network, Regulator, Result, SanctionsChange, Settings, WaiverReview, pasted, read_text,
};
use serde_json::json;

use crate::input::{Authority, TableOptions, save};
use crate::output::{Output, lines};
use crate::policy::{Limits, Policy, headline, summary};
use crate::register;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    authority: Authority,
    /// Why, for the journal.
    #[arg(long, global = true, value_name = "TEXT")]
    reason: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Register(register::Command),
    /// Stop a person's account from paying until it is reopened, as when its phrase was stolen.
    Retire {
        /// What names the person, as in `attest`.
        #[arg(long, value_name = "TEXT")]
        identity: String,
    },
    /// Close addresses that were lost or are being given up, so that nobody pays into them.
    Close {
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
        /// Open them again.
        #[arg(long)]
        undo: bool,
    },
    /// Set a tier's limits. With no limit named, show them all.
    Limits(Limits),
    /// Make a month the current period, which renews every account's limits. A repeat changes
    /// nothing, so a daily timer may run it.
    Period {
        /// The month.
        #[arg(value_name = "YYYY-MM")]
        month: String,
        /// Close the period before it, which is the default.
        #[arg(long)]
        close_earlier: bool,
        /// Keep that period open until the next run, so that each account has both allowances.
        #[arg(long, conflicts_with = "close_earlier")]
        keep_earlier: bool,
    },
    /// Bar addresses from paying and from being paid.
    #[command(subcommand)]
    Sanctions(Sanctions),
    /// Add a new secret to the key file, and show its public key for `network update`.
    ReplaceKey,
    /// Inspect the policy.
    #[command(subcommand)]
    Policy(Policy),
    /// Show what a transfer does and whether it is held. With --out, let it finish, which is final.
    Waive {
        /// The wallet's request.
        request: PathBuf,
        /// Where to write the waiver.
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Take the sender's word that it is held. If it is not, the waiver lets it past every limit.
        #[arg(long)]
        unchecked: bool,
    },
}

/// Whom an edit of the sanctions is about.
#[derive(Args)]
struct Named {
    #[arg(required_unless_present = "identity", value_name = "ADDRESS")]
    addresses: Vec<String>,
    /// A person, as in `attest`, in place of addresses.
    #[arg(long, value_name = "TEXT", conflicts_with = "addresses")]
    identity: Option<String>,
}

#[derive(Subcommand)]
enum Sanctions {
    /// Sanction a person, or addresses and every other address of their holders.
    Add(Named),
    /// Lift their sanctions.
    Remove(Named),
    /// Sanction the addresses in a file: one a line, CSV, a workbook or JSON.
    Import {
        file: PathBuf,
        /// Also lift every sanction that the file does not name.
        #[arg(long)]
        replace: bool,
        /// Show whom it would add and lift, and change nothing.
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        table: TableOptions,
    },
}

fn addresses(texts: &[String]) -> Result<Vec<Address>> {
    texts.iter().map(|text| pasted::address(text)).collect()
}

fn import_output(change: &SanctionsChange, dry_run: bool) -> Output {
    let added = change.added.iter().map(|address| format!("add  {address}"));
    let lifted = change
        .lifted
        .iter()
        .map(|address| format!("lift {address}"));
    let counts = format!(
        "{} to add, {} to lift.",
        change.added.len(),
        change.lifted.len()
    );
    let outcome = if dry_run {
        format!("{counts} This was a dry run: nothing was changed.")
    } else {
        let (added, lifted) = (change.added.len(), change.lifted.len());
        format!(
            "{added} added, {lifted} lifted. {}",
            headline(&change.policy)
        )
    };
    let text = added.chain(lifted).chain([outcome]);
    Output::new(change, lines(text.chain(change.policy.warning.clone())))
}

impl Sanctions {
    async fn run(self, regulator: &Regulator, network: &Network) -> Result<Output> {
        let policy = match self {
            Self::Add(Named {
                identity: Some(person),
                ..
            }) => regulator.sanction_person(&person).await,
            Self::Remove(Named {
                identity: Some(person),
                ..
            }) => regulator.free_person(&person).await,
            Self::Add(named) => regulator.add_sanctions(&addresses(&named.addresses)?).await,
            Self::Remove(named) => {
                regulator
                    .remove_sanctions(&addresses(&named.addresses)?)
                    .await
            }
            Self::Import {
                file,
                replace,
                dry_run,
                table,
            } => {
                let rows = table.open(&file)?.addresses(network)?;
                let change = regulator.import_sanctions(&rows.items, replace, dry_run);
                return Ok(import_output(&change.await?, dry_run).ignoring(&rows.ignored));
            }
        }?;
        Ok(Output::new(
            &policy,
            lines(
                [headline(&policy)]
                    .into_iter()
                    .chain(policy.warning.clone()),
            ),
        ))
    }
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let network = self.authority.network(settings).await?;
        let mut regulator = Regulator::open(&network, &self.authority.key).await?;
        if let Some(reason) = &self.reason {
            regulator = regulator.because(reason)?;
        }
        match self.command {
            Command::Register(command) => command.run(&regulator, &network).await,
            Command::Sanctions(sanctions) => sanctions.run(&regulator, &network).await,
            Command::Policy(policy) => policy.run(&regulator).await,
            Command::ReplaceKey => regulator
                .replace_own_key()
                .map(|key| Output::new(json!({"public_key": key}), key)),
            Command::Retire { identity } => {
                let policy = regulator.retire(&identity).await?;
                let next = "To open the next generation, attest with the holder's --request.";
                Ok(Output::new(&policy, lines([summary(&policy), next.into()])))
            }
            Command::Close {
                addresses: texts,
                undo,
            } => {
                let named = addresses(&texts)?;
                let policy = if undo {
                    regulator.open_addresses(&named).await
                } else {
                    regulator.close_addresses(&named).await
                }?;
                let effect = if undo {
                    "Payments can reach them again."
                } else {
                    "No payment can reach them any more."
                };
                Ok(Output::new(
                    &policy,
                    lines([headline(&policy), effect.into()]),
                ))
            }
            Command::Limits(limits) => limits.run(&regulator, &network).await,
            Command::Period {
                month,
                keep_earlier,
                ..
            } => {
                let policy = regulator.set_period(month.parse()?, !keep_earlier).await?;
                Ok(Output::new(&policy, summary(&policy)))
            }
            Command::Waive {
                request,
                out,
                unchecked,
            } => {
                let request = read_text(request)?;
                let review = if unchecked {
                    let review = regulator.review_waiver(&request)?;
                    out.iter()
                        .try_for_each(|out| save(out, &regulator.waive_unchecked(&review)?))?;
                    review
                } else {
                    let checked = regulator.check_waiver(&request).await?;
                    out.iter()
                        .try_for_each(|out| save(out, &regulator.waive(&checked)?))?;
                    WaiverReview::clone(&checked)
                };
                let heading = format!(
                    "Transfer {}\nfrom {}\nredeems {}",
                    review.id, review.sender, review.redeemed
                );
                let payments = review
                    .payments
                    .iter()
                    .map(|(to, amount)| format!("pays {amount} to {to}"));
                let period = review.period.map(|period| format!("booked in {period}"));
                let verdict = out.map_or("Not waived yet: add --out FILE to sign.".into(), |out| {
                    format!("Waived. Give {} to the sender.", out.display())
                });
                Ok(Output::new(
                    &review,
                    lines(
                        [heading]
                            .into_iter()
                            .chain(payments)
                            .chain(period)
                            .chain(review.findings.clone())
                            .chain([verdict]),
                    ),
                ))
            }
        }
    }
}
