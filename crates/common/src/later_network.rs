//! The latest network file that a wallet or a register has seen. Keeping it lets the owner find the
//! validators even after all those in its first network file have retired.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Network, Result};
use paxpay_vault::{Vault, record};

/// The record that holds the file.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct LaterNetwork {
    /// The file's version.
    pub version: u64,
    /// The file's text.
    pub text: String,
}
record!(LaterNetwork, "later network", 1, |_| -> () {});

impl LaterNetwork {
    /// Stores the network's current file, unless the vault has that version or a later one. This
    /// call blocks.
    pub fn keep(vault: &Vault, network: &Network) -> Result<()> {
        let (version, text) = (network.version(), network.file().text());
        let is_news = |kept: Option<Self>| kept.map_or(1, |kept| kept.version) < version;
        if !is_news(vault.read(|store| store.get(&()))?) {
            return Ok(());
        }
        vault.write(|store| match is_news(store.get(&())?) {
            true => store.put(&Self {
                version,
                text: text.into(),
            }),
            false => Ok(()),
        })
    }

    /// Updates `network` with the file that a register has `kept`, if there is one.
    pub fn adopt(kept: Option<Self>, network: &Network) -> Result<()> {
        kept.map_or(Ok(()), |kept| network.update(&kept.text))
    }
}
