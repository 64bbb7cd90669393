//! Rows of cells, whatever file they came from.

use std::borrow::Cow;

use paxpay_common::pasted::{Mention, is_wrapping, mentions, trim};

use crate::cell::Cell;

/// A line of text with more columns than this is treated as one long cell, and not as a row of a
/// table.
pub(super) const MAX_COLUMNS: usize = 1024;
/// How many rows are looked at to tell which column is which.
pub(super) const SAMPLE_ROWS: usize = 200;

/// What was read from a [`Sheet`](crate::Sheet).
#[non_exhaustive]
pub struct Rows<T> {
    /// The payments, addresses or admissions, in the file's order.
    pub items: Vec<T>,
    /// The columns and lines that were passed over. Show them to the user, since one of them may
    /// change what the rows mean.
    pub ignored: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Row<'a> {
    /// The row's number, as an editor or a spreadsheet shows it.
    pub(super) line: u64,
    pub(super) cells: Vec<Cell>,
    /// In a text file, the row as it was written.
    pub(super) raw: &'a str,
}

impl Row<'_> {
    pub(super) fn new(line: u64, cells: Vec<Cell>) -> Self {
        Self {
            line,
            cells,
            raw: "",
        }
    }

    /// The cell in a column. A cell that the row lacks is empty.
    pub(super) fn cell(&self, column: usize) -> &Cell {
        static EMPTY: Cell = Cell {
            text: String::new(),
            value: None,
            is_uncomputed: false,
        };
        self.cells.get(column).unwrap_or(&EMPTY)
    }

    /// A cell's text, without the spaces around it.
    pub(super) fn text(&self, column: usize) -> &str {
        trim(&self.cell(column).text)
    }

    /// The cells that are not empty, each with its column.
    pub(super) fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        let texts = (0..self.cells.len()).map(|column| (column, self.text(column)));
        texts.filter(|(_, text)| !text.is_empty())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.filled().next().is_none()
    }

    pub(super) fn mentions_address(&self) -> bool {
        self.filled()
            .any(|(_, text)| mentions(text).next().is_some())
    }

    /// The columns that hold an address and nothing else.
    pub(super) fn address_columns(&self) -> impl Iterator<Item = usize> {
        let cells = self
            .filled()
            .filter(|(_, text)| sole_address(text).is_some());
        cells.map(|(column, _)| column)
    }

    /// Whether some cell may be meant as an address: it has a word as long as an address, even a
    /// mistyped one, or it is a formula without a value.
    pub(super) fn has_long_word(&self) -> bool {
        const SHORTEST_ADDRESS: usize = 34;
        let has_one = |text: &str| {
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
            words.any(|word| word.len() >= SHORTEST_ADDRESS && word.contains(char::is_numeric))
        };
        self.has_uncomputed() || self.filled().any(|(_, text)| has_one(text))
    }

    pub(super) fn has_uncomputed(&self) -> bool {
        self.cells.iter().any(|cell| cell.is_uncomputed)
    }

    /// Whether a cell of this row has swallowed the rows below, because it lacks a closing quote.
    pub(super) fn has_open_quote(&self) -> bool {
        let has_swallowed = |cell: &Cell| {
            let later_lines = trim(&cell.text).split_once('\n').unwrap_or_default().1;
            mentions(later_lines).next().is_some() && sole_address(&cell.text).is_none()
        };
        !self.raw.is_empty() && self.cells.iter().any(has_swallowed)
    }
}

/// The address in a cell that holds nothing else, or only a name before it as in `Ann <pax1…>`.
pub(super) fn sole_address(cell: &str) -> Option<Mention> {
    let mention = mentions(cell).next()?;
    let (before, after) = (&cell[..mention.place.start], &cell[mention.place.end..]);
    let before = before.trim_end_matches('/');
    let before = before
        .strip_suffix("paxpay:")
        .unwrap_or(&cell[..mention.place.start]);
    let is_name =
        |name: &str| name.starts_with(char::is_alphabetic) && !name.contains([',', ';', '\t', '|']);
    let is_named = before.strip_suffix('<').is_some_and(is_name) && after.starts_with('>');
    ((is_named || is_wrapping(before)) && is_wrapping(after)).then_some(mention)
}

/// The rows of a file. The rows of a text are parsed anew on each pass, so that the text is in
/// memory only once.
pub(super) enum Table<'a> {
    /// Separated text. With no separator, each line is one cell.
    Text {
        text: Cow<'a, str>,
        separator: Option<u8>,
    },
    Grid(Vec<&'a Row<'a>>),
}

fn separated_rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        // The input is a string and the rows may be ragged, so reading cannot fail.
        reader
            .read_record(&mut record)
            .ok()
            .filter(|has_more| *has_more)?;
        let start = record.position()?;
        let span = text.get(start.byte() as usize..reader.position().byte() as usize)?;
        let raw = span.trim_start_matches('\n');
        let line = start.line() + (span.len() - raw.len()) as u64;
        let fields = || {
            record
                .iter()
                .filter(|field| separator != b' ' || !field.is_empty())
        };
        let cells = if fields().skip(MAX_COLUMNS).all(str::is_empty) {
            fields().take(MAX_COLUMNS).map(Cell::text).collect()
        } else {
            vec![Cell::text(raw)]
        };
        Some(Row { line, cells, raw })
    })
}

impl Table<'_> {
    pub(super) fn separator(&self) -> Option<u8> {
        match self {
            Self::Text { separator, .. } => *separator,
            Self::Grid(_) => None,
        }
    }

    /// The rows that are not empty.
    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let rows: Box<dyn Iterator<Item = Row>> = match self {
            Self::Grid(rows) => Box::new(rows.iter().copied().cloned()),
            Self::Text {
                text,
                separator: Some(separator),
            } => Box::new(separated_rows(text, *separator)),
            Self::Text { text, .. } => {
                let row_of = |(line, text)| Row::new(line, vec![Cell::text(text)]);
                Box::new((1..).zip(text.lines()).map(row_of))
            }
        };
        rows.filter(|row| !row.is_empty())
    }
}
