//! Makes tables of an `.xlsx` or `.ods` workbook, whose cells read as a spreadsheet shows them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::io::{Cursor, Read};
use std::str::FromStr;

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Xlsx};
use paxpay_client::{Error, Result, invalid, quoted, require};
use ssfmt::{FormatOptions, NumberFormat};
use zip::ZipArchive;

use crate::cell::{Cell, UNCOMPUTED, to_15_digits};
use crate::headings::is_total;
use crate::office_xml::{Archive, Marks, Parts};
use crate::opendocument::{Place, Size, looks_of, unreadable};
use crate::table::{MAX_COLUMNS, Row, Rows, Table};

/// Excel allows no longer number format.
const MAX_FORMAT_BYTES: usize = 255;

/// What becomes of the rows that a workbook hides or filters out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenRows {
    /// Only the visible rows count.
    Skip,
    /// All rows count.
    Include,
}

impl FromStr for HiddenRows {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "skip" => Ok(Self::Skip),
            "include" => Ok(Self::Include),
            _ => Err(invalid(
                "for hidden rows, the choices are `skip` and `include`",
            )),
        }
    }
}

/// One sheet of a workbook.
pub(super) struct Tab {
    name: String,
    is_visible: bool,
    rows: Vec<Row<'static>>,
    hidden_lines: BTreeSet<u64>,
}

/// The numbers of the first few of these rows.
fn numbers_of(rows: &[&Row]) -> String {
    const MOST_NAMED: usize = 50;
    let numbers: Vec<_> = rows
        .iter()
        .take(MOST_NAMED)
        .map(|row| row.line.to_string())
        .collect();
    let noun = if rows.len() == 1 { "row" } else { "rows" };
    format!(
        "{noun} {}{}",
        numbers.join(", "),
        if rows.len() > MOST_NAMED { ", …" } else { "" }
    )
}

impl Tab {
    /// Passes the rows that count to `read`. A hidden row needs the user's `choice` only if it may
    /// hold an address, since a hidden title or note matters to nobody.
    pub(super) fn read<T>(
        &self,
        choice: Option<HiddenRows>,
        read: impl FnOnce(&Table) -> Result<Rows<T>>,
    ) -> Result<Rows<T>> {
        let is_left_out = |row: &&Row| {
            choice != Some(HiddenRows::Include)
                && self.hidden_lines.contains(&row.line)
                && (row.mentions_address() || row.has_long_word())
        };
        let (hidden, rows): (Vec<_>, Vec<_>) = self.rows.iter().partition(is_left_out);
        if choice.is_none() && !hidden.is_empty() {
            return Err(invalid(format!(
                "the sheet hides or filters out {}. Say whether hidden rows count (--hidden-rows skip, or include)",
                numbers_of(&hidden)
            )));
        }
        let uncomputed: Vec<_> = rows
            .iter()
            .copied()
            .filter(|row| row.has_uncomputed())
            .collect();
        // A formula without a value may be why no column or address was found, so errors mention
        // it.
        let with_cause =
            |error: Error| match uncomputed.is_empty() || error.to_string().contains(UNCOMPUTED) {
                true => error,
                false => error.so(&format!("In {}, {UNCOMPUTED}", numbers_of(&uncomputed))),
            };
        let mut read = read(&Table::Grid(rows)).map_err(with_cause)?;
        read.ignored
            .extend((!hidden.is_empty()).then(|| format!("the hidden {}", numbers_of(&hidden))));
        Ok(read)
    }
}

/// Puts cells into rows, as long as the whole workbook stays within its limits.
#[derive(Default)]
struct Grid {
    rows: Vec<Row<'static>>,
    hidden_lines: BTreeSet<u64>,
    size: Size,
}

impl Grid {
    fn put(&mut self, (row, column): Place, cell: Cell, marks: Marks) -> Result<()> {
        let (line, column) = (u64::from(row) + 1, column as usize);
        let cell = if marks.is_uncomputed {
            Cell::uncomputed()
        } else {
            cell
        };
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
        self.size
            .add(column + 1 - row.cells.len(), cell.text.len())?;
        self.hidden_lines.extend(marks.is_hidden.then_some(line));
        row.cells.resize(column, Cell::default());
        row.cells.push(cell);
        self.rows.push(row);
        Ok(())
    }

    fn finish(&mut self, sheet: &calamine::Sheet) -> Tab {
        // A total whose formula was never worked out checks nothing and is not a payment, so its
        // row is dropped.
        self.rows.retain(|row| {
            let is_open_sum = row.has_uncomputed() && row.filled().any(|(_, cell)| is_total(cell));
            !is_open_sum || row.mentions_address()
        });
        Tab {
            name: sheet.name.clone(),
            is_visible: sheet.visible == SheetVisible::Visible,
            rows: std::mem::take(&mut self.rows),
            hidden_lines: std::mem::take(&mut self.hidden_lines),
        }
    }
}

