//! Ed25519 signatures, each made for one purpose on one network.

use borsh::{BorshDeserialize, BorshSerialize};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};

use crate::{Bytes, Error, Id, Secret, digest};

/// What a signature vouches for. No signature is valid for two purposes, or on two networks.
///
/// A variant's index is part of the signed message, so new variants go at the end.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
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
    Succession,
    Seal,
    Closing,
    Head,
}

fn signed_digest(purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> [u8; 32] {
    digest("signature", &(purpose, network, subject)).0
}

/// An Ed25519 signing key.
pub struct Signer(SigningKey);

impl Signer {
    /// Derives the signing key from `secret`.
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
    let message = signed_digest(purpose, network, subject);
    let signature = Signature::from_bytes(&signature.0);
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
