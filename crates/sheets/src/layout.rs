//! Finds the header of a payout, and which of its columns is which.

use std::collections::BTreeSet;

use paxpay_client::{Error, Result, invalid, require};
use paxpay_common::pasted::{is_currency_code, is_foreign_unit, names_asset, words_of};

use crate::columns::{Columns, Role, headings_found};
use crate::headings::{
    check_unit, is_of_another_party, mentions_amount, names_only, plain_role, rules_out_amount,
    suggests,
};
use crate::table::{Row, SAMPLE_ROWS, Table};

pub(super) const MAX_TITLE_ROWS: usize = 50;

/// Whether a cell is a number in some spelling, perhaps with a currency. Such a cell may still be a
/// bad amount.
pub(super) fn is_numeric(cell: &str) -> bool {
    let words = words_of(cell);
    let letters = |word: &String| word.replace(char::is_numeric, "");
    let is_date = cell.matches(['-', '/', ':']).count() > 1;
    let is_scientific =
        cell.contains(['+', '-', '.', ',']) && cell.replace(',', ".").parse::<f64>().is_ok();
    let has_no_words = words
        .iter()
        .map(letters)
        .all(|rest| rest.is_empty() || is_currency_code(&rest));
    !is_date && cell.contains(|c: char| c.is_ascii_digit()) && (has_no_words || is_scientific)
}

fn is_payment(row: &Row) -> bool {
    row.address_columns().next().is_some() && row.filled().any(|(_, cell)| is_numeric(cell))
}

/// The row that names the columns `address` and `amount` outright.
pub(super) fn plain_header<'a>(table: &'a Table) -> Option<Row<'a>> {
    let names = |row: &Row, role| row.filled().any(|(_, cell)| plain_role(cell) == Some(role));
    let mut rows = table.rows().take(MAX_TITLE_ROWS);
    rows.find(|row| names(row, Role::Address) && names(row, Role::Amount))
}

/// Finds a header with other headings than `address` and `amount`. It is the row right above the
/// first payment, provided that it has a heading over each address and holds no numbers.
fn other_header<'a>(table: &'a Table) -> Option<Row<'a>> {
    let mut above: Option<Row> = None;
    for row in table.rows().take(MAX_TITLE_ROWS + 1) {
        if is_payment(&row) {
            let is_header = |above: &Row| {
                above.filled().count() > 1
                    && !above.has_long_word()
                    && row
                        .address_columns()
                        .all(|column| !above.text(column).is_empty())
                    && above.filled().all(|(_, cell)| !is_numeric(cell))
            };
            return above.filter(is_header);
        }
        // A rule under the header, or a line that names a group of rows, is passed over.
        let has_words = row
            .filled()
            .any(|(_, cell)| cell.contains(char::is_alphabetic));
        let is_remark = row.text(0).starts_with("# ") || row.filled().count() == 1;
        if has_words && !is_remark && !row.mentions_address() {
            above = Some(row);
        }
    }
    None
}

/// Which column of a payout holds what. Columns are counted from 0.
pub(super) struct Layout<'a> {
    pub(super) header: Option<Row<'a>>,
    /// The rows above this line are titles.
    pub(super) first_line: u64,
    pub(super) address: usize,
    pub(super) amount: usize,
    pub(super) memo: Option<usize>,
    pub(super) key: Option<usize>,
    /// The user has said that these columns do not matter.
    pub(super) unchecked: Vec<usize>,
}

/// The header and the sample of rows from which each column's role is inferred.
struct Evidence<'a> {
    header: Option<&'a Row<'a>>,
    /// The first rows that hold an address.
    sample: Vec<Row<'a>>,
    /// Columns that have a role already.
    taken: BTreeSet<usize>,
}

