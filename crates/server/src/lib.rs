//! Puts a PaxPay validator on a network: a bounded queue, batching, catch-up and the gRPC service.
//!
//! Workers take whatever is queued and never wait for a batch to fill. A lone request is therefore
//! verified at once, and batches grow by themselves exactly when the validator is busy.
//!
//! ```
//! use std::sync::Arc;
//!
//! use paxpay_rpc::ValidatorApi;
//! use paxpay_server::Server;
//! use paxpay_validator::{MemoryStore, Validator};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # use paxpay_sdk::founding::Blueprint;
//! # let mut blueprint = Blueprint::default();
//! # blueprint.regulated = false;
//! # let founded = paxpay_testkit::dev_keys::found_with(&blueprint, &["mint"], &Default::default())?;
//! # let (network, key) = (Arc::new(founded.network), &founded.validators[0]);
//! // `network` is a checked network file, and `key` the key of one of its validators.
//! let store = Arc::new(MemoryStore::default());
//! Validator::initialise(&network, key, &*store, rand::random())?;
//! let server = Server::start(Validator::open(network.clone(), key, store)?, 2, None)?;
//! assert_eq!(server.status().await?.network, *network.id());
//! # Ok(()) }
//! ```

mod budget;
mod catch_up;
mod lanes;
mod listener;
mod metrics;
mod monitoring;
mod pool;
mod queue;
mod recovery;
mod service;
mod source;
mod store_watch;

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::policy::Policy;
use paxpay_protocol::{Bytes, Refusal};
use paxpay_rpc::{CallError, KEY_PIECE_BYTES, ValidatorApi, ValidatorStatus, schedule};
use paxpay_validator::{Failure, StoreError, Validator};
use tokio::sync::oneshot;

pub use catch_up::CatchUpTiming;
use lanes::{Lane, Lanes};
pub use listener::Listener;
use metrics::Metrics;
use queue::{QUEUE_LENGTH, Queue};
pub use recovery::{is_rolled_back, recover};
use source::Source;
pub use source::TrustedProxies;
use store_watch::StoreWatch;

/// How long a store that is known to be in trouble is given to say how far its log goes.
const TROUBLED_PATIENCE: Duration = Duration::from_secs(1);
const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// A reader this near to the end of the log is looking for news, not scanning.
const NEWS_ENTRIES: u64 = 32;

/// Another validator: its place in the committee, and the way to it.
pub type Peer = (u16, Arc<dyn ValidatorApi>);

type Job = (Submission, oneshot::Sender<Result<Answer, CallError>>);

/// A running validator. Its worker threads end when it is dropped.
pub struct Server {
    validator: Arc<Validator>,
    queue: Arc<Queue<Job>>,
    /// In a simulation there are no workers, and callers empty the queue themselves.
    unattended: bool,
    store_watch: StoreWatch,
    lanes: Lanes,
    metrics: Arc<Metrics>,
    /// By validator, how far its log has been read.
    followed: parking_lot::Mutex<Vec<Cursor>>,
    proving_keys: Option<PathBuf>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.queue.close();
    }
}

fn store_failed(cause: &str) -> CallError {
    CallError::Unavailable(format!("the validator's store failed: {cause}"))
}

fn call_error(failure: Failure) -> CallError {
    match failure {
        Failure::Refused(refusal) => refusal.into(),
        Failure::Store(error) => {
            tracing::error!(%error);
            store_failed(error.summary())
        }
    }
}

fn stopped<E>(_: E) -> CallError {
    CallError::Unavailable("the validator is stopping".into())
}

