//! `paxpay regulator`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Address, Admission, ListEntry, Network, PolicyView, Regulator, Result, SanctionsChange,
    Settings, TierLimits, pasted, read_text,
};
use serde_json::json;

use crate::input::{Authority, TableOptions, expect_replaceable, optional_amount, save};
use crate::output::{Output, counted, lines, plain, validators};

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
    /// Set a tier's limits. With neither limit, show them all.
    Limits {
        /// The tier, from 0 to 3.
        #[arg(long, default_value_t = 0)]
        tier: u8,
        /// The most that one transfer may pay and redeem.
        #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
        per_transfer: Option<String>,
        /// The most that an account may ever pay and redeem.
        #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
        lifetime: Option<String>,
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

#[derive(Subcommand)]
enum Policy {
    /// The latest policy, with its list.
    Show,
    /// What changed between two epochs; by default, the last two.
    Diff { from: Option<u64>, to: Option<u64> },
    /// Sign the policy again, after the key has been replaced.
    Renew,
    /// Which validator holds which epoch, and whether it is in force.
    Status,
}

fn addresses(texts: &[String]) -> Result<Vec<Address>> {
    texts.iter().map(|text| pasted::address(text)).collect()
}

fn describe_limits(limits: &TierLimits) -> String {
    format!(
        "tier {}: {} per transfer, {} in a lifetime",
        limits.tier, limits.per_transfer, limits.lifetime
    )
}

fn describe_entry(entry: &ListEntry) -> String {
    let retired = if entry.lowest_generation > 0 {
        format!(", pays from generation {} on", entry.lowest_generation)
    } else {
        String::new()
    };
    let sanctioned = if entry.sanctioned {
        "sanctioned"
    } else {
        "not sanctioned"
    };
    format!(
        "{}: {sanctioned}{}{retired}",
        entry.address,
        if entry.closed { ", closed" } else { "" }
    )
}

fn headline(policy: &PolicyView) -> String {
    format!(
        "Policy epoch {} is {}in force; its list has {}.",
        policy.epoch,
        if policy.in_force { "" } else { "not " },
        counted(policy.entries as usize, "entry", "entries")
    )
}

fn with_limits(policy: &PolicyView) -> String {
    lines(
        [headline(policy)]
            .into_iter()
            .chain(policy.limits.iter().map(describe_limits)),
    )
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

impl Policy {
    async fn run(self, regulator: &Regulator) -> Result<Output> {
        Ok(match self {
            Self::Show => {
                let (policy, list) = regulator.policy().await?;
                let mut value = json!(policy);
                value["list"] = json!(list);
                Output::new(
                    value,
                    lines(
                        [with_limits(&policy)]
                            .into_iter()
                            .chain(list.iter().map(describe_entry)),
                    ),
                )
            }
            Self::Diff { from, to } => {
                let change = regulator.policy_diff(from, to).await?;
                let limits = change
                    .limits
                    .iter()
                    .map(|(old, new)| [old, new].map(describe_limits));
                let pairs = limits.chain(
                    change
                        .entries
                        .iter()
                        .map(|(old, new)| [old, new].map(describe_entry)),
                );
                let heading = format!("From epoch {} to epoch {}:", change.from, change.to);
                Output::new(
                    &change,
                    lines(
                        [heading]
                            .into_iter()
                            .chain(pairs.map(|[old, new]| format!("- {old}\n+ {new}"))),
                    ),
                )
            }
            Self::Renew => regulator
                .renew_policy()
                .await
                .map(|policy| Output::new(&policy, headline(&policy)))?,
            Self::Status => {
                let held = regulator.policy_status().await?;
                let values: Vec<_> = held
                    .iter()
                    .map(|(policy, holders)| {
                        json!({
                            "epoch": policy.epoch,
                            "in_force": policy.in_force,
                            "root": policy.root,
                            "validators": holders,
                        })
                    })
                    .collect();
                let text = lines(held.iter().map(|(policy, holders)| {
                    format!(
                        "{} It is held by {}.",
                        headline(policy),
                        validators(holders)
                    )
                }));
                Output::new(json!({"policies": values}), text)
            }
        })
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
                Ok(Output::new(
                    &policy,
                    lines([headline(&policy), next.into()]),
                ))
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
            Command::Limits {
                tier,
                per_transfer,
                lifetime,
            } => {
                let policy = match (
                    optional_amount(per_transfer, &network)?,
                    optional_amount(lifetime, &network)?,
                ) {
                    (None, None) => regulator.policy().await?.0,
                    (per_transfer, lifetime) => {
                        regulator.set_limits(tier, per_transfer, lifetime).await?
                    }
                };
                Ok(Output::new(&policy, with_limits(&policy)))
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
                let verdict = out.map_or("Not waived yet: add --out FILE to sign.".into(), |out| {
                    format!("Waived. Give {} to the sender.", out.display())
                });
                Ok(Output::new(
                    &review,
                    lines(
                        [heading]
                            .into_iter()
                            .chain(payments)
                            .chain(review.findings.clone())
                            .chain([verdict]),
                    ),
                ))
            }
        }
    }
}
