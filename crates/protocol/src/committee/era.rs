//! One committee's time, and the record of how it followed the one before.
//!
//! A member of a committee, and how many of them it takes to decide.

use std::collections::BTreeMap;
use std::ops::Range;

use borsh::BorshSerialize;
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Id};

/// The most committees that one network can have had.
pub const MAX_ERAS: usize = 256;

/// Which validators make one committee.
///
/// A validator's **seat** is its number, counted from 0 through all eras. Its **place** is its number
/// within its own committee, which is what its share of the key goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Era {
    number: u32,
    first_seat: u16,
    size: u16,
}

impl Era {
    /// The founding committee's.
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

    /// Its number, counted from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// How many members it has.
    pub fn size(self) -> usize {
        self.size.into()
    }

    /// How many of them make a request final.
    pub fn quorum(self) -> usize {
        quorum_of(self.size())
    }

    /// How many of them may be faulty.
    pub fn tolerance(self) -> usize {
        self.size() - self.quorum()
    }

    /// Its members' seats.
    pub fn seats(self) -> Range<u16> {
        self.first_seat..self.first_seat.saturating_add(self.size)
    }

    /// The place of the validator with this seat, if it is a member.
    pub fn place_of(self, seat: u16) -> Option<usize> {
        let is_member = self.seats().contains(&seat);
        is_member.then(|| usize::from(seat - self.first_seat))
    }

    /// How many of its members are among the keys.
    pub fn count_in<T>(self, by_seat: &BTreeMap<u16, T>) -> usize {
        by_seat.range(self.seats()).count()
    }
}

/// A committee that has followed another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Succession {
    /// The hash of the resharing's transcript.
    pub(super) resharing: Id,
    /// By place in the committee before. They cover the era's number, the resharing and the members.
    pub(super) signatures: Vec<Bytes<64>>,
    /// Where the committee before is reached. The latest committee signs these two, so a former
    /// member can still move after the succession has been agreed.
    pub(super) former_endpoints: Vec<String>,
    pub(super) former_tls_pins: Vec<Vec<Bytes<32>>>,
    pub(super) validators: Vec<Member>,
}

/// The largest committee.
pub const MAX_VALIDATORS: usize = 100;

/// The size of a quorum among `validators`, of whom under a third may be faulty.
pub fn quorum_of(validators: usize) -> usize {
    validators - validators.saturating_sub(1) / 3
}

/// A member of the committee.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// Verifies its receipts.
    pub receipt_key: Bytes<32>,
    /// Verifies its signature shares.
    pub share_key: Bytes<{ PublicKey::BYTES }>,
}
