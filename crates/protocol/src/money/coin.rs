//! Coins, compliance coins and history entries. None has `Debug`: their fields are private data.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;

use crate::crypto::hashes;
use crate::values::{Owner, Rho};
use crate::{Bytes, Element, Error, Field};

/// An amount that belongs to an address.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Coin {
    /// Its kind: `change` if true, else `payment`.
    pub is_change: bool,
    /// In minor units.
    pub value: u64,
    /// Who can spend it.
    pub owner: Owner,
    /// Makes the coin unique, and determines its serial.
    pub rho: Rho,
}

impl Coin {
    /// The hash whose low bits are signed.
    pub fn digest(&self) -> Field {
        hashes::coin(
            self.owner.field(),
            self.rho.field(),
            self.value.into(),
            self.is_change,
        )
    }
}

/// The state of a regulated account. Each transfer spends it and creates its successor.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct ComplianceCoin {
    /// Who can spend it.
    pub owner: Owner,
    /// Makes the coin unique, and determines its serial.
    pub rho: Rho,
    /// Counts the times that the regulator has reopened the account.
    pub generation: u32,
    /// Chooses the limits.
    pub tier: u8,
    /// All that the account has paid and redeemed.
    pub total: u64,
    /// The commitment to its entries; zero while there are none.
    pub history: Element,
}

impl ComplianceCoin {
    /// The hash whose low bits are signed.
    pub fn digest(&self) -> Field {
        let standing =
            hashes::standing(self.total.into(), self.generation.into(), self.tier.into());
        hashes::compliance_coin(
            self.owner.field(),
            self.rho.field(),
            standing,
            self.history.0,
        )
    }
}

/// A coin of either sort with the committee's signature.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Signed<C> {
    /// The coin.
    pub coin: C,
    /// Kept encoded, since decoding takes two square roots and few uses need it.
    pub signature: Bytes<{ Signature::BYTES }>,
}

impl<C> Signed<C> {
    /// Pairs them. This checks nothing.
    pub fn new(coin: C, signature: &Signature) -> Self {
        Self {
            coin,
            signature: Bytes(signature.to_bytes()),
        }
    }

    /// The decoded signature.
    pub fn signature(&self) -> Result<Signature, Error> {
        Signature::from_bytes(&self.signature.0).map_err(|cause| Error::invalid("coin", cause))
    }
}

/// What a history entry records. The numbers enter its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[borsh(use_discriminant = true)]
pub enum EntryKind {
    /// A payment made.
    Paid = 1,
    /// A redemption.
    Redeemed = 2,
    /// A `payment` coin spent.
    Received = 3,
}

/// One link of a compliance coin's history.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Entry {
    /// What happened.
    pub kind: EntryKind,
    /// In minor units; never zero.
    pub amount: u64,
    /// The payee's [`hashes::payee_bits`] if the kind is `Paid`, else zero.
    pub payee: Element,
    /// Hides the entry.
    pub blinding: Element,
}

impl Entry {
    /// The history that follows `history` by these entries.
    pub fn extend_all(history: Element, entries: &[Self]) -> Element {
        entries
            .iter()
            .fold(history, |history, entry| entry.extend(history))
    }

    /// The history that follows `history` by this entry.
    pub fn extend(&self, history: Element) -> Element {
        let entry = hashes::entry(self.amount.into(), self.kind as u8, self.payee.0);
        Element(hashes::extend_history(history.0, entry, self.blinding.0))
    }
}
