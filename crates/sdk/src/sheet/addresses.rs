//! Lists of addresses: one a line, a column of a CSV file, or a JSON array.
//!
//! The text is read where it lies, and only as far as it makes sense, so that a wrong file costs
//! little.

use serde::de::{Deserializer, Error as _, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::cleaning::trim;
use crate::{Address, Error, Network, Result};
use paxpay_client::internal::{invalid, quoted};

/// More bad lines than this mean the wrong file, and naming them all helps nobody.
const MAX_PROBLEMS: usize = 1000;
/// Lines of titles and notes that may stand above the header, not counting comments.
const MAX_TITLE_LINES: usize = 10_000;
const MAX_ITEM_BYTES: usize = 64 << 10;

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

fn looks_like_address(word: &&str) -> bool {
    word.get(..4)
        .is_some_and(|start| start.eq_ignore_ascii_case("pax1"))
}

/// What follows an address as a comment may name another, which is not meant.
fn without_comment(line: &str) -> &str {
    line.find("pax1")
        .and_then(|at| Some(&line[..at + line[at..].find(" #")?]))
        .unwrap_or(line)
}

/// The lines that say something, numbered as an editor would under any line ending.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_comment =
        |line: &str| line.starts_with('#') || line.starts_with("//") || line.starts_with("sep=");
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')).map(trim))
        .filter(move |(_, line)| !is_comment(line) && words(line).next().is_some())
        .map(|(number, line)| (number, without_comment(line)))
}

/// The last line above the addresses that names their column.
fn header(text: &str) -> Option<(usize, &str)> {
    let is_heading = |word: &str| {
        ["address", "addresses"]
            .iter()
            .any(|name| word.eq_ignore_ascii_case(name))
    };
    lines(text)
        .take(MAX_TITLE_LINES)
        .take_while(|(_, line)| !words(line).any(|word| looks_like_address(&word)))
        .filter(|(_, line)| words(line).any(is_heading))
        .last()
}

struct Reading<'a> {
    network: &'a Network,
    addresses: Vec<Address>,
    problems: Vec<Error>,
}

impl Reading<'_> {
    fn has_given_up(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    /// Takes the addresses in one line or item.
    fn take(&mut self, unit: &str, number: usize, entry: &str) {
        let place = format_args!("{unit} {number}");
        let mut candidates = words(entry).filter(looks_like_address).peekable();
        if candidates.peek().is_none() {
            self.problems
                .push(invalid(format!("{} is not an address", quoted(entry))).at(place));
        }
        while !self.has_given_up()
            && let Some(candidate) = candidates.next()
        {
            let is_ours = |address: Address| address.payee_on(self.network.id()).map(|_| address);
            match candidate.parse().and_then(is_ours) {
                Ok(address) => self.addresses.push(address),
                Err(problem) => self.problems.push(Error::from(problem).at(place)),
            }
        }
    }

    fn take_lines(&mut self, text: &str) {
        let (header_number, header) = header(text).unwrap_or_default();
        for (number, line) in
            lines(text).filter(|(number, line)| *number > header_number && *line != header)
        {
            self.take("line", number, line);
            if self.has_given_up() {
                break;
            }
        }
    }

    fn take_json(&mut self, text: &str) -> Result<()> {
        let mut json = serde_json::Deserializer::from_str(text);
        match json.deserialize_seq(&mut *self).and_then(|()| json.end()) {
            Err(cause) if !self.has_given_up() => {
                Err(invalid(format!("the JSON is not valid: {cause}")))
            }
            _ => Ok(()),
        }
    }
}

impl<'de> Visitor<'de> for &mut Reading<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array of addresses")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut number = 0;
        while !self.has_given_up()
            && let Some(item) = items.next_element::<&RawValue>()?
        {
            number += 1;
            if item.get().len() > MAX_ITEM_BYTES {
                return Err(A::Error::custom(format!("item {number} is over 64 KiB")));
            }
            let item: Value = serde_json::from_str(item.get()).map_err(A::Error::custom)?;
            match item.get("address").unwrap_or(&item).as_str() {
                Some(text) => self.take("item", number, text),
                None => self.take("item", number, &item.to_string()),
            }
        }
        Ok(())
    }
}

/// The addresses in a file, or an error that names its bad lines. A file without any is refused.
pub fn read_addresses(text: &str, network: &Network) -> Result<Vec<Address>> {
    let mut reading = Reading {
        network,
        addresses: Vec::new(),
        problems: Vec::new(),
    };
    if trim(text).starts_with('[') {
        reading.take_json(trim(text))?;
    } else {
        reading.take_lines(text);
    }
    if reading.has_given_up() {
        reading
            .problems
            .push(invalid("the rest of the file was not read"));
    }
    Error::all(reading.problems)?;
    if reading.addresses.is_empty() {
        Err(invalid("the file holds no address"))
    } else {
        Ok(reading.addresses)
    }
}
