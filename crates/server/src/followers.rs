//! The state that all followers share. A follower is a client that streams this validator's log,
//! and all are told the same news and sent the same pages.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_rpc::{Content, Depth, Listing};
use tokio::sync::{Notify, watch};

use crate::pool::Pool;

const MAX_FOLLOWERS: usize = 1024;
/// How many pages are kept for the followers who ask for their contents.
const KEPT_PAGES: usize = 16;

/// A page of the log, split into its listing and the contents of each entry.
pub(crate) struct SplitPage {
    pub(crate) listing: Listing,
    pub(crate) contents: Vec<Content>,
}

/// The facts about the validator whose changes wake the followers.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct News {
    pub(crate) log_length: u64,
    pub(crate) policy_epoch: u64,
    pub(crate) network_version: u64,
    pub(crate) is_stopping: bool,
}

pub(crate) struct Followers {
    pub(crate) room: Pool,
    pub(crate) news: watch::Sender<News>,
    /// Notified by the workers after each batch, since the log may have grown.
    pub(crate) written: Arc<Notify>,
    /// The latest pages, each with the position and the depth that it was read for.
    sent: Mutex<VecDeque<(u64, Depth, Arc<SplitPage>)>>,
    /// Held while one follower reads a page for all.
    pub(crate) reading: tokio::sync::Mutex<()>,
}

impl Default for Followers {
    fn default() -> Self {
        Self {
            room: Pool::new(MAX_FOLLOWERS),
            news: watch::Sender::default(),
            written: Arc::default(),
            sent: Mutex::default(),
            reading: tokio::sync::Mutex::default(),
        }
    }
}

impl Followers {
    pub(crate) fn sent_page(&self, position: u64, depth: Depth) -> Option<Arc<SplitPage>> {
        let sent = self.sent.lock();
        let found = sent
            .iter()
            .find(|page| (page.0, page.1) == (position, depth));
        found.map(|page| page.2.clone())
    }

    pub(crate) fn keep_page(&self, position: u64, depth: Depth, page: Arc<SplitPage>) {
        let mut sent = self.sent.lock();
        sent.push_front((position, depth, page));
        sent.truncate(KEPT_PAGES);
    }

    /// Ends every stream, so that none keeps a server from stopping.
    pub(crate) fn dismiss(&self) {
        self.news.send_modify(|news| news.is_stopping = true);
    }
}
