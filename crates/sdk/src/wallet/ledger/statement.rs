//! The final payments between two dates, with a running balance.

use paxpay_client::{Amount, Result};
use paxpay_common::{
    Date, Days, RunningTotal, all_lines, inert, lines, or_empty, to_csv, total_before,
};
use paxpay_vault::damaged;
use serde::Serialize;

use super::history::{CSV_HEADER, CSV_HEADER_END, HistoryEntry, csv_row, csv_row_end, entry_of};
use crate::wallet::state::Wallet;

/// One final payment, and the balance after it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StatementLine {
    /// The payment.
    #[serde(flatten)]
    pub entry: HistoryEntry,
    /// All that had come in by then, less all that had gone out.
    pub balance: RunningTotal,
}

/// A wallet's final payments in some days, in the order of their times. While no transfer is under way,
/// the closing balance of a statement up to today is what is available.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Statement {
    /// The first day, unless it begins with the wallet.
    pub from: Option<Date>,
    /// The last day, unless it has no end.
    pub to: Option<Date>,
    /// The balance before its first line.
    pub opening: RunningTotal,
    /// The sum of what came in.
    pub received: Amount,
    /// The sum of what was paid and redeemed.
    pub sent: Amount,
    /// The balance after its last line.
    pub closing: RunningTotal,
    /// Its lines.
    pub entries: Vec<StatementLine>,
}

impl Statement {
    /// Its lines as CSV that is safe to open in a spreadsheet. The first columns are those of the history.
    pub fn to_csv(&self) -> Result<String> {
        let row = |StatementLine { entry, balance }: &StatementLine| {
            let label = if entry.first_seen { "first seen" } else { "" };
            let more = [
                inert(&or_empty(entry.contact.as_ref())),
                balance.to_string(),
                label.into(),
            ];
            [csv_row(entry), more.into(), csv_row_end(entry)].concat()
        };
        let header = [
            &CSV_HEADER[..],
            &["contact", "balance", "time is"],
            &CSV_HEADER_END,
        ]
        .concat();
        to_csv(&header, self.entries.iter().map(row))
    }
}

/// # Statements
impl Wallet {
    /// The final payments of some days with a running balance, as of the last sync.
    pub fn statement(&self, days: Days) -> Result<Statement> {
        let (network, currency) = (self.network(), self.network().currency());
        self.vault().read(|store| {
            let opening = total_before(store, days)?;
            let (mut balance, mut received, mut sent, mut entries) = (opening, 0, 0, Vec::new());
            for (line, after) in lines(store, all_lines(), days)? {
                let side = if after > balance {
                    &mut received
                } else {
                    &mut sent
                };
                *side += after.abs_diff(balance);
                balance = after;
                entries.push(StatementLine {
                    entry: entry_of(store, network, line)?.ok_or_else(damaged)?,
                    balance: RunningTotal::new(balance, currency),
                });
            }
            Ok(Statement {
                from: days.from,
                to: days.to,
                opening: RunningTotal::new(opening, currency),
                received: currency.amount(received),
                sent: currency.amount(sent),
                closing: RunningTotal::new(balance, currency),
                entries,
            })
        })
    }
}
