//! Reads a list of addresses: one a line, a column of a table, or JSON.
//!
//! A list sanctions people, so only its address column counts, and no row with an address is skipped.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use paxpay_client::{Error, Network, Result, invalid, quoted, require};
use paxpay_common::pasted::{Mention, is_wrapping, mentions, trim};
use paxpay_protocol::Address;

use crate::cell::Cell;
use crate::columns::{Columns, Role, headings_found};
use crate::headings::{is_of_another_party, names_only, plain_role, suggests};
use crate::json::read_items;
use crate::layout::is_numeric;
use crate::remarks::{Purpose, Remarks, says_lifted};
use crate::separated::table_of;
use crate::table::{Row, Rows, SAMPLE_ROWS, Table};

/// The most bad lines that an error names. More than this mean the wrong file, and naming them all
/// helps nobody.
const MAX_PROBLEMS: usize = 1000;
/// How many lines of titles and notes may stand above the header, not counting comments.
const MAX_TITLE_LINES: usize = 10_000;
/// How much of a large file is tried first, to see whether it is a list at all.
const START_BYTES: usize = 1 << 20;
const MAY_BE_LIFTED: &str =
    "what stands beside its address says that the entry may not be in force";
const MANGLED: &str = "it has a word as long as an address, which does not begin with `pax1`";
const UNREAD: &str = "the rest of the file was not read";

/// Where a comment begins in a text.
fn comment_in(text: &str) -> Option<usize> {
    let marks = ["#", "//", " -- "].map(|mark| text.find(mark));
    marks.into_iter().flatten().min()
}

/// The text up to a comment that follows an address.
fn without_comment(text: &str) -> &str {
    let start = mentions(text)
        .next()
        .map_or(text.len(), |first| first.place.end);
    &text[..comment_in(&text[start..]).map_or(text.len(), |place| start + place)]
}

/// The addresses in a text, or `None` unless the text holds only addresses and separators.
fn only_addresses(text: &str) -> Option<Vec<Mention>> {
    let (mut found, mut end) = (Vec::new(), 0);
    let is_separator = |gap: &str| gap.split(['|', '/']).all(is_wrapping);
    for mention in mentions(text) {
        if !is_separator(&text[end..mention.place.start]) {
            return None;
        }
        end = mention.place.end;
        let is_bad = !mention.is_whole();
        found.push(mention);
        // The caller fails at a bad address anyway, and collecting a text full of broken ones would
        // take many times its size in memory.
        if is_bad {
            return Some(found);
        }
    }
    (is_separator(&text[end..]) && !found.is_empty()).then_some(found)
}

/// The addresses that a text is about. A text of nothing but addresses gives them all, and any
/// other text must hold exactly one.
fn addresses_in(text: &str) -> Result<Vec<Mention>> {
    let text = without_comment(text);
    if let Some(addresses) = only_addresses(text) {
        return Ok(addresses);
    }
    let mut found = mentions(text);
    let only = found
        .next()
        .ok_or_else(|| invalid(format!("{} is not an address", quoted(text))))?;
    require(
        found.next().is_none(),
        "it has several addresses and other text; put a # before a note that names another address",
    )?;
    let beside = [&text[..only.place.start], &text[only.place.end..]];
    require(
        !beside.into_iter().any(says_lifted) && !beside[0].trim().ends_with('~'),
        MAY_BE_LIFTED,
    )?;
    Ok(vec![only])
}

