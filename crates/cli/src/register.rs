//! The regulator's commands for its register: admitting people, looking them up, and the journal.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use paxpay_sdk::{Account, AccountFile, Admission, Network, Regulator, Result, pasted, read_text};
use serde_json::json;

use crate::input::{TableOptions, expect_replaceable, invalid, optional_amount, save};
use crate::output::{Output, counted, lines, plain};
use crate::table::{DayOptions, cell, for_spreadsheets, table};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Admit a person, or everyone in a sheet, after checking who they are.
    Attest(Attest),
    /// List the register of identities, offline, with the sanctions that this register has seen.
    Accounts,
    /// Show one person's account, with its generations, its addresses and its standing.
    Account {
        /// Any address that was attested for the person, or its fingerprint or `apk` in hexadecimal.
        #[arg(required_unless_present = "identity", conflicts_with = "identity")]
        address: Option<String>,
        /// What names the person, as in `attest`.
        #[arg(long, value_name = "TEXT")]
        identity: Option<String>,
    },
    /// List this register's acts, with their times and reasons.
    Journal {
        #[command(flatten)]
        days: DayOptions,
        /// Only the acts about this person.
        #[arg(long, value_name = "TEXT")]
        identity: Option<String>,
        /// Print CSV that is safe to open in a spreadsheet.
        #[arg(long)]
        csv: bool,
    },
}

#[derive(Args)]
pub(crate) struct Attest {
    /// The person's address.
    #[arg(required_unless_present = "csv", requires = "identity")]
    address: Option<String>,
    /// What names the person for good. Case, accents, spaces and punctuation do not count.
    #[arg(long, value_name = "TEXT")]
    identity: Option<String>,
    /// From 0 to 3 [default: the person's tier, or 0].
    #[arg(long)]
    tier: Option<u8>,
    /// What counts against the lifetime limit from the start.
    #[arg(long, value_name = "AMOUNT")]
    opening_total: Option<String>,
    /// This is not the person whose identity differs only by letters such as Ł for L.
    #[arg(long)]
    another_person: bool,
    /// The file from the holder's `wallet reopen-request`. The account's next generation then takes over its
    /// total and counters, with the tier and the address given here.
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// Retire the account's last generation, and attest the next. --request and --forget imply this.
    #[arg(long)]
    next_generation: bool,
    /// For a lost or frozen account: forget what no request shows, which renews its allowances.
    #[arg(long)]
    forget: bool,
    /// Whether to close the old address, where money would be lost [default: true, if the address changes].
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    close_old: Option<bool>,
    /// Admit each row of a CSV file or a workbook with the columns `address` and `identity`, and optionally
    /// `tier` and `opening total`. A repeat is safe.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["address", "identity", "tier", "opening_total", "next_generation", "request", "forget", "close_old"])]
    csv: Option<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
    /// Check the sheet, and admit nobody.
    #[arg(long, conflicts_with = "address")]
    dry_run: bool,
    /// Where to write the attestation. With --csv, a folder that gets one file for each address.
    #[arg(long, value_name = "FILE", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
}

fn describe_accounts(accounts: &[Account]) -> String {
    let row = |account: &Account| {
        [
            account.identity.clone(),
            account.tier.to_string(),
            account.generation.to_string(),
            if account.sanctioned { "yes" } else { "no" }.into(),
            account.address.to_string(),
        ]
    };
    table(
        ["identity", "tier", "generation", "sanctioned", "address"],
        accounts.iter().map(row),
        "No accounts.",
    )
}

fn describe_file(file: &AccountFile) -> String {
    let rows = file.generations.iter().map(|generation| {
        [
            generation.generation.to_string(),
            generation.standing.to_string(),
            generation.tier.to_string(),
            generation.opening_total.to_string(),
            cell(generation.attested.as_ref()),
            generation.address.to_string(),
        ]
    });
    let generations = table(
        [
            "generation",
            "standing",
            "tier",
            "opening total",
            "attested",
            "address",
        ],
        rows,
        "",
    );
    let is_shown = |address| {
        file.generations
            .iter()
            .any(|generation| generation.address == address)
    };
    let others = file
        .addresses
        .iter()
        .filter(|other| !is_shown(other.address));
    let heading = format!(
        "{}: {}, under policy epoch {}.",
        plain(&file.account.identity),
        file.standing,
        file.epoch
    );
    lines(
        [heading, generations]
            .into_iter()
            .chain(others.map(|other| format!("Also attested: {}", other.address))),
    )
}

