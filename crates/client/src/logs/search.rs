//! Finding positions and single entries in the logs, without reading the logs through.

use std::time::Duration;

use futures::future::BoxFuture;
use paxpay_protocol::{Cursor, Id, Search, StampedEntry};
use paxpay_rpc::{CallError, Depth, Link};
use tokio::time::timeout;

use crate::committee::{Calls, Committee, Outcomes};
use crate::error::Result;

/// The cursor at which the log stood at `time`, or the log's end if there is no `time`.
async fn place_in(link: &dyn Link, time: Option<u64>) -> Result<Cursor, CallError> {
    match time {
        Some(time) => link.seek_log(time).await,
        None => Ok(link.list_log(u64::MAX, Depth::Short).await?.next),
    }
}

async fn find_in(
    link: &dyn Link,
    search: Search,
    network: &Id,
) -> Result<Vec<StampedEntry>, CallError> {
    let mut found = link.find_entries(search).await?;
    found.retain(|stamped| search.matches(&stamped.entry.submission.request.body, network));
    Ok(found)
}

impl Committee {
    /// Where each log ends now, indexed by seat. A validator that does not say gets the cursor of
    /// its log's start.
    pub async fn log_ends(&self) -> Result<Vec<Cursor>> {
        self.places(None).await
    }

    /// Where each log stood at `time`, in Unix seconds, indexed by seat. A validator that does not
    /// say gets the cursor of its log's start.
    pub async fn logs_at(&self, time: u64) -> Result<Vec<Cursor>> {
        self.places(Some(time)).await
    }

    /// A cursor for each seat, as [`place_in`] gives it. Each validator is asked once and only
    /// briefly waited for, since the start of its log will do instead.
    async fn places(&self, time: Option<u64>) -> Result<Vec<Cursor>> {
        let (era, route) = (self.era(), self.isolated()?);
        let patience = self.settings().patience() / 3;
        let ask = |(validator, link)| -> BoxFuture<'_, _> {
            Box::pin(async move {
                let silence = CallError::Unavailable("it timed out".into());
                let answer = timeout(patience, place_in(link, time)).await;
                (validator, answer.unwrap_or(Err(silence)))
            })
        };
        let calls = Calls(route.validators().map(ask).collect());
        let mut outcomes: Outcomes<_> = self.gather(calls).await;
        let place = |seat| match outcomes.remove(&seat) {
            Some(Ok(cursor)) => cursor,
            _ => Cursor::default(),
        };
        Ok((0..era.seats().end).map(place).collect())
    }

    /// What each validator finds. Once a quorum has answered, the others get `grace`. The search
    /// has proxy credentials of its own, and an entry that does not match it is left out.
    pub async fn search(
        &self,
        search: Search,
        grace: Duration,
    ) -> Result<Outcomes<Vec<StampedEntry>>> {
        let ask = || async {
            let route = self.isolated()?;
            let calls = route.call_all(|link| find_in(link, search, self.file().id()));
            Ok(self.gather_with_grace(calls, grace).await)
        };
        self.in_latest_era(ask).await
    }
}
