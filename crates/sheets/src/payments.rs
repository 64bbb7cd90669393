//! Reads the rows of a payout.

use std::collections::BTreeSet;

use paxpay_client::{Amount, Error, Network, Result, invalid, quoted, require};
use paxpay_common::pasted::{Point, mentions, words_of};
use paxpay_common::{Doubts, MAX_ROWS, Payment};
use paxpay_protocol::Address;

use crate::columns::Columns;
use crate::headings::{check_title, is_total};
use crate::layout::{Layout, is_numeric, plain_header};
use crate::remarks::{Purpose, Remarks};
use crate::separated::table_of;
use crate::table::{Row, Rows, Table, sole_address};

pub(super) const MAX_SHEET_BYTES: usize = 32 << 20;

/// Checks whether the cell at `left` and the next could be one number such as `1,250.00` or
/// `12,50`, split at its comma. If so, this gives the number of digits after that comma.
fn could_be_one_number(row: &Row, left: usize) -> Option<usize> {
    let (first, second) = (row.text(left), row.text(left + 1));
    let is_adjacent = row.raw.contains(&format!("{first},{second}"));
    if !is_adjacent || !is_numeric(first) || !is_numeric(second) {
        return None;
    }
    let whole = first.trim_start_matches(|c: char| !c.is_ascii_digit());
    let digits = second.bytes().take_while(u8::is_ascii_digit).count();
    let has_point = second[digits..].starts_with('.');
    let ends_in_decimals = whole
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.len() != 3);
    let is_thousands = digits == 3 && whole.len() <= 3;
    let is_decimals = (1..=2).contains(&digits) && !has_point;
    let is_open = whole.ends_with(|c: char| c.is_ascii_digit()) && !ends_in_decimals;
    (is_open && (is_thousands || is_decimals)).then_some(digits)
}

/// The state of one pass through a payout's rows.
struct Reading<'a> {
    layout: &'a Layout<'a>,
    remarks: Remarks<'a>,
    network: &'a Network,
    has_commas: bool,
    /// Whether the column after the amounts is known to hold numbers of its own.
    is_next_column_numbered: bool,
    payments: Vec<Payment>,
    /// Two sums in minor units: of all payments so far, and of the payments since the last total.
    sums: [u128; 2],
}

