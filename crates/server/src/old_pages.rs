//! Fetches pages of the former committee's logs, and each request in them only once.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::{Bytes, Cursor, Id, LogPage};
use paxpay_rpc::{CallError, Content, Depth, Link, Listing};
use paxpay_validator::{OldEntry, OldPage, OldRequest};
use tokio::time::timeout;

/// How many requests are cached. A log that lags the others by more has its requests fetched again.
const KEPT_REQUESTS: usize = 16 * LogPage::MAX_ENTRIES;
/// How long a reader waits for another reader's fetch, which is likely to bring the requests that
/// it needs too.
const TURN_PATIENCE: Duration = Duration::from_millis(500);

/// A cache of the latest requests, keyed by the long hash of their contents.
#[derive(Default)]
struct Known {
    requests: HashMap<Bytes<32>, Arc<OldRequest>>,
    /// The keys of `requests`, oldest first, for eviction.
    order: VecDeque<Bytes<32>>,
}

impl Known {
    fn insert(&mut self, hash: Bytes<32>, request: Arc<OldRequest>) {
        if self.requests.insert(hash, request).is_none() {
            self.order.push_back(hash);
        }
        if self.order.len() > KEPT_REQUESTS
            && let Some(oldest) = self.order.pop_front()
        {
            self.requests.remove(&oldest);
        }
    }
}

/// What the readers of all old logs share.
pub(crate) struct OldPages {
    network: Id,
    known: Mutex<Known>,
    fetching: tokio::sync::Mutex<()>,
}

impl OldPages {
    pub(crate) fn of(network: Id) -> Self {
        Self {
            network,
            known: Mutex::default(),
            fetching: Default::default(),
        }
    }

    /// The cached request of each entry in the listing, or `None` where it has not been fetched
    /// yet.
    fn look_up(&self, listing: &Listing) -> Vec<Option<Arc<OldRequest>>> {
        let known = self.known.lock();
        let request_at = |place| known.requests.get(listing.long_hashes.get(place)?).cloned();
        (0..listing.entries.len()).map(request_at).collect()
    }

    /// The request of each entry in the listing that began at `start`. Any that are not cached are
    /// fetched from `link`, and stay `None` if it does not supply them.
    async fn requests_in(
        &self,
        link: &dyn Link,
        start: u64,
        listing: &Listing,
    ) -> Result<Vec<Option<Arc<OldRequest>>>, CallError> {
        let mut requests = self.look_up(listing);
        if requests.iter().all(Option::is_some) {
            return Ok(requests);
        }
        let _turn = timeout(TURN_PATIENCE, self.fetching.lock()).await;
        requests = self.look_up(listing);
        let missing = (0..=u8::MAX)
            .zip(&requests)
            .filter(|(_, known)| known.is_none());
        let places: Vec<_> = missing.map(|(place, _)| place).collect();
        if places.is_empty() {
            return Ok(requests);
        }
        let contents = link
            .log_contents(start, Depth::Whole, places.clone())
            .await?;
        for (place, content) in places.into_iter().zip(contents) {
            let hash = content.long_hash();
            if let Content::Whole(request) = content {
                let request = Arc::new(OldRequest::new(*request, &self.network));
                self.known.lock().insert(hash, request.clone());
                requests[usize::from(place)] = Some(request);
            }
        }
        Ok(requests)
    }

    /// Fetches the page after `cursor`, or the first page if the log has been rebuilt. The listing
    /// is returned too, but its entries have been moved into the page.
    pub(crate) async fn fetch(
        &self,
        seat: u16,
        link: &dyn Link,
        cursor: Cursor,
    ) -> Result<(OldPage, Listing), CallError> {
        let list = |start| link.list_log(start, Depth::Whole);
        let (mut start, mut listing) = (cursor.position, list(cursor.position).await?);
        if start > 0 && listing.next.incarnation != cursor.incarnation {
            (start, listing) = (0, list(0).await?);
        }
        let requests = self.requests_in(link, start, &listing).await?;
        let entries = listing
            .entries
            .drain(..)
            .zip(requests)
            .map(|(listed, request)| {
                Some(OldEntry {
                    request: request?,
                    receipt: listed.receipt?,
                    certificate: listed.certificate,
                    time: listed.time,
                })
            });
        let unbacked = || CallError::bad_answer("it lists an entry that it does not have");
        let page = OldPage {
            seat,
            start,
            entries: entries.collect::<Option<_>>().ok_or_else(unbacked)?,
            incarnation: listing.next.incarnation,
        };
        Ok((page, listing))
    }
}
