//! Committees and their eras: who the members are, how they are numbered, how many make a quorum,
//! and the record of how one committee followed another.

use std::collections::BTreeMap;
use std::ops::Range;

use borsh::BorshSerialize;
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use super::pool_terms::{ChainAddress, write_if_pooled};
use crate::{Bytes, Id};

/// The most committees that one network can have had.
pub const MAX_ERAS: usize = 256;

/// One committee's time in office, with the range of seats that its members hold.
///
/// A validator's **seat** is its number, counted from 0 through all eras. Its **place** is its
/// number within its own committee, also from 0, and determines which share of the committee's key
/// it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Era {
    number: u32,
    first_seat: u16,
    size: u16,
}

impl Era {
    /// The era of a founding committee with `size` members.
    pub(super) fn first(size: usize) -> Self {
        Self {
            number: 1,
            first_seat: 0,
            size: u16::try_from(size).unwrap_or(u16::MAX),
        }
    }

    /// The era after this one, with `size` members.
    #[must_use]
    pub fn next(self, size: usize) -> Self {
        Self {
            number: self.number + 1,
            first_seat: self.seats().end,
            ..Self::first(size)
        }
    }

    /// The era's number, counted from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// How many members the era's committee has.
    pub fn size(self) -> usize {
        self.size.into()
    }

    /// How many members must sign a request to make it final.
    pub fn quorum(self) -> usize {
        quorum_of(self.size())
    }

    /// How many members may be faulty.
    pub fn tolerance(self) -> usize {
        self.size() - self.quorum()
    }

    /// The seats of the era's members.
    pub fn seats(self) -> Range<u16> {
        self.first_seat..self.first_seat.saturating_add(self.size)
    }

    /// The place of the validator with this seat, if it is a member.
    pub fn place_of(self, seat: u16) -> Option<usize> {
        let is_member = self.seats().contains(&seat);
        is_member.then(|| usize::from(seat - self.first_seat))
    }

    /// How many of the era's members have an entry in `by_seat`.
    pub fn count_in<T>(self, by_seat: &BTreeMap<u16, T>) -> usize {
        by_seat.range(self.seats()).count()
    }
}

/// The network file's record of one change of committee.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Succession {
    /// The hash of the resharing's transcript.
    pub(super) resharing: Id,
    /// The previous committee's signatures, indexed by place. They cover the new era's number, the
    /// resharing and the new members.
    pub(super) signatures: Vec<Bytes<64>>,
    /// The previous committee's endpoints. The latest committee signs these and `former_tls_pins`,
    /// and `signatures` does not cover them. So a former member can still move after the succession
    /// has been agreed.
    pub(super) former_endpoints: Vec<String>,
    pub(super) former_tls_pins: Vec<Vec<Bytes<32>>>,
    pub(super) validators: Vec<Member>,
}

/// The most validators that one committee can have.
pub const MAX_VALIDATORS: usize = 100;

/// The size of a quorum among `validators`, of whom under a third may be faulty.
pub fn quorum_of(validators: usize) -> usize {
    validators - validators.saturating_sub(1) / 3
}

/// A member of the committee.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// The Ed25519 key that verifies the validator's receipts and its other signed statements.
    pub receipt_key: Bytes<32>,
    /// The key that verifies the validator's shares of the signatures on coins.
    pub share_key: Bytes<{ PublicKey::BYTES }>,
    /// On a pooled network, the address of the key with which the validator consents to the pool's calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(serialize_with = "write_if_pooled")]
    pub chain_key: Option<ChainAddress>,
}
