//! The keys of validators, the issuer and the regulator.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::SecretKey;
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop};

use super::signing::Signer;
use crate::armor::Armored;
use crate::encryption::NoteKey;
use crate::{Bytes, Error, Secret};

/// The secrets of the issuer or the regulator: the original one, and each replacement in turn.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Keyring {
    first: Secret,
    replacements: Vec<Secret>,
}

impl From<Secret> for Keyring {
    fn from(first: Secret) -> Self {
        Self {
            first,
            replacements: Vec::new(),
        }
    }
}

impl Keyring {
    /// The original secret. Whatever must outlast a change of key is derived from it: mint
    /// references, identity tags and the key of the authority's register.
    pub fn first(&self) -> &Secret {
        &self.first
    }

    fn current(&self) -> &Secret {
        self.replacements.last().unwrap_or(&self.first)
    }

    /// The keyring as it stood when its signing key was `public`.
    pub fn as_of(&self, public: &Bytes<32>) -> Option<Self> {
        let stages = (0..=self.replacements.len()).map(|count| Self {
            first: self.first.clone(),
            replacements: self.replacements[..count].to_vec(),
        });
        stages
            .rev()
            .find(|stage| Signer::from_secret(stage.current()).public() == *public)
    }

    /// Makes `secret` the current secret, and keeps the earlier ones.
    pub fn replace(&mut self, secret: Secret) {
        self.replacements.push(secret);
    }
}

/// The issuer's public keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerKeys {
    /// The Ed25519 key that verifies the issuer's signatures on mints.
    pub signing_key: Bytes<32>,
    /// The X25519 key to which the notes of redemptions are encrypted.
    pub note_key: Bytes<32>,
}

impl IssuerKeys {
    /// Stands in for the issuer of a pooled network. No signature is valid under a key of zeros, and nobody
    /// knows the secret of a note key that spells out words.
    pub const NOBODY: Self = Self {
        signing_key: Bytes([0; 32]),
        note_key: Bytes(*b"a pooled network has no issuer.."),
    };
}

/// The issuer's secrets.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct IssuerKey(pub Keyring);

impl Armored for IssuerKey {
    const KIND: &'static str = "issuer key";
}

impl IssuerKey {
    /// The issuer's current key for signing mints.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(self.0.current())
    }

    /// The issuer's current public keys, as the network file lists them.
    pub fn public(&self) -> IssuerKeys {
        IssuerKeys {
            signing_key: self.signer().public(),
            note_key: NoteKey::from_secret(self.0.current()).public(),
        }
    }

    /// The keys that open redemptions' notes: the current one, and then each former one.
    pub(crate) fn note_keys(&self) -> impl Iterator<Item = NoteKey> {
        let secrets = self.0.replacements.iter().rev().chain([&self.0.first]);
        secrets.map(NoteKey::from_secret)
    }
}

/// The regulator's secrets.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct RegulatorKey(pub Keyring);

impl Armored for RegulatorKey {
    const KIND: &'static str = "regulator key";
}

impl RegulatorKey {
    /// The regulator's current key for signing policies and attestations.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(self.0.current())
    }
}

/// A validator's secrets.
#[derive(Clone, Zeroize, ZeroizeOnDrop, BorshSerialize, BorshDeserialize)]
pub struct ValidatorKey {
    share: [u8; SecretKey::BYTES],
    receipts: Secret,
}

impl Armored for ValidatorKey {
    const KIND: &'static str = "validator key";
}

impl ValidatorKey {
    /// Joins a share of the committee's key with the secret behind the receipt key.
    pub fn new(share: &SecretKey, receipts: Secret) -> Self {
        Self {
            share: *share.to_bytes(),
            receipts,
        }
    }

    /// The validator's share of the committee's secret key.
    pub fn share(&self) -> Result<SecretKey, Error> {
        SecretKey::from_bytes(&self.share).map_err(|cause| Error::invalid(Self::KIND, cause))
    }

    /// The secret from which the validator derives its polynomials when it reshares its share to
    /// the next committee.
    pub fn dealing_secret(&self) -> Secret {
        self.receipts.derive("resharing", &())
    }

    /// The secret from which the validator's chain key is derived, on a pooled network.
    pub fn receipts_secret(&self) -> &Secret {
        &self.receipts
    }

    /// The validator's receipt key, which also signs network files, heads and seals.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(&self.receipts)
    }
}
