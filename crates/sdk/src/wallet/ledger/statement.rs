//! The final payments between two dates, with a running balance.

use paxpay_client::{Amount, ErrorKind, Result};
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
    /// The first day, or `None` if the statement starts with the wallet's first payment.
    pub from: Option<Date>,
    /// The last day, or `None` if the statement has no end.
    pub to: Option<Date>,
    /// The balance before the first line.
    pub opening: RunningTotal,
    /// The sum of what came in.
    pub received: Amount,
    /// The sum of what was paid and redeemed.
    pub sent: Amount,
    /// The balance after the last line.
    pub closing: RunningTotal,
    /// One line for each payment.
    pub entries: Vec<StatementLine>,
}

impl Statement {
    /// The statement's lines as CSV that is safe to open in a spreadsheet. The first columns are
    /// the same as in [`history_csv`](crate::history_csv).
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
    /// Lists the final payments of the given days with a running balance, as of the last sync.
    ///
    /// ```
    /// use paxpay_sdk::{Days, Payment};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// // The wallet has received 100.00 so far.
    /// wallet.pay(Payment::to(bob, "12.50".parse()?)).await?;
    ///
    /// let since_2020 = Days::new(Some("2020-01-01".parse()?), None)?;
    /// let statement = wallet.statement(since_2020)?;
    /// assert_eq!(statement.received.to_string(), "100.00");
    /// assert_eq!(statement.sent.to_string(), "12.50");
    /// assert_eq!(statement.closing.to_string(), "87.50");
    /// # Ok(()) }
    /// ```
    pub fn statement(&self, days: Days) -> Result<Statement> {
        self.statement_within(days, usize::MAX)
    }

    /// Like [`Wallet::statement`], but it fails if those days have more than `most` lines.
    pub fn statement_within(&self, days: Days, most: usize) -> Result<Statement> {
        let (network, currency) = (self.network(), self.network().currency());
        self.vault().read(|store| {
            let opening = total_before(store, days)?;
            let (mut balance, mut received, mut sent, mut entries) = (opening, 0, 0, Vec::new());
            let lines = lines(store, all_lines(), days)?;
            if lines.len() > most {
                return Err(ErrorKind::OverLimit.because(format!(
                    "those days have more than {most} lines; ask for fewer days"
                )));
            }
            for (line, after) in lines {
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