/// The addresses in a column that the user has named, whose cells may be prose with none or several.
fn addresses_among_words(text: &str) -> Result<Vec<Mention>> {
    if let Some(addresses) = only_addresses(without_comment(text)) {
        let is_clear = mentions(&text[without_comment(text).len()..])
            .next()
            .is_none();
        require(
            is_clear,
            "it is not clear whether the address after its comment's mark counts",
        )?;
        return Ok(addresses);
    }
    let (mut found, mut end) = (Vec::new(), 0);
    for mention in mentions(text) {
        let before = text[end..mention.place.start]
            .rsplit([';', '\n'])
            .next()
            .unwrap_or_default();
        let after = &text[mention.place.end..];
        let after = &after[..mentions(after)
            .next()
            .map_or(after.len(), |next| next.place.start)];
        require(
            !says_lifted(before)
                && !before.trim().ends_with('~')
                && !after.split([';', '\n']).take(1).any(says_lifted),
            MAY_BE_LIFTED,
        )?;
        require(
            !has_mangled_address(&text[end..mention.place.start]),
            MANGLED,
        )?;
        mention.address()?;
        end = mention.place.end;
        found.push(mention);
    }
    require(!has_mangled_address(&text[end..]), MANGLED).map(|()| found)
}

/// Whether the text has a word that is longer than other networks' addresses are, and so is
/// probably a damaged address of this one.
fn has_mangled_address(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| word.len() > 120)
}

/// Whether a row is a comment, or has no words at all. A line such as `#1,pax1…` is a numbered row,
/// and not a comment.
fn is_comment(row: &Row) -> bool {
    let first = row.text(0);
    let is_numbered = first.strip_prefix('#').is_some_and(|rest| {
        let rest = rest.trim_start();
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let after_mark = after.trim_start_matches([':', '.', ')']);
        let leads_to_address = mentions(after_mark)
            .next()
            .is_some_and(|first| is_wrapping(&after_mark[..first.place.start]));
        after.len() < rest.len() && (after.is_empty() || leads_to_address)
    });
    let has_words = row
        .filled()
        .any(|(_, cell)| cell.contains(char::is_alphanumeric));
    let is_marked = ["#", "//", "sep="]
        .iter()
        .any(|mark| first.starts_with(mark));
    !has_words || is_marked && !(is_numbered && row.mentions_address())
}

/// Finds the header, which is the row above the first address that names the columns. A row that
/// holds anything like an address is never taken for the header.
fn header_of<'a>(table: &'a Table) -> Option<Row<'a>> {
    let names_column = |row: &Row| row.filled().any(|(_, cell)| suggests(cell, Role::Address));
    let is_title = |row: &Row| {
        !is_comment(row) || row.filled().count() > 1 && names_column(row) && !row.has_long_word()
    };
    let (mut named, mut last) = (None, None::<Row>);
    for row in table.rows().filter(is_title).take(MAX_TITLE_LINES) {
        if row.has_long_word() || row.mentions_address() {
            let fits =
                |above: &Row| above.filled().count() > 1 && above.cells.len() >= row.cells.len();
            return last.filter(fits).or(named);
        }
        if names_column(&row) {
            named = Some(row.clone());
        }
        last = Some(row);
    }
    named
}

/// The column of the addresses, or `None` if each row must be looked at by itself.
fn address_column(
    header: Option<&Row>,
    sample: &[Row],
    columns: &Columns,
) -> Result<Option<usize>> {
    let given = columns.one(Role::Address, header)?;
    let (None, Some(header)) = (given, header) else {
        return Ok(given);
    };
    let cells = sample.iter().flat_map(Row::filled);
    let is_addresses = |cell: &str| only_addresses(without_comment(cell)).is_some();
    let holders: BTreeSet<_> = cells
        .filter(|(_, cell)| is_addresses(cell))
        .map(|(column, _)| column)
        .collect();
    let holders_where = |test: fn(&str) -> bool| -> Vec<usize> {
        holders
            .iter()
            .copied()
            .filter(|column| test(header.text(*column)))
            .collect()
    };
    let tests: [fn(&str) -> bool; 3] = [
        |heading| plain_role(heading) == Some(Role::Address),
        |heading| names_only(heading, Role::Address) && !heading.eq_ignore_ascii_case("to"),
        |heading| !is_of_another_party(heading),
    ];
    let candidates = tests
        .into_iter()
        .map(holders_where)
        .find(|found| !found.is_empty());
    let named = header
        .filled()
        .find(|(_, heading)| plain_role(heading) == Some(Role::Address));
    match (candidates.as_deref(), named) {
        (Some(&[column]), _) | (None, Some((column, _))) => Ok(Some(column)),
        (None, None) if holders.is_empty() => Ok(None),
        _ => Err(invalid(format!(
            "it is not clear which column holds the addresses. {}. Say which (--columns address=1)",
            headings_found(Some(header))
        ))),
    }
}

