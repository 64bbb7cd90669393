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
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ComplianceCoin {
    /// Who can spend it.
    pub owner: Owner,
    /// Makes the coin unique, and determines its serial.
    pub rho: Rho,
    /// Counts the times that the regulator has reopened the account.
    pub generation: u32,
    /// Chooses the limits.
    pub tier: u8,
    /// All that has counted against the lifetime limit.
    pub total: u64,
    /// The commitment to its entries; zero while there are none.
    pub history: Element,
    /// What it has done in its latest period.
    pub counters: Counters,
}

/// Set in the last byte of the encoded history if counters follow. No field element has that bit, so
/// a coin without counters keeps the encoding of the first release.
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
    /// The hash whose low bits are signed.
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
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// What happened.
    pub kind: EntryKind,
    /// In minor units; never zero.
    pub amount: u64,
    /// The payee's [`hashes::payee_bits`] if the kind is `Paid`, else zero.
    pub payee: Element,
    /// Hides the entry.
    pub blinding: Element,
    /// The period that its transfer was booked in.
    pub period: Period,
    /// Whether it is a payment that is known to have funded no contract. Only relation 3 marks that.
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
    /// The history that follows `history` by these entries.
    pub fn extend_all(history: Element, entries: &[Self]) -> Element {
        entries
            .iter()
            .fold(history, |history, entry| entry.extend(history))
    }

    /// The history that follows `history` by this entry.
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
