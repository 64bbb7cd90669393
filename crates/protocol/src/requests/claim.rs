//! A claim turns an escrow coin into a payment to the winner of its contract.

use borsh::{BorshDeserialize, BorshSerialize};

use super::kind::{Authority, Kind, LockKey, Terms};
use crate::digest;
use crate::regulation::PolicyTerms;
use crate::values::Serial;

/// The public part of a claim.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Claim {
    /// The serial of the escrow coin that is claimed.
    pub serial: Serial,
}

impl Kind for Claim {
    fn terms(&self, policy: Option<PolicyTerms>) -> Terms {
        Terms::Claim(policy)
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Policy
    }

    fn lock_keys(&self) -> Vec<LockKey> {
        vec![digest("serial lock", &self.serial)]
    }

    fn serials(&self) -> Vec<Serial> {
        vec![self.serial]
    }
}
