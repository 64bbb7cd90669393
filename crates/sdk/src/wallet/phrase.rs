//! The recovery phrase: BIP-39 in English, with no passphrase of its own.

use std::{fmt, str::FromStr};

use bip39::{Language, Mnemonic};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::payment::check_text;
use crate::{Error, Result};
use paxpay_client::internal::invalid;

/// The words from which a wallet can be restored whole. Whoever has them has the money.
#[derive(Clone)]
pub struct Phrase(Mnemonic);

impl Phrase {
    pub(super) fn generate() -> Result<Self> {
        Mnemonic::from_entropy(&*Zeroizing::new(rand::random::<[u8; 32]>()))
            .map(Self)
            .map_err(|cause| invalid(cause.to_string()))
    }

    pub(super) fn seed(&self) -> Zeroizing<[u8; 64]> {
        Zeroizing::new(self.0.to_seed_normalized(""))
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

impl FromStr for Phrase {
    type Err = Error;

    /// Takes any case and spacing, and ignores punctuation and numbering. An error names a wrong
    /// word by its position only.
    fn from_str(text: &str) -> Result<Self> {
        check_text("phrase", text, 4096)?;
        let mut lower = Zeroizing::new(String::with_capacity(4 * text.len()));
        lower.extend(text.nfkc().flat_map(char::to_lowercase));
        let words = Zeroizing::new(
            lower
                .split(|c: char| !c.is_alphabetic())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
        );
        Mnemonic::parse_in_normalized(Language::English, &words)
            .map(Self)
            .map_err(|error| {
                invalid(match error {
                    bip39::Error::UnknownWord(index) => {
                        format!("word {} of the phrase is not in the word list", index + 1)
                    }
                    bip39::Error::BadWordCount(count) => {
                        format!("a phrase has 24 words, and this has {count}")
                    }
                    _ => "the phrase's checksum fails: a word is wrong or out of order".into(),
                })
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