/// What has been gathered from a list so far: its addresses, its bad lines, and what was ignored.
struct Reading<'a> {
    network: &'a Network,
    is_column_named: bool,
    addresses: Vec<Address>,
    problems: Vec<Error>,
    ignored: BTreeSet<String>,
}

impl<'a> Reading<'a> {
    fn new(network: &'a Network) -> Self {
        Self {
            network,
            is_column_named: false,
            addresses: Vec::new(),
            problems: Vec::new(),
            ignored: BTreeSet::new(),
        }
    }

    fn add(&mut self, mentions: Vec<Mention>) -> Result<()> {
        for mention in mentions {
            let address = mention.address()?;
            address.payee(self.network.id())?;
            self.addresses.push(address);
        }
        Ok(())
    }

    fn ignore(&mut self, names: impl IntoIterator<Item = String>) {
        let room = MAX_PROBLEMS.saturating_sub(self.ignored.len());
        self.ignored.extend(names.into_iter().take(room));
    }

    fn take_column(&mut self, row: &Row, column: usize, remarks: &Remarks) -> Result<()> {
        let mut before = row
            .filled()
            .filter(|(place, _)| *place < column && remarks.is_unexplained(*place));
        require(
            before
                .all(|(_, cell)| mentions(cell).next().is_none() || only_addresses(cell).is_some()),
            "an earlier cell has an address among other text; put quotes around a cell that holds several, or add a header",
        )?;
        let addresses = if self.is_column_named {
            addresses_among_words
        } else {
            addresses_in
        };
        let addresses = addresses(row.cell(column).exact_text()?);
        if addresses.as_ref().is_ok_and(Vec::is_empty) {
            require(!row.mentions_address(), "its address is in another column")?;
            self.ignore([format!("the rows with no address in column {}", column + 1)]);
            return Ok(());
        }
        remarks.check(row, self.network)?;
        self.add(addresses?)?;
        if row.cells.len() > 1 {
            self.ignore(remarks.ignored(row.filled().map(|(column, _)| column)));
        }
        Ok(())
    }

    /// Reads a row that has no headings. The cell that counts is the one that holds only addresses,
    /// or every cell if all of them do. Whatever follows a comment's mark does not count.
    fn take_unnamed(&mut self, row: &Row, unchecked: &[usize]) -> Result<()> {
        let (mut cells, mut has_address) = (Vec::new(), false);
        for cell in &row.cells {
            let text = match comment_in(&cell.text) {
                Some(place) if has_address => &cell.text[..place],
                _ => without_comment(&cell.text),
            };
            has_address |= mentions(text).next().is_some();
            cells.push(Cell::text(text));
            if text.len() < cell.text.len() {
                break;
            }
        }
        let row = Row::new(row.line, cells);
        let columns_where = |test: fn(&str) -> bool| -> Vec<usize> {
            row.filled()
                .filter(|(_, cell)| test(cell))
                .map(|(column, _)| column)
                .collect()
        };
        let mut columns = columns_where(|cell| only_addresses(cell).is_some());
        if columns.len() > 1 && columns.len() == row.filled().count() {
            return row
                .filled()
                .try_for_each(|(_, cell)| self.add(addresses_in(cell)?));
        }
        if columns.is_empty() {
            columns = columns_where(|cell| mentions(cell).next().is_some());
        }
        let cause =
            "several of its cells hold addresses; say which column counts (--columns address=1)";
        require(columns.len() < 2, cause)?;
        let first = row.filled().next().map_or(0, |(column, _)| column);
        let column = columns.pop().unwrap_or(first);
        self.take_column(
            &row,
            column,
            &Remarks::new(None, &[column], unchecked, Purpose::List),
        )
    }

