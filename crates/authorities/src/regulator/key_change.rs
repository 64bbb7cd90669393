//! Replacing the regulator's key.

use std::path::Path;

use paxpay_client::{Network, Result, read_armored, write_private};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{RegulatorKey, Secret};
use zeroize::Zeroizing;

use super::Regulator;
use super::journal::Deed;

impl Regulator {
    /// Adds a new secret to the key file, and returns its public key for a
    /// [`Proposal`](crate::Proposal). The regulator goes on with the old secret until the
    /// network file names the new one.
    pub fn replace_key(network: &Network, key_file: impl AsRef<Path>) -> Result<String> {
        Self::unlock(network.clone(), key_file.as_ref())?.replace_own_key()
    }

    /// Like [`Regulator::replace_key`], but journals the act with this regulator's
    /// [reason](Regulator::because). Open the regulator again before the network file names the new
    /// key.
    pub fn replace_own_key(&self) -> Result<String> {
        let mut key: RegulatorKey = read_armored(&self.key_file, self.network.id())?;
        key.0.replace(Secret::random(&mut rand::thread_rng()));
        let public = key.signer().public().to_string();
        self.register.write(|store| {
            let details = format!("the new public key is {public}");
            self.record(
                store,
                Deed {
                    act: "replace key",
                    details,
                    ..Deed::default()
                },
            )?;
            write_private(
                &self.key_file,
                Zeroizing::new(key.to_text(self.network.id())),
            )
        })?;
        Ok(public)
    }
}