fn work(validator: &Validator, batches: impl Iterator<Item = Vec<Job>>, metrics: &Metrics) {
    for jobs in batches {
        // A request is processed even if its caller has left: a wallet hangs up at a quorum.
        let (batch, callers): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        let started = Instant::now();
        for (caller, outcome) in callers
            .into_iter()
            .zip(validator.process(&batch, &mut rand::thread_rng()))
        {
            let outcome = outcome.map_err(call_error);
            metrics.count(&outcome);
            drop(caller.send(outcome));
        }
        metrics.batch_size.observe(batch.len() as f64);
        metrics
            .batch_seconds
            .observe(started.elapsed().as_secs_f64());
    }
}

impl Server {
    /// Starts `workers` threads that verify and sign. The proving keys in the folder
    /// `proving_keys` are served to wallets.
    pub fn start(
        validator: impl Into<Arc<Validator>>,
        workers: usize,
        proving_keys: Option<PathBuf>,
    ) -> std::io::Result<Arc<Self>> {
        let (validator, workers): (Arc<Validator>, _) = (validator.into(), workers.max(1));
        let committee = validator.network().size();
        let server = Self {
            queue: Arc::new(Queue::new()),
            unattended: schedule::is_repeatable(),
            store_watch: StoreWatch::new(validator.clone()),
            lanes: Lanes::new(workers),
            metrics: Arc::new(Metrics::new(committee, validator.index())),
            followed: vec![Cursor::default(); committee].into(),
            proving_keys,
            validator,
        };
        for _ in (0..workers).filter(|_| !server.unattended) {
            let (validator, queue, metrics) = (
                server.validator.clone(),
                server.queue.clone(),
                server.metrics.clone(),
            );
            std::thread::Builder::new()
                .name("verifier".into())
                .spawn(move || {
                    work(
                        &validator,
                        std::iter::from_fn(|| queue.next_batch()),
                        &metrics,
                    )
                })?;
        }
        Ok(Arc::new(server))
    }

    /// The latest network file that it holds.
    pub fn network(&self) -> &Arc<paxpay_protocol::network::Network> {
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

    async fn blocking<T: Send + 'static, E: Into<Failure>>(
        &self,
        lane: &Lane,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        let validator = self.validator.clone();
        lane.run(move || job(&validator).map_err(|error| call_error(error.into())))
            .await?
    }

    fn overloaded<T>(&self) -> Result<T, CallError> {
        let outcome = Err(CallError::Overloaded);
        self.metrics.count(&outcome);
        outcome
    }
}

#[async_trait]
impl ValidatorApi for Server {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let (caller, outcome) = oneshot::channel();
        if self
            .queue
            .push(Source::current(), (submission, caller))
            .is_err()
        {
            return self.overloaded();
        }
        if self.unattended {
            tokio::task::yield_now().await;
            work(
                &self.validator,
                std::iter::from_fn(|| self.queue.try_batch()),
                &self.metrics,
            );
        }
        outcome.await.map_err(stopped)?
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        let news = move |validator: &Validator| {
            let end = validator.log_end()?;
            let start = if cursor.incarnation == end.incarnation && cursor.position <= end.position
            {
                cursor.position
            } else {
                0
            };
            (end.position - start <= NEWS_ENTRIES)
                .then(|| validator.read_log(cursor))
                .transpose()
        };
        match self.blocking(&self.lanes.lookups, news).await? {
            Some(page) => Ok(page),
            None => {
                self.blocking(&self.lanes.scans, move |validator| {
                    validator.read_log(cursor)
                })
                .await
            }
        }
    }

    async fn status(&self) -> Result<ValidatorStatus, CallError> {
        let followed = self.followed.lock().clone();
        let status = |validator: &Validator| {
            let mut status = ValidatorStatus::new(
                validator.network(),
                validator.index(),
                validator.policy_header()?,
            );
            (status.log_length, status.followed) = (validator.log_end()?.position, followed);
            Ok::<_, StoreError>(status)
        };
        let read = self.blocking(&self.lanes.lookups, status);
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
        self.blocking(&self.lanes.scans, move |validator| {
            validator.policy_page(page)
        })
        .await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.accept_policy(&policy)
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
}
