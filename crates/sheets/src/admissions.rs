//! Reads a sheet of people to admit.
//!
//! An identity is any text, so nothing but a heading can tell its column from a name's. A sheet
//! therefore needs a header, unless the user numbers the columns.

use std::collections::BTreeSet;

use paxpay_client::{Error, Network, Result, invalid, quoted, require};
use paxpay_common::pasted::{Point, words_of};
use paxpay_common::{Admission, MAX_ROWS};

use crate::columns::{Columns, Role, headings_found, name_of};
use crate::headings::is_of_another_party;
use crate::layout::MAX_TITLE_ROWS;
use crate::payments::MAX_SHEET_BYTES;
use crate::separated::table_of;
use crate::table::{Row, Rows, Table, sole_address};

fn is_heading_of(cell: &str, role: Role) -> bool {
    let name = cell.split(['(', '[']).next().unwrap_or_default();
    words_of(name).concat() == words_of(role.name()).concat()
}

fn is_comment(row: &Row) -> bool {
    row.text(0).starts_with('#')
        && row
            .address_columns()
            .next()
            .is_none_or(|column| column == 0)
}

fn has_identity_heading(row: &Row) -> bool {
    row.filled().count() > 1
        && row
            .filled()
            .any(|(_, cell)| is_heading_of(cell, Role::Identity))
}

/// Which column of a sheet of people holds what. Columns are counted from 0.
struct Layout<'a> {
    header: Option<Row<'a>>,
    /// The rows above this line are titles.
    first_line: u64,
    address: usize,
    identity: usize,
    tier: Option<usize>,
    opening_total: Option<usize>,
}

impl<'a> Layout<'a> {
    fn find(table: &'a Table, columns: &Columns) -> Result<Self> {
        let top = table
            .rows()
            .filter(|row| has_identity_heading(row) || !is_comment(row));
        let titles: Vec<_> = top
            .take(MAX_TITLE_ROWS)
            .take_while(|row| !row.mentions_address() && !row.has_long_word())
            .collect();
        let by_heading = titles.iter().find(|row| has_identity_heading(row));
        let header = by_heading
            .or(titles.iter().rfind(|row| row.filled().count() > 1))
            .cloned();
        let column_of = |role: Role| -> Result<Option<usize>> {
            let headings = header.iter().flat_map(Row::filled);
            let named: Vec<_> = headings
                .filter(|(_, cell)| is_heading_of(cell, role))
                .collect();
            let given = columns.one(role, header.as_ref())?;
            require(
                given.is_some() || named.len() < 2,
                format!("two columns are called `{}`", role.name()),
            )?;
            Ok(given.or(named.first().map(|(column, _)| *column)))
        };
        let unclear = |role: Role| {
            let (name, found) = (role.name(), headings_found(header.as_ref()));
            invalid(format!(
                "it is not clear which column holds the {name}. {found}. Call it `{name}`, or name it (--columns {name}=2)"
            ))
        };
        let first = table
            .rows()
            .find(|row| row.address_columns().next().is_some() && !is_comment(row));
        let is_own = |column: &usize| {
            header
                .as_ref()
                .is_none_or(|header| !is_of_another_party(header.text(*column)))
        };
        let holders: Vec<_> = first
            .iter()
            .flat_map(Row::address_columns)
            .filter(is_own)
            .collect();
        // A column called `address` may be the postal one.
        let address = match (columns.one(Role::Address, header.as_ref())?, &holders[..]) {
            (Some(column), _) | (None, &[column]) => Some(column),
            (None, _) => column_of(Role::Address)?,
        };
        let layout = Self {
            first_line: header.as_ref().map_or(0, |header| header.line + 1),
            address: address.ok_or_else(|| unclear(Role::Address))?,
            identity: column_of(Role::Identity)?.ok_or_else(|| unclear(Role::Identity))?,
            tier: column_of(Role::Tier)?,
            opening_total: column_of(Role::OpeningTotal)?,
            header: header.clone(),
        };
        let taken = layout.taken();
        require(
            BTreeSet::from_iter(&taken).len() == taken.len(),
            "one column is given two roles",
        )?;
        Ok(layout)
    }

