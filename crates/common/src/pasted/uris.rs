//! Finding a `paxpay:` request in a text.

use paxpay_client::{Result, invalid, require};
use paxpay_protocol::Address;

use super::addresses::{Mention, is_wrapping, mentions, the_one_in};
use super::cleaning::{gap_at_start, is_invisible, words_of};
use super::units::is_foreign_unit;

const SCHEME: &str = "paxpay:";
const BRACKETS: [(char, char); 9] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('<', '>'),
    ('(', ')'),
    ('[', ']'),
    ('“', '”'),
    ('„', '“'),
    ('«', '»'),
];

/// A payment request, split into its address and its query.
pub(crate) struct Uri {
    pub address: Address,
    /// What follows the question mark, still percent-encoded.
    pub(crate) query: String,
}

/// The name and the value of the last parameter, if that has got as far as its `=`.
fn last_parameter(query: &str) -> Option<(&str, &str)> {
    query.rsplit('&').next()?.split_once('=')
}

/// Whether the query's last parameter is free text, which may have spaces and punctuation of its
/// own.
fn ends_in_text(query: &str) -> bool {
    let is_text = |name: &str| ["memo", "message"].contains(&&*name.to_ascii_lowercase());
    last_parameter(query).is_some_and(|(name, _)| is_text(name.trim_start_matches("amp;")))
}

/// Whether `line` is the rest of a query that a mail program has wrapped.
fn goes_on(query: &str, line: &str) -> Result<bool> {
    let mut words = line.split_whitespace();
    let Some(word) = words.next() else {
        return Ok(false);
    };
    let is_unfinished = last_parameter(query).is_none_or(|(_, value)| value.is_empty());
    if is_unfinished
        || query
            .rsplit_once('%')
            .is_some_and(|(_, end)| end.len() < 2 || end == "20")
        || word.contains(['%', '&', '='])
    {
        return Ok(true);
    }
    let could_belong = if ends_in_text(query) {
        words.next().is_none() && !word.ends_with([',', '!'])
    } else {
        let digits = word.trim_start_matches('.');
        digits.starts_with(|c: char| c.is_ascii_digit())
    };
    let cause = "the payment request ends at a line break, and the next line could be part of it; \
                 give the request alone, on one line";
    require(!could_belong, cause).map(|()| false)
}

/// Refuses `amount=1 250.00` and `amount=10 USD`, whose amounts go on after a space.
fn check_amount_ends(query: &str, rest: &str) -> Result<()> {
    let is_open = |(name, value): (&str, &str)| {
        name.to_ascii_lowercase().ends_with("amount")
            && value.ends_with(|c: char| c.is_ascii_digit())
    };
    let goes_on = |word: &String| word.starts_with(char::is_numeric) || is_foreign_unit(word, "");
    require(
        !last_parameter(query).is_some_and(is_open) || !words_of(rest).first().is_some_and(goes_on),
        "the payment request's amount goes on after a space; give the request alone",
    )
}

/// The query at the start of `text`, up to the first space. Lines that a mail program has wrapped
/// are joined again.
fn unwrapped_query(mut text: &str) -> Result<String> {
    let mut query = String::new();
    loop {
        let end = text.find(char::is_whitespace).unwrap_or(text.len());
        query.push_str(&text[..end]);
        let (gap, rest) = text[end..].split_at(gap_at_start(&text[end..]));
        let is_next_line = gap.replace("\r\n", "\n").matches(['\n', '\r']).count() == 1;
        if !is_next_line {
            check_amount_ends(&query, rest)?;
        }
        if !is_next_line || !goes_on(&query, rest.lines().next().unwrap_or_default())? {
            return Ok(query);
        }
        text = rest;
    }
}

fn without_punctuation(query: &str) -> &str {
    query.trim_end_matches(['.', ',', ';', ':', '!', '?', '。'])
}

/// The query at the start of `text`, given what stands before the request.
fn query_in(before: &str, text: &str) -> Result<String> {
    let opening = before.trim_end_matches(is_invisible).chars().next_back();
    let closing = BRACKETS.iter().find(|(open, _)| Some(*open) == opening);
    if let Some(end) = closing.and_then(|(_, close)| text.find(*close)) {
        let lines = text[..end].split(['\n', '\r']);
        return Ok(lines
            .map(|line| line.trim_start_matches('>').trim())
            .collect());
    }
    // A request that stands alone may end in a memo with spaces or a full stop of its own.
    let is_alone = is_wrapping(before);
    if is_alone && !text.trim().contains(['\n', '\r']) && ends_in_text(text) {
        return Ok(text.trim_end().into());
    }
    let query = unwrapped_query(text)?;
    // Anything after a space that looks like a parameter was meant as one.
    let line = text.lines().next().unwrap_or_default();
    if line
        .split_whitespace()
        .skip(1)
        .any(|word| word.contains('='))
    {
        let cause = "the payment request has a space in it; write that as %20";
        return is_alone
            .then(|| line.trim().into())
            .ok_or_else(|| invalid(cause));
    }
    Ok(if is_alone && ends_in_text(&query) {
        query
    } else {
        without_punctuation(&query)
            .trim_end_matches([')', '"', '>'])
            .into()
    })
}

/// The request in the text, if there is one. Any other address in the text must be the same, unless
/// it is part of the request's own memo.
pub(crate) fn find_uri(text: &str) -> Result<Option<Uri>> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
    let Some(first) = mentions(text).next() else {
        return Ok(None);
    };
    let is_filling = |c: char| c == '/' || c.is_whitespace() || is_invisible(c);
    let lead = text[..first.place.start].trim_end_matches(is_filling);
    let scheme_start = lead.len().saturating_sub(SCHEME.len());
    let has_scheme = lead
        .get(scheme_start..)
        .is_some_and(|end| end.eq_ignore_ascii_case(SCHEME));
    let after = text[first.place.end..].trim_start_matches(is_filling);
    // Without its scheme a request is still one, and its terms must not be dropped.
    let rest = after
        .strip_prefix('?')
        .filter(|rest| has_scheme || rest.contains('='));
    let Some(rest) = rest else {
        let address = the_one_in(text)?;
        let names_terms = ["amount=", "memo="].iter().any(|term| after.contains(term));
        require(
            !names_terms,
            "the payment request's terms must follow its address after a `?`",
        )?;
        return Ok(has_scheme.then(|| Uri {
            address,
            query: String::new(),
        }));
    };
    let before = if has_scheme {
        &lead[..scheme_start]
    } else {
        lead
    };
    let (address, query) = (first.address()?, query_in(before, rest)?);
    let is_another = |mention: &Mention| mention.address().ok() != Some(address);
    let others_in = |text: &str| mentions(text).filter(is_another).count();
    let requests_in = |text: &str| text.to_ascii_lowercase().matches("paxpay:pax1").count();
    require(
        others_in(rest) <= others_in(&query) && requests_in(rest) <= requests_in(&query),
        "the text holds more than one address or request; give only the one that is meant",
    )?;
    let query = query.replace("&amp;", "&");
    Ok(Some(Uri { address, query }))
}