    fn note(&mut self, outcome: Result<()>, unit: &str, number: u64) -> ControlFlow<()> {
        self.problems.extend(
            outcome
                .err()
                .map(|error| error.at(format_args!("{unit} {number}"))),
        );
        if self.problems.len() < MAX_PROBLEMS {
            return ControlFlow::Continue(());
        }
        self.problems.push(invalid(UNREAD));
        ControlFlow::Break(())
    }

    fn take_item(&mut self, header: Option<&Row>, row: &Row, columns: &Columns) -> Result<()> {
        // An item need not have every key, so an ignored column that it lacks is no error.
        let unchecked = columns.all(Role::Ignore, header).unwrap_or_default();
        match address_column(header, std::slice::from_ref(row), columns)? {
            Some(column) => self.take_column(
                row,
                column,
                &Remarks::new(header, &[column], &unchecked, Purpose::List),
            ),
            None => {
                require(header.is_none(), "none of its values is an address")?;
                self.take_unnamed(row, &unchecked)
            }
        }
    }

    fn finish(self) -> Result<Rows<Address>> {
        Error::all(self.problems)?;
        require(!self.addresses.is_empty(), "the file holds no address")?;
        Ok(Rows {
            items: self.addresses,
            ignored: self.ignored.into_iter().collect(),
        })
    }
}

/// Whether an unclosed quote has swallowed the rows below this one. Some cells rightly span lines:
/// one with an address on each line, and any quoted text in the column that the user has `named`.
fn has_open_quote(row: &Row, named: Option<usize>) -> bool {
    let is_closed = row.raw.matches('"').count().is_multiple_of(2);
    let is_list = |(column, cell): (usize, &str)| {
        !cell.contains('\n') || only_addresses(cell).is_some() || is_closed && Some(column) == named
    };
    row.has_open_quote() && only_addresses(row.raw).is_none() && !row.filled().all(is_list)
}

/// Splits a list's text into a table. The best separator is one that yields a header. Failing that,
/// it is the one that best gives the rows the column which the user numbered, and sets the most
/// addresses apart from other text.
fn list_table<'a>(text: &'a str, columns: &Columns) -> Table<'a> {
    let numbered = columns.numbered(Role::Address).filter(|column| *column > 0);
    let fit_of = |row: Row| {
        let apart = row
            .filled()
            .filter_map(|(_, cell)| only_addresses(without_comment(cell)));
        let has_column = numbered.is_some_and(|column| column < row.cells.len());
        let is_plain = |(_, cell): (usize, &str)| plain_role(cell) == Some(Role::Address);
        let is_named = numbered.is_none()
            && columns
                .one(Role::Address, Some(&row))
                .is_ok_and(|column| column.is_some());
        // A header scores more than all the other rows together.
        if !row.mentions_address() && (is_named || row.filled().any(is_plain)) {
            return START_BYTES;
        }
        apart.map(|found| found.len()).sum::<usize>() + 2 * usize::from(has_column)
    };
    let is_parted = |row: &Row| row.cells.len() > 1 && !is_comment(row);
    table_of(
        text,
        |table| {
            table
                .rows()
                .filter(is_parted)
                .take(10 * SAMPLE_ROWS)
                .map(fit_of)
                .sum()
        },
        false,
    )
}

