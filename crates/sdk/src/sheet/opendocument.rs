//! What the library that reads an `.ods` workbook leaves out: the text that each number is shown as,
//! and a limit on rows and cells that say that they repeat.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{BufReader, Read};

use paxpay_client::internal::invalid;
use quick_xml::events::{BytesStart, Event};

use super::table::Cell;
use crate::{Error, Result};

/// For a workbook's files, and also for its cells once they have been written out.
pub(super) const MAX_UNPACKED_BYTES: usize = 64 << 20;
/// No spreadsheet has more columns.
const LAST_COLUMN: usize = 16_384;

pub(super) fn too_large() -> Error {
    invalid("the workbook unpacks to over 64 MiB; save the one sheet alone, or as CSV")
}

pub(super) fn unreadable(cause: impl Display) -> Error {
    invalid(format!(
        "it cannot be read as an .xlsx or .ods workbook ({cause})"
    ))
}

/// By sheet, row and column, each counted from 0.
pub(super) type ShownNumbers = HashMap<(usize, (u32, u32)), String>;

fn count_in(element: &BytesStart, name: &str) -> Result<usize> {
    let attribute = element.try_get_attribute(name).map_err(unreadable)?;
    attribute.map_or(Ok(1), |count| count.value.parse().map_err(unreadable))
}

fn has(element: &BytesStart, name: &str) -> bool {
    element
        .try_get_attribute(name)
        .is_ok_and(|found| found.is_some())
}

#[derive(Default)]
struct Walk {
    shown: ShownNumbers,
    sheet: usize,
    /// Where the current row and cell begin, and how often each repeats.
    row: (usize, usize),
    column: (usize, usize),
    /// The text of the current cell, if that is a number.
    number: Option<String>,
    /// The bytes of the current cell, unless it is empty.
    cell_bytes: Option<usize>,
    is_in_comment: bool,
    /// How many rows and columns the current sheet's cells span.
    extent: (usize, usize),
    bytes: usize,
}

impl Walk {
    fn charge(&mut self, bytes: usize, times: (usize, usize)) -> Result<()> {
        let all = bytes.saturating_mul(times.0).saturating_mul(times.1);
        self.bytes = self.bytes.saturating_add(all);
        (self.bytes <= MAX_UNPACKED_BYTES)
            .then_some(())
            .ok_or_else(too_large)
    }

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
            }
            "table:table-cell" | "table:covered-table-cell" => {
                self.column.1 =
                    count_in(element, "table:number-columns-repeated")?.min(LAST_COLUMN);
                self.number = has(element, "office:value").then(String::new);
                let is_filled = element.contains("value") || has(element, "table:formula");
                self.cell_bytes = is_filled.then(|| value_bytes(element));
            }
            "office:annotation" => self.is_in_comment = true,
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
        let (before, after) = (self.extent, (rows.end, self.extent.1.max(columns.end)));
        self.charge(
            size_of::<Cell>(),
            (after.0.saturating_sub(before.0), after.1),
        )?;
        self.charge(size_of::<Cell>(), (before.0, after.1 - before.1))?;
        self.charge(bytes, (rows.len().max(1), columns.len()))?;
        self.extent = (after.0.max(before.0), after.1);
        if let Some(text) = number.filter(|text| !text.trim().is_empty()) {
            for row in rows {
                let entry = |column| ((self.sheet, (row as u32, column as u32)), text.clone());
                self.shown.extend(columns.clone().map(entry));
            }
        }
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        match name {
            "table:table" => (self.sheet, self.row, self.extent) = (self.sheet + 1, (0, 0), (0, 0)),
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

/// Reads the file `content.xml`.
pub(super) fn shown_numbers(content: impl Read) -> Result<ShownNumbers> {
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
            Event::Eof => return Ok(walk.shown),
            _ => {}
        }
    }
}
