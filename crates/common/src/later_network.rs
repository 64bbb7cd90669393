//! The latest network file that a wallet or a register has seen. Whoever keeps it can still find the
//! validators once all those of the first file have retired.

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
    /// Stores the network's file, unless the vault has that version or a later one. It blocks.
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

    /// Moves `network` on to the file that a register has `kept`.
    pub fn adopt(kept: Option<Self>, network: &Network) -> Result<()> {
        kept.map_or(Ok(()), |kept| network.update(&kept.text))
    }
}
