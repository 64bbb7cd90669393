//! Lists of addresses: one a line, a column of a CSV file, or a JSON array.

use serde_json::Value;

use super::{normalise_lines, trim};
use crate::error::{invalid, quoted};
use crate::{Address, Error, Network, Result};

/// More bad lines than this mean the wrong file, and naming them all helps nobody.
const MAX_PROBLEMS: usize = 1000;

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn looks_like_address(word: &&str) -> bool {
    word.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("pax1"))
}

/// Each place that should hold addresses, with its text.
fn entries(text: &str) -> Result<Vec<(String, String)>> {
    if trim(text).starts_with('[') {
        let items: Vec<Value> = serde_json::from_str(trim(text))
            .map_err(|cause| invalid(format!("the JSON is not valid: {cause}")))?;
        let text_of = |item: &Value| {
            item.get("address").unwrap_or(item).as_str().map_or_else(|| item.to_string(), str::to_owned)
        };
        return Ok((1..)
            .zip(&items)
            .map(|(number, item)| (format!("item {number}"), text_of(item)))
            .collect());
    }
    let is_comment = |line: &str| line.starts_with('#') || line.starts_with("//") || line.starts_with("sep=");
    let lines = (1..)
        .zip(text.lines().map(trim))
        .filter(|(_, line)| !is_comment(line) && words(line).next().is_some());
    // What follows an address as a comment may name another, which is not meant.
    let lines: Vec<_> = lines
        .map(|(number, line)| {
            (
                number,
                line.find("pax1").and_then(|at| Some(&line[..at + line[at..].find(" #")?])).unwrap_or(line),
            )
        })
        .collect();
    let before_addresses =
        lines.iter().take_while(|(_, line)| !words(line).any(|word| looks_like_address(&word)));
    let is_header = |line: &str| {
        words(line).any(|word| ["address", "addresses"].iter().any(|name| word.eq_ignore_ascii_case(name)))
    };
    let header = before_addresses.enumerate().filter(|(_, (_, line))| is_header(line)).last();
    let (start, header) = header.map_or((0, None), |(index, (_, line))| (index + 1, Some(*line)));
    Ok(lines[start..]
        .iter()
        .filter(|(_, line)| Some(*line) != header)
        .map(|(number, line)| (format!("line {number}"), (*line).to_owned()))
        .collect())
}

/// The addresses in a file, or an error that names its bad lines. A file without any is refused.
pub fn read_addresses(text: &str, network: &Network) -> Result<Vec<Address>> {
    let (mut addresses, mut problems) = (Vec::new(), Vec::new());
    for (place, entry) in entries(&normalise_lines(text))? {
        let mut candidates = words(&entry).filter(looks_like_address).peekable();
        if candidates.peek().is_none() {
            problems.push(invalid(format!("{} is not an address", quoted(&entry))).at(&place));
        }
        for candidate in candidates {
            match candidate.parse().and_then(|address: Address| address.payee(network.id()).map(|_| address))
            {
                Ok(address) => addresses.push(address),
                Err(problem) => problems.push(Error::from(problem).at(&place)),
            }
        }
        if problems.len() >= MAX_PROBLEMS {
            problems.push(invalid("the rest of the file was not read"));
            break;
        }
    }
    Error::all(problems)?;
    if addresses.is_empty() { Err(invalid("the file holds no address")) } else { Ok(addresses) }
}
