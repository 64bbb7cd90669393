//! Makes a table of text whose cells are separated by commas, semicolons, tabs or the like.

use std::borrow::Cow;

use paxpay_common::pasted::mentions;

use crate::table::{Row, Table};

/// The separators in the order in which they are tried. A comma comes last, since it may also be
/// part of an amount.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// How much of a file is looked at to choose its separator.
const SAMPLE_BYTES: usize = 1 << 20;

/// The text without a byte-order mark and with every line ending turned into `\n`, so that line
/// numbers match an editor's.
fn with_plain_lines(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains('\r') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for (place, piece) in text.split('\r').enumerate() {
        if place > 0 && !piece.starts_with('\n') {
            plain.push('\n');
        }
        plain.push_str(piece);
    }
    plain.into()
}

/// The length of the quoted field at the start of `text`, with its quotes.
fn quoted_length(text: &str) -> Option<usize> {
    let mut end = 0;
    while text[end..].starts_with('"') {
        end += 2 + text[end + 1..].find('"')?;
    }
    (end > 0).then_some(end)
}

/// Removes the spaces before a quoted field, as in `a, "b, c"`. To a CSV reader, a quote after a
/// space is plain text.
fn with_tight_quotes(text: Cow<'_, str>, separator: u8) -> Cow<'_, str> {
    if separator == b' ' || !text.contains(" \"") {
        return text;
    }
    let ends = [char::from(separator), '\n'];
    let (mut tight, mut rest) = (String::with_capacity(text.len()), &*text);
    while !rest.is_empty() {
        let unspaced = rest.trim_start_matches(' ');
        let fills_field = |length: &usize| {
            let after = unspaced[*length..].trim_start_matches(' ');
            unspaced.len() == rest.len() || after.is_empty() || after.starts_with(ends)
        };
        let quoted = quoted_length(unspaced).filter(fills_field);
        if quoted.is_some() {
            rest = unspaced;
        }
        let start = quoted.unwrap_or(0);
        let end = rest[start..]
            .find(ends)
            .map_or(rest.len(), |end| start + end + 1);
        tight.push_str(&rest[..end]);
        rest = &rest[end..];
    }
    tight.into()
}

fn has_address_among_cells(row: &Row) -> bool {
    let is_comment = row.text(0).starts_with("# ") || row.text(0).starts_with("//");
    let is_split = row.cells.len() > 1 && row.address_columns().next().is_some();
    let is_whole = || {
        let mut addresses = mentions(row.raw);
        addresses.all(|mention| !row.raw[mention.place].contains([' ', '\t']))
    };
    is_split && !is_comment && is_whole()
}

/// Splits a text into a table. The separator is the one that has the highest `fit` above zero, or
/// else the one that first sets an address apart from other cells. With `allows_spaces`, a space is
/// the last resort.
pub(super) fn table_of<'a>(
    text: &'a str,
    fit: impl Fn(&Table) -> usize,
    allows_spaces: bool,
) -> Table<'a> {
    let text = with_plain_lines(text);
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let sample_with = |separator| Table::Text {
        text: with_tight_quotes(sample.into(), separator),
        separator: Some(separator),
    };
    let first_split = |separator: u8| {
        let table = sample_with(separator);
        let line = table.rows().find(has_address_among_cells)?.line;
        Some((line, separator))
    };
    // If several separators fit equally well, the last of these wins.
    let fits = b"|\t;,".map(|separator| (fit(&sample_with(separator)), separator));
    let best = fits
        .into_iter()
        .filter(|(fit, _)| *fit > 0)
        .max_by_key(|(fit, _)| *fit);
    let by_rows = || {
        SEPARATORS
            .into_iter()
            .filter_map(first_split)
            .min_by_key(|(line, _)| *line)
    };
    let by_spaces = || first_split(b' ').filter(|_| allows_spaces);
    let separator = best
        .map(|(_, separator)| separator)
        .or_else(|| Some(by_rows().or_else(by_spaces)?.1));
    Table::Text {
        text: match separator {
            Some(separator) => with_tight_quotes(text, separator),
            None => text,
        },
        separator,
    }
}
