//! Coins, compliance coins and history entries. None has `Debug`: their fields are private data.

use borsh::{BorshDeserialize, BorshSerialize};

use super::convert::{Released, twins};
pub use crate::live::{EntryKind, Signed};
use crate::{Element, Field};

/// An amount that belongs to an address.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Coin {
    /// Its kind: `change` if true, else `payment`.
    pub is_change: bool,
    /// In minor units.
    pub value: u64,
    /// `apk`.
    pub owner: Element,
    /// Makes the coin unique, and determines its serial.
    pub rho: Element,
}

/// The state of a regulated account. Each transfer spends it and creates its successor.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct ComplianceCoin {
    /// `apk`.
    pub owner: Element,
    /// Makes the coin unique, and determines its serial.
    pub rho: Element,
    /// Counts the times that the regulator has reopened the account.
    pub generation: u32,
    /// Chooses the limits.
    pub tier: u8,
    /// All that the account has paid and redeemed.
    pub total: u64,
    /// The commitment to its entries; zero while there are none.
    pub history: Element,
}

/// One link of a compliance coin's history.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Entry {
    /// What happened.
    pub kind: EntryKind,
    /// In minor units; never zero.
    pub amount: u64,
    /// The payee's [`payee_bits`](crate::hashes::payee_bits) if the kind is `Paid`, else zero.
    pub payee: Element,
    /// Hides the entry.
    pub blinding: Element,
}

twins!(Coin, ComplianceCoin, Entry);

impl Coin {
    /// The hash whose low bits are signed.
    pub fn digest(&self) -> Field {
        self.to_live().digest()
    }
}

impl ComplianceCoin {
    /// The hash whose low bits are signed.
    pub fn digest(&self) -> Field {
        self.to_live().digest()
    }
}

impl Entry {
    /// The history that follows `history` by this entry.
    pub fn extend(&self, history: Element) -> Element {
        self.to_live().extend(history)
    }
}
