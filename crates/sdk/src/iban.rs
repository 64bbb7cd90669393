//! Catching a mistyped IBAN in the words that say where a redemption is to be paid.

use iban::{Iban, ParseIbanError};

/// The shortest and the longest IBAN.
const LENGTHS: std::ops::RangeInclusive<usize> = 15..=34;
/// An IBAN has at least so many digits, and a postal code with a street's name has fewer.
const FEWEST_DIGITS: usize = 10;

fn begins_like_one(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..]
    )
}

/// A creditor's reference such as `RF18 5390 0754 7034` has the same checksum, and names no country.
fn is_sound(candidate: &str) -> bool {
    matches!(
        candidate.parse::<Iban>(),
        Ok(_) | Err(ParseIbanError::UnknownCountry(_))
    )
}

/// Says what is wrong if the text holds something that looks like an IBAN, and is none. Any other text
/// passes, since not every account has one.
pub(crate) fn iban_problem(text: &str) -> Option<String> {
    let text = text.to_ascii_uppercase();
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let words: Vec<_> = words
        .map(|word| word.strip_prefix("IBAN").unwrap_or(word))
        .collect();
    let mut start = 0;
    while start < words.len() {
        // Nothing marks the end of an IBAN that is written in groups, so each end is tried.
        let mut candidates: Vec<_> = (start + 1..=words.len())
            .map(|end| (end, words[start..end].concat()))
            .collect();
        candidates.retain(|(_, joined)| begins_like_one(joined) && LENGTHS.contains(&joined.len()));
        let has_digits =
            |joined: &str| joined.bytes().filter(u8::is_ascii_digit).count() >= FEWEST_DIGITS;
        if let Some((end, _)) = candidates.iter().find(|(_, joined)| is_sound(joined)) {
            start = *end;
        } else if let Some((_, joined)) = candidates.iter().find(|(_, joined)| has_digits(joined))
            && (begins_like_one(words[start]) || start == 0)
        {
            return Some(format!(
                "the IBAN that begins with {} is mistyped: its check digits or its length are wrong",
                &joined[..4]
            ));
        } else {
            start += 1;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::iban_problem;

    #[test]
    fn an_iban_passes_however_it_is_written_and_so_does_other_text() {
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
        ] {
            assert_eq!(iban_problem(text), None, "{text}");
        }
    }

    #[test]
    fn a_wrong_missing_doubled_or_swapped_digit_is_caught() {
        let good = "DE89370400440532013000";
        for place in 4..good.len() - 1 {
            let (before, digit, next, after) = (
                &good[..place],
                &good[place..=place],
                &good[place + 1..=place + 1],
                &good[place + 2..],
            );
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