impl Reading<'_> {
    /// The amount in one cell, and whether it had to be rounded.
    fn amount_in(&self, row: &Row, column: usize) -> Result<(Amount, bool)> {
        let is_decimal = self.has_commas && self.network.decimals() >= 3;
        let point = if is_decimal {
            Point::Decimal
        } else {
            Point::Unknown
        };
        row.cell(column).amount(point, self.network)
    }

    fn address_in(&self, row: &Row) -> Result<Address> {
        let cell = row.text(self.layout.address);
        match sole_address(cell) {
            Some(mention) => mention.address(),
            None if mentions(cell).any(|mention| mention.address().is_ok()) => Err(invalid(
                "its address has other text beside it, which may change what it means",
            )),
            None => Ok(cell.parse()?),
        }
    }

    /// Refuses a row whose amount a separator may have split. An unquoted `12,50` in a comma file
    /// would otherwise be read as 12.
    fn check_not_parted(&self, row: &Row) -> Result<()> {
        let Layout { amount, memo, .. } = *self.layout;
        let width = self
            .layout
            .header
            .as_ref()
            .map_or(usize::MAX, |header| header.cells.len());
        let has_surplus = row.filled().any(|(column, _)| column >= width)
            || row.cells.len() > width
                && row
                    .text(amount + 1)
                    .starts_with(|c: char| c.is_ascii_digit());
        require(
            !has_surplus || row.raw.is_empty(),
            "it has more cells than the header; put quotes around a value that holds the separator",
        )?;
        let before = amount.checked_sub(1).filter(|column| Some(*column) == memo);
        let after = Some(amount).filter(|_| !self.is_next_column_numbered);
        let is_parted = |left: &usize| self.has_commas && could_be_one_number(row, *left).is_some();
        match before.into_iter().chain(after).find(is_parted) {
            None => Ok(()),
            Some(left) => Err(invalid(format!(
                "{} is ambiguous: it could be one amount or two cells; put quotes around the amount",
                quoted(&format!("{},{}", row.text(left), row.text(left + 1)))
            ))),
        }
    }

    fn payment(&self, row: &Row) -> Result<(Payment, u64)> {
        self.check_not_parted(row)?;
        require(!row.has_open_quote(), "a quote is not closed")?;
        let text_in =
            |column: Option<usize>| column.map_or(Ok(""), |column| row.cell(column).exact_text());
        let (to, (amount, is_rounded)) = (
            self.address_in(row)?,
            self.amount_in(row, self.layout.amount)?,
        );
        let mut payment = Payment {
            memo: text_in(self.layout.memo)?.into(),
            key: Some(text_in(self.layout.key)?)
                .filter(|key| !key.is_empty())
                .map(Into::into),
            line: Some(row.line),
            ..Payment::to(to, amount)
        };
        let (name, is_number) = (payment.name(), row.cell(self.layout.amount).value.is_some());
        payment.doubts = Doubts {
            name: !name.is_ascii() || name.len() > 15 && name.parse::<u128>().is_ok(),
            is_rounded,
            hidden_decimals: if is_number {
                self.network.decimals()
            } else {
                0
            },
        };
        self.remarks.check(row, self.network)?;
        let (_, units) = payment.check(self.network)?;
        Ok((payment, units))
    }

    /// Whether a row repeats the header, as happens where two sheets have been joined.
    fn is_header(&self, row: &Row) -> bool {
        let Some(header) = &self.layout.header else {
            return false;
        };
        let names = |column| words_of(row.text(column)) == words_of(header.text(column));
        self.layout.taken().into_iter().all(names)
    }

    /// Whether a row is a comment. A row with an address in the address column is not, even if it
    /// begins with `#1`.
    fn is_comment(&self, row: &Row) -> bool {
        let column = self.layout.address;
        let has_address = column > 0 && mentions(row.text(column)).next().is_some();
        row.text(0).starts_with('#') && !has_address
    }

    /// The column of the sum, if the row is a total. A total without a label must be the last row.
    fn total_in(&self, row: &Row, is_last: bool) -> Option<usize> {
        let numbers: Vec<_> = row
            .filled()
            .filter(|(_, cell)| is_numeric(cell))
            .map(|(column, _)| column)
            .collect();
        let is_bare = is_last && self.payments.len() > 1 && row.filled().count() == 1;
        let is_labelled = row.filled().any(|(_, cell)| is_total(cell));
        if row.has_long_word() || row.mentions_address() || !(is_bare || is_labelled) {
            return None;
        }
        match numbers[..] {
            _ if numbers.contains(&self.layout.amount) => Some(self.layout.amount),
            [column] if is_labelled => Some(column),
            _ => None,
        }
    }

    fn check_total(&mut self, row: &Row, column: usize) -> Result<()> {
        let [all, part] = self.sums;
        self.sums[1] = 0;
        let (total, currency) = (self.amount_in(row, column)?.0, self.network.currency());
        let agrees = [all, part].iter().any(|sum| currency.amount(*sum) == total);
        let cause = format!(
            "the total is {total}, and the rows add up to {}",
            currency.amount(all)
        );
        require(agrees, cause)
    }

    fn take(&mut self, row: &Row) -> Result<()> {
        let (payment, units) = self.payment(row)?;
        self.payments.push(payment);
        self.sums
            .iter_mut()
            .for_each(|sum| *sum += u128::from(units));
        Ok(())
    }

    fn check_title(&self, row: &Row) -> Result<()> {
        let is_payment = self.address_in(row).is_ok() && is_numeric(row.text(self.layout.amount));
        require(!is_payment, "this payment stands above the header")?;
        check_title(row, self.network.asset())
    }
}

