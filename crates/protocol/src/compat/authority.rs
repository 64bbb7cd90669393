//! The keys of validators, the issuer and the regulator, and Ed25519 signatures by purpose.

use borsh::BorshSerialize;

use super::convert::{Released, recast};
use super::note::{Note, SealedNote};
pub use crate::live::{IssuerKey, Keyring, RegulatorKey, Signer, ValidatorKey, check_signing_key};
use crate::{Bytes, Id, live};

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

impl Signer {
    /// Signs `subject`.
    pub fn sign(&self, purpose: Purpose, network: &Id, subject: &impl BorshSerialize) -> Bytes<64> {
        self.sign_for(recast(&purpose), network, subject)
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
    live::signed_by(keys, recast(&purpose), network, subject, signature)
}

impl IssuerKey {
    /// Opens a redemption's note, to the current key or a former one.
    pub fn open(&self, network: &Id, sealed: &SealedNote) -> Option<Note> {
        Note::from_live(&live::Note::open_as_issuer(self, network, sealed)?).ok()
    }
}
