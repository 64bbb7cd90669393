//! Coins, compliance coins and history entries. None has `Debug`: their fields are private data.

use std::io;

use crate::regulation::{Counters, Period, TIERS};
use crate::version::{Version, too_new, write_with};
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;

use crate::crypto::hashes;
use crate::values::{Owner, Rho};
use crate::{Bytes, Element, Error, Field};

/// An amount that belongs to an address.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Coin {
    /// Whether the coin is a sender's own change. Any other coin is a `payment` coin, whose
    /// spending counts as intake and enters the history.
    pub is_change: bool,
    /// The coin's value, in minor units.
    pub value: u64,
    /// The owner who can spend the coin.
    pub owner: Owner,
    /// Makes the coin unique, and determines its serial.
    pub rho: Rho,
}

impl Coin {
    /// The coin's hash, whose low bits the committee signs.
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
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ComplianceCoin {
    /// The account's holder, who alone can spend the coin.
    pub owner: Owner,
    /// Makes the coin unique, and determines its serial.
    pub rho: Rho,
    /// Counts the times that the regulator has reopened the account.
    pub generation: u32,
    /// The account's tier, which selects its limits in the policy.
    pub tier: u8,
    /// All that has counted against the lifetime limit.
    pub total: u64,
    /// The hash chain over the account's history entries, or zero while there are none.
    pub history: Element,
    /// What the account has sent and taken in during its latest period, and in how many transfers.
    pub counters: Counters,
}

/// This bit is set in the last byte of the encoded history if counters follow. No field element has
/// the bit, so a coin without counters keeps the encoding that it has under relation 1.
const HAS_COUNTERS: u8 = 0x80;

impl BorshSerialize for ComplianceCoin {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (self.owner, self.rho, self.generation, self.tier, self.total).serialize(writer)?;
        let mut history = self.history.to_bytes();
        if self.counters == Counters::default() {
            return history.serialize(writer);
        }
        history[47] |= HAS_COUNTERS;
        (history, self.counters).serialize(writer)
    }
}

impl BorshDeserialize for ComplianceCoin {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (owner, rho, generation, tier, total) = BorshDeserialize::deserialize_reader(reader)?;
        // A higher tier would carry into the period's bits, and give one digest a second reading.
        if usize::from(tier) >= TIERS {
            return Err(io::Error::other("there is no such tier"));
        }
        let (mut history, mut counters) =
            (<[u8; 48]>::deserialize_reader(reader)?, Counters::default());
        if history[47] & HAS_COUNTERS != 0 {
            history[47] ^= HAS_COUNTERS;
            counters = Counters::deserialize_reader(reader)?;
            if counters == Counters::default() {
                return Err(io::Error::other("counters of zero must be left out"));
            }
        }
        let history = Element::from_slice(&history, "field element").map_err(io::Error::other)?;
        Ok(Self {
            owner,
            rho,
            generation,
            tier,
            total,
            history,
            counters,
        })
    }
}

impl ComplianceCoin {
    /// The coin's hash, whose low bits the committee signs.
    pub fn digest(&self) -> Field {
        let standing =
            hashes::standing(self.total.into(), self.generation.into(), self.tier.into())
                + hashes::counters(self.counters.fields());
        hashes::compliance_coin(
            self.owner.field(),
            self.rho.field(),
            standing,
            self.history.0,
        )
    }
}

/// A [`Coin`] or a [`ComplianceCoin`], with the committee's signature on it.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Signed<C> {
    /// The coin.
    pub coin: C,
    /// The committee's signature. It stays encoded, since decoding takes two square roots and few
    /// uses need the points.
    pub signature: Bytes<{ Signature::BYTES }>,
}

impl<C> Signed<C> {
    /// Pairs a coin with a signature, without verifying the signature.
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

/// What a history entry records. The discriminants enter the entry's hash, so they must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[borsh(use_discriminant = true)]
pub enum EntryKind {
    /// A payment made.
    Paid = 1,
    /// A redemption.
    Redeemed = 2,
    /// A received payment, which is recorded when its coin is spent.
    Received = 3,
}

/// One link of a compliance coin's history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// What happened.
    pub kind: EntryKind,
    /// The amount, in minor units. It is never zero.
    pub amount: u64,
    /// The payee's [`hashes::payee_bits`] if the kind is `Paid`, else zero.
    pub payee: Element,
    /// The random value that hides the entry in the history's hash.
    pub blinding: Element,
    /// The period that the entry's transfer was booked in.
    pub period: Period,
    /// Whether the entry is a payment that is known to have funded no contract. Only relation 3
    /// marks entries so.
    pub is_outright: bool,
}

impl BorshSerialize for Entry {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        if self.is_outright {
            Version::THIRD.write_before(&(self.kind, self.period), writer)?;
        } else {
            let period = Some(self.period).filter(|period| *period != Period::NONE);
            write_with(&self.kind, period, writer)?;
        }
        (self.amount, self.payee, self.blinding).serialize(writer)
    }
}

impl BorshDeserialize for Entry {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (version, kind) = Version::read_before(reader)?;
        let period = match version {
            Version::FIRST => Period::NONE,
            Version::SECOND | Version::THIRD => Period::deserialize_reader(reader)?,
            _ => return Err(too_new()),
        };
        if version == Version::SECOND && period == Period::NONE {
            return Err(io::Error::other("a period of zero must be left out"));
        }
        let (amount, payee, blinding) = BorshDeserialize::deserialize_reader(reader)?;
        Ok(Self {
            kind,
            amount,
            payee,
            blinding,
            period,
            is_outright: version == Version::THIRD,
        })
    }
}

impl Entry {
    /// The history's hash after `entries` are appended to `history`.
    pub fn extend_all(history: Element, entries: &[Self]) -> Element {
        entries
            .iter()
            .fold(history, |history, entry| entry.extend(history))
    }

    /// The history's hash after this entry is appended to `history`.
    pub fn extend(&self, history: Element) -> Element {
        let entry = hashes::entry(
            self.amount.into(),
            self.kind as u8,
            self.payee.0,
            self.period.field(),
            self.is_outright,
        );
        Element(hashes::extend_history(history.0, entry, self.blinding.0))
    }
}
