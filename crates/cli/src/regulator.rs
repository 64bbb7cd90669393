//! `paxpay regulator`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Address, Admission, Network, Regulator, Result, SanctionsChange, Settings, pasted, read_text,
};
use serde_json::json;

use crate::input::{Authority, TableOptions, expect_replaceable, optional_amount, save};
use crate::output::{Output, lines, plain};
use crate::policy::{Limits, Policy, headline, summary};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    authority: Authority,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Admit a person, after checking who they are.
    Attest(Attest),
    /// Stop a person's account from paying, before you take the proof of what it has sent.
    Retire {
        /// What names the person, as in `attest`.
        #[arg(long, value_name = "TEXT")]
        identity: String,
    },
    /// Close addresses that were lost or given up, so that nobody pays into them.
    Close {
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
        /// Open them again.
        #[arg(long)]
        undo: bool,
    },
    /// List the register of identities.
    Accounts,
    /// Set a tier's limits. With no limit named, show them all.
    Limits(Limits),
    /// Make a month the current period, which renews every account's limits. A repeat changes
    /// nothing, so a daily timer may run it.
    Period {
        /// The month.
        #[arg(value_name = "YYYY-MM")]
        month: String,
        /// Also close the period before it. A transfer that is still half signed in that period
        /// then needs a waiver.
        #[arg(long)]
        close_earlier: bool,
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
        /// Do not ask the validators whether it is held.
        #[arg(long)]
        unchecked: bool,
    },
}

#[derive(Args)]
struct Attest {
    /// The person's address.
    address: String,
    /// What names the person for good. Case, accents, spaces and punctuation do not count.
    #[arg(long, value_name = "TEXT")]
    identity: String,
    /// From 0 to 3 [default: the person's tier, or 0].
    #[arg(long)]
    tier: Option<u8>,
    /// What counts against the lifetime limit from the start.
    #[arg(long, value_name = "AMOUNT")]
    opening_total: Option<String>,
    /// For a frozen, lost or re-tiered account: retire its last generation, and attest the next.
    #[arg(long)]
    next_generation: bool,
    /// With a new address, close the old one, so that no money is paid into it and lost.
    #[arg(long, requires = "next_generation")]
    close_old: bool,
    /// Where to write the attestation.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(Subcommand)]
enum Sanctions {
    /// Sanction addresses, and every other address of their holders.
    Add {
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
    },
    /// Lift their sanctions.
    Remove {
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
    },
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

impl Attest {
    async fn run(self, regulator: &Regulator, network: &Network) -> Result<Output> {
        let admission = self.tier.into_iter().fold(
            Admission::new(pasted::address(&self.address)?, self.identity),
            Admission::tier,
        );
        let admission = optional_amount(self.opening_total, network)?
            .into_iter()
            .fold(admission, Admission::opening_total);
        let admission = admission.close_old_address(self.close_old);
        // Reopening cannot be repeated, so whatever is wrong with the file must stop it beforehand.
        expect_replaceable(&self.out, "paxpay-attestation-")?;
        let account = if self.next_generation {
            regulator.reopen(&admission).await
        } else {
            regulator.attest(&admission)
        }?;
        save(&self.out, &account.attestation)?;
        let text = format!(
            "Attested in tier {}, generation {}. Give {} to its holder.",
            account.tier,
            account.generation,
            self.out.display()
        );
        Ok(Output::new(
            &account,
            lines([text].into_iter().chain(account.warning.clone())),
        ))
    }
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
            Self::Add { addresses: texts } => regulator.add_sanctions(&addresses(&texts)?).await,
            Self::Remove { addresses: texts } => {
                regulator.remove_sanctions(&addresses(&texts)?).await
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
        let regulator = Regulator::open(&network, &self.authority.key).await?;
        match self.command {
            Command::Attest(attest) => attest.run(&regulator, &network).await,
            Command::Sanctions(sanctions) => sanctions.run(&regulator, &network).await,
            Command::Policy(policy) => policy.run(&regulator).await,
            Command::ReplaceKey => Regulator::replace_key(&network, &self.authority.key)
                .map(|key| Output::new(json!({"public_key": key}), key)),
            Command::Retire { identity } => {
                let policy = regulator.retire(&identity).await?;
                let next = "Now take the proof of its total, and attest with --next-generation \
                            --opening-total.";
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
                Ok(Output::new(&policy, headline(&policy)))
            }
            Command::Accounts => {
                let accounts = regulator.accounts()?;
                let rows = accounts.iter().map(|account| {
                    format!(
                        "{}  tier {}  generation {}  {}",
                        plain(&account.identity),
                        account.tier,
                        account.generation,
                        account.address
                    )
                });
                Ok(Output::new(json!({"accounts": accounts}), lines(rows)))
            }
            Command::Limits(limits) => limits.run(&regulator, &network).await,
            Command::Period {
                month,
                close_earlier,
            } => {
                let policy = regulator.set_period(month.parse()?, close_earlier).await?;
                Ok(Output::new(&policy, summary(&policy)))
            }
            Command::Waive {
                request,
                out,
                unchecked,
            } => {
                let request = read_text(request)?;
                let review = if unchecked {
                    regulator.review_waiver(&request)
                } else {
                    regulator.check_waiver(&request).await
                }?;
                out.iter()
                    .try_for_each(|out| save(out, &regulator.waive(&review)?))?;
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
