//! The service's own records, in an encrypted file beside the wallet's.

use std::sync::Arc;

use paxpay_protocol::Secret;
use paxpay_sdk::{Result, Wallet};
use paxpay_vault::Vault;

/// The file `service.db` in a wallet's folder, which holds the API keys, the requests for refunds and the
/// webhooks' outbox. A running service and other processes may use it at once. Its methods block.
#[derive(Clone)]
pub struct ServiceFile {
    pub(crate) wallet: Wallet,
    pub(crate) vault: Arc<Vault>,
}

impl ServiceFile {
    /// Opens the wallet's file, and creates it on first use.
    pub fn of(wallet: &Wallet) -> Result<Self> {
        let key = Secret(*wallet.secret_for("service's file"));
        Ok(Self {
            vault: Arc::new(Vault::beside(&wallet.folder().join("service"), &key, &[])?),
            wallet: wallet.clone(),
        })
    }
}
