//! Merging all of a wallet's coins into one.

use paxpay_client::{ErrorKind, Result};

use crate::wallet::spend::drafted::Drafted;
use crate::wallet::spend::planner::Planner;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::handle::Wallet;
use crate::wallet::state::turn::BETWEEN_TURNS;

fn next_merge(planner: &Planner) -> Result<Option<Drafted>> {
    planner.expect_ready()?;
    let draft = |(shape, coins)| Drafted::new(planner, shape, coins, Vec::new(), None);
    planner.next_merge()?.map(draft).transpose()
}

/// Merges the available coins into one, and returns how many transfers that took. Each takes a
/// turn of its own, so that other work gets through between them.
pub(crate) async fn consolidate(wallet: &Wallet) -> Result<usize> {
    let mut session = Session::begin(wallet, Reading::Always).await?;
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
        session = Session::begin(wallet, Reading::IfNeeded).await?;
    }
}
