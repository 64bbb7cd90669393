//! The issuer: mints, pays out redemptions, and totals the supply.

mod books;
mod keys;
mod mint;

use std::path::Path;
use std::sync::Arc;

use paxpay_protocol::Secret;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::authority::IssuerKey;
use zeroize::Zeroizing;

use crate::payment::discreet_debug;
use crate::text::read_armored;
use crate::vault::Vault;
use crate::{Network, Result, write_private};
pub use books::{Redemption, Supply};

/// The holder of the issuer's key.
#[derive(Clone)]
pub struct Issuer {
    network: Network,
    key: IssuerKey,
    register: Arc<Vault>,
    repeats_keys: bool,
}
discreet_debug!(Issuer, network);

impl Issuer {
    /// Reads the key file. What has been settled is kept beside it, in a file that ends in `.db`.
    pub async fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        let key: IssuerKey = read_armored(key_file.as_ref(), network.id())?;
        let register = Arc::new(Vault::beside(key_file.as_ref(), key.0.first())?);
        Ok(Self {
            network: network.clone(),
            register,
            key,
            repeats_keys: false,
        })
    }

    /// Whether to mint under a key that another run, or a single mint, has used already. By default
    /// that is refused, since it is more often one deposit seen twice. A run still mints each
    /// of its keys only once.
    #[must_use]
    pub fn repeat_keys(self, allow: bool) -> Self {
        Self {
            repeats_keys: allow,
            ..self
        }
    }

    /// Adds a new secret to the key file, and returns its public keys for a
    /// [`Proposal`](crate::Proposal). The issuer goes on with the old secret until the network
    /// file names the new one.
    pub fn replace_key(network: &Network, key_file: impl AsRef<Path>) -> Result<String> {
        let mut key: IssuerKey = read_armored(key_file.as_ref(), network.id())?;
        key.0.replace(Secret::random(&mut rand::thread_rng()));
        write_private(key_file, Zeroizing::new(key.to_text(network.id())))?;
        Ok(format!(
            "{}{}",
            key.public().signing_key,
            key.public().note_key
        ))
    }
}
