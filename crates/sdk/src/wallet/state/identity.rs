//! Whose wallet it is: its keys, and the network that it was made for.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::{SpendingKey, ViewingKey};
use paxpay_vault::record;
use zeroize::Zeroize;

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Identity {
    pub(crate) network_file: String,
    /// Where proving keys were to be found when the wallet was made.
    pub(crate) key_folders: Vec<String>,
    pub(crate) viewing: ViewingKey,
    /// The key and its phrase; none in a watch-only wallet.
    pub(crate) spending: Option<(SpendingKey, String)>,
}
record!(Identity, "identity", 1, |_| -> () {});

impl Drop for Identity {
    fn drop(&mut self) {
        self.spending
            .iter_mut()
            .for_each(|(_, phrase)| phrase.zeroize());
    }
}

impl Identity {
    pub(crate) fn is_watch_only(&self) -> bool {
        self.spending.is_none()
    }

    fn secrets(&self) -> Result<&(SpendingKey, String)> {
        self.spending.as_ref().ok_or_else(|| {
            ErrorKind::WatchOnly.because("this wallet has only a viewing key, and cannot spend")
        })
    }

    pub(crate) fn spending_key(&self) -> Result<&SpendingKey> {
        Ok(&self.secrets()?.0)
    }

    pub(crate) fn phrase(&self) -> Result<&str> {
        Ok(&self.secrets()?.1)
    }
}
