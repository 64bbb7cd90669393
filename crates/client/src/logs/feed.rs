//! Follows the logs for all the wallets of a process, and keeps their latest entries.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use parking_lot::Mutex;
use paxpay_protocol::{Cursor, Era};
use paxpay_rpc::{CallError, Depth};
use tokio::runtime;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::download::{Download, Page, continues};
use crate::committee::Committee;
use crate::error::Result;

/// How many entries of each log are kept. A wallet that falls further behind scans for itself.
const WINDOW_ENTRIES: usize = 8192;
/// How often a validator is asked that has no stream, or whose stream has failed.
const POLL: Duration = Duration::from_millis(500);
/// A log that has sent this many more entries than an honest one is slowed to one page for each
/// [`POLL`], so that a faulty validator cannot flood the feed.
const MOST_LEAD: u64 = 4096;

/// What the feed has of one validator's log.
#[derive(Default)]
struct Window {
    /// The latest pages. Each begins where the last one ends, and none is empty.
    pages: VecDeque<Page>,
    entries: usize,
    /// The cursor just past the pages, once the validator has answered.
    end: Option<Cursor>,
    /// How many entries the validator has sent in all.
    sent: u64,
    policy_epoch: u64,
    has_failed: bool,
}

impl Window {
    fn add(&mut self, page: Page) {
        let start = Cursor {
            position: page.start(),
            ..page.next
        };
        if self.end != Some(start) {
            (self.pages, self.entries) = (VecDeque::new(), 0);
        }
        (self.end, self.policy_epoch) = (Some(page.next), page.policy_epoch);
        self.has_failed = false;
        self.sent += page.entries.len() as u64;
        self.entries += page.entries.len();
        self.pages
            .extend((!page.entries.is_empty()).then_some(page));
        while self.entries > WINDOW_ENTRIES
            && let Some(oldest) = self.pages.pop_front()
        {
            self.entries -= oldest.entries.len();
        }
    }

    /// The pages that go on from `cursor`, or `None` if some entries after it are not kept.
    fn after(&self, cursor: Cursor) -> Option<Vec<Page>> {
        let Some(end) = self.end else {
            return Some(Vec::new());
        };
        let read = if cursor.incarnation == end.incarnation {
            cursor.position
        } else {
            0
        };
        if read < self.pages.front().map_or(end.position, Page::start) {
            // If the validator is failing, a scan could not read its log either. So the wallet gets
            // no pages of it, instead of being sent to scan.
            return self.has_failed.then(Vec::new);
        }
        let first = self
            .pages
            .partition_point(|page| page.next.position <= read);
        let mut pages: Vec<_> = self.pages.range(first..).cloned().collect();
        if let Some(page) = pages.first_mut() {
            page.skip_to(cursor);
        }
        Some(pages)
    }
}

/// The largest figure that an honest validator is sure to reach, given one figure from each member.
fn honest_most(era: Era, figures: impl Iterator<Item = u64>) -> u64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_unstable();
    figures[era.quorum() - 1]
}

/// The state that a feed shares with its task, which reads the logs.
struct Reading {
    download: Download,
    depth: Depth,
    /// The era of the committee whose logs are read.
    era: Era,
    /// What is kept of each member's log, in the order of that committee.
    windows: watch::Sender<Vec<Window>>,
}

impl Reading {
    fn place_of(&self, validator: u16) -> usize {
        usize::from(validator - self.era.seats().start)
    }

    /// Adds the page to its validator's window, and returns the cursor just past it. It pauses if
    /// that log is far ahead of the honest ones.
    async fn keep(&self, validator: u16, page: Page) -> Cursor {
        let (place, next, mut lead) = (self.place_of(validator), page.next, 0);
        self.windows.send_modify(|windows| {
            windows[place].add(page);
            let sent = windows.iter().map(|window| window.sent);
            lead = windows[place]
                .sent
                .saturating_sub(honest_most(self.era, sent));
        });
        if lead > MOST_LEAD {
            sleep(POLL).await;
        }
        next
    }

