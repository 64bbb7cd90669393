//! A running validator, and the calls that it answers.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use paxpay_protocol::live::{
    Answer, CheckedNetwork, Completeness, Cursor, LogPage, Policy, Seal, Submission,
};
use paxpay_protocol::{Bytes, Refusal};
use paxpay_rpc::live::{LightCalls, Link, Scheduler, SelfReport};
use paxpay_rpc::{CallError, KEY_PIECE_BYTES};
use paxpay_validator::{Failure, StoreError, Validator};
use tokio::sync::oneshot;

use crate::failures::{call_error, stopped, store_failed};
use crate::followers::Followers;
use crate::lanes::{Lane, Lanes};
use crate::metrics::Metrics;
use crate::progress::Progress;
use crate::queue::{QUEUE_LENGTH, Queue};
use crate::reservations::Reservations;
use crate::rollback_check::RollbackCheck;
use crate::source::Source;
use crate::store_watch::StoreWatch;
use crate::worker::{Job, Worker};

/// How long a store that is known to be in trouble is given to say how far its log goes.
const TROUBLED_PATIENCE: Duration = Duration::from_secs(1);
const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// A reader this near to the end of the log is looking for news, not scanning.
const NEWS_ENTRIES: u64 = 32;

/// Another validator: its seat, and the way to it.
pub type Peer = (u16, Arc<dyn Link>);

/// A running validator. Its worker threads end when it is dropped.
pub struct Server {
    pub(crate) validator: Arc<Validator>,
    pub(crate) queue: Arc<Queue<Job>>,
    pub(crate) scheduler: Scheduler,
    pub(crate) store_watch: StoreWatch,
    pub(crate) lanes: Lanes,
    pub(crate) followers: Followers,
    pub(crate) reservations: Arc<Reservations>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) progress: Progress,
    pub(crate) rollback: RollbackCheck,
    /// By former member, how many entries its log had beyond the last page that was read.
    pub(crate) unread: parking_lot::Mutex<BTreeMap<u16, u64>>,
    /// Whether its log has all that the former committee is known to have made final.
    pub(crate) has_inherited: AtomicBool,
    pub(crate) seal: OnceLock<Seal>,
    proving_keys: Option<PathBuf>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Server {
    /// A server that answers no submission until its workers have been started.
    pub(crate) fn without_workers(
        validator: Arc<Validator>,
        workers: usize,
        proving_keys: Option<PathBuf>,
        scheduler: Scheduler,
    ) -> Self {
        Self {
            queue: Arc::new(Queue::new()),
            scheduler,
            store_watch: StoreWatch::new(validator.clone(), scheduler),
            lanes: Lanes::new(workers.max(1), scheduler),
            metrics: Arc::new(Metrics::new(validator.era(), validator.index())),
            progress: Progress::default(),
            rollback: RollbackCheck::default(),
            unread: Default::default(),
            has_inherited: validator.former_era().is_none().into(),
            seal: OnceLock::new(),
            followers: Followers::default(),
            reservations: Arc::default(),
            proving_keys,
            validator,
        }
    }

    pub(crate) fn worker(&self) -> Worker {
        Worker {
            validator: self.validator.clone(),
            queue: self.queue.clone(),
            metrics: self.metrics.clone(),
            written: self.followers.written.clone(),
        }
    }

    /// Starts `workers` threads that verify and sign. The proving keys in the folder
    /// `proving_keys` are served to wallets.
    #[doc(hidden)]
    pub fn with_threads(
        validator: Arc<Validator>,
        workers: usize,
        proving_keys: Option<PathBuf>,
    ) -> std::io::Result<Arc<Self>> {
        let server = Self::without_workers(validator, workers, proving_keys, Scheduler::THREADS);
        for _ in 0..workers.max(1) {
            let worker = server.worker();
            std::thread::Builder::new()
                .name("verifier".into())
                .spawn(move || worker.run())?;
        }
        Ok(Arc::new(server))
    }

    /// The latest network file that it holds.
    pub fn network(&self) -> &Arc<CheckedNetwork> {
        self.validator.network()
    }

    /// For a thread of the runtime that is about to go idle. While the queue is long it sleeps a
    /// moment, so that a flood wakes it once for many requests, and leaves its core to the
    /// workers.
    pub fn pause_if_busy(&self) {
        if self.queue.len() > QUEUE_LENGTH / 2 {
            std::thread::sleep(BUSY_PAUSE);
        }
    }

    pub(crate) async fn blocking<T: Send + 'static, E: Into<Failure>>(
        &self,
        lane: &Lane,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        let validator = self.validator.clone();
        lane.run(move || job(&validator).map_err(|error| call_error(error.into())))
            .await?
    }

    /// Short work of the validator's own, which no caller can crowd out.
    pub(crate) async fn own_work<T: Send + 'static, E: Into<Failure>>(
        &self,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        self.blocking(&self.lanes.own, job).await
    }

    /// Until it has inherited, its log lacks payments and its policy may be outdated, so no wallet may
    /// see either.
    pub(crate) fn expect_inherited(&self) -> Result<(), CallError> {
        let waiting =
            || CallError::Unavailable("it has not taken over from the former committee yet".into());
        self.has_inherited
            .load(Ordering::Acquire)
            .then_some(())
            .ok_or_else(waiting)
    }

    /// Reads the log in the lane that suits. Given the log's end, `start_and_is_news` says where the read
    /// starts, and whether it is short enough for the lane for lookups.
    pub(crate) async fn read_in_lane<T: Send + 'static>(
        &self,
        start_and_is_news: impl FnOnce(Cursor) -> (u64, bool) + Send + 'static,
        read: impl Fn(&Validator) -> Result<T, StoreError> + Copy + Send + 'static,
    ) -> Result<T, CallError> {
        self.expect_inherited()?;
        let glance = move |validator: &Validator| {
            let (start, is_news) = start_and_is_news(validator.log_end()?);
            let is_archived = validator.is_archived(start)?;
            let news = (is_news && !is_archived).then(|| read(validator));
            Ok::<_, StoreError>((news.transpose()?, is_archived))
        };
        match self.blocking(&self.lanes.lookups, glance).await? {
            (Some(news), _) => Ok(news),
            (None, false) => self.blocking(&self.lanes.scans, read).await,
            (None, true) => self.blocking(&self.lanes.archive, read).await,
        }
    }

    pub(crate) fn overloaded<T>(&self) -> Result<T, CallError> {
        let outcome = Err(CallError::Overloaded);
        self.metrics.count(&outcome);
        outcome
    }
}

