//! Merging all of a wallet's coins into one.

use paxpay_client::{ErrorKind, Result};

use crate::wallet::spend::drafted::Drafted;
use crate::wallet::spend::planner::Planner;
use crate::wallet::spend::sender::Sender;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::handle::Books;
use crate::wallet::state::turn::BETWEEN_TURNS;

/// Makes the next merge towards holding one coin, and says whether there was one.
async fn merge_once(session: &mut Session<'_>) -> Result<bool> {
    let next_merge = |planner: &Planner| {
        planner.expect_ready()?;
        let Some((shape, coins)) = planner.next_merge()? else {
            return Ok(None);
        };
        Drafted::new(planner, shape, coins, Vec::new(), None).map(Some)
    };
    loop {
        session.freshen().await?;
        session.expect_synced()?;
        let Some(merge) = session.with_planner(next_merge).await? else {
            return Ok(false);
        };
        match session.launch(merge).await {
            Err(error) if error.kind() == ErrorKind::StalePlan => {}
            merged => return merged?.expect_confirmed("a merge of coins").map(|()| true),
        }
    }
}

/// Merges the available coins into one, and returns how many transfers that took. Each takes a
/// turn of its own, so that other work gets through between them.
pub(crate) async fn consolidate(books: &Books, sender: &Sender) -> Result<usize> {
    let mut session = Session::begin(books, sender, Reading::Always).await?;
    // Payments may come in faster than they are merged, and this must end all the same.
    let count = |planner: &Planner| Ok(planner.holdings.available.coins);
    let (coins, mut merges) = (session.with_planner(count).await?, 0);
    while merge_once(&mut session).await? {
        merges += 1;
        if merges as u64 >= coins {
            break;
        }
        drop(session);
        tokio::time::sleep(BETWEEN_TURNS).await;
        session = Session::begin(books, sender, Reading::IfNeeded).await?;
    }
    Ok(merges)
}
