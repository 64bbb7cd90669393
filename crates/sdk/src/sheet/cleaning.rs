//! Removing what editors and clipboards add to a text.

/// Turns every line ending into `\n`, so that line numbers are an editor's.
pub(super) fn normalise_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// Without the spaces, visible or not, that copying and pasting leaves around a value.
pub(super) fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{1a}' | '\0')
    })
}