    /// Reads a validator's stream until that ends. It returns at once if there is none.
    async fn read_stream(&self, validator: u16, cursor: &mut Cursor) -> Result<(), CallError> {
        let link = self.download.committee().validator(validator)?;
        let mut listings = link.follow_log(cursor.position, self.depth).await?;
        // The first listing may be empty. Empty listings in a row would only keep wallets busy, so
        // they are slowed down.
        let mut was_empty = false;
        while let Some(listing) = listings.next().await.transpose()? {
            if !continues(&listing, *cursor) {
                break;
            }
            if listing.next.position - cursor.position != listing.entries.len() as u64 {
                return Err(CallError::bad_answer("its stream skips entries"));
            }
            let is_empty = listing.entries.is_empty();
            let position = cursor.position;
            let page = self
                .download
                .fill(validator, position, listing, Duration::ZERO);
            *cursor = self.keep(validator, page.await?).await;
            if std::mem::replace(&mut was_empty, is_empty) && is_empty {
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    /// Reads a validator's log in pages up to its end, and then follows its stream until that ends.
    async fn read_once(
        &self,
        validator: u16,
        saved: &[Cursor],
        cursor: &mut Option<Cursor>,
    ) -> Result<(), CallError> {
        loop {
            let from = *cursor;
            let read = || async move {
                match from {
                    Some(cursor) => self.download.go_on(validator, cursor).await,
                    None => self.download.resume(validator, saved).await,
                }
            };
            let page = self.download.committee().patiently(read).await?;
            let has_more = page.has_more();
            let cursor = cursor.insert(self.keep(validator, page).await);
            if !has_more {
                return self.read_stream(validator, cursor).await.or_else(|error| {
                    // Connections are ended every few minutes. The next read shows any real fault.
                    if error.is_transient() {
                        Ok(())
                    } else {
                        Err(error)
                    }
                });
            }
        }
    }

    async fn follow(&self, validator: u16, saved: &[Cursor]) {
        let mut cursor = None;
        loop {
            if self.read_once(validator, saved, &mut cursor).await.is_err() {
                let place = self.place_of(validator);
                self.windows
                    .send_modify(|windows| windows[place].has_failed = true);
            }
            sleep(POLL).await;
        }
    }
}

/// What a feed has learned besides the entries.
pub struct FeedStatus {
    /// False if so many validators have failed that payments may go unseen.
    pub has_quorum: bool,
    /// The latest epoch that an honest validator has named.
    pub policy_epoch: u64,
    /// The version of the latest network file.
    pub network_version: u64,
}

/// The running download of one network's logs. It ends when its last user drops it.
pub struct Feed {
    committee: Committee,
    /// The version of the network file from which the feed's connections were made.
    version: u64,
    depth: Depth,
    /// The runtime that the feed was started on. Its task ends with that runtime, so the feed is
    /// not shared with another.
    runtime: runtime::Id,
    reading: Arc<Reading>,
    _task: JoinSet<()>,
}

static FEEDS: Mutex<Vec<Weak<Feed>>> = Mutex::new(Vec::new());

impl Feed {
    /// The process's feed for this network, route and depth. If there is none, one is started at
    /// `cursors`, which are indexed by seat.
    pub fn shared(committee: &Committee, depth: Depth, cursors: &[Cursor]) -> Result<Arc<Self>> {
        let (mut feeds, runtime) = (FEEDS.lock(), runtime::Handle::current().id());
        feeds.retain(|feed| feed.strong_count() > 0);
        let serves = |feed: &Arc<Self>| {
            (feed.depth, feed.runtime) == (depth, runtime)
                && feed.committee.file().id() == committee.file().id()
                && feed.committee.settings().has_route_of(committee.settings())
                && feed.is_current(committee)
        };
        if let Some(feed) = feeds.iter().filter_map(Weak::upgrade).find(serves) {
            return Ok(feed);
        }
        let file = committee.file();
        let (version, era) = (file.config().version, file.era());
        let reading = Arc::new(Reading {
            download: Download::new(committee, depth)?,
            depth,
            era,
            windows: watch::Sender::new(era.seats().map(|_| Window::default()).collect()),
        });
        let (mut task, reader, cursors) = (JoinSet::new(), reading.clone(), cursors.to_vec());
        task.spawn(async move {
            join_all(
                era.seats()
                    .map(|validator| reader.follow(validator, &cursors)),
            )
            .await;
        });
        let feed = Arc::new(Self {
            committee: committee.clone(),
            version,
            depth,
            runtime,
            reading,
            _task: task,
        });
        feeds.push(Arc::downgrade(&feed));
        Ok(feed)
    }

    /// How much of each entry the feed reads.
    pub fn depth(&self) -> Depth {
        self.depth
    }

    /// False once `committee` has a later network file, in which the validators may have moved.
    pub fn is_current(&self, committee: &Committee) -> bool {
        self.version >= committee.version()
    }

    /// A future that ends once the feed has heard anything after this call.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.reading.windows.subscribe();
        async move { drop(changes.changed().await) }
    }

    /// Each validator's pages after its cursor, or `None` if the feed does not reach back so far.
    pub fn after(&self, cursors: &[Cursor]) -> Option<Vec<(u16, Page)>> {
        let (windows, mut news) = (self.reading.windows.borrow(), Vec::new());
        for (validator, window) in self.reading.era.seats().zip(windows.iter()) {
            news.extend(
                window
                    .after(*cursors.get(usize::from(validator))?)?
                    .into_iter()
                    .map(|page| (validator, page)),
            );
        }
        Some(news)
    }

    /// What the feed has learned besides the entries.
    pub fn status(&self) -> FeedStatus {
        let windows = self.reading.windows.borrow();
        let failed = windows.iter().filter(|window| window.has_failed).count();
        let epochs = windows.iter().map(|window| window.policy_epoch);
        FeedStatus {
            has_quorum: failed <= self.reading.era.tolerance(),
            policy_epoch: honest_most(self.reading.era, epochs),
            network_version: self.committee.version(),
        }
    }
}
