//! Keys on secp256k1: a validator's chain key, or the key that pays for a relayer's gas.

use alloy_primitives::{Address, B256, Signature, hex};
use k256::ecdsa::SigningKey;
use paxpay_protocol::{ChainAddress, Error, Secret};

const WHAT: &str = "chain key";

/// A secret key, which is wiped when it is dropped.
pub struct ChainKey(SigningKey);

impl ChainKey {
    fn new(secret: &Secret) -> Result<Self, Error> {
        SigningKey::from_slice(&secret.0)
            .map(Self)
            .map_err(|_| Error::invalid(WHAT, "it is no key on secp256k1"))
    }

    /// The chain key of the validator whose receipt key comes from this secret.
    pub fn of_member(receipts: &Secret) -> Result<Self, Error> {
        Self::new(&receipts.derive("chain key", &()))
    }

    /// Reads a key as chain wallets export it: 64 hexadecimal digits, with or without `0x`.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        let mut secret = Secret([0; 32]);
        hex::decode_to_slice(text.trim(), &mut secret.0)
            .map_err(|_| Error::invalid(WHAT, "it must be 64 hexadecimal digits"))?;
        Self::new(&secret)
    }

    /// The key's address.
    pub fn address(&self) -> ChainAddress {
        ChainAddress(Address::from_private_key(&self.0).into_array())
    }

    /// Signs a hash. The signature is deterministic, and has a low `s`.
    pub fn sign(&self, hash: B256) -> Result<Signature, Error> {
        let signed = self.0.sign_prehash_recoverable(&hash.0);
        signed
            .map(Signature::from)
            .map_err(|cause| Error::invalid(WHAT, cause))
    }
}
