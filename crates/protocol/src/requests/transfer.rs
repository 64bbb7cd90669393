//! A transfer spends coins, and makes new ones of the same value.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};

use super::circuit::Shape;
use super::kind::{Authority, Kind, LockKey, Terms};
use crate::regulation::PolicyTerms;
use crate::values::Serial;
use crate::{Error, digest};

/// The public part of a transfer.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Transfer {
    /// The transfer's shape, which fixes its numbers of slots.
    pub shape: Shape,
    /// One serial per input slot, and then the compliance coin's on a regulated network.
    pub serials: Vec<Serial>,
    /// The amount given back to the issuer.
    pub redeemed: u64,
    /// The sender's plan for this transfer, which only the sender can open.
    pub self_note: Vec<u8>,
}

impl Kind for Transfer {
    fn terms(&self, policy: Option<PolicyTerms>) -> Terms {
        Terms::Transfer {
            shape: self.shape,
            redeemed: self.redeemed,
            policy,
        }
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Policy
    }

    fn lock_keys(&self) -> Vec<LockKey> {
        let lock_key = |serial| digest("serial lock", serial);
        self.serials.iter().map(lock_key).collect()
    }

    fn serials(&self) -> Vec<Serial> {
        self.serials.clone()
    }

    fn check_form(&self, _regulated: bool) -> Result<(), Error> {
        let can_redeem = self.shape.recipients() > 0;
        Error::unless(
            can_redeem || self.redeemed == 0,
            "request",
            "a sweep cannot redeem",
        )?;
        let distinct: BTreeSet<_> = self.serials.iter().collect();
        Error::unless(
            distinct.len() == self.serials.len(),
            "request",
            "two of its serials are equal",
        )
    }
}
