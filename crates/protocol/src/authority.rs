//! The keys of validators, the issuer and the regulator, and Ed25519 signatures by purpose.

use borsh::{BorshDeserialize, BorshSerialize};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use paxpay_blindsig::SecretKey;
use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::armor::Armored;
use crate::bytes::digest;
use crate::encryption::NoteKey;
use crate::network::IssuerKeys;
use crate::note::{Note, SealedNote};
use crate::{Bytes, Error, Id, Secret};

/// What a signature vouches for. No signature is valid for two purposes, or on two networks.
#[derive(Clone, Copy, BorshSerialize)]
#[expect(missing_docs, reason = "each is the object signed")]
pub enum Purpose {
    Receipt,
    NetworkFile,
    Policy,
    Attestation,
    Mint,
    Deal,
    Confirmation,
    TestSignature,
    CeremonyStep,
}

fn signed_digest(purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> [u8; 32] {
    digest("signature", &(purpose, network, subject)).0
}

/// An Ed25519 signing key.
pub struct Signer(SigningKey);

impl Signer {
    /// The key that a secret stands for.
    pub fn from_secret(secret: &Secret) -> Self {
        Self(SigningKey::from_bytes(&secret.derive("signing key", &()).0))
    }

    /// The public key.
    pub fn public(&self) -> Bytes<32> {
        Bytes(self.0.verifying_key().to_bytes())
    }

    /// Signs `subject`.
    pub fn sign(&self, purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> Bytes<64> {
        Bytes(
            self.0
                .sign(&signed_digest(purpose, network, subject))
                .to_bytes(),
        )
    }
}

/// Whether one of `keys` signed `subject`.
pub fn signed_by(
    keys: &[Bytes<32>],
    purpose: Purpose,
    network: &Id,
    subject: &impl BorshSerialize,
    signature: &Bytes<64>,
) -> bool {
    let (message, signature) = (
        signed_digest(purpose, network, subject),
        Signature::from_bytes(&signature.0),
    );
    keys.iter().any(|key| {
        VerifyingKey::from_bytes(&key.0)
            .is_ok_and(|key| key.verify_strict(&message, &signature).is_ok())
    })
}

/// Refuses a public key under which no signature could ever verify.
pub fn check_signing_key(key: &Bytes<32>) -> Result<(), Error> {
    let is_usable = VerifyingKey::from_bytes(&key.0).is_ok_and(|key| !key.is_weak());
    Error::unless(is_usable, "signing key", "it is mistyped, or no key at all")
}

/// An authority's secret, and each one that has replaced it.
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
    /// Keys whatever must outlast a replacement: mint references, identity tags and the register.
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

    /// Adds the next secret.
    pub fn replace(&mut self, secret: Secret) {
        self.replacements.push(secret);
    }
}

/// The issuer's secrets.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct IssuerKey(pub Keyring);

impl Armored for IssuerKey {
    const KIND: &'static str = "issuer key";
}

impl IssuerKey {
    /// Signs mints.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(self.0.current())
    }

    /// What the network file lists.
    pub fn public(&self) -> IssuerKeys {
        IssuerKeys {
            signing_key: self.signer().public(),
            note_key: NoteKey::from_secret(self.0.current()).public(),
        }
    }

    /// Opens a redemption's note, to the current key or a former one.
    pub fn open(&self, network: &Id, sealed: &SealedNote) -> Option<Note> {
        let mut secrets = self.0.replacements.iter().rev().chain([&self.0.first]);
        secrets.find_map(|secret| NoteKey::from_secret(secret).open(network, sealed))
    }
}

/// The regulator's secrets.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct RegulatorKey(pub Keyring);

impl Armored for RegulatorKey {
    const KIND: &'static str = "regulator key";
}

impl RegulatorKey {
    /// Signs policies and attestations.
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

    /// Its share of the committee's key.
    pub fn share(&self) -> Result<SecretKey, Error> {
        SecretKey::from_bytes(&self.share).map_err(|cause| Error::invalid(Self::KIND, cause))
    }

    /// Signs receipts and network files.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(&self.receipts)
    }
}