/// Why the validator is not healthy, though its store works.
fn trouble_of(validator: &Validator, unsigned: u64) -> Result<Option<String>, StoreError> {
    let mut troubles = Vec::new();
    if validator.awaits_peers() {
        troubles.push(Failure::AwaitingPeers.to_string());
    }
    if validator.completeness()? == Completeness::Rebuilding {
        troubles.push(format!(
            "it is rebuilding its log, and has {unsigned} requests still to sign"
        ));
    }
    if validator.is_upgrading()? {
        troubles.push("it is collecting the certificates of its upgraded store".into());
    }
    if let holes @ 1.. = validator.archive_holes().len() {
        troubles.push(format!(
            "its archive cannot be read, for {holes} of its segments"
        ));
    }
    Ok((!troubles.is_empty()).then(|| troubles.join("; ")))
}

fn self_report(validator: &Validator) -> Result<SelfReport, StoreError> {
    let unsigned_requests = validator.unsigned_requests()?;
    Ok(SelfReport {
        log_length: validator.log_end()?.position,
        followed: validator.followed()?,
        awaits_peers: validator.awaits_peers(),
        trouble: trouble_of(validator, unsigned_requests)?,
        unsigned_requests,
        ..SelfReport::new(
            validator.network(),
            validator.index(),
            validator.held_policy()?,
        )
    })
}

#[async_trait]
#[doc(hidden)]
impl Link for Server {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        self.expect_inherited()
            .inspect_err(|_| self.metrics.count_early())?;
        let (caller, outcome) = oneshot::channel();
        if self
            .queue
            .push(Source::current(), (submission, caller))
            .is_err()
        {
            return self.overloaded();
        }
        outcome.await.map_err(stopped)?
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        self.spare_evidence(cursor).await?;
        let start_and_is_news = move |end: Cursor| {
            let is_ours = cursor.incarnation == end.incarnation && cursor.position <= end.position;
            let start = if is_ours { cursor.position } else { 0 };
            (start, end.position - start <= NEWS_ENTRIES)
        };
        self.read_in_lane(start_and_is_news, move |validator| {
            validator.log_page(cursor)
        })
        .await
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        self.expect_inherited()?;
        let read = self.blocking(&self.lanes.lookups, self_report);
        // A store that cannot write may still serve its log, so trouble alone is no error.
        let Some(trouble) = self.store_watch.trouble() else {
            return read.await;
        };
        let mut status = tokio::time::timeout(TROUBLED_PATIENCE, read)
            .await
            .map_err(|_| store_failed(&trouble))??;
        status.trouble = Some(format!("its store is failing: {trouble}"));
        Ok(status)
    }

    async fn network_file(&self) -> Result<String, CallError> {
        Ok(self.network().text().into())
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.accept_network(&text)
        })
        .await
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.scans, move |validator| {
            validator.held_policy_page(page)
        })
        .await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.take_policy(&policy)
        })
        .await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let listed = self
            .validator
            .network()
            .config()
            .circuits
            .iter()
            .find(|keys| keys.proving_key_hash == hash);
        let path = self
            .proving_keys
            .as_ref()
            .zip(listed)
            .map(|(folder, keys)| folder.join(keys.file_name()));
        let read = move || {
            let (mut file, mut piece) = (std::fs::File::open(path?).ok()?, Vec::new());
            file.seek(SeekFrom::Start(offset)).ok()?;
            file.take(KEY_PIECE_BYTES as u64)
                .read_to_end(&mut piece)
                .ok()
                .map(|_| piece)
        };
        let missing = || Refusal::Malformed("this validator does not have that proving key".into());
        self.blocking(&self.lanes.downloads, move |_| read().ok_or_else(missing))
            .await
    }

    fn light(&self) -> Option<&dyn LightCalls> {
        Some(self)
    }
}
