//! Rows for people: as a table with headings, or as CSV.

use std::io::{IsTerminal, Write};

use clap::Args;
use paxpay_sdk::{Days, Result};
use tabwriter::TabWriter;

use crate::output::plain;

/// The days that a listing covers.
#[derive(Args)]
pub(crate) struct DayOptions {
    /// The first day, in UTC, as in 2031-04-01.
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The last day, which is included.
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
}

impl DayOptions {
    pub(crate) fn days(&self) -> Result<Days> {
        let [from, to] =
            [&self.from, &self.to].map(|day| day.as_deref().map(str::parse).transpose());
        Days::new(from?, to?)
    }
}

/// Aligns the rows under their headings, or gives `if_empty` if there are none. Cells are escaped,
/// so none can start another line or column.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let lines: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|cell| plain(&cell)).join("\t"))
        .collect();
    if lines.is_empty() {
        return if_empty.into();
    }
    let mut writer = TabWriter::new(Vec::new());
    // Writing to memory cannot fail.
    drop(writeln!(
        writer,
        "{}\n{}",
        headings.join("\t").to_uppercase(),
        lines.join("\n")
    ));
    let aligned = writer.into_inner().unwrap_or_default();
    Vec::from_iter(String::from_utf8_lossy(&aligned).lines().map(str::trim_end)).join("\n")
}

/// The text of a cell whose value may be missing, which is then empty.
pub(crate) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The start of an id, which commands take in place of the whole.
pub(crate) fn short(id: impl ToString) -> String {
    format!("{:.16}", id.to_string())
}

/// The start of an address, which is enough to tell it from others at a glance.
pub(crate) fn abridged(address: Option<impl ToString>) -> String {
    cell(address.map(|address| format!("{:.24}…", address.to_string())))
}

pub(crate) fn labelled_time(time: &str, first_seen: bool) -> String {
    format!("{time}{}", if first_seen { " (first seen)" } else { "" })
}

/// Puts a byte-order mark before CSV that is not ASCII, unless it goes to a terminal. Without the
/// mark, Excel reads a file in the computer's own code page.
pub(crate) fn for_spreadsheets(csv: String) -> String {
    if csv.is_ascii() || std::io::stdout().is_terminal() {
        csv
    } else {
        format!("\u{feff}{csv}")
    }
}
