//! Addresses and hexadecimal, as people paste and read them.

use alloy_primitives::{Address, hex};
use paxpay_protocol::{ChainAddress, Error};

const WHAT: &str = "chain address";

/// The address with the capitals of EIP-55, by which a mistyped one shows.
pub fn checksummed(address: ChainAddress) -> String {
    Address::new(address.0).to_checksum(None)
}

/// Reads `0x` and an even number of digits. White space is ignored, since long values get wrapped.
pub fn read_hex(text: &str, what: &'static str) -> Result<Vec<u8>, Error> {
    let compact: String = text
        .split(|c: char| c.is_whitespace() || c == '\u{feff}')
        .collect();
    hex::decode(compact).map_err(|_| Error::invalid(what, "write it as 0x and hexadecimal digits"))
}

/// Reads an address. One with mixed capitals must have the checksum of EIP-55.
pub fn read_address(text: &str) -> Result<ChainAddress, Error> {
    let text = text.trim();
    let address = ChainAddress::try_from(text.to_owned())
        .map_err(|_| Error::invalid(WHAT, "write it as 0x and 40 hexadecimal digits"))?;
    let is_of_one_case = text == text.to_lowercase() || text[2..] == text[2..].to_uppercase();
    Error::unless(
        is_of_one_case || text == checksummed(address),
        WHAT,
        "its capitals do not fit its checksum, so it is mistyped",
    )?;
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_with_mixed_capitals_must_have_its_checksum() {
        let right = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";
        for text in [right.into(), format!(" {right}\r\n"), right.to_lowercase()] {
            assert_eq!(checksummed(read_address(&text).unwrap()), right);
        }
        for text in [
            &right.replace("6053", "6035"),
            &right[2..],
            &right[..41],
            "0xé",
            "",
        ] {
            assert!(read_address(text).is_err(), "{text}");
        }
    }
}