    fn taken(&self) -> Vec<usize> {
        [
            Some(self.address),
            Some(self.identity),
            self.tier,
            self.opening_total,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Whether a row repeats the header, as happens where two sheets have been joined.
    fn is_header(&self, row: &Row) -> bool {
        let is_same = |header: &Row| {
            self.taken()
                .iter()
                .all(|column| words_of(row.text(*column)) == words_of(header.text(*column)))
        };
        self.header.as_ref().is_some_and(is_same)
    }

    fn admission(&self, row: &Row, network: &Network) -> Result<Admission> {
        let width = self
            .header
            .as_ref()
            .map_or(usize::MAX, |header| header.cells.len());
        require(
            row.raw.is_empty() || row.filled().all(|(column, _)| column < width),
            "it has more cells than the header; put quotes around a value that holds the separator",
        )?;
        require(!row.has_open_quote(), "a quote is not closed")?;
        let address = row.text(self.address);
        let identity = row.cell(self.identity).exact_text()?;
        let address = sole_address(address)
            .map_or_else(|| Ok(address.parse()?), |mention| mention.address())?;
        require(
            !(identity.to_uppercase().contains("E+")
                && identity.replace(',', ".").parse::<f64>().is_ok()),
            format!(
                "a spreadsheet has rounded the identity to {}; format its column as text",
                quoted(identity)
            ),
        )?;
        let mut admission = Admission::new(address, identity);
        admission.line = Some(row.line);
        let filled = |column: Option<usize>| column.filter(|column| !row.text(*column).is_empty());
        if let Some(column) = filled(self.tier) {
            let digits = row
                .text(column)
                .trim_end_matches(".00")
                .trim_end_matches(".0");
            let not_a_tier = |_| {
                invalid(format!(
                    "{} is not a tier; those are 0 to 3",
                    quoted(row.text(column))
                ))
            };
            admission = admission.tier(digits.parse().map_err(not_a_tier)?);
        }
        if let Some(column) = filled(self.opening_total) {
            admission =
                admission.opening_total(row.cell(column).amount(Point::Unknown, network)?.0);
        }
        Ok(admission)
    }
}

pub(super) fn of_table(
    table: &Table,
    columns: &Columns,
    network: &Network,
) -> Result<Rows<Admission>> {
    let layout = Layout::find(table, columns)?;
    let (mut items, mut problems, mut filled) = (Vec::new(), Vec::new(), BTreeSet::new());
    let last_line = table
        .rows()
        .filter(|row| row.filled().count() > 1 || row.has_long_word())
        .last()
        .map(|row| row.line);
    let mut notes = Vec::new();
    for row in table
        .rows()
        .filter(|row| row.line >= layout.first_line && !layout.is_header(row))
    {
        if is_comment(&row) || Some(row.line) > last_line {
            notes.push(format!("line {}, a remark", row.line));
        } else {
            filled.extend(row.filled().map(|(column, _)| column));
            match layout.admission(&row, network) {
                Ok(admission) => items.push(admission),
                Err(problem) => problems.push(problem.at(format!("line {}", row.line))),
            }
        }
        let is_short = items.len() + problems.len() <= MAX_ROWS && notes.len() <= MAX_ROWS;
        require(
            is_short,
            format!("the sheet has more than {MAX_ROWS} rows; split it"),
        )?;
    }
    Error::all(problems)?;
    let unused = filled
        .into_iter()
        .filter(|column| !layout.taken().contains(column));
    let ignored = unused
        .map(|column| name_of(layout.header.as_ref(), column))
        .chain(notes);
    Ok(Rows {
        items,
        ignored: ignored.collect(),
    })
}

pub(super) fn of_text(text: &str, columns: &Columns, network: &Network) -> Result<Rows<Admission>> {
    require(text.len() <= MAX_SHEET_BYTES, "the sheet is over 32 MiB")?;
    let has_header = |table: &Table| {
        table
            .rows()
            .take(MAX_TITLE_ROWS)
            .any(|row| has_identity_heading(&row))
            .into()
    };
    of_table(&table_of(text, has_header, false), columns, network)
}
