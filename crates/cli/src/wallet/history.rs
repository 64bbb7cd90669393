//! The wallet's listings: its history, its statements, and its redemptions.

use clap::Args;
use paxpay_sdk::{Days, HistoryEntry, Result, StatementLine, Wallet, history_csv};
use serde_json::json;

use crate::output::{Output, lines};
use crate::table::{DayOptions, abridged, cell, for_spreadsheets, labelled_time, short, table};

#[derive(Args)]
pub(super) struct HistoryArguments {
    #[command(flatten)]
    days: DayOptions,
    /// Print CSV that is safe to open in a spreadsheet.
    #[arg(long)]
    csv: bool,
}

#[derive(Args)]
pub(super) struct History {
    #[command(flatten)]
    listing: HistoryArguments,
    /// Show only the last N payments, up to 10,000.
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    limit: Option<usize>,
    /// Show the page before an earlier one, which printed this number.
    #[arg(long, value_name = "CURSOR", requires = "limit")]
    before: Option<u64>,
}

/// One payment as a row of a table. `fourth` fills the fourth column, which is the status in a
/// history and the running balance in a statement.
fn row(entry: &HistoryEntry, fourth: impl ToString) -> [String; 7] {
    [
        labelled_time(&entry.time, entry.first_seen),
        entry.direction.to_string(),
        entry.amount.to_string(),
        fourth.to_string(),
        short(entry.id),
        entry
            .contact
            .clone()
            .unwrap_or_else(|| abridged(entry.address)),
        entry.memo.clone(),
    ]
}

fn headings(fourth: &str) -> [&str; 7] {
    [
        "time",
        "type",
        "amount",
        fourth,
        "id",
        "counterparty",
        "memo",
    ]
}

impl HistoryArguments {
    pub(super) fn statement(&self, wallet: &Wallet) -> Result<Output> {
        let statement = wallet.statement(self.days.days()?)?;
        let asset = wallet.network().asset();
        if self.csv {
            return Ok(Output::new(
                &statement,
                for_spreadsheets(statement.to_csv()?),
            ));
        }
        let rows = statement
            .entries
            .iter()
            .map(|StatementLine { entry, balance, .. }| row(entry, balance));
        let text = format!(
            "Opening balance: {} {asset}\n{}\nReceived {}, and sent {}. Closing balance: {} {asset}",
            statement.opening,
            table(headings("balance"), rows, "No payments."),
            statement.received,
            statement.sent,
            statement.closing
        );
        Ok(Output::new(&statement, text))
    }
}

impl History {
    /// Shows every payment, one page of them, or the statement of some days, as the options ask.
    pub(super) fn run(&self, wallet: &Wallet) -> Result<Output> {
        if self.listing.days.days()? != Days::default() {
            return self.listing.statement(wallet);
        }
        let (value, entries, earlier) = match self.limit {
            Some(limit) => {
                let page = wallet.history_page(self.before, limit)?;
                (json!(page), page.entries, page.earlier)
            }
            None => {
                let entries = wallet.history()?;
                (json!({"entries": entries}), entries, None)
            }
        };
        if self.listing.csv {
            return Ok(Output::new(value, for_spreadsheets(history_csv(&entries)?)));
        }
        let payments = table(
            headings("status"),
            entries.iter().map(|entry| row(entry, entry.status)),
            "No payments.",
        );
        let hint = earlier.map(|cursor| format!("For earlier payments, add --before {cursor}"));
        Ok(Output::new(
            value,
            lines([payments].into_iter().chain(hint)),
        ))
    }
}

pub(super) fn redemptions_output(wallet: &Wallet, days: Days) -> Result<Output> {
    let redemptions = wallet.redemptions(days)?;
    let rows = redemptions.iter().map(|redemption| {
        let anonymous = if redemption.anonymous {
            " (anonymous)"
        } else {
            ""
        };
        [
            redemption.time.clone(),
            redemption.amount.to_string(),
            format!("{}{anonymous}", redemption.state),
            short(redemption.id),
            redemption.to.clone(),
            cell(redemption.remark.as_ref()),
        ]
    });
    let text = table(
        ["time", "amount", "state", "id", "to", "remark"],
        rows,
        "No redemptions.",
    );
    Ok(Output::new(json!({"redemptions": redemptions}), text))
}
