//! Streams the log to those who follow it.
//!
//! One task announces the log's end to all followers at once. So they all ask for the same stretch
//! of the log, and it is read from the store once.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use paxpay_protocol::LogPage;
use paxpay_rpc::{CallError, Depth, v2};
use paxpay_validator::{StoreError, Validator};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::followers::{Followers, News, SplitPage};
use crate::pool::Allotment;
use crate::server::Server;
use crate::source::Source;

/// How often the store is polled for changes that no worker here announces, such as another
/// replica's entry or a new policy.
const STORE_POLL: Duration = Duration::from_millis(250);
/// The pause between announcements grows with the followers, which bounds their share of the CPU.
const PAUSE_PER_FOLLOWER: Duration = Duration::from_millis(2);

/// The state of one client's stream of the log.
struct Follower {
    server: Arc<Server>,
    source: Source,
    position: u64,
    depth: Depth,
    news: watch::Receiver<News>,
    _room: Allotment,
}

impl Follower {
    async fn page(&self, until: u64) -> Result<Arc<SplitPage>, CallError> {
        let (position, depth, followers) = (self.position, self.depth, &self.server.followers);
        let read = self
            .source
            .calls(self.server.split_page(position, until, depth));
        // A follower that is far behind reads for itself, and holds nobody up.
        if until.saturating_sub(position) > 4 * LogPage::MAX_ENTRIES as u64 {
            return read.await.map(Arc::new);
        }
        let _reading = followers.reading.lock().await;
        if let Some(page) = followers.sent_page(position, depth) {
            return Ok(page);
        }
        let page = Arc::new(read.await?);
        if !page.contents.is_empty() {
            followers.keep_page(position, depth, page.clone());
        }
        Ok(page)
    }

    async fn next(mut self) -> Result<Option<(v2::Listing, Self)>, CallError> {
        let is_open = self.news.changed().await.is_ok();
        let news = *self.news.borrow_and_update();
        if !is_open || news.is_stopping {
            return Ok(None);
        }
        let page = self.page(news.log_length).await?;
        self.position = page.listing.next.position;
        if self.position < news.log_length {
            self.news.mark_changed();
        }
        Ok(Some(((&page.listing).into(), self)))
    }
}

impl Server {
    /// A stream that gives a listing from `position` at once, and another whenever there is news.
    pub(crate) fn stream_log(
        self: Arc<Self>,
        position: u64,
        depth: Depth,
    ) -> Result<impl Stream<Item = Result<v2::Listing, CallError>>, CallError> {
        let source = Source::current();
        let mut follower = Follower {
            _room: self.followers.room.take(source, 1)?,
            news: self.followers.news.subscribe(),
            server: self,
            source,
            position,
            depth,
        };
        follower.news.mark_changed();
        follower.server.followers.written.notify_one();
        Ok(futures::stream::try_unfold(follower, Follower::next))
    }

    /// Tells the followers of each change, for as long as the server listens.
    pub(crate) async fn announce_news(&self) -> Infallible {
        let read = |validator: &Validator| {
            Ok::<_, StoreError>(News {
                log_length: validator.log_end()?.position,
                policy_epoch: validator.held_policy()?.terms.epoch,
                network_version: validator.network().config().version,
                is_stopping: false,
            })
        };
        let Followers { news, written, .. } = &self.followers;
        loop {
            drop(timeout(STORE_POLL, written.notified()).await);
            let followers = news.receiver_count() as u32;
            if followers > 0
                && let Ok(latest) = self.blocking(&self.lanes.own, read).await
                && news.send_if_modified(|told| std::mem::replace(told, latest) != latest)
            {
                sleep(PAUSE_PER_FOLLOWER * followers).await;
            }
        }
    }
}
