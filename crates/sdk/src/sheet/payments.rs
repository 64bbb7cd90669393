//! Payout sheets: CSV with the columns `address` and `amount`, and optionally `memo` and `key`.

use csv::StringRecord;

use super::cleaning::{normalise_lines, trim};
use super::number::read_amount;
use crate::payment::MAX_ROWS;
use crate::{Error, Network, Payment, Result};
use paxpay_client::internal::invalid;

const MAX_SHEET_BYTES: usize = 32 << 20;
const MAX_TITLE_ROWS: usize = 50;
const COLUMNS: [&str; 4] = ["address", "amount", "memo", "key"];

struct Row {
    line: u64,
    cells: StringRecord,
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // The input is a string and the rows may be ragged, so reading cannot fail.
    reader.into_records().flatten().map(|cells| {
        let (line, start) = cells.position().map_or((0, 0), |position| {
            (position.line(), position.byte() as usize)
        });
        let skipped = text.as_bytes()[start..]
            .iter()
            .take_while(|byte| **byte == b'\n')
            .count();
        Row {
            line: line + skipped as u64,
            cells,
        }
    })
}

/// Which of [`COLUMNS`] a heading names. A unit in brackets, as in `Amount (EUR)`, is ignored.
fn column_of(heading: &str) -> Option<usize> {
    let name = trim(heading)
        .trim_matches(['"', '#'])
        .split(['(', '['])
        .next()?
        .trim();
    COLUMNS
        .iter()
        .position(|column| name.eq_ignore_ascii_case(column))
}

struct Layout {
    delimiter: u8,
    header: Row,
    /// Where each of [`COLUMNS`] stands.
    positions: [Option<usize>; 4],
}

impl Layout {
    fn find(text: &str) -> Result<Self> {
        let is_header = |row: &Row| {
            [0, 1].iter().all(|wanted| {
                row.cells
                    .iter()
                    .any(|cell| column_of(cell) == Some(*wanted))
            })
        };
        let with_header = |delimiter| {
            rows(text, delimiter)
                .take(MAX_TITLE_ROWS)
                .find(is_header)
                .map(|header| (delimiter, header))
        };
        let missing = || invalid("no header row names the columns `address` and `amount`");
        let (delimiter, header) = (*b",;\t|")
            .into_iter()
            .find_map(with_header)
            .ok_or_else(missing)?;
        let mut positions = [None; 4];
        for (position, column) in header
            .cells
            .iter()
            .enumerate()
            .filter_map(|(position, cell)| Some((position, column_of(cell)?)))
        {
            if positions[column].replace(position).is_some() {
                return Err(invalid(format!(
                    "line {}: two columns are called `{}`",
                    header.line, COLUMNS[column]
                )));
            }
        }
        Ok(Self {
            delimiter,
            header,
            positions,
        })
    }

    /// Empty rows, comments and repeated headers are no payments. A row with an address always is.
    fn is_filler(&self, row: &Row) -> bool {
        let cell = |position: Option<usize>| {
            position
                .and_then(|position| row.cells.get(position))
                .map_or("", trim)
        };
        let is_comment = cell(Some(0)).starts_with('#')
            && !cell(self.positions[0])
                .to_ascii_lowercase()
                .starts_with("pax1");
        is_comment
            || row.cells.iter().all(|cell| trim(cell).is_empty())
            || column_of(cell(self.positions[0])) == Some(0)
    }

    fn payment(&self, row: &Row, network: &Network) -> Result<Payment> {
        let [address, amount, memo, key] = self.positions.map(|position| {
            position
                .and_then(|position| row.cells.get(position))
                .map_or("", trim)
        });
        // An unquoted `12,50` in a comma file would otherwise be read as 12.
        let after_amount = self.positions[1]
            .and_then(|position| row.cells.get(position + 1))
            .unwrap_or("");
        let surplus: Vec<_> = row
            .cells
            .iter()
            .skip(self.header.cells.len())
            .map(trim)
            .collect();
        if surplus.iter().any(|cell| !cell.is_empty())
            || (!surplus.is_empty() && after_amount.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(invalid(
                "it has more cells than the header; put quotes around a value that holds the \
                 separator",
            ));
        }
        // So would an unclosed quote swallow the rows below it.
        if row.cells.iter().any(|cell| {
            cell.lines()
                .skip(1)
                .any(|line| line.to_ascii_lowercase().contains("pax1"))
        }) {
            return Err(invalid("a quote is not closed"));
        }
        let point_is_decimal = self.delimiter == b',' && network.decimals() >= 3;
        let mut payment = Payment::to(
            address.parse()?,
            read_amount(amount, network.asset(), point_is_decimal)?,
        )
        .memo(memo);
        (payment.key, payment.line) = ((!key.is_empty()).then(|| key.to_owned()), Some(row.line));
        payment.check(network).map(|_| payment)
    }
}

/// The payments of a sheet of up to 10,000 rows, or an error that names every bad line.
pub fn read_payments(text: &str, network: &Network) -> Result<Vec<Payment>> {
    if text.len() > MAX_SHEET_BYTES {
        return Err(invalid("the sheet is over 32 MiB"));
    }
    let text = normalise_lines(text);
    let layout = Layout::find(&text)?;
    let (mut payments, mut problems) = (Vec::new(), Vec::new());
    for row in rows(&text, layout.delimiter).filter(|row| !layout.is_filler(row)) {
        let outcome = if row.line > layout.header.line {
            layout
                .payment(&row, network)
                .map(|payment| payments.push(payment))
        } else if layout.payment(&row, network).is_ok() {
            Err(invalid("this payment stands above the header"))
        } else {
            Ok(())
        };
        problems.extend(
            outcome
                .err()
                .map(|problem| problem.at(format!("line {}", row.line))),
        );
        if payments.len() + problems.len() > MAX_ROWS {
            return Err(invalid(format!(
                "the sheet has more than {MAX_ROWS} rows; split it"
            )));
        }
    }
    Error::all(problems).map(|()| payments)
}
