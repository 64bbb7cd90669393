//! The regulator's leave for one address to open a compliance coin.

use borsh::{BorshDeserialize, BorshSerialize};

use super::terms::TIERS;
use crate::armor::Armored;
use crate::crypto::{Purpose, RegulatorKey, hashes, signed_by};
use crate::values::Owner;
use crate::{Bytes, Error, Field, Id};

/// What the regulator vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Admission {
    /// A keyed hash of the person's identity, so that validators store no names.
    pub identity_tag: Bytes<32>,
    /// The person's `apk`.
    pub owner: Owner,
    /// Counts the times that the account has been reopened.
    pub generation: u32,
    /// Chooses the limits.
    pub tier: u8,
    /// What counts as already sent.
    pub opening_total: u64,
}

impl Admission {
    /// The numbers that the account's first compliance coin starts with, in one element.
    pub(crate) fn standing(&self) -> Field {
        hashes::standing(
            self.opening_total.into(),
            self.generation.into(),
            self.tier.into(),
        )
    }

    /// Signs the admission.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> Attestation {
        Attestation {
            signature: key.signer().sign_for(Purpose::Attestation, network, &self),
            admission: self,
        }
    }
}

/// A signed [`Admission`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Attestation {
    /// What was signed.
    pub admission: Admission,
    /// The regulator's signature.
    pub signature: Bytes<64>,
}

impl Armored for Attestation {
    const KIND: &'static str = "attestation";
}

impl Attestation {
    /// Checks that one of `keys` signed it for this network.
    pub fn verify(&self, network: &Id, keys: &[Bytes<32>]) -> Result<(), Error> {
        Error::unless(
            usize::from(self.admission.tier) < TIERS,
            Self::KIND,
            "there is no such tier",
        )?;
        let signed = signed_by(
            keys,
            Purpose::Attestation,
            network,
            &self.admission,
            &self.signature,
        );
        Error::unless(
            signed,
            Self::KIND,
            "it is not signed by this network's regulator",
        )
    }
}
