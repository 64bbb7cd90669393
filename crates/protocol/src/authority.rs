//! The keys of validators, the issuer and the regulator, and Ed25519 signatures by purpose.

use borsh::{BorshDeserialize, BorshSerialize};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use paxpay_blindsig::SecretKey;
use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::armor::Armored;
use crate::bytes::digest;
use crate::note::NoteKey;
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
}

fn signed_digest(purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> [u8; 32] {
    digest("signature", &(purpose, network, subject)).0
}

/// An Ed25519 signing key.
pub struct Signer(SigningKey);

impl Signer {
    fn from_secret(secret: &Secret) -> Self {
        Self(SigningKey::from_bytes(&secret.derive("signing key", &()).0))
    }

    /// The public key.
    pub fn public(&self) -> Bytes<32> {
        Bytes(self.0.verifying_key().to_bytes())
    }

    /// Signs `subject`.
    pub fn sign(&self, purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> Bytes<64> {
        Bytes(self.0.sign(&signed_digest(purpose, network, subject)).to_bytes())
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
    let (message, signature) =
        (signed_digest(purpose, network, subject), Signature::from_bytes(&signature.0));
    keys.iter().any(|key| {
        VerifyingKey::from_bytes(&key.0).is_ok_and(|key| key.verify_strict(&message, &signature).is_ok())
    })
}

/// The issuer's secret.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct IssuerKey(pub Secret);

impl Armored for IssuerKey {
    const KIND: &'static str = "issuer key";
}

impl IssuerKey {
    /// Signs mints.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(&self.0)
    }

    /// Opens the notes of redemptions.
    pub fn note_key(&self) -> NoteKey {
        NoteKey::from_secret(&self.0)
    }
}

/// The regulator's secret.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct RegulatorKey(pub Secret);

impl Armored for RegulatorKey {
    const KIND: &'static str = "regulator key";
}

impl RegulatorKey {
    /// Signs policies and attestations.
    pub fn signer(&self) -> Signer {
        Signer::from_secret(&self.0)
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
        Self { share: *share.to_bytes(), receipts }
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
