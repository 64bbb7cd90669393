//! A policy's terms, as the regulator has signed them.

use borsh::{BorshDeserialize, BorshSerialize};

use super::terms::PolicyTerms;
use crate::crypto::{Purpose, RegulatorKey};
use crate::{Bytes, Id};

impl PolicyTerms {
    /// Signs the terms.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> PolicyHeader {
        PolicyHeader {
            signature: key.signer().sign(Purpose::Policy, network, &self),
            terms: self,
        }
    }
}

/// A policy without its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PolicyHeader {
    /// What was signed.
    pub terms: PolicyTerms,
    /// The regulator's signature. Epoch 0 follows from the network file, and has zeros here.
    pub signature: Bytes<64>,
}
