//! Attestations: the regulator's signed permission for one address to open an account.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::period::Counters;
use super::terms::TIERS;
use crate::armor::Armored;
use crate::crypto::{Purpose, RegulatorKey, hashes, signed_by};
use crate::values::Owner;
use crate::version::{read_with, write_with};
use crate::{Bytes, Error, Field, Id};

/// What the regulator vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Admission {
    /// A keyed hash of the person's identity, so that validators store no names.
    pub identity_tag: Bytes<32>,
    /// The person's `apk`.
    pub owner: Owner,
    /// Counts the times that the account has been reopened.
    pub generation: u32,
    /// The account's tier, which selects its limits in the policy.
    pub tier: u8,
    /// The amount that already counts against the lifetime limit when the account opens.
    pub opening_total: u64,
    /// The counters that the account starts with, which a reopened account carries over from its
    /// previous generation.
    pub counters: Counters,
}

/// Counters that are all zero are left out of the encoding. Other counters follow the tier, and a
/// version byte before the tier announces them. A tier is too small to be mistaken for that byte.
impl BorshSerialize for Admission {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (self.identity_tag, self.owner, self.generation).serialize(writer)?;
        let counters = Some(self.counters).filter(|counters| *counters != Counters::default());
        write_with(&self.tier, counters, writer)?;
        self.opening_total.serialize(writer)
    }
}

impl BorshDeserialize for Admission {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (identity_tag, owner, generation) = BorshDeserialize::deserialize_reader(reader)?;
        let (tier, counters) = read_with(reader)?;
        if counters == Some(Counters::default()) {
            return Err(io::Error::other("counters of zero must be left out"));
        }
        Ok(Self {
            identity_tag,
            owner,
            generation,
            tier,
            opening_total: u64::deserialize_reader(reader)?,
            counters: counters.unwrap_or_default(),
        })
    }
}

impl Admission {
    /// The numbers that the account's first compliance coin starts with, in one element.
    pub(crate) fn standing(&self) -> Field {
        hashes::standing(
            self.opening_total.into(),
            self.generation.into(),
            self.tier.into(),
        ) + hashes::counters(self.counters.fields())
    }

    /// Signs the admission.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> Attestation {
        Attestation {
            signature: key.signer().sign(Purpose::Attestation, network, &self),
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
    /// Checks that one of `keys` signed the attestation for this network.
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
