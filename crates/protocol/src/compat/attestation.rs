//! The regulator's leave for one address to open a compliance coin.

use borsh::{BorshDeserialize, BorshSerialize};

use super::convert::{Released, armored, recast, twins};
use crate::live::RegulatorKey;
use crate::{Bytes, Element, Error, Id};

/// What the regulator vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Admission {
    /// A keyed hash of the person's identity, so that validators store no names.
    pub identity_tag: Bytes<32>,
    /// The person's `apk`.
    pub owner: Element,
    /// Counts the times that the account has been reopened.
    pub generation: u32,
    /// Chooses the limits.
    pub tier: u8,
    /// What counts as already sent.
    pub opening_total: u64,
}

/// A signed [`Admission`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Attestation {
    /// What was signed.
    pub admission: Admission,
    /// The regulator's signature.
    pub signature: Bytes<64>,
}

twins!(Admission, Attestation);
armored!(Attestation);

impl Admission {
    /// Signs the admission.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> Attestation {
        recast(&self.to_live().sign(key, network))
    }
}

impl Attestation {
    /// Checks that one of `keys` signed it for this network.
    pub fn verify(&self, network: &Id, keys: &[Bytes<32>]) -> Result<(), Error> {
        self.to_live().verify(network, keys)
    }
}
