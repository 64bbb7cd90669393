//! The unspent coins: their index by value, which of them are free, which to spend, and merging them.
//!
//! Merging all of a wallet's coins into one.

pub(crate) mod holdings;
pub(crate) mod index;
pub(crate) mod selection;

use paxpay_client::{Amount, ErrorKind, Result};

use crate::wallet::ledger::reports::Reports;
use crate::wallet::spend::drafted::Drafted;
use crate::wallet::spend::planner::Planner;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::{BETWEEN_TURNS, Wallet};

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
}

fn next_merge(planner: &Planner) -> Result<Option<Drafted>> {
    planner.expect_ready()?;
    let draft = |(shape, coins)| Drafted::new(planner, shape, coins, Vec::new(), None);
    planner.next_merge()?.map(draft).transpose()
}

/// # Merging coins
impl Wallet {
    /// Merges all available coins into one, and returns how many transfers that took. It sends
    /// nothing, but counts against a quota and an intake cap, and fails with
    /// [`OverLimit`](crate::ErrorKind::OverLimit) where one of those stops it. Other calls get their turns between its
    /// transfers.
    pub async fn consolidate(&self) -> Result<usize> {
        let mut session = Session::begin(self, Reading::Always).await?;
        // Payments may come in faster than they are merged, and this must end all the same.
        let count = |planner: &Planner| Ok(planner.holdings.available.coins);
        let (coins, mut merges) = (session.with_planner(count).await?, 0);
        loop {
            session.freshen().await?;
            session.expect_synced()?;
            let Some(merge) = session.with_planner(next_merge).await? else {
                return Ok(merges);
            };
            match session.launch(merge).await {
                // Another copy of the wallet has spent one of the coins, so others are chosen.
                Err(error) if error.kind() == ErrorKind::StalePlan => continue,
                merged => merged?.expect_confirmed("a merge of coins")?,
            }
            merges += 1;
            if merges as u64 >= coins {
                return Ok(merges);
            }
            drop(session);
            tokio::time::sleep(BETWEEN_TURNS).await;
            session = Session::begin(self, Reading::IfNeeded).await?;
        }
    }
}
