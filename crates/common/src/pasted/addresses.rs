//! Finding addresses in a text.

use std::ops::Range;

use paxpay_client::{Result, invalid, require};
use paxpay_protocol::Address;

use super::cleaning::{gap_at_start, is_invisible};

/// How many characters an address of version 1 has.
const LENGTH: usize = 146;

/// Something in a text that begins as an address does.
pub struct Mention {
    /// The range of bytes that the mention takes up in the text.
    pub place: Range<usize>,
    text: String,
}

impl Mention {
    /// Whether the mention is at least as long as an address.
    pub fn is_whole(&self) -> bool {
        self.text.len() >= LENGTH
    }

    /// Parses the mention as an address.
    pub fn address(&self) -> Result<Address> {
        Ok(self.text.parse()?)
    }
}

fn begins_address(text: &str) -> bool {
    let mut visible = text.chars().filter(|c| !is_invisible(*c));
    "pax1".chars().all(|wanted| {
        visible
            .next()
            .is_some_and(|c| c.eq_ignore_ascii_case(&wanted))
    })
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_alphanumeric).count()
}

/// The mention that begins at `start`. An address that is too short is joined with what follows a
/// line break or a space, if that gives it the full length.
fn mention_at(text: &str, start: usize) -> Mention {
    let first_end = start + word_length(&text[start..]);
    let (mut joined, mut end) = (text[start..first_end].to_owned(), first_end);
    while joined.len() < LENGTH {
        let next = end + gap_at_start(&text[end..]);
        let length = word_length(&text[next..]);
        if length == 0 || joined.len() + length > LENGTH {
            break;
        }
        end = next + length;
        joined.push_str(&text[next..end]);
    }
    if joined.len() < LENGTH {
        joined.truncate(first_end - start);
        end = first_end;
    }
    Mention {
        place: start..end,
        text: joined,
    }
}

/// Every address in the text, good or bad, in order.
pub fn mentions(text: &str) -> impl Iterator<Item = Mention> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find(|c: char| c.is_ascii_alphanumeric())?;
            if begins_address(&text[start..]) {
                let mention = mention_at(text, start);
                from = mention.place.end;
                return Some(mention);
            }
            from = start + word_length(&text[start..]);
        }
    })
}

/// Whether the text has only characters that may surround an address without meaning anything, such
/// as quotes and brackets. Dashes, slashes and hashes do not count, since people strike out a row
/// with them.
pub fn is_wrapping(text: &str) -> bool {
    let wraps = |c: char| "\"'`“”„‘’«»‹›<>()[]=.,;。\u{1a}\0".contains(c);
    text.chars()
        .all(|c| c.is_whitespace() || is_invisible(c) || wraps(c))
}

/// The one address in a text. It may be repeated, but a second, different address is an error.
pub(crate) fn the_one_in(text: &str) -> Result<Address> {
    let mut found = mentions(text);
    let missing = || invalid("invalid address: it does not begin with `pax1`");
    let address = found.next().ok_or_else(missing)?.address()?;
    for other in found {
        require(
            other.address().is_ok_and(|other| other == address),
            "the text holds more than one address; give only the one that is meant",
        )?;
    }
    Ok(address)
}
