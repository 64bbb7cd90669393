//! Addresses, in bech32m.

use std::fmt;
use std::str::FromStr;

use bech32::primitives::decode::CheckedHrpstring;
use bech32::{Bech32m, Hrp};
use borsh::{BorshDeserialize, BorshSerialize};

use crate::armor::NetworkTag;
use crate::values::Owner;
use crate::{Bytes, Error, Id, decode, encode};

const PREFIX: Hrp = Hrp::parse_unchecked("pax");
const VERSION: u8 = 1;
const WHAT: &str = "address";

/// The two public keys of a wallet.
#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Payee {
    /// `apk`, the public half of the spending key. Locks, sanctions and histories know a wallet by
    /// this key alone.
    pub owner: Owner,
    /// The X25519 key to which notes for the wallet are encrypted.
    pub note_key: Bytes<32>,
}

/// Where a wallet is paid. `Display` writes it out; `Debug` keeps it out of logs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    network: NetworkTag,
    payee: Payee,
}

impl Address {
    /// The address of `payee` on one network.
    pub fn new(network: NetworkTag, payee: Payee) -> Self {
        Self { network, payee }
    }

    /// The wallet's public keys. Fails if the address is for another network.
    pub fn payee(&self, network: &Id) -> Result<Payee, Error> {
        self.network.expect(network, WHAT).map(|()| self.payee)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bech32::encode_to_fmt::<Bech32m, _>(
            f,
            PREFIX,
            &encode(&(VERSION, self.network, self.payee)),
        )
        .map_err(|_| fmt::Error)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Address(..)")
    }
}

impl serde::Serialize for Address {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        Error::unless(text.len() <= 1023, WHAT, "it is far too long")?;
        let text = text.to_ascii_lowercase();
        Error::unless(
            text.starts_with("pax1"),
            WHAT,
            "it does not begin with `pax1`",
        )?;
        let checked = CheckedHrpstring::new::<Bech32m>(&text)
            .map_err(|_| Error::invalid(WHAT, "its checksum fails: it is mistyped or cut short"))?;
        let bytes: Vec<u8> = checked.byte_iter().collect();
        if let Some(version) = bytes.first().filter(|version| **version != VERSION) {
            return Err(Error::UnknownVersion {
                what: WHAT,
                version: u32::from(*version),
            });
        }
        let (_, network, payee): (u8, _, _) = decode(&bytes, WHAT)?;
        let address = Self { network, payee };
        Error::unless(
            address.to_string() == text,
            WHAT,
            "it is not in its canonical form",
        )?;
        Ok(address)
    }
}
