//! A mint creates one coin, on the issuer's word.

use borsh::{BorshDeserialize, BorshSerialize};

use super::kind::{Authority, Kind, LockKey, Terms};
use crate::regulation::PolicyTerms;
use crate::{Bytes, digest};

/// The public part of a mint.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Mint {
    /// The coin's value.
    pub amount: u64,
    /// A keyed hash of the issuer's reference.
    pub reference: Bytes<32>,
}

impl Kind for Mint {
    fn terms(&self, _policy: Option<PolicyTerms>) -> Terms {
        Terms::Mint(self.amount)
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Issuer
    }

    fn lock_keys(&self) -> Vec<LockKey> {
        vec![digest("mint lock", &self.reference)]
    }
}
