//! Removing what editors and clipboards add to a text.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The longest text in which an address or a request is looked for.
pub(crate) const MAX_TEXT_BYTES: usize = 4096;

/// Whether the character takes no room on a screen, like a soft hyphen or a mark of direction.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
    )
}

/// Removes the spaces, visible or not, around a cell.
///
/// The set of characters must never change. Rows of a payout are identified by their memos, so a
/// memo that is trimmed differently would make a paid row look unpaid.
pub fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{1a}' | '\0')
    })
}

/// The length of what may interrupt a long value at the start of `text`: white space, invisible
/// characters, and the marks with which a mail program quotes a line.
pub(super) fn gap_at_start(text: &str) -> usize {
    let mut is_line_start = false;
    let rest = text.trim_start_matches(|c: char| {
        is_line_start |= matches!(c, '\n' | '\r');
        c.is_whitespace() || is_invisible(c) || (c == '>' && is_line_start)
    });
    text.len() - rest.len()
}

/// The words of a heading or a short cell, in lower case and without accents. `walletAddress` has
/// two, and a sign such as `€` or `%` is a word of its own.
pub fn words_of(text: &str) -> Vec<String> {
    const MOST_CHARS: usize = 256;
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in text.chars().take(MOST_CHARS).nfkd() {
        if is_combining_mark(c) || is_invisible(c) {
            continue;
        }
        let is_sign = |c: char| "€$£¥₹¢%₿₽₩₺".contains(c);
        if is_sign(c) || is_sign(last) || (last.is_lowercase() && c.is_uppercase()) {
            spaced.push(' ');
        }
        if c.is_alphanumeric() || is_sign(c) {
            spaced.extend(c.to_lowercase());
        } else {
            spaced.push(' ');
        }
        last = c;
    }
    spaced.split_whitespace().map(String::from).collect()
}