fn cell_of(data: &Data, show: impl FnOnce(f64) -> Option<String>) -> Cell {
    let value = match data {
        Data::Float(value) => *value,
        Data::Int(value) => *value as f64,
        Data::DateTime(time) if time.is_datetime() && (0.0..3e6).contains(&time.as_f64()) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            return Cell::text(format!("{year:04}-{month:02}-{day:02}"));
        }
        // Shown as a bare number, a time could be taken for an amount.
        Data::DateTime(_) => return Cell::text("(a time)"),
        other => return Cell::text(other.to_string()),
    };
    Cell {
        value: Some(value),
        ..Cell::text(show(value).unwrap_or_else(|| to_15_digits(value).to_string()))
    }
}

/// Makes a cell's text from its number and its style, for an `.xlsx` workbook.
struct Formats {
    /// The number format of each style, indexed by the style's number.
    codes: Vec<String>,
    parsed: HashMap<usize, Option<NumberFormat>>,
}

impl Formats {
    fn show(&mut self, value: f64, style: usize) -> Option<String> {
        let code = self
            .codes
            .get(style)
            .filter(|code| code.len() <= MAX_FORMAT_BYTES)?;
        // What the general format shows depends on the column's width, so it is not imitated. Nor
        // is any format for a number of 10^15 or more, which is no amount.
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

fn read_xlsx(bytes: &[u8], archive: &mut Archive) -> Result<Vec<Tab>> {
    let parts = Parts::of(archive)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut tabs, mut grid, mut formats) = (Vec::new(), Grid::default(), None);
    let sheets = workbook.sheets_metadata().to_vec();
    for (number, sheet) in sheets
        .iter()
        .enumerate()
        .filter(|(_, sheet)| sheet.typ == SheetType::WorkSheet)
    {
        let mut marks = parts.marks(archive, number)?.into_iter();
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
                marks.next().unwrap_or_default(),
            )?;
        }
        tabs.push(grid.finish(sheet));
    }
    Ok(tabs)
}

fn read_ods(bytes: &[u8], content: impl Read) -> Result<Vec<Tab>> {
    let mut all_looks = looks_of(content)?.into_iter();
    let mut workbook = Ods::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut tabs, mut grid) = (Vec::new(), Grid::default());
    for sheet in &workbook.sheets_metadata().to_vec() {
        let range = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
        let ((top, left), mut looks) = (
            range.start().unwrap_or_default(),
            all_looks.next().unwrap_or_default(),
        );
        let filled = range
            .used_cells()
            .map(|(row, column, data)| ((top + row as u32, left + column as u32), data));
        let formulas = looks.uncomputed.iter().map(|place| (*place, &Data::Empty));
        for (place, data) in BTreeMap::from_iter(filled.chain(formulas)) {
            let marks = Marks {
                is_hidden: looks.hidden_rows.contains(&place.0),
                is_uncomputed: looks.uncomputed.contains(&place),
            };
            grid.put(place, cell_of(data, |_| looks.shown.remove(&place)), marks)?;
        }
        tabs.push(grid.finish(sheet));
    }
    Ok(tabs)
}

/// Refuses a workbook that unpacks to too much. The sizes that an archive declares are not trusted,
/// so it is unpacked once to measure it.
fn check_unpacked_size(archive: &mut Archive) -> Result<()> {
    let mut size = Size::default();
    for index in 0..archive.len() {
        let mut part = archive
            .by_index(index)
            .map_err(unreadable)?
            .take(size.bytes_left() as u64 + 1);
        size.add(
            0,
            io::copy(&mut part, &mut io::sink()).map_err(unreadable)? as usize,
        )?;
    }
    Ok(())
}

pub(super) fn read_workbook(bytes: &[u8]) -> Result<Vec<Tab>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    check_unpacked_size(&mut archive)?;
    if let Ok(content) = archive.by_name("content.xml") {
        return read_ods(bytes, content);
    }
    read_xlsx(bytes, &mut archive)
}

/// The sheet with this name, or else the only one that holds addresses.
pub(super) fn choose_tab<'a>(tabs: &'a [Tab], name: Option<&str>) -> Result<&'a Tab> {
    let is_meant = |tab: &&Tab| match name {
        Some(name) => tab.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => tab.is_visible && tab.rows.iter().any(Row::mentions_address),
    };
    let names_of = |tabs: Vec<&Tab>| {
        let names: Vec<_> = tabs.iter().take(20).map(|tab| quoted(&tab.name)).collect();
        names.join(", ")
    };
    let meant: Vec<_> = tabs.iter().filter(is_meant).collect();
    let cause = match (&meant[..], name) {
        ([tab], _) => return Ok(tab),
        ([], None)
            if tabs
                .iter()
                .flat_map(|tab| &tab.rows)
                .any(Row::has_uncomputed) =>
        {
            UNCOMPUTED.into()
        }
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
