//! Finding a token, or anything else of the form `paxpay-KIND-1:BASE64`, in a text.
//!
//! Such a text may be wrapped over lines, and the words after it look like more Base64. Its
//! checksum tells where it ends.

use paxpay_client::{Result, require};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    ContractCopy, Error as ProtocolError, Id, Token, Verdict, ViewingKey, Voucher,
};
use zeroize::Zeroizing;

use super::cleaning::gap_at_start;

/// How many words may stand between an object and the next punctuation mark. Each is one more
/// possible end to try.
const MOST_WORDS_AFTER: usize = 256;
/// The longest text that is searched. A longer one can only be an audit proof in a file of its own,
/// and trying each possible end of it would take too long.
const MOST_BYTES_SEARCHED: usize = 256 << 10;

/// A text with its gaps (white space, invisible characters and mail quoting) removed, and the
/// offsets at which they stood.
struct Compact {
    text: Zeroizing<String>,
    gaps: Vec<usize>,
}

impl Compact {
    fn of(mut rest: &str) -> Self {
        let mut text = Zeroizing::new(String::with_capacity(rest.len()));
        let mut gaps = Vec::new();
        while let Some(c) = rest.chars().next() {
            match gap_at_start(rest) {
                0 => {
                    text.push(c);
                    rest = &rest[c.len_utf8()..];
                }
                gap => {
                    gaps.push(text.len());
                    rest = &rest[gap..];
                }
            }
        }
        Self { text, gaps }
    }

    /// Where an object that begins at `start` may end, the longest first.
    fn ends_after(&self, start: usize) -> Vec<usize> {
        let body = start + self.text[start..].find(':').map_or(0, |colon| colon + 1);
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        let longest = body + self.text[body..].bytes().take_while(is_base64).count();
        let gaps = self.gaps.iter().rev().copied();
        let shorter = gaps.filter(|gap| (body..longest).contains(gap));
        [longest]
            .into_iter()
            .chain(shorter.take(MOST_WORDS_AFTER))
            .collect()
    }

    fn read_at<T: Armored>(&self, start: usize, network: &Id) -> Result<(T, &str), ProtocolError> {
        let mut failure = None;
        for end in self.ends_after(start) {
            let text = &self.text[start..end];
            match T::from_text(text, network) {
                Ok(object) => return Ok((object, text)),
                // Only a text whose checksum holds gives this error, so the right end has been
                // found.
                Err(error @ ProtocolError::WrongNetwork(_)) => return Err(error),
                Err(error) => drop(failure.get_or_insert(error)),
            }
        }
        Err(failure.unwrap_or_else(|| ProtocolError::invalid(T::KIND, "it is empty")))
    }
}

fn prefix_of<T: Armored>() -> String {
    format!("paxpay-{}-", T::KIND.replace(' ', "-"))
}

/// Finds and decodes the one object of type `T` in the text, such as a token or a contract. This
/// checks no signature.
pub fn armored<T: Armored>(text: &str, network: &Id) -> Result<T> {
    if text.len() > MOST_BYTES_SEARCHED.min(T::MAX_TEXT_BYTES) {
        return Ok(T::from_text(text, network)?);
    }
    let (compact, prefix) = (Compact::of(text), prefix_of::<T>());
    // A file's name, such as paxpay-token-1.txt, is not the start of an object.
    let has_version = |start: &usize| {
        let rest = &compact.text[start + prefix.len()..];
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_digits.len() < rest.len() && after_digits.starts_with(':')
    };
    let places = compact.text.match_indices(&prefix).map(|(start, _)| start);
    let mut starts = places.filter(has_version);
    let Some(first) = starts.next() else {
        return Ok(T::from_text(text, network)?);
    };
    let (object, own_text) = compact.read_at(first, network)?;
    require(
        starts.all(|other| compact.text[other..].starts_with(own_text)),
        format!(
            "the text holds more than one {}; give them one at a time",
            T::KIND
        ),
    )?;
    Ok(object)
}

/// Whether the text has the start of an object of this kind.
pub fn holds<T: Armored>(text: &str) -> bool {
    text.len() <= T::MAX_TEXT_BYTES && Compact::of(text).text.contains(&prefix_of::<T>())
}

pub(super) fn is_cut_short(text: &str, network: &Id) -> bool {
    fn lacks_end<T: Armored>(text: &str, network: &Id) -> bool {
        holds::<T>(text) && armored::<T>(text, network).is_err_and(|error| error.is_damage())
    }
    lacks_end::<Token>(text, network)
        || lacks_end::<Voucher>(text, network)
        || lacks_end::<ViewingKey>(text, network)
        || lacks_end::<ContractCopy>(text, network)
        || lacks_end::<Verdict>(text, network)
}