fn read_table<'a>(table: &Table, columns: &Columns, network: &'a Network) -> Result<Reading<'a>> {
    // Entries without an address may stand above the first address, and must not be taken for the
    // header.
    let is_entry = |row: &Row| {
        columns.numbered(Role::Address).is_some() && row.filled().any(|(_, cell)| is_numeric(cell))
    };
    let header = header_of(table).filter(|header| !is_entry(header));
    let header_line = header.as_ref().map_or(0, |header| header.line);
    let is_header = |row: &Row| {
        header
            .as_ref()
            .is_some_and(|header| header.filled().eq(row.filled()))
    };
    let below = table
        .rows()
        .filter(|row| row.line > header_line && !is_comment(row));
    let sample: Vec<_> = below.take(SAMPLE_ROWS).collect();
    // A title of one cell says nothing of the columns below it.
    let headings = header.as_ref().filter(|header| header.filled().count() > 1);
    let column = address_column(headings, &sample, columns)?;
    let unchecked = columns.all(Role::Ignore, headings)?;
    let remarks = Remarks::new(headings, column.as_slice(), &unchecked, Purpose::List);

    let mut reading = Reading::new(network);
    reading.is_column_named = columns.one(Role::Address, headings)?.is_some();
    // A cell with several addresses and no quotes is split at the separator, which shifts the cells
    // after it to the right.
    let has_stray = |row: &Row| {
        let Some(headings) = headings else {
            return false;
        };
        let is_shifted = row
            .filled()
            .any(|(place, _)| headings.text(place).is_empty());
        let is_stray = |(place, cell): (usize, &str)| {
            Some(place) != column && !unchecked.contains(&place) && only_addresses(cell).is_some()
        };
        is_shifted && column.is_some() && row.filled().any(is_stray)
    };
    for row in table.rows() {
        let has_own_address =
            column.is_some_and(|column| column > 0 && only_addresses(row.text(column)).is_some());
        let outcome = if has_open_quote(&row, column.filter(|_| reading.is_column_named)) {
            Err(invalid("a quote is not closed"))
        } else if is_comment(&row) && !has_own_address {
            if row.mentions_address() {
                reading.ignore([format!("line {}, a comment with an address", row.line)]);
            }
            continue;
        } else if row.line <= header_line || is_header(&row) {
            continue;
        } else if has_stray(&row) {
            Err(invalid(
                "it has another address, and cells beyond the header's columns; put quotes around a cell that holds several",
            ))
        } else {
            match column {
                Some(column) => reading.take_column(&row, column, &remarks),
                None if headings.is_some() => remarks
                    .check(&row, network)
                    .and_then(|()| reading.take_unnamed(&row, &unchecked)),
                None => reading.take_unnamed(&row, &unchecked),
            }
        };
        if reading.note(outcome, "line", row.line).is_break() {
            break;
        }
    }
    Ok(reading)
}

pub(super) fn of_table(
    table: &Table,
    columns: &Columns,
    network: &Network,
) -> Result<Rows<Address>> {
    read_table(table, columns, network)?.finish()
}

/// Refuses a large text whose start has bad lines and no address. This comes first because making a
/// table of the whole text may copy it.
fn check_start(text: &str, columns: &Columns, network: &Network) -> Result<()> {
    if text.len() < 8 * START_BYTES {
        return Ok(());
    }
    let start = list_table(&text[..text.floor_char_boundary(START_BYTES)], columns);
    let mut reading = read_table(&start, columns, network)?;
    if !reading.addresses.is_empty() {
        return Ok(());
    }
    if (1..MAX_PROBLEMS).contains(&reading.problems.len()) {
        reading.problems.push(invalid(UNREAD));
    }
    Error::all(reading.problems)
}

pub(super) fn of_text(text: &str, columns: &Columns, network: &Network) -> Result<Rows<Address>> {
    if !trim(text).starts_with(['[', '{']) {
        check_start(text, columns, network)?;
        return of_table(&list_table(text, columns), columns, network);
    }
    let mut reading = Reading::new(network);
    read_items(trim(text), &mut |header, row| {
        let outcome = reading.take_item(header, row, columns);
        reading.note(outcome, "item", row.line)
    })?;
    reading.finish()
}
