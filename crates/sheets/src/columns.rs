//! The columns as the user has named them, with `--columns`.

use std::str::FromStr;

use paxpay_client::{Error, Result, invalid, quoted, require};
use paxpay_common::check_text;
use paxpay_common::pasted::words_of;

use crate::table::{MAX_COLUMNS, Row};

/// What a column is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Address,
    Amount,
    Memo,
    Key,
    /// The column's cells are not checked, so no status or currency in them can refuse a row.
    Ignore,
    Identity,
    Tier,
    OpeningTotal,
}

impl Role {
    /// The roles of the columns that a payment is made of.
    pub(super) const PARTS: [Self; 4] = [Self::Address, Self::Amount, Self::Memo, Self::Key];

    /// The roles of the columns that an admission is made of.
    pub(super) const OF_ADMISSION: [Self; 4] = [
        Self::Address,
        Self::Identity,
        Self::Tier,
        Self::OpeningTotal,
    ];

    pub(super) fn name(self) -> &'static str {
        [
            "address",
            "amount",
            "memo",
            "key",
            "ignore",
            "identity",
            "tier",
            "opening-total",
        ][self as usize]
    }

    fn named(name: &str) -> Option<Self> {
        let mut roles = Self::PARTS
            .into_iter()
            .chain(Self::OF_ADMISSION)
            .chain([Self::Ignore]);
        roles.find(|role| role.name().eq_ignore_ascii_case(name))
    }
}

/// The roles that the user has assigned, each with its column's heading or its number from 1.
#[derive(Default)]
pub(super) struct Columns(Vec<(Role, String)>);

impl FromStr for Columns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_text("list of columns", text, 4096)?;
        let items: Vec<_> = text.split(',').map(str::trim).collect();
        let is_gap = |item: &str| ["", "-", "_"].contains(&item);
        let is_an_order = items
            .iter()
            .all(|item| is_gap(item) || Role::named(item).is_some());
        let mut columns = Vec::new();
        for (place, item) in items.into_iter().enumerate() {
            let column = match item.split_once('=') {
                None if is_gap(item) => continue,
                None if is_an_order => Role::named(item).zip(Some((place + 1).to_string())),
                None => Role::PARTS.get(place).copied().zip(Some(item.into())),
                Some((role, column)) => Role::named(role.trim()).zip(Some(column.trim().into())),
            };
            let (role, column) = column.ok_or_else(|| {
                invalid(format!(
                    "{} names no column; write, for example, address=To,amount=3",
                    quoted(item)
                ))
            })?;
            let is_new = role == Role::Ignore || columns.iter().all(|(other, _)| *other != role);
            require(
                is_new,
                format!("two columns are given as the {}", role.name()),
            )?;
            columns.push((role, column));
        }
        Ok(Self(columns))
    }
}

/// The name of a column in a message to the user: its heading, or else its number.
pub(super) fn name_of(header: Option<&Row>, column: usize) -> String {
    match header.map_or("", |header| header.text(column)) {
        "" => format!("column {}", column + 1),
        heading => format!("column {}", quoted(heading)),
    }
}

/// Lists the header's headings, for an error that asks the user to name the columns.
pub(super) fn headings_found(header: Option<&Row>) -> String {
    let Some(header) = header else {
        return "The sheet has no header".into();
    };
    let headings: Vec<_> = header
        .filled()
        .take(50)
        .map(|(_, text)| quoted(text))
        .collect();
    format!(
        "The headings in line {} are {}",
        header.line,
        headings.join(", ")
    )
}

fn find(name: &str, header: Option<&Row>) -> Result<usize> {
    let words = words_of(name);
    let is_named = |(_, heading): &(usize, &str)| {
        *heading == name || !words.is_empty() && words_of(heading) == words
    };
    let named: Vec<_> = header
        .into_iter()
        .flat_map(Row::filled)
        .filter(is_named)
        .collect();
    match (&named[..], name.parse()) {
        ([(column, _)], _) => Ok(*column),
        (_, Ok(number @ 1..=MAX_COLUMNS)) => Ok(number - 1),
        _ => Err(invalid(format!(
            "not exactly one column is called {}. {}",
            quoted(name),
            headings_found(header)
        ))),
    }
}

impl Columns {
    /// Refuses a role that this kind of sheet lacks.
    pub(super) fn expect_among(&self, roles: [Role; 4]) -> Result<()> {
        match self
            .0
            .iter()
            .find(|(role, _)| *role != Role::Ignore && !roles.contains(role))
        {
            Some((role, _)) => Err(invalid(format!(
                "no column of this kind of sheet is the {}",
                role.name()
            ))),
            None => Ok(()),
        }
    }

    /// The columns that were given this role.
    pub(super) fn all(&self, role: Role, header: Option<&Row>) -> Result<Vec<usize>> {
        let named = self.0.iter().filter(|(given, _)| *given == role);
        named.map(|(_, name)| find(name, header)).collect()
    }

    /// The column, if the role was given one by its number.
    pub(super) fn numbered(&self, role: Role) -> Option<usize> {
        self.one(role, None).ok().flatten()
    }

    pub(super) fn one(&self, role: Role, header: Option<&Row>) -> Result<Option<usize>> {
        Ok(self.all(role, header)?.pop())
    }
}
