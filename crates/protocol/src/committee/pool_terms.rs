//! What the network file says of a pool on a chain. "A pool on a chain" in `docs/protocol.md` has the design.

use std::str::FromStr;
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use crate::{Bytes, Error};

const MAX_TOKEN_DECIMALS: u8 = 36;

/// An address on an Ethereum chain. Its text has no checksum here; `paxpay-contract` reads what people paste.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct ChainAddress(pub [u8; 20]);

impl ChainAddress {
    /// The address that nobody has the key of.
    pub const ZERO: Self = Self([0; 20]);
}

impl fmt::Display for ChainAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{}", Bytes(self.0))
    }
}

impl From<ChainAddress> for String {
    fn from(address: ChainAddress) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for ChainAddress {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        let digits = text.strip_prefix("0x").unwrap_or_default();
        Bytes::from_str(digits).map(|bytes| Self(bytes.0))
    }
}

/// The terms of a pooled network, which never change. Amounts are in the asset's minor units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct PoolTerms {
    /// The chain's id, as in EIP-155.
    pub chain_id: u64,
    /// The ERC-20 token that backs the money.
    pub token: ChainAddress,
    /// The token's decimals. One whole unit of the token is one whole unit of the asset.
    pub token_decimals: u8,
    /// The largest deposit or withdrawal.
    pub largest: u64,
    /// The most that the pool pays to withdrawals in one day.
    pub daily_cap: u64,
    /// Keccak-256 of the contract's creation code, from which the pool's address follows.
    pub code_hash: Bytes<32>,
}

impl PoolTerms {
    /// Refuses terms that no pool can have, for an asset with this many decimals.
    pub fn check(&self, decimals: u8) -> Result<(), Error> {
        let require = |condition, cause: &str| Error::unless(condition, "pool", cause);
        // TOML has no larger integers.
        let numbers = 1..=i64::MAX.unsigned_abs();
        require(
            numbers.contains(&self.chain_id),
            "the chain's id must be from 1 to 2^63 - 1",
        )?;
        require(
            self.token != ChainAddress::ZERO,
            "the token cannot be the zero address",
        )?;
        require(
            (decimals..=MAX_TOKEN_DECIMALS).contains(&self.token_decimals),
            &format!(
                "the token needs at least the asset's {decimals} decimals, and at most {MAX_TOKEN_DECIMALS}"
            ),
        )?;
        require(
            numbers.contains(&self.largest) && numbers.contains(&self.daily_cap),
            "its limits must be from 1 to 2^63 - 1 minor units",
        )?;
        require(
            self.largest <= self.daily_cap,
            "its daily cap cannot be below its largest amount, which could then never leave",
        )
    }
}

/// Encodes a value that only a pooled network has. Its absence adds no byte, so no other network's hashes change.
pub fn write_if_pooled<T: BorshSerialize>(
    value: &Option<T>,
    writer: &mut impl io::Write,
) -> io::Result<()> {
    value.iter().try_for_each(|value| value.serialize(writer))
}
