//! Finding places and single entries in the logs, without reading them.

use std::time::Duration;

use futures::future::BoxFuture;
use paxpay_protocol::live::{Cursor, Search, StampedEntry};
use paxpay_rpc::CallError;
use paxpay_rpc::live::{Depth, IfOffered, Link};
use tokio::time::{Instant, timeout};

use crate::committee::{Calls, Committee, Outcomes};
use crate::error::Result;

/// The place in the log for `time`, or its end.
async fn place_in(link: &dyn Link, time: Option<u64>) -> IfOffered<Cursor> {
    match (link.light(), time) {
        (None, _) => Ok(None),
        (Some(light), Some(time)) => light.seek_log(time).await,
        (Some(light), None) => {
            let listing = light.list_log(u64::MAX, Depth::Short).await?;
            Ok(listing.map(|listing| listing.next))
        }
    }
}

async fn find_in(link: &dyn Link, search: Search) -> IfOffered<Vec<StampedEntry>> {
    match link.light() {
        Some(light) => light.find_entries(search).await,
        None => Ok(None),
    }
}

impl Committee {
    /// Where each log ends now, or its start if its validator does not say.
    pub async fn log_ends(&self) -> Result<Vec<Cursor>> {
        self.places(None).await
    }

    /// Where each log stood at `time`, in Unix seconds, or its start if its validator does not say.
    pub async fn logs_at(&self, time: u64) -> Result<Vec<Cursor>> {
        self.places(Some(time)).await
    }

    /// This asks once and waits briefly, since it can do without any answer.
    async fn places(&self, time: Option<u64>) -> Result<Vec<Cursor>> {
        let route = self.isolated()?;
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
        let place = |(validator, _)| match outcomes.remove(&validator) {
            Some(Ok(Some(cursor))) => cursor,
            _ => Cursor::default(),
        };
        Ok(self.validators().map(place).collect())
    }

    /// What each validator finds. Once a quorum has answered, the others get `grace`. The search has
    /// proxy credentials of its own, and an entry that does not match it is left out.
    pub async fn search(
        &self,
        search: Search,
        grace: Duration,
    ) -> Result<Outcomes<Vec<StampedEntry>>> {
        let (route, network) = (self.isolated()?, self.file().id());
        let matches = |stamped: &StampedEntry| {
            search.matches(&stamped.entry.submission.request.body, network)
        };
        let lacking = || CallError::Unavailable("its release cannot look an entry up".into());
        let mut calls = route.call_all(|link| find_in(link, search));
        let (mut outcomes, mut deadline) = (Outcomes::new(), None);
        while let Some((validator, outcome)) = calls.next(deadline).await {
            let found = outcome.and_then(|found| found.ok_or_else(lacking));
            outcomes.insert(
                validator,
                found.map(|found| found.into_iter().filter(matches).collect()),
            );
            let answered = outcomes.values().flatten().count();
            if answered >= self.file().quorum() || outcomes.len() - answered > self.tolerance() {
                deadline.get_or_insert(Instant::now() + grace);
            }
        }
        Ok(outcomes)
    }
}
