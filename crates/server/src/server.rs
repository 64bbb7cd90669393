//! A running validator: its workers, and the lanes in which its calls wait.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use paxpay_chain::Node;
use paxpay_protocol::{CheckedNetwork, Cursor, Seal};
use paxpay_rpc::{CallError, Link, Scheduler};
use paxpay_validator::{Failure, StoreError, Validator};

use crate::chain_watch::ChainWatch;
use crate::followers::Followers;
use crate::lanes::{Lane, Lanes, call_error};
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::progress::{Progress, RollbackCheck};
use crate::queue::{QUEUE_LENGTH, Queue, Queued, Worker};
use crate::reservations::Reservations;
use crate::store_watch::StoreWatch;

const BUSY_PAUSE: Duration = Duration::from_millis(10);
const MOST_AWAITING_CHAIN: usize = 256;

/// Another validator: its seat, and the link by which to call it.
pub type Peer = (u16, Arc<dyn Link>);

/// A running validator. Its worker threads end when it is dropped.
pub struct Server {
    pub(crate) validator: Arc<Validator>,
    pub(crate) queue: Arc<Queue<Queued>>,
    pub(crate) scheduler: Scheduler,
    pub(crate) store_watch: StoreWatch,
    pub(crate) lanes: Lanes,
    pub(crate) followers: Followers,
    pub(crate) reservations: Arc<Reservations>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) progress: Progress,
    pub(crate) rollback: RollbackCheck,
    /// For each former member's seat, how many entries its log had beyond the last page that was
    /// read.
    pub(crate) unread: parking_lot::Mutex<BTreeMap<u16, u64>>,
    /// Whether this validator's log has every request that the former committee is known to have
    /// made final. A founding member starts with this set.
    pub(crate) has_inherited: AtomicBool,
    pub(crate) seal: OnceLock<Seal>,
    pub(crate) proving_keys: Option<PathBuf>,
    pub(crate) chain: ChainWatch,
    /// The room for submissions that wait for the chain node.
    pub(crate) awaiting_chain: Pool,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Server {
    /// A server that answers no submission until its workers have been started.
    fn without_workers(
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
            chain: ChainWatch::new(),
            awaiting_chain: Pool::new(MOST_AWAITING_CHAIN),
            validator,
        }
    }

    fn worker(&self) -> Worker {
        Worker {
            validator: self.validator.clone(),
            queue: self.queue.clone(),
            metrics: self.metrics.clone(),
            written: self.followers.written.clone(),
        }
    }

    /// Starts `workers` threads that verify and sign. The proving keys in the folder
    /// `proving_keys` are served to wallets.
    pub fn start(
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

    /// Starts a server without threads, for a simulation: one task of the current runtime verifies
    /// and signs, and `scheduler` runs all else that blocks.
    pub fn start_in_task(
        validator: Arc<Validator>,
        proving_keys: Option<PathBuf>,
        scheduler: Scheduler,
    ) -> Arc<Self> {
        let server = Self::without_workers(validator, 2, proving_keys, scheduler);
        let worker = server.worker();
        tokio::spawn(async move {
            while let Some(jobs) = worker.queue.await_batch().await {
                worker.answer(jobs);
            }
        });
        Arc::new(server)
    }

    /// Names the validator's own chain node, on a pooled network. Without one it takes no deposits or refunds.
    pub fn read_chain(&self, node: Arc<dyn Node>) {
        self.chain.connect(&self.validator, node);
    }

    /// The latest network file that the validator holds.
    pub fn network(&self) -> &Arc<CheckedNetwork> {
        self.validator.network()
    }

    /// Call this from a runtime thread that is about to go idle. While the queue is long, it makes
    /// the thread sleep a moment. A flood then wakes the thread once for many requests, which
    /// leaves its core to the workers.
    pub fn pause_if_busy(&self) {
        if self.queue.len() > QUEUE_LENGTH / 2 {
            std::thread::sleep(BUSY_PAUSE);
        }
    }

    /// Runs a blocking job on the validator in `lane`, and turns its failure into a caller's error.
    pub(crate) async fn blocking<T: Send + 'static, E: Into<Failure>>(
        &self,
        lane: &Lane,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        let validator = self.validator.clone();
        lane.run(move || job(&validator).map_err(|error| call_error(error.into())))
            .await?
    }

    /// Runs a short job of the validator's own, in a lane that no caller can crowd.
    pub(crate) async fn own_work<T: Send + 'static, E: Into<Failure>>(
        &self,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        self.blocking(&self.lanes.own, job).await
    }

    /// Fails until the validator has taken over from the former committee. Before that its log
    /// lacks payments and its policy may be outdated, so no wallet may see either.
    pub(crate) fn expect_inherited(&self) -> Result<(), CallError> {
        let waiting =
            || CallError::Unavailable("it has not taken over from the former committee yet".into());
        self.has_inherited
            .load(Ordering::Acquire)
            .then_some(())
            .ok_or_else(waiting)
    }

    /// Runs `read` in the lane for lookups, for scans or for the archive, as its cost requires.
    /// Given the log's end, `start_and_is_news` says where the read starts, and whether it is short
    /// enough for the lane for lookups.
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

    /// Refuses a submission as overload, and counts that in the metrics.
    pub(crate) fn overloaded<T>(&self) -> Result<T, CallError> {
        let outcome = Err(CallError::Overloaded);
        self.metrics.count(&outcome);
        outcome
    }
}
