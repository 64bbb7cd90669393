//! CSV that is safe to open in a spreadsheet.

use std::fmt::Display;

use paxpay_client::{ErrorKind, Result};

/// Puts an apostrophe before a cell that a spreadsheet would take for a formula.
fn guarded(cell: &str) -> String {
    let start = cell.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
    let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula {
        format!("'{cell}")
    } else {
        cell.into()
    }
}

/// Makes someone else's text, such as a memo or a name, safe for a CSV cell: it can then neither
/// run as a formula nor send control characters to a terminal.
pub fn inert(text: &str) -> String {
    let spaced: String = text
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    // A spreadsheet that splits at semicolons starts a new cell at each, whatever the quotes say.
    spaced.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

/// The cell of a value that may be missing.
pub fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Writes a header and rows as CSV. Any cell that a user has written must have gone through
/// [`inert`] first.
pub fn to_csv(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<String> {
    let failed = |cause: &dyn Display| {
        ErrorKind::Internal.because(format!("the CSV could not be written: {cause}"))
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(header)
        .map_err(|cause| failed(&cause))?;
    for row in rows {
        writer.write_record(row).map_err(|cause| failed(&cause))?;
    }
    String::from_utf8(writer.into_inner().map_err(|cause| failed(&cause))?)
        .map_err(|cause| failed(&cause))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn a_memo_is_never_a_formula_or_an_escape() {
        let cases = [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            (" -2", "' -2"),
            ("a;=1", "a;'=1"),
            ("\u{1b}[2Jx\r\n=1", " [2Jx  =1"),
            ("a;\"=1+1;", "a;'\"=1+1;"),
            ("a; \"\" ＝1;b", "a;' \"\" ＝1;b"),
            ("lunch = 5", "lunch = 5"),
        ];
        for (memo, expected) in cases {
            assert_eq!(inert(memo), expected);
        }
    }
}
