//! Heads, by which a validator finds out that its store was replaced with an older copy.
//!
//! Each validator signs how far its store has come, and leaves that with its peers, who show it
//! back later. See "Rollbacks" in `docs/protocol.md`.

use borsh::{BorshDeserialize, BorshSerialize};

use super::checked::CheckedNetwork;
use crate::crypto::{Purpose, Signer};
use crate::{Bytes, Id};

/// How far a validator's store has come. Extents compare field by field, in order, and a store's
/// extent never falls unless the store is rolled back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Extent {
    /// A count that rises with each recovery, after which the log may rightly be shorter.
    pub recoveries: u64,
    /// The number of entries in the log.
    pub length: u64,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// A hash of the last entry's id and time, or zeros. The hash exposes a log that was rolled
    /// back and has since grown to the same length.
    pub last_entry: Id,
}

/// An [`Extent`] that its validator has signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Head {
    /// What was signed.
    pub extent: Extent,
    /// The signature on `extent`, made with the validator's receipt key.
    pub signature: Bytes<64>,
}

impl Head {
    /// Signs `extent`.
    pub fn new(extent: Extent, signer: &Signer, network: &Id) -> Self {
        Self {
            extent,
            signature: signer.sign(Purpose::Head, network, &extent),
        }
    }

    /// Whether the validator with this seat has signed the head.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        network.has_signed(seat, Purpose::Head, &self.extent, &self.signature)
    }
}

/// Whether a validator has found all that its peers can tell it of the past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Completeness {
    /// The validator's log has every request that it has signed, but it is still collecting the
    /// certificates.
    Filling,
    /// The validator has been recovered after losing its store, and its log may still lack final
    /// requests.
    Rebuilding,
    /// The validator has signed every certified request that it has found, and keeps the
    /// certificates.
    Whole,
}

/// What a validator tells a peer that shows it a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heads {
    /// The answering validator's own head.
    pub own: Head,
    /// The caller's latest head that the answering validator holds.
    pub callers: Option<Head>,
    /// Whether the answering validator's log and certificates can be relied on.
    pub completeness: Completeness,
}
