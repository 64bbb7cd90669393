//! Derives the key that opens a vault, from a passphrase or from an authority's secret.

use argon2::{Algorithm, Argon2, Params, Version};
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::Secret;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::database::damaged;

/// What opens a vault.
#[derive(Clone, Copy)]
pub enum Credential<'a> {
    /// A wallet's passphrase, which is stretched with Argon2id.
    Passphrase(&'a str),
    /// An authority's secret, or a key from a device's keystore, which needs no stretching.
    Key(&'a Secret),
}

/// The salt and Argon2id's costs. Each vault stores its own, so that the costs can be raised
/// without locking anyone out of an existing vault.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Derivation {
    salt: [u8; 32],
    memory_kib: u32,
    passes: u32,
    lanes: u32,
}

impl Derivation {
    /// The current costs, with a random salt.
    pub(super) fn fresh() -> Self {
        Self {
            salt: rand::random(),
            memory_kib: 64 << 10,
            passes: 3,
            lanes: 4,
        }
    }

    pub(super) fn key(&self, credential: Credential) -> Result<Secret> {
        let passphrase = match credential {
            Credential::Key(secret) => return Ok(secret.derive("vault", &self.salt)),
            // Keyboards differ in how they compose one and the same accent.
            Credential::Passphrase(passphrase) => {
                Zeroizing::new(passphrase.nfkc().collect::<String>())
            }
        };
        let mut key = Secret([0; 32]);
        let params = Params::new(self.memory_kib, self.passes, self.lanes, None)
            .ok()
            .filter(|_| self.memory_kib <= 4 << 20 && self.passes <= 64 && self.lanes <= 64);
        let argon2 = Argon2::new(
            Algorithm::Argon2id,
            Version::V0x13,
            params.ok_or_else(damaged)?,
        );
        // Argon2 gets its own thread pool. In the global pool, opening one wallet would have to
        // wait until another wallet's proof is finished.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.lanes as usize)
            .build();
        pool.map_err(|cause| {
            ErrorKind::Internal.because(format!("no thread could be started: {cause}"))
        })?
        .install(|| argon2.hash_password_into(passphrase.as_bytes(), &self.salt, &mut key.0))
        .map_err(|_| damaged())?;
        Ok(key)
    }
}
