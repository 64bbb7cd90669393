//! Notices that a sheet has been edited since an earlier run paid some of its rows.
//!
//! A row without a key is known by what it says. Once its memo or amount is mended it is a new row,
//! and would be paid a second time. What shows this is the paid row that has left the sheet.

use std::collections::HashSet;

use paxpay_client::internal::quoted;
use paxpay_protocol::live::MAX_MEMO_BYTES;

use crate::{Address, Amount, ErrorKind, Id, Network, Payment, PayoutRow, Result};

/// How many of the rows that have left are spelled out.
const MOST_SHOWN: usize = 100;

/// A row that an earlier run of the same name has paid or begun, and that the sheet now lacks.
pub(crate) struct LeftRow {
    pub(crate) address: Address,
    pub(crate) amount: Amount,
    pub(crate) memo: String,
    /// The transfer that paid it together with other rows. A mint has none.
    pub(crate) shared_in: Option<Id>,
}

/// The rows as the first release read them from `A, 5.00, "rent"`, with the quotes in their memos and
/// keys. Whatever was paid so has another key now.
pub(crate) fn with_quotes(payments: &[Payment]) -> Vec<Payment> {
    let quote = |text: &String| format!("\"{}\"", text.replace('"', "\"\""));
    let respelled = |payment: &Payment| Payment {
        memo: if payment.key.is_some() {
            payment.memo.clone()
        } else {
            quote(&payment.memo)
        },
        key: payment.key.as_ref().map(quote),
        ..payment.clone()
    };
    let is_affected = |payment: &&Payment| {
        let name = payment.key.as_ref().unwrap_or(&payment.memo);
        payment.line.is_some() && !name.is_empty() && quote(name).len() <= MAX_MEMO_BYTES
    };
    payments.iter().filter(is_affected).map(respelled).collect()
}

impl LeftRow {
    /// A row that was paid as [`with_quotes`] spells it.
    pub(crate) fn of(row: &Payment, network: &Network) -> Result<Self> {
        Ok(Self {
            address: row.to,
            amount: network.currency().amount(row.check(network)?.1),
            memo: row.memo.clone(),
            shared_in: None,
        })
    }
}

/// What stays of a memo in any code page.
fn ascii_part(memo: &str) -> String {
    memo.chars().filter(char::is_ascii).collect()
}

/// The rows of `left` that may have been edited into rows that are now due.
fn suspects(left: Vec<LeftRow>, rows: &[PayoutRow], is_named: bool, is_file: bool) -> Vec<LeftRow> {
    let (earlier, due): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.earlier);
    let transfers: HashSet<_> = earlier.iter().map(|row| row.id).collect();
    let payees: HashSet<_> = due.iter().map(|row| row.address).collect();
    let memos: HashSet<_> = due
        .iter()
        .map(|row| (row.amount.to_string(), &row.memo))
        .collect();
    // The first release read every code page as Windows-1252.
    let foreign = due.iter().filter(|row| is_file && !row.memo.is_ascii());
    let foreign: HashSet<_> = foreign
        .map(|row| (row.address, row.amount.to_string(), ascii_part(&row.memo)))
        .collect();
    let is_garbled = |row: &LeftRow| {
        let looks_garbled = row
            .memo
            .chars()
            .filter(|c| ('\u{a0}'..='\u{ff}').contains(c))
            .count()
            * 2
            > row.memo.chars().count();
        looks_garbled
            && foreign.contains(&(row.address, row.amount.to_string(), ascii_part(&row.memo)))
    };
    let is_suspect = |row: &LeftRow| {
        let resembles_due = payees.contains(&row.address)
            || !row.memo.is_empty() && memos.contains(&(row.amount.to_string(), &row.memo));
        if is_named {
            // A program may pay one run in several parts, but a file is the whole run.
            return is_file || resembles_due;
        }
        // All unnamed runs look alike, so the row must have been paid along with one of this sheet.
        let was_in_this_sheet = match row.shared_in {
            Some(id) => transfers.contains(&Some(id)),
            None => !earlier.is_empty(),
        };
        was_in_this_sheet && resembles_due || is_garbled(row)
    };
    left.into_iter().filter(is_suspect).collect()
}

/// Fails if paying the due rows could pay one of the rows in `left` again, or one that was paid
/// `in_quotes`.
pub(crate) fn expect_unedited(
    left: Vec<LeftRow>,
    in_quotes: Vec<LeftRow>,
    payments: &[Payment],
    rows: &[PayoutRow],
    run: Option<&str>,
) -> Result<()> {
    let is_file = payments.iter().any(|payment| payment.line.is_some());
    let mut left = suspects(left, rows, run.is_some(), is_file);
    if left.is_empty() {
        left = in_quotes;
    }
    if left.is_empty() || rows.iter().all(|row| row.earlier) {
        return Ok(());
    }
    let run = run.map_or("an earlier run".into(), |run| {
        format!("the run {}", quoted(run))
    });
    let mut lines = vec![format!(
        "these rows were paid in {run}, and have left the sheet:"
    )];
    for row in left.iter().take(MOST_SHOWN) {
        lines.push(format!(
            "  {} to {}, memo {:?}",
            row.amount, row.address, row.memo
        ));
    }
    if left.len() > MOST_SHOWN {
        lines.push(format!("  and {} more", left.len() - MOST_SHOWN));
    }
    lines.push(
        "A row that was edited would be paid again. Put them back as they were or, if every unpaid \
         row is really due, allow edits (--allow-edits)"
            .into(),
    );
    Err(ErrorKind::KeyConflict.because(lines.join("\n")))
}
