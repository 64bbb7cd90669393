//! Catches a mistyped IBAN in the free text that says where a redemption is to be paid.

use iban::{BaseIban, Iban, ParseIbanError};

/// The shortest and the longest IBAN.
const LENGTHS: std::ops::RangeInclusive<usize> = 15..=34;
/// Text is suspected of being an IBAN by its country code only if it has this many digits. A postal
/// code with a street's name has fewer.
const FEWEST_DIGITS: usize = 10;

/// A run of letters and digits, in upper case.
struct Word {
    text: String,
    is_upper_case: bool,
    /// Whether this word may continue an IBAN from the word before: only spaces, hyphens or a
    /// single `.`, `/` or `_` stand between them.
    goes_on: bool,
    /// Whether this word could be one or two extra digits of an IBAN that stands before it. A part
    /// of a date or of a sum does not count.
    is_surplus: bool,
}

fn words_of(text: &str) -> Vec<Word> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphanumeric()) {
        let end = rest[start..]
            .find(|c: char| !c.is_ascii_alphanumeric())
            .map_or(rest.len(), |end| start + end);
        let (gap, written) = (&rest[..start], &rest[start..end]);
        let word = written.to_ascii_uppercase();
        rest = &rest[end..];
        let unlabelled = word.strip_prefix("IBAN");
        let follows_label = words.last().is_none_or(|last: &Word| last.text.is_empty());
        let is_joined = [".", "/", "_"].contains(&gap)
            || !gap.contains(|c: char| c.is_ascii_punctuation() && c != '-');
        let is_part = rest
            .trim_start_matches(['.', ',', '/', ':', '-'])
            .starts_with(|c: char| c.is_ascii_digit());
        words.push(Word {
            text: unlabelled.unwrap_or(&word).into(),
            is_upper_case: word == written,
            goes_on: unlabelled.is_none() && !follows_label && is_joined,
            is_surplus: [" ", "\u{a0}", "-"].contains(&gap)
                && word.len() <= 2
                && word.parse::<u8>().is_ok()
                && !is_part,
        });
    }
    words
}

/// Whether `code` is a country that has IBANs. The library looks at the country only if the check
/// digits are right, so every pair of check digits is tried.
fn is_country(code: &str) -> bool {
    let is_known = |check| {
        matches!(
            format!("{code}{check:02}0").parse::<Iban>(),
            Err(ParseIbanError::InvalidBban(_))
        )
    };
    (2..=98).any(is_known)
}

/// Whether `candidate` would be a valid IBAN with one of its first two letters changed, or with the
/// two swapped.
fn has_mistyped_country(candidate: &str) -> bool {
    let (first, second, rest) = (&candidate[..1], &candidate[1..2], &candidate[2..]);
    let changed =
        ('A'..='Z').flat_map(|letter| [format!("{letter}{second}"), format!("{first}{letter}")]);
    // A creditor's reference such as `RF18 5390 0754 7034` has a sound checksum of its own.
    candidate.parse::<BaseIban>().is_err()
        && changed
            .chain([format!("{second}{first}")])
            .any(|country| format!("{country}{rest}").parse::<Iban>().is_ok())
}

/// Whether the words begin as an IBAN does, with two letters and a digit. Two letters that stand
/// alone could be a word such as `no`, so they must be followed by a group of two characters, or
/// else be capitals or begin a phrase.
fn begins_like_one(words: &[Word]) -> bool {
    let has_digit = |text: &str| text.bytes().take(2).any(|byte| byte.is_ascii_digit());
    match (words[0].text.as_bytes(), words.get(1)) {
        ([b'A'..=b'Z', b'A'..=b'Z'], Some(next)) => {
            has_digit(&next.text)
                && (next.text.len() == 2
                    || words[0].text != "NO" && (words[0].is_upper_case || !words[0].goes_on))
        }
        ([b'A'..=b'Z', b'A'..=b'Z', ..], _) => has_digit(&words[0].text[2..]),
        _ => false,
    }
}

