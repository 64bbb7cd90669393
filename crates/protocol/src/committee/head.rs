//! A validator's signed word on how far its store has come, by which a rollback is found.

use borsh::{BorshDeserialize, BorshSerialize};

use super::checked::CheckedNetwork;
use crate::crypto::{Purpose, Signer};
use crate::{Bytes, Id};

/// How far a store has come. Unless the store is rolled back, this only ever rises, in the order of its
/// fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Extent {
    /// Rises with each recovery, after which the log may rightly be shorter.
    pub recoveries: u64,
    /// The number of entries in the log.
    pub length: u64,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// A hash of the last entry's id and time, or zeros. It shows a log that was rolled back and has grown
    /// again.
    pub last_entry: Id,
}

/// An [`Extent`] that its validator has signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Head {
    /// What was signed.
    pub extent: Extent,
    /// By the validator's receipt key.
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

    /// Whether the validator with this seat has signed it.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        network.has_signed(seat, Purpose::Head, &self.extent, &self.signature)
    }
}

/// Whether a validator has found all that its peers can tell it of the past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Completeness {
    /// Its log lacks nothing that it has signed, and it is still collecting the certificates.
    Filling,
    /// It has been recovered, and its log may lack final requests.
    Rebuilding,
    /// It has signed every certified request that it has found, and keeps the certificates.
    Whole,
}

/// What a validator tells a peer that shows it a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heads {
    /// Its own head.
    pub own: Head,
    /// The latest head of the caller's that it has read.
    pub callers: Option<Head>,
    /// Whether its log and its certificates can be relied on.
    pub completeness: Completeness,
}
