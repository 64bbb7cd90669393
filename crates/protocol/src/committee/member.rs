//! A member of a committee, and how many of them it takes to decide.

use borsh::BorshSerialize;
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use crate::Bytes;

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