/// Looks for an IBAN at the start of `words`. Returns how many words a valid IBAN takes up, or
/// `None` if the words do not look like one. For a mistyped IBAN, the error holds its first four
/// characters.
fn iban_at(words: &[Word]) -> Result<Option<usize>, String> {
    let run = 1 + words[1..].iter().take_while(|word| word.goes_on).count();
    // Nothing marks the end of an IBAN that is written in groups, so each end is tried.
    let joined = |end: usize| {
        (
            end,
            String::from_iter(words[..end].iter().map(|word| &*word.text)),
        )
    };
    let candidates: Vec<_> = (1..=run)
        .map(joined)
        .filter(|(_, text)| LENGTHS.contains(&text.len()))
        .collect();
    if let Some((end, text)) = candidates
        .iter()
        .find(|(_, text)| text.parse::<Iban>().is_ok())
    {
        return if words.get(*end).is_some_and(|word| word.is_surplus) {
            Err(text[..4].into())
        } else {
            Ok(Some(*end))
        };
    }
    // A bank's code may be all letters, but a later word without a digit is prose.
    let is_group = |word: &&Word| word.text.contains(|c: char| c.is_ascii_digit());
    let after_bank = if words[0].text.len() == 2 { 3 } else { 2 };
    let before_prose = after_bank + words.iter().skip(after_bank).take_while(is_group).count();
    let is_mistyped = |(end, text): &&(usize, String)| {
        let has_digits = text.bytes().filter(u8::is_ascii_digit).count() >= FEWEST_DIGITS;
        has_digits && *end <= before_prose && is_country(&text[..2]) || has_mistyped_country(text)
    };
    candidates
        .iter()
        .find(is_mistyped)
        .map_or(Ok(None), |(_, text)| Err(text[..4].into()))
}

/// Describes the mistake if the text holds something that looks like an IBAN but is not a valid
/// one. Any other text passes, since not every bank account has an IBAN.
pub fn iban_problem(text: &str) -> Option<String> {
    let (words, mut start) = (words_of(text), 0);
    while start < words.len() {
        match begins_like_one(&words[start..]).then(|| iban_at(&words[start..])) {
            Some(Err(first)) => {
                return Some(format!(
                    "the IBAN that begins with {first} is mistyped: its check digits or its length are wrong"
                ));
            }
            Some(Ok(Some(length))) => start += length,
            _ => start += 1,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::iban_problem;

    #[test]
    fn f34_an_iban_passes_however_it_is_written_and_so_does_other_text() {
        for text in [
            "DE89370400440532013000",
            "IBAN: de89 3704 0044 0532 0130 00, Ann Weiß",
            "IBANDE89-3704-0044-0532-0130-00",
            "DE 89 3704\u{a0}0044 0532 0130 00",
            "Ann, GB82 WEST 1234 5698 7654 32 ref 2031 0417",
            "NO93 8601 1117 947 RF18 5390 0754 7034",
            "routing 021000021, account no 1234567890123456",
            "AB10 1XG Union Street, Aberdeen",
            "VAT DE123456789",
            "bank",
            "DE89 3704 0044 0532 0130 00, Rechnung RE2026-0417 vom 31.12.2026",
            "DE89 3704 0044 0532 0130 00 Rechnung FR2026-0417 vom 31.12.2026",
            "DE89 3704 0044 0532 0130 00 31.12.2026",
            "DE89 3704 0044 0532 0130 00, 2026",
            "DE89 3704 0044 0532 0130 00 100 EUR",
            "DE89 3704 0044 0532 0130 00 €50",
            "BTW NL123456789B01, Acct. No 12345678901234",
            "Order XY12 3456 7890 1234 5678",
        ] {
            assert_eq!(iban_problem(text), None, "{text}");
        }
    }

    #[test]
    fn f33_a_mistyped_iban_is_caught_however_it_is_written() {
        for text in [
            "Jan Doe, DE 89 3704 0044 0532 0130 01",
            "Jan Doe DE 89 3704 0044 0532 0130 01",
            "DE89 3704 0044 0532 0130 00 0",
            "de89-3704-0044-0532-0130-00-0, rent",
            "DE8O 3704 0044 0532 0130 00",
            "IBAN DEO9 3704 0044 0532 0130 00",
            "NL9ABNA0417164300",
            "NL 9 ABNA 0417 1643 00",
            "GB82 WEST 1234 5698 7654 33",
            "ED89 3704 0044 0532 0130 00",
            "DE89/3704/0044/0532/0130/01",
            "Jan Doe DE 89370400440532013001",
        ] {
            assert!(iban_problem(text).is_some(), "{text}");
        }
    }

    #[test]
    fn a_wrong_missing_doubled_or_swapped_digit_is_caught() {
        let good = "DE89370400440532013000";
        for place in 4..good.len() - 1 {
            let before = &good[..place];
            let digit = &good[place..=place];
            let next = &good[place + 1..=place + 1];
            let after = &good[place + 2..];
            let other = if digit == "7" { "1" } else { "7" };
            for middle in [
                format!("{other}{next}"),
                next.into(),
                format!("{digit}{digit}{next}"),
                format!("{next}{digit}"),
            ] {
                let typed = format!("Ann, {before}{middle}{after}");
                assert_eq!(
                    iban_problem(&typed).is_some(),
                    !typed.ends_with(good),
                    "{typed}"
                );
            }
        }
    }
}