impl Evidence<'_> {
    fn heading(&self, column: usize) -> &str {
        self.header.map_or("", |header| header.text(column))
    }

    /// The columns without a role yet whose heading, or any of whose cells, passes its test.
    fn columns_where(
        &self,
        heading: impl Fn(&str) -> bool,
        cell: impl Fn(&str) -> bool,
    ) -> Vec<usize> {
        let headings = self.header.into_iter().flat_map(Row::filled);
        let cells = self.sample.iter().flat_map(Row::filled);
        let by_heading = headings.filter(|(_, text)| heading(text));
        let found = by_heading.chain(cells.filter(|(_, text)| cell(text)));
        let columns: BTreeSet<_> = found.map(|(column, _)| column).collect();
        columns
            .into_iter()
            .filter(|column| !self.taken.contains(column))
            .collect()
    }

    fn named_outright(&self, role: Role) -> Result<Option<usize>> {
        let mut columns =
            self.columns_where(|heading| plain_role(heading) == Some(role), |_| false);
        let line = self.header.map_or(0, |header| header.line);
        let cause = format!("line {line}: two columns are called `{}`", role.name());
        require(columns.len() < 2, cause).map(|()| columns.pop())
    }

    /// Picks the column for a role: the only candidate, or else the only candidate whose heading
    /// says no more than the role.
    fn choose(&self, role: Role, mut candidates: Vec<usize>) -> Result<usize> {
        if candidates.len() > 1 {
            candidates.retain(|column| names_only(self.heading(*column), role));
        }
        match candidates[..] {
            [column] => Ok(column),
            _ => Err(self.unclear(role)),
        }
    }

    fn unclear(&self, role: Role) -> Error {
        let parted = match (role, self.header) {
            (Role::Amount, None) => {
                ". If an amount has a comma, as in 1,250.00, put quotes around it"
            }
            _ => "",
        };
        invalid(format!(
            "it is not clear which column holds the {}. {}. Name the columns `address` and `amount`, \
             or say which is which by heading or number (--columns address=1,amount=2){parted}",
            role.name(),
            headings_found(self.header)
        ))
    }

    fn address(&self) -> Result<usize> {
        let mut holders = Vec::from_iter(BTreeSet::from_iter(
            self.sample.iter().flat_map(Row::address_columns),
        ));
        holders.retain(|column| {
            let heading = self.heading(*column);
            let is_text = matches!(plain_role(heading), Some(Role::Memo | Role::Key));
            !self.taken.contains(column) && !is_text && !is_of_another_party(heading)
        });
        // A column called `address` may be the postal one.
        match self.named_outright(Role::Address)? {
            Some(column) if holders.is_empty() || holders.contains(&column) => Ok(column),
            _ => self.choose(Role::Address, holders),
        }
    }

    fn amount(&self) -> Result<usize> {
        if let Some(column) = self.named_outright(Role::Amount)? {
            return Ok(column);
        }
        let is_mostly_numeric = |column: &usize| {
            let numeric = self
                .sample
                .iter()
                .filter(|row| is_numeric(row.text(*column)));
            2 * numeric.count() >= self.sample.len()
        };
        let mut candidates =
            self.columns_where(|heading| suggests(heading, Role::Amount), is_numeric);
        let is_numbers = |column: &usize| {
            // Without a header, a second number in even one row may be part of an amount that a
            // comma has split.
            self.header.is_none()
                || mentions_amount(self.heading(*column))
                || is_mostly_numeric(column)
        };
        candidates.retain(is_numbers);
        // A heading such as `Invoice amount` is unclear, but it keeps a rival from winning by default.
        candidates.retain(|column| {
            mentions_amount(self.heading(*column)) || !rules_out_amount(self.heading(*column))
        });
        self.choose(Role::Amount, candidates)
    }

    /// A column that is likely to hold memos, though it is not called `memo`.
    fn likely_memo(&self, asset: &str) -> Option<usize> {
        let candidates = match self.header {
            Some(_) => self.columns_where(|heading| suggests(heading, Role::Memo), |_| false),
            None => self.columns_where(|_| false, |_| true),
        };
        let [column] = candidates[..] else {
            return None;
        };
        let is_unit = |row: &Row| {
            is_foreign_unit(&row.text(column).to_lowercase(), asset)
                || names_asset(row.text(column), asset)
        };
        let is_third_of_three = self.taken.iter().eq(&[0, 1]) && column == 2;
        let is_likely =
            self.header.is_some() || is_third_of_three && !self.sample.iter().any(is_unit);
        is_likely.then_some(column)
    }
}

impl<'a> Layout<'a> {
    pub(super) fn find(table: &'a Table, columns: &Columns, asset: &str) -> Result<Self> {
        let plain = plain_header(table);
        let is_plain = plain.is_some();
        let header = plain.or_else(|| other_header(table));
        let first_line = match &header {
            Some(header) => header.line + 1,
            None => {
                let is_data = |row: &Row| {
                    is_payment(row)
                        || row.has_long_word()
                        || row.filled().skip(1).any(|(_, cell)| is_numeric(cell))
                };
                let first = table.rows().take(MAX_TITLE_ROWS + 1).find(is_data);
                let missing = "no row has an address and an amount, and no header names the columns \
                               `address` and `amount`";
                first.ok_or_else(|| invalid(missing))?.line
            }
        };
        let is_sample =
            |row: &Row| row.line >= first_line && row.address_columns().next().is_some();
        let named = |role| columns.one(role, header.as_ref());
        let given = [
            named(Role::Address)?,
            named(Role::Amount)?,
            named(Role::Memo)?,
            named(Role::Key)?,
        ];
        let unchecked = columns.all(Role::Ignore, header.as_ref())?;
        let mut evidence = Evidence {
            header: header.as_ref(),
            sample: table
                .rows()
                .take(10 * SAMPLE_ROWS)
                .filter(is_sample)
                .take(SAMPLE_ROWS)
                .collect(),
            taken: given.iter().flatten().chain(&unchecked).copied().collect(),
        };
        let roles = given.iter().flatten().count() + unchecked.len();
        require(
            roles == evidence.taken.len(),
            "one column is given two roles",
        )?;

        let [address, amount, memo, key] = given;
        let address = address.map_or_else(|| evidence.address(), Ok)?;
        let key = key.or(evidence.named_outright(Role::Key)?);
        let mut memo = memo.or(evidence.named_outright(Role::Memo)?);
        evidence
            .taken
            .extend([Some(address), key, memo].into_iter().flatten());
        let is_amount_named = amount.is_some();
        let amount = amount.map_or_else(|| evidence.amount(), Ok)?;
        evidence.taken.insert(amount);
        // Under a header that says `address` and `amount` outright, only a column called `memo` is
        // the memo. A keyless row is known by its memo, so guessing another column would change the
        // keys of rows that wallets of format 1 have paid.
        if !is_plain {
            memo = memo.or_else(|| evidence.likely_memo(asset));
        }
        // If spaces separate the cells, they also split a heading's words, so the whole line is
        // checked.
        let heading = match &header {
            Some(header) if table.separator() == Some(b' ') => header.raw.trim(),
            _ => evidence.heading(amount),
        };
        let unit = check_unit(heading, asset, is_amount_named);
        unit.map_err(|error| error.at(format_args!("line {}", first_line - 1)))?;
        Ok(Self {
            header,
            first_line,
            address,
            amount,
            memo,
            key,
            unchecked,
        })
    }

    /// The columns that a payment is made of.
    pub(super) fn taken(&self) -> Vec<usize> {
        let columns = [Some(self.address), Some(self.amount), self.memo, self.key];
        columns.into_iter().flatten().collect()
    }
}
