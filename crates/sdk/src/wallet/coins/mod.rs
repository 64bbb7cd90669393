//! The unspent coins: their index by value, which of them are free, which to spend, and how to
//! merge them all into one.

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
    /// Syncs, and returns the whole available balance, as the amount for a payment that empties the
    /// wallet. This fails if nothing is available.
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
    /// Merges all available coins into one, and returns how many transfers that took. Later
    /// payments then need no merges of their own.
    ///
    /// A merge pays nobody, but it counts against a quota of transfers and an intake cap. The call
    /// fails with [`OverLimit`](crate::ErrorKind::OverLimit) if one of those stops it. Other calls
    /// on the wallet can run between its transfers.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # net.fund(&wallet, "20.00".parse()?).await?;
    /// // The wallet holds a coin of 100.00 and a coin of 20.00.
    /// assert_eq!(wallet.consolidate().await?, 1);
    ///
    /// let balance = wallet.balance()?;
    /// assert_eq!(balance.coins, 1);
    /// assert_eq!(balance.available.to_string(), "120.00");
    /// # Ok(()) }
    /// ```
    pub async fn consolidate(&self) -> Result<usize> {
        let mut session = Session::begin(self, Reading::Always).await?;
        // Payments may come in faster than they are merged, so the number of coins at the start
        // bounds the number of merges.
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
