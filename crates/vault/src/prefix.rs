//! Finding an id by its first digits.

use paxpay_client::{ErrorKind, Result, invalid, quoted};
use paxpay_protocol::Bytes;

use crate::{END, Index, Shelf, Transaction, damaged};

/// The shortest prefix that is accepted. With fewer digits, a typing error would too often match
/// some other id.
const FEWEST_DIGITS: usize = 4;

/// The known ids of one kind of thing, such as invoices, each of `N` bytes. The string names that
/// kind in the stored format and in error messages.
#[derive(Clone, Copy)]
pub struct Ids<const N: usize>(pub &'static str);

impl<const N: usize> Ids<N> {
    fn shelf(self) -> Shelf {
        Shelf::of("ids", &self.0)
    }

    /// Makes an id known, so that its first digits find it.
    pub fn add(self, store: &Transaction, id: &Bytes<N>) -> Result<()> {
        Index(store).put(self.shelf(), &id.0, 0)
    }

    /// Finds the one known id that begins with the hexadecimal digits in `text`. A whole id is
    /// returned as it is, even if it is not known.
    pub fn find(self, store: &Transaction, text: &str) -> Result<Bytes<N>> {
        let (what, digits, width) = (self.0, text.trim().trim_end_matches('…'), 2 * N);
        let is_prefix = (1..width).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_prefix {
            return Ok(text.parse()?);
        }
        if digits.len() < FEWEST_DIGITS {
            return Err(invalid(format!(
                "give at least {FEWEST_DIGITS} hexadecimal digits of the id"
            )));
        }
        let lowest: Bytes<N> = format!("{digits:0<width$}").parse()?;
        let highest: Bytes<N> = format!("{digits:f<width$}").parse()?;
        let end = [&highest.0[..], END].concat();
        match &Index(store).range(self.shelf(), &lowest.0[..]..&end[..], 2)?[..] {
            [(id, _)] => Bytes::from_slice(id, "id").map_err(|_| damaged()),
            [] => Err(ErrorKind::NotFound.because(format!(
                "no known {what} has an id that begins with {}",
                quoted(digits)
            ))),
            _ => Err(invalid(format!(
                "more than one {what} has an id that begins with {}; give more digits",
                quoted(digits)
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::Secret;

    use super::*;
    use crate::Vault;

    #[test]
    fn only_a_unique_prefix_of_four_digits_or_more_names_an_id() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault::beside(&folder.path().join("key"), &Secret([1; 32]), &[]).unwrap();
        let check = |store: &Transaction| {
            let ids = Ids::<4>("thing");
            for id in ["abcd0000", "abcdffff", "abce1234"] {
                ids.add(store, &id.parse()?)?;
            }
            let find = |text| {
                ids.find(store, text)
                    .map(|id| id.to_string())
                    .map_err(|error| error.kind())
            };
            assert_eq!(find("abcd0"), Ok("abcd0000".into()));
            assert_eq!(find(" ABCDF "), Ok("abcdffff".into()));
            assert_eq!(find("abce…"), Ok("abce1234".into()));
            assert_eq!(find("11111111"), Ok("11111111".into()));
            assert_eq!(find("abcf"), Err(ErrorKind::NotFound));
            for refused in ["abcd", "abc", "", "abcx", "abcd00000"] {
                assert_eq!(find(refused), Err(ErrorKind::InvalidInput), "{refused}");
            }
            Ok(())
        };
        vault.write(check).unwrap();
    }
}
