//! What the library that reads an `.ods` workbook leaves out: the text that each number is shown
//! as, which rows are hidden, and which formulas have never been worked out. This module also
//! limits a workbook's size, since a few bytes can tell a row or a cell to repeat many times.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::io::{BufReader, Read};

use paxpay_client::{Error, Result, invalid, require};
use quick_xml::events::{BytesStart, Event};

/// The limit on a workbook's unpacked files, and also on the text of its cells once every repeat
/// has been written out.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
const MAX_CELLS: usize = 2_000_000;
/// No spreadsheet has more columns than this.
const LAST_COLUMN: usize = 16_384;

/// Adds up a workbook's cells and bytes as it is read, and enforces the limits. The file's size
/// says little, since a few bytes can stand for a long text, or for a cell far from the others.
#[derive(Default)]
pub(super) struct Size {
    cells: usize,
    bytes: usize,
}

impl Size {
    pub(super) fn add(&mut self, cells: usize, bytes: usize) -> Result<()> {
        (self.cells, self.bytes) = (
            self.cells.saturating_add(cells),
            self.bytes.saturating_add(bytes),
        );
        require(
            self.bytes <= MAX_UNPACKED_BYTES,
            "the workbook unpacks to over 64 MiB; save the one sheet alone, or as CSV",
        )?;
        require(
            self.cells <= MAX_CELLS,
            "the workbook spans over 2,000,000 cells, counting the empty ones before filled ones; delete the \
             stray columns or rows, or save it as CSV",
        )
    }

    pub(super) fn bytes_left(&self) -> usize {
        MAX_UNPACKED_BYTES.saturating_sub(self.bytes)
    }
}

pub(super) fn unreadable(cause: impl Display) -> Error {
    invalid(format!(
        "it cannot be read as an .xlsx or .ods workbook ({cause})"
    ))
}

/// A row and a column, each counted from 0.
pub(super) type Place = (u32, u32);

/// How the cells of one sheet look, as far as the library does not say.
#[derive(Default)]
pub(super) struct Looks {
    /// The text that each number is shown as.
    pub(super) shown: HashMap<Place, String>,
    pub(super) hidden_rows: HashSet<u32>,
    pub(super) uncomputed: BTreeSet<Place>,
}

fn count_in(element: &BytesStart, name: &str) -> Result<usize> {
    let attribute = element.try_get_attribute(name).map_err(unreadable)?;
    attribute.map_or(Ok(1), |count| count.value.parse().map_err(unreadable))
}

fn has(element: &BytesStart, name: &str) -> bool {
    element
        .try_get_attribute(name)
        .is_ok_and(|found| found.is_some())
}

/// The state of one pass through `content.xml`.
#[derive(Default)]
struct Walk {
    earlier_sheets: Vec<Looks>,
    looks: Looks,
    is_hidden: bool,
    is_uncomputed: bool,
    /// Where the current row and cell begin, and how often each repeats.
    row: (usize, usize),
    column: (usize, usize),
    /// The text of the current cell, if the cell is a number.
    number: Option<String>,
    /// The size of the current cell in bytes, or `None` if the cell is empty.
    cell_bytes: Option<usize>,
    is_in_comment: bool,
    /// How many rows and columns the current sheet's cells span.
    extent: (usize, usize),
    size: Size,
}

impl Walk {
    fn add_text(&mut self, text: &str, times: usize) {
        if let Some(bytes) = &mut self.cell_bytes {
            *bytes = bytes.saturating_add(text.len().saturating_mul(times));
        }
        if let Some(number) = self.number.as_mut().filter(|_| !self.is_in_comment) {
            number.push_str(text);
        }
    }

