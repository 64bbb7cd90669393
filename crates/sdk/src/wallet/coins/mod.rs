//! The unspent coins: their index by value, which of them are free, which to spend, and merging them.

pub(crate) mod consolidation;
pub(crate) mod holdings;
pub(crate) mod index;
pub(crate) mod intake;
pub(crate) mod selection;

use paxpay_client::{Amount, ErrorKind, Result};

use crate::wallet::ledger::reports::Reports;
use crate::wallet::state::handle::Wallet;
use consolidation::consolidate;

/// # Coins
impl Wallet {
    /// All that can be paid after a sync, as when emptying the wallet. It fails if that is nothing.
    pub async fn whole_balance(&self) -> Result<Amount> {
        self.sync().await?;
        let available = self
            .offload(|wallet| Reports(wallet).balance())
            .await?
            .available;
        if available.is_zero() {
            return Err(ErrorKind::InsufficientFunds.because("nothing is available"));
        }
        Ok(available)
    }

    /// Merges all available coins into one, and returns how many transfers that took. It sends
    /// nothing, but counts against a quota and an intake cap, and fails with
    /// [`OverLimit`](crate::ErrorKind::OverLimit) where one of those stops it. Other calls get their turns between its
    /// transfers.
    pub async fn consolidate(&self) -> Result<usize> {
        consolidate(self).await
    }
}
