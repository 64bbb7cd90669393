//! Makes tables of an `.xlsx` or `.ods` workbook, whose cells read as a spreadsheet shows them.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Xlsx};
use paxpay_client::internal::{invalid, quoted, require};
use ssfmt::{FormatOptions, NumberFormat};
use zip::ZipArchive;

use super::opendocument::{MAX_UNPACKED_BYTES, shown_numbers, too_large, unreadable};
use super::table::{Cell, MAX_COLUMNS, Row, Table};
use crate::Result;

/// Excel allows no longer number format.
const MAX_FORMAT_BYTES: usize = 255;

/// One sheet of a workbook.
pub(super) struct Tab {
    name: String,
    is_visible: bool,
    table: Table<'static>,
}

/// Puts cells into rows, as long as the whole workbook stays within its limit. A few bytes of a
/// workbook can stand for a long text, or for a cell far from the others.
#[derive(Default)]
struct Grid {
    rows: Vec<Row<'static>>,
    bytes: usize,
}

impl Grid {
    /// `row` and `column` are counted from 0.
    fn put(&mut self, (row, column): (u32, u32), cell: Cell) -> Result<()> {
        let (line, column) = (u64::from(row) + 1, column as usize);
        if cell.text.is_empty() {
            return Ok(());
        }
        if column >= MAX_COLUMNS {
            return Err(invalid(format!(
                "row {line} has more than {MAX_COLUMNS} columns"
            )));
        }
        let last = self.rows.pop_if(|last| last.line == line);
        let mut row = last.unwrap_or_else(|| Row::new(line, Vec::new()));
        let is_in_order =
            column >= row.cells.len() && self.rows.last().is_none_or(|above| above.line < line);
        require(is_in_order, "the workbook's cells are out of order")?;
        self.bytes += (column + 1 - row.cells.len()) * size_of::<Cell>() + cell.text.len();
        if self.bytes > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }
        row.cells.resize(column, Cell::default());
        row.cells.push(cell);
        self.rows.push(row);
        Ok(())
    }

    fn finish(&mut self, sheet: &calamine::Sheet) -> Tab {
        Tab {
            name: sheet.name.clone(),
            is_visible: sheet.visible == SheetVisible::Visible,
            table: Table::Grid(std::mem::take(&mut self.rows)),
        }
    }
}

/// A number as a cell without a format holds it: to 15 digits, so that 0.1 + 0.2 is 0.3.
fn plain_number(value: f64) -> String {
    format!("{value:.14e}").parse().unwrap_or(value).to_string()
}

fn cell_of(data: &Data, show: impl FnOnce(f64) -> Option<String>) -> Cell {
    let value = match data {
        Data::Float(value) => *value,
        Data::Int(value) => *value as f64,
        Data::DateTime(time) if time.is_datetime() && (0.0..3e6).contains(&time.as_f64()) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            return Cell::text(format!("{year:04}-{month:02}-{day:02}"));
        }
        // As a bare number it could be taken for an amount.
        Data::DateTime(_) => return Cell::text("(a time)"),
        other => return Cell::text(other.to_string()),
    };
    Cell {
        text: show(value).unwrap_or_else(|| plain_number(value)),
        value: Some(value),
    }
}

/// Makes a cell's text from its number and its style, for an `.xlsx` workbook.
struct Formats {
    /// By style.
    codes: Vec<String>,
    parsed: HashMap<usize, Option<NumberFormat>>,
}

impl Formats {
    fn show(&mut self, value: f64, style: usize) -> Option<String> {
        let code = self
            .codes
            .get(style)
            .filter(|code| code.len() <= MAX_FORMAT_BYTES)?;
        // The general format depends on the column's width, and no amount is as large as this.
        let is_plain = ["", "general", "@"].contains(&&*code.to_ascii_lowercase());
        if is_plain || !(-1e15..1e15).contains(&value) {
            return None;
        }
        let format = self
            .parsed
            .entry(style)
            .or_insert_with(|| NumberFormat::parse(code).ok());
        Some(format.as_ref()?.format(value, &FormatOptions::default()))
    }
}

fn read_xlsx(bytes: &[u8]) -> Result<Vec<Tab>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut tabs, mut grid, mut formats) = (Vec::new(), Grid::default(), None);
    let sheets = workbook.sheets_metadata().to_vec();
    for sheet in sheets
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
    {
        let mut cells = workbook
            .worksheet_cells_reader(&sheet.name)
            .map_err(unreadable)?;
        let code_of = |style: &calamine::Style| {
            let format = style.number_format.as_ref();
            format
                .map(|format| format.format_code.clone())
                .unwrap_or_default()
        };
        let formats = formats.get_or_insert_with(|| Formats {
            codes: cells.styles().iter().map(code_of).collect(),
            parsed: HashMap::new(),
        });
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
            let data = cell.get_value().clone().into();
            grid.put(
                cell.get_position(),
                cell_of(&data, |value| formats.show(value, style)),
            )?;
        }
        tabs.push(grid.finish(sheet));
    }
    Ok(tabs)
}

fn read_ods(bytes: &[u8], content: impl Read) -> Result<Vec<Tab>> {
    let mut shown = shown_numbers(content)?;
    let mut workbook = Ods::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut tabs, mut grid) = (Vec::new(), Grid::default());
    for (number, sheet) in workbook.sheets_metadata().to_vec().iter().enumerate() {
        let range = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, data) in range.used_cells() {
            let place = (top + row as u32, left + column as u32);
            grid.put(place, cell_of(data, |_| shown.remove(&(number, place))))?;
        }
        tabs.push(grid.finish(sheet));
    }
    Ok(tabs)
}

/// An archive's own word on its size is not trusted, so it is unpacked once to measure it.
fn check_unpacked_size(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<()> {
    let mut room = MAX_UNPACKED_BYTES as u64;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(unreadable)?.take(room + 1);
        let size = io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
        room = room.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

pub(super) fn read_workbook(bytes: &[u8]) -> Result<Vec<Tab>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    check_unpacked_size(&mut archive)?;
    match archive.by_name("content.xml") {
        Ok(content) => read_ods(bytes, content),
        Err(_) => read_xlsx(bytes),
    }
}

/// The sheet with this name, or else the only one that holds addresses.
pub(super) fn choose_tab<'a>(tabs: &'a [Tab], name: Option<&str>) -> Result<&'a Table<'static>> {
    let is_meant = |tab: &&Tab| match name {
        Some(name) => tab.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => tab.is_visible && tab.table.rows().any(|row| row.mentions_address()),
    };
    let names_of = |tabs: Vec<&Tab>| {
        let names: Vec<_> = tabs.iter().take(20).map(|tab| quoted(&tab.name)).collect();
        names.join(", ")
    };
    let meant: Vec<_> = tabs.iter().filter(is_meant).collect();
    let cause = match (&meant[..], name) {
        ([tab], _) => return Ok(&tab.table),
        ([], None) => "no visible sheet of the workbook holds an address".into(),
        ([], Some(name)) => {
            let all = names_of(tabs.iter().collect());
            format!("the workbook has no sheet {}; it has {all}", quoted(name))
        }
        _ => format!(
            "the sheets {} all hold addresses; choose one (--sheet)",
            names_of(meant)
        ),
    };
    Err(invalid(cause))
}