/// Writes each attestation into a file that is named for its address.
fn save_all(folder: &Path, accounts: &[Account]) -> Result<Vec<PathBuf>> {
    let save_one = |account: &Account| {
        let file = folder.join(format!("{}.attestation", account.address));
        save(&file, &account.attestation).map(|()| file)
    };
    let saved: Result<_> = accounts.iter().map(save_one).collect();
    saved.map_err(|error| error.so("All were admitted; run it again to write their files"))
}

impl Attest {
    fn admit_sheet(
        &self,
        sheet: &Path,
        regulator: &Regulator,
        network: &Network,
    ) -> Result<Output> {
        let rows = self.table.open(sheet)?.admissions(network)?;
        let folder = self.out.as_ref().filter(|_| !self.dry_run);
        if let Some(folder) = folder {
            std::fs::create_dir_all(folder).map_err(|cause| {
                invalid(format!("{} cannot be a folder: {cause}", folder.display()))
            })?;
        }
        let people = rows
            .items
            .into_iter()
            .map(|row| row.another_person(self.another_person));
        let admitted = regulator.attest_many(&Vec::from_iter(people), self.dry_run)?;
        let mut value = json!(admitted);
        let mut outcome = "This was a dry run: nobody was admitted.".to_owned();
        if let Some(folder) = folder {
            for (place, file) in save_all(folder, &admitted.accounts)?.iter().enumerate() {
                value["accounts"][place]["file"] = json!(file.to_string_lossy());
            }
            outcome = format!(
                "Their attestations are in {}, each under its address.",
                folder.display()
            );
        }
        let summary = format!(
            "{}, {} new. {outcome}",
            counted(admitted.accounts.len(), "row", "rows"),
            admitted.new
        );
        Ok(Output::new(
            value,
            lines([describe_accounts(&admitted.accounts), summary]),
        )
        .ignoring(&rows.ignored))
    }

    async fn run(self, regulator: &Regulator, network: &Network) -> Result<Output> {
        if let Some(sheet) = &self.csv {
            return self.admit_sheet(sheet, regulator, network);
        }
        self.table.expect_unused()?;
        let address = pasted::address(&self.address.unwrap_or_default())?;
        let out = self.out.unwrap_or_default();
        let admission = self.tier.into_iter().fold(
            Admission::new(address, self.identity.unwrap_or_default())
                .another_person(self.another_person),
            Admission::tier,
        );
        let admission = optional_amount(self.opening_total, network)?
            .into_iter()
            .fold(admission, Admission::opening_total);
        let reopens = self.next_generation || self.forget || self.request.is_some();
        let request = self.request.map(read_text).transpose()?;
        let admission = request
            .iter()
            .fold(admission, |admission, text| admission.request(&***text));
        let admission = self
            .close_old
            .into_iter()
            .fold(admission.forget(self.forget), Admission::close_old_address);
        // Reopening cannot be repeated, so a problem with the output file must be found beforehand.
        expect_replaceable(&out, "paxpay-attestation-")?;
        let account = if reopens {
            regulator.reopen(&admission).await
        } else {
            regulator.attest(&admission)
        }?;
        save(&out, &account.attestation)?;
        let text = format!(
            "Attested in tier {}, generation {}. Give {} to its holder.",
            account.tier,
            account.generation,
            out.display()
        );
        Ok(Output::new(
            &account,
            lines([text].into_iter().chain(account.warning.clone())),
        ))
    }
}

impl Command {
    pub(crate) async fn run(self, regulator: &Regulator, network: &Network) -> Result<Output> {
        Ok(match self {
            Self::Attest(attest) => attest.run(regulator, network).await?,
            Self::Accounts => {
                let accounts = regulator.accounts()?;
                Output::new(json!({"accounts": accounts}), describe_accounts(&accounts))
            }
            Self::Account { address, identity } => {
                let file = match address {
                    Some(digits) if digits.trim().bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                        regulator.account_behind(&digits).await
                    }
                    Some(address) => regulator.account_at(pasted::address(&address)?).await,
                    None => regulator.account_of(&identity.unwrap_or_default()).await,
                }?;
                Output::new(&file, describe_file(&file))
            }
            Self::Journal {
                days,
                identity,
                csv,
            } => {
                let journal = regulator.journal(days.days()?, identity.as_deref())?;
                if csv {
                    return Ok(Output::new(&journal, for_spreadsheets(journal.to_csv()?)));
                }
                let rows = journal.entries.iter().map(|act| {
                    let doubt = if act.confirmed { "" } else { " (unconfirmed)" };
                    [
                        act.time.clone(),
                        format!("{}{doubt}", act.act),
                        cell(act.epoch),
                        cell(act.reason.as_ref()),
                        act.details.clone(),
                    ]
                });
                Output::new(
                    &journal,
                    table(
                        ["time", "act", "epoch", "reason", "details"],
                        rows,
                        "No acts.",
                    ),
                )
            }
        })
    }
}