    fn open(&mut self, element: &BytesStart) -> Result<()> {
        match element.name().as_ref() {
            "table:table-row" => {
                self.row.1 = count_in(element, "table:number-rows-repeated")?;
                self.column = (0, 0);
                let visibility = element
                    .try_get_attribute("table:visibility")
                    .map_err(unreadable)?;
                self.is_hidden = visibility.is_some_and(|visibility| visibility.value != "visible");
            }
            "table:table-cell" | "table:covered-table-cell" => {
                self.column.1 =
                    count_in(element, "table:number-columns-repeated")?.clamp(1, LAST_COLUMN);
                self.number = has(element, "office:value").then(String::new);
                let is_filled = element.contains("value") || has(element, "table:formula");
                self.is_uncomputed =
                    has(element, "table:formula") && !has(element, "office:value-type");
                self.cell_bytes = is_filled.then(|| value_bytes(element));
            }
            "office:annotation" => self.is_in_comment = true,
            "text:p" if !self.is_in_comment => self.is_uncomputed = false,
            "text:s" => self.add_text(" ", count_in(element, "text:c")?),
            "text:tab" | "text:line-break" => self.add_text(" ", 1),
            _ => {}
        }
        Ok(())
    }

    fn close_cell(&mut self) -> Result<()> {
        let rows = self.row.0..self.row.0.saturating_add(self.row.1);
        let columns = self.column.0..self.column.0 + self.column.1;
        self.column.0 = columns.end.min(LAST_COLUMN);
        let (number, Some(bytes)) = (self.number.take(), self.cell_bytes.take()) else {
            return Ok(());
        };
        // The library fills in every cell up to the last, empty or not.
        let area = |(rows, columns): (usize, usize)| rows.saturating_mul(columns);
        let extent = (self.extent.0.max(rows.end), self.extent.1.max(columns.end));
        let repeats = area((rows.len().max(1), columns.len()));
        self.size.add(
            area(extent) - area(self.extent),
            bytes.saturating_mul(repeats),
        )?;
        self.extent = extent;
        let number = number.filter(|text| !text.trim().is_empty());
        for row in rows.map(|row| row as u32) {
            self.looks.hidden_rows.extend(self.is_hidden.then_some(row));
            for place in columns.clone().map(|column| (row, column as u32)) {
                self.looks
                    .shown
                    .extend(number.clone().map(|text| (place, text)));
                self.looks
                    .uncomputed
                    .extend(self.is_uncomputed.then_some(place));
            }
        }
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        match name {
            "table:table" => {
                self.earlier_sheets.push(std::mem::take(&mut self.looks));
                (self.row, self.extent) = ((0, 0), (0, 0));
            }
            "table:table-row" => self.row = (self.row.0.saturating_add(self.row.1.max(1)), 0),
            "table:table-cell" | "table:covered-table-cell" => self.close_cell()?,
            "office:annotation" => self.is_in_comment = false,
            _ => {}
        }
        Ok(())
    }
}

/// The size of the attributes that the library copies into each repeat of a cell.
fn value_bytes(element: &BytesStart) -> usize {
    let is_copied = |name: &str| name == "table:formula" || name.ends_with("-value");
    let attributes = element.attributes().flatten();
    let copied = attributes.filter(|attribute| is_copied(attribute.key.as_ref()));
    copied.map(|attribute| attribute.value.len()).sum()
}

/// Reads the [`Looks`] of each sheet from the file `content.xml`.
pub(super) fn looks_of(content: impl Read) -> Result<Vec<Looks>> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    let (mut walk, mut buffer) = (Walk::default(), Vec::new());
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(element) => walk.open(&element)?,
            Event::End(element) => walk.close(element.name().as_ref())?,
            Event::Text(text) => walk.add_text(&text.xml10_content(), 1),
            Event::GeneralRef(reference) => {
                let entity = format!("&{};", reference.xml10_content());
                walk.add_text(
                    &quick_xml::escape::unescape(&entity).map_err(unreadable)?,
                    1,
                );
            }
            Event::Eof => return Ok(walk.earlier_sheets),
            _ => {}
        }
    }
}