/// Whether the column after the amounts holds numbers of its own, such as keys. That is so if every
/// payment has a whole number there, and at least one of them cannot be the decimals of an amount.
/// A memo column never counts, since memos are left out too often to tell.
fn is_next_column_numbered(table: &Table, layout: &Layout) -> bool {
    let (next, mut has_own_number) = (layout.amount + 1, false);
    if layout.header.is_none() || layout.memo == Some(next) {
        return false;
    }
    let is_payment = |row: &Row| sole_address(row.text(layout.address)).is_some();
    for row in table.rows().filter(is_payment).take(MAX_ROWS) {
        if !row.text(next).bytes().all(|byte| byte.is_ascii_digit()) || row.text(next).is_empty() {
            return false;
        }
        has_own_number |= could_be_one_number(&row, layout.amount)
            .is_none_or(|digits| digits == 1 && layout.key == Some(next));
    }
    has_own_number
}

/// Whether a row below the last payment is only a note, such as who approved the sheet.
fn is_footnote(row: &Row, layout: &Layout) -> bool {
    row.filled().count() == 1
        && !is_numeric(row.text(layout.amount))
        && !row.has_long_word()
        && !row.mentions_address()
}

pub(super) fn of_table(
    table: &Table,
    columns: &Columns,
    network: &Network,
) -> Result<Rows<Payment>> {
    let layout = Layout::find(table, columns, network.asset())?;
    let mut reading = Reading {
        remarks: Remarks::new(
            layout.header.as_ref(),
            &layout.taken(),
            &layout.unchecked,
            Purpose::Payout,
        ),
        layout: &layout,
        network,
        has_commas: table.separator() == Some(b','),
        is_next_column_numbered: is_next_column_numbered(table, &layout),
        payments: Vec::new(),
        sums: [0; 2],
    };
    let last_with =
        |test: &dyn Fn(&Row) -> bool| table.rows().filter(test).last().map(|row| row.line);
    let last_line = last_with(&|row| !is_footnote(row, &layout));
    let last_address = last_with(&|row| row.mentions_address());
    let (mut problems, mut notes, mut filled) = (Vec::new(), Vec::new(), BTreeSet::new());
    for row in table.rows() {
        let outcome = if reading.is_header(&row) {
            Ok(())
        } else if reading.is_comment(&row) {
            if row.mentions_address() {
                notes.push(format!("line {}, a comment with an address", row.line));
            }
            check_title(&row, network.asset())
        } else if row.line < layout.first_line {
            reading.check_title(&row)
        } else if let Some(column) = reading.total_in(&row, Some(row.line) == last_line) {
            // Once a row is bad, the true sum is unknown, so a total cannot be checked.
            if problems.is_empty() {
                reading.check_total(&row, column)
            } else {
                Ok(())
            }
        } else if Some(row.line) > last_address && is_footnote(&row, &layout) {
            notes.push(format!("line {}, a note below the payments", row.line));
            check_title(&row, network.asset())
        } else {
            filled.extend(row.filled().map(|(column, _)| column));
            reading.take(&row)
        };
        problems.extend(
            outcome
                .err()
                .map(|problem| problem.at(format!("line {}", row.line))),
        );
        if reading.payments.len() + problems.len() > MAX_ROWS || notes.len() > MAX_ROWS {
            return Err(invalid(format!(
                "the sheet has more than {MAX_ROWS} rows; split it"
            )));
        }
    }
    Error::all(problems)?;
    Ok(Rows {
        ignored: [reading.remarks.ignored(filled), notes].concat(),
        items: reading.payments,
    })
}

pub(super) fn of_text(text: &str, columns: &Columns, network: &Network) -> Result<Rows<Payment>> {
    require(text.len() <= MAX_SHEET_BYTES, "the sheet is over 32 MiB")?;
    let table = table_of(text, |table| plain_header(table).is_some().into(), true);
    let mut rows = of_table(&table, columns, network)?;
    // CSV readers disagree on whether a quote after a space is part of its cell, so an earlier run
    // may have read another memo or key.
    if text.contains(" \"") {
        rows.items
            .iter_mut()
            .for_each(|payment| payment.doubts.name = true);
    }
    Ok(rows)
}
