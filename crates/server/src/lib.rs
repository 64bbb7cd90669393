//! Puts a PaxPay validator on a network: a bounded queue, batching, catch-up and the gRPC service.
//!
//! Workers take whatever is queued and never wait for a batch to fill. A lone request is therefore
//! verified at once, and batches grow by themselves exactly when the validator is busy.

mod catch_up;
mod service;

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crossbeam_channel::{Receiver, Sender, TrySendError};
use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::policy::Policy;
use paxpay_protocol::{Bytes, Refusal};
use paxpay_rpc::{CallError, KEY_PIECE_BYTES, ValidatorApi, ValidatorStatus};
use paxpay_validator::{Failure, StoreError, Validator};
use tokio::sync::{Semaphore, oneshot};

pub use catch_up::CatchUpTiming;

/// Requests that may wait for a worker; more are refused as overload.
const QUEUE_LENGTH: usize = 1024;
/// Beyond this, a batch saves little and its first request waits long.
const MAX_BATCH: usize = 64;
/// Log pages, list pages and key pieces being read at once, so that they cannot starve payments.
const MAX_READS: usize = 2;

type Job = (Submission, oneshot::Sender<Result<Answer, Failure>>);

/// A running validator. Its worker threads end when it is dropped.
pub struct Server {
    validator: Arc<Validator>,
    queue: Sender<Job>,
    reads: Arc<Semaphore>,
    policy_checks: Arc<Semaphore>,
    proving_keys: Option<PathBuf>,
}

fn call_error(failure: Failure) -> CallError {
    match failure {
        Failure::Refused(refusal) => refusal.into(),
        Failure::Store(error) => {
            tracing::error!(%error);
            CallError::Unavailable("the validator's store failed".into())
        }
    }
}

fn stopped<E>(_: E) -> CallError {
    CallError::Unavailable("the validator is stopping".into())
}

fn work(validator: &Validator, queue: &Receiver<Job>) {
    while let Ok(first) = queue.recv() {
        // A request is processed even if its caller has left: a wallet hangs up at a quorum.
        let (batch, callers): (Vec<_>, Vec<_>) =
            std::iter::once(first).chain(queue.try_iter()).take(MAX_BATCH).unzip();
        for (caller, outcome) in callers.into_iter().zip(validator.process(&batch, &mut rand::thread_rng())) {
            drop(caller.send(outcome));
        }
    }
}

impl Server {
    /// Starts `workers` threads that verify and sign. The proving keys in the folder
    /// `proving_keys` are served to wallets.
    pub fn start(
        validator: Validator,
        workers: usize,
        proving_keys: Option<PathBuf>,
    ) -> std::io::Result<Arc<Self>> {
        let validator = Arc::new(validator);
        let (queue, jobs) = crossbeam_channel::bounded(QUEUE_LENGTH);
        for _ in 0..workers.max(1) {
            let (validator, jobs) = (validator.clone(), jobs.clone());
            std::thread::Builder::new().name("verifier".into()).spawn(move || work(&validator, &jobs))?;
        }
        let (reads, policy_checks) = (Arc::new(Semaphore::new(MAX_READS)), Arc::new(Semaphore::new(1)));
        Ok(Arc::new(Self { validator, queue, reads, policy_checks, proving_keys }))
    }

    /// Runs `job` off the async threads, holding one of `slots` until it ends.
    async fn blocking<T: Send + 'static, E: Into<Failure>>(
        &self,
        slots: &Arc<Semaphore>,
        job: impl FnOnce(&Validator) -> Result<T, E> + Send + 'static,
    ) -> Result<T, CallError> {
        let (slot, validator) =
            (slots.clone().acquire_owned().await.map_err(stopped)?, self.validator.clone());
        let job = move || {
            let _slot = slot;
            job(&validator).map_err(|error| call_error(error.into()))
        };
        tokio::task::spawn_blocking(job).await.map_err(stopped)?
    }
}

#[async_trait]
impl ValidatorApi for Server {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let (caller, outcome) = oneshot::channel();
        self.queue.try_send((submission, caller)).map_err(|error| match error {
            TrySendError::Full(_) => CallError::Overloaded,
            TrySendError::Disconnected(job) => stopped(job),
        })?;
        outcome.await.map_err(stopped)?.map_err(call_error)
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        self.blocking(&self.reads, move |validator| validator.read_log(cursor)).await
    }

    async fn status(&self) -> Result<ValidatorStatus, CallError> {
        let status = |validator: &Validator| {
            Ok::<_, StoreError>(ValidatorStatus {
                network: *validator.network().id(),
                validator: validator.index(),
                release: env!("CARGO_PKG_VERSION").into(),
                policy: validator.policy_header()?,
                log_length: validator.log_length()?,
            })
        };
        self.blocking(&self.reads, status).await
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.blocking(&self.reads, move |validator| validator.policy_page(page)).await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.blocking(&self.policy_checks, move |validator| validator.accept_policy(&policy)).await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let listed =
            self.validator.network().config().circuits.iter().find(|keys| keys.proving_key_hash == hash);
        let path = self.proving_keys.as_ref().zip(listed).map(|(folder, keys)| folder.join(keys.file_name()));
        let read = move || {
            let (mut file, mut piece) = (std::fs::File::open(path?).ok()?, Vec::new());
            file.seek(SeekFrom::Start(offset)).ok()?;
            file.take(KEY_PIECE_BYTES as u64).read_to_end(&mut piece).ok().map(|_| piece)
        };
        let missing = || Refusal::Malformed("this validator does not have that proving key".into());
        self.blocking(&self.reads, move |_| read().ok_or_else(missing)).await
    }
}
