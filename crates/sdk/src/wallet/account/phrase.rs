//! The recovery phrase: BIP-39 in English, with no passphrase of its own.

use std::fmt;
use std::str::FromStr;

use bip39::{Language, Mnemonic};
use paxpay_client::{Error, Result, invalid, require};
use paxpay_common::check_text;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

/// How many words a phrase has that PaxPay generates.
const WORDS: usize = 24;
/// How many lines and sentences are looked through for a phrase.
const MOST_BOUNDS: usize = 128;

/// The words from which a wallet can be restored whole. Whoever has them has the money.
#[derive(Clone)]
pub struct Phrase(Mnemonic);

impl Phrase {
    pub(crate) fn generate() -> Result<Self> {
        Mnemonic::from_entropy(&*Zeroizing::new(rand::random::<[u8; 32]>()))
            .map(Self)
            .map_err(|cause| invalid(cause.to_string()))
    }

    pub(crate) fn seed(&self) -> Zeroizing<[u8; 64]> {
        Zeroizing::new(self.0.to_seed_normalized(""))
    }

    /// A warning for the owner, if the phrase is shorter than those that PaxPay generates. Half of
    /// a phrase has a valid checksum in one case out of 16, and then restores an empty wallet.
    pub fn warning(&self) -> Option<String> {
        let count = self.0.word_count();
        (count < WORDS).then(|| {
            format!(
                "this phrase has {count} words, and those that PaxPay makes have {WORDS}. If some \
                 are missing, this is another wallet: restore again with all of them, into a new \
                 folder"
            )
        })
    }

    /// The words, with single spaces between them.
    pub fn words(&self) -> Zeroizing<String> {
        Zeroizing::new(self.0.words().collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Debug for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Phrase(..)")
    }
}

/// The BIP-39 word that `word` stands for. Each word in the list is identified by its first four
/// letters, so a word may be cut short.
fn listed(word: &str) -> Option<&'static str> {
    let mut candidates = Language::English.words_by_prefix_iter(word);
    let is_meant = |candidate: &&str| *candidate == word || word.len() >= 4;
    candidates.next().filter(is_meant)
}

fn runs_of(text: &str, belongs: fn(char) -> bool) -> impl Iterator<Item = &str> {
    text.split(move |c| !belongs(c))
        .filter(|run| !run.is_empty())
}

/// The words of a text. If each has a number, as on a card with two columns, they come in the order
/// of their numbers.
fn ordered_words(text: &str) -> Result<Vec<&str>> {
    let words: Vec<_> = runs_of(text, char::is_alphabetic).collect();
    let number_of = |digits: &str| digits.parse().unwrap_or(usize::MAX);
    let numbers: Vec<usize> = runs_of(text, |c| c.is_ascii_digit())
        .map(number_of)
        .collect();
    // A count that starts again, as on a card's second side, leaves the words as they stand.
    let follows = |pair: &[usize]| pair[1] == 1 || pair[1].checked_sub(1) == Some(pair[0]);
    if numbers.len() != words.len() || numbers.windows(2).all(follows) {
        return Ok(words);
    }
    let word_numbered = |wanted: usize| {
        let place = numbers.iter().position(|number| *number == wanted);
        let missing = || {
            invalid(format!(
                "the words are numbered, and none has the number {wanted}"
            ))
        };
        place.map(|place| words[place]).ok_or_else(missing)
    };
    (1..=words.len()).map(word_numbered).collect()
}

/// Parses a phrase from `text`, which must be in lower case and hold nothing but the phrase.
fn read_words(text: &str) -> Result<Phrase> {
    let mut words = Zeroizing::new(String::with_capacity(3 * text.len()));
    for (number, word) in (1..).zip(ordered_words(text)?) {
        let unknown = || {
            invalid(format!(
                "word {number} of the phrase is not in the word list"
            ))
        };
        words.push_str(listed(word).ok_or_else(unknown)?);
        words.push(' ');
    }
    let mnemonic = Mnemonic::parse_in_normalized(Language::English, &words);
    mnemonic.map(Phrase).map_err(|error| match error {
        bip39::Error::BadWordCount(count) => {
            invalid(format!("a phrase has {WORDS} words, and this has {count}"))
        }
        _ => invalid("the phrase's checksum fails: a word is wrong or out of order"),
    })
}

/// The stretches of a text that could be a phrase between a label and a remark: each begins and ends
/// at a line break, a colon, a quote or a full stop.
fn stretches(text: &str) -> impl Iterator<Item = &str> {
    let marks = text.match_indices(['\n', '\r', ':', '.', '"', '“', '”', '(', ')']);
    let mut bounds = vec![0];
    // Punctuation after a word's number does not end a stretch, since that would separate the
    // number from its word.
    let is_bound = |(at, mark): &(usize, &str)| {
        mark.contains(['\n', '\r']) || !text[..*at].ends_with(|c: char| c.is_ascii_digit())
    };
    bounds.extend(marks.filter(is_bound).map(|(at, _)| at).take(MOST_BOUNDS));
    bounds.push(text.len());
    let pairs = (0..bounds.len()).flat_map(|end| (0..end).map(move |start| (start, end)));
    let pairs: Vec<_> = pairs
        .map(|(start, end)| &text[bounds[start]..bounds[end]])
        .collect();
    pairs.into_iter().filter(|stretch| {
        runs_of(stretch, char::is_alphabetic)
            .take(WORDS + 1)
            .count()
            == WORDS
    })
}

impl FromStr for Phrase {
    type Err = Error;

    /// Takes any case, spacing and punctuation, words cut to four letters, numbered words in any
    /// order, and a label or a remark around all 24. An error names a wrong word by its position only.
    fn from_str(text: &str) -> Result<Self> {
        check_text("phrase", text, 4096)?;
        let mut lower = Zeroizing::new(String::with_capacity(4 * text.len()));
        let visible = text.nfkc().filter(|c| *c != '\u{ad}');
        lower.extend(visible.flat_map(char::to_lowercase));
        read_words(&lower).or_else(|error| {
            let mut found = stretches(&lower).filter_map(|stretch| read_words(stretch).ok());
            let first = found.next().ok_or(error)?;
            let is_alone = found.all(|other| other.0 == first.0);
            require(is_alone, "the text holds more than one phrase").map(|()| first)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_case_or_spacing_is_read_and_a_wrong_word_is_named_by_position() {
        let words = Phrase(Mnemonic::from_entropy(&[9; 32]).unwrap()).words();
        let numbered: String = (1..)
            .zip(words.split(' '))
            .map(|(number, word)| format!("{number}.\u{a0}{word},\r\n"))
            .collect();
        for typed in [
            format!("\u{feff} {}\t", words.to_uppercase().replace(' ', "  ")),
            numbered,
        ] {
            assert_eq!(typed.parse::<Phrase>().unwrap().words(), words);
        }
        let mut wrong: Vec<_> = words.split(' ').collect();
        wrong.swap(0, 1);
        assert!(
            wrong
                .join(" ")
                .parse::<Phrase>()
                .unwrap_err()
                .to_string()
                .contains("checksum")
        );
        wrong[6] = "paxpay";
        assert_eq!(
            wrong.join(" ").parse::<Phrase>().unwrap_err().to_string(),
            "word 7 of the phrase is not in the word list"
        );
    }
}
