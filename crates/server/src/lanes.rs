//! Runs all blocking work other than payments in bounded lanes, so that one kind of work cannot
//! starve another. Also turns failures and timeouts into the errors that callers see.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_rpc::{CallError, Scheduler};
use paxpay_validator::Failure;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::pool::Pool;
use crate::source::Source;

/// Runs a few jobs at a time off the async threads, lets some more wait, and refuses the rest.
pub(crate) struct Lane {
    width: usize,
    admitted: Pool,
    /// A semaphore for each source. A source's jobs first queue among themselves there, so that
    /// other sources wait behind only a few of them.
    gates: Mutex<HashMap<Source, Weak<Semaphore>>>,
    running: Arc<Semaphore>,
    scheduler: Scheduler,
}

impl Lane {
    fn new(width: usize, waiting: usize, scheduler: Scheduler) -> Self {
        let running = Arc::new(Semaphore::new(width));
        Self {
            width,
            admitted: Pool::new(width + waiting),
            gates: Mutex::default(),
            running,
            scheduler,
        }
    }

    fn gate_of(&self, source: Source) -> Arc<Semaphore> {
        let mut gates = self.gates.lock();
        gates
            .get(&source)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let gate = Arc::new(Semaphore::new(self.width));
                gates.retain(|_, gate| gate.strong_count() > 0);
                gates.insert(source, Arc::downgrade(&gate));
                gate
            })
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, CallError> {
        let source = Source::current();
        let _admitted = self.admitted.take(source, 1)?;
        let _through = self
            .gate_of(source)
            .acquire_owned()
            .await
            .map_err(stopped)?;
        let slot = self
            .running
            .clone()
            .acquire_owned()
            .await
            .map_err(stopped)?;
        let job = move || {
            let _slot = slot;
            job()
        };
        self.scheduler.offload(job).await.map_err(stopped)
    }
}

pub(crate) struct Lanes {
    /// Quick reads, such as the status and the end of the log, which a wallet needs before each
    /// payment.
    pub(crate) lookups: Lane,
    /// Full pages of the log, and of the policy's list.
    pub(crate) scans: Lane,
    /// Proving keys.
    pub(crate) downloads: Lane,
    /// Checking policies and network files that callers hand over.
    pub(crate) uploads: Lane,
    /// The validator's own work, which no caller can crowd out.
    pub(crate) own: Lane,
    /// Callers' reads of the archive, which may be slow or down.
    pub(crate) archive: Lane,
    /// The validator's own long work: taking in other logs, and archiving.
    pub(crate) upkeep: Lane,
}

impl Lanes {
    pub(crate) fn new(workers: usize, scheduler: Scheduler) -> Self {
        Self {
            lookups: Lane::new(workers, 1024, scheduler),
            scans: Lane::new(workers.div_ceil(4), 256, scheduler),
            downloads: Lane::new(1, 64, scheduler),
            uploads: Lane::new(1, 8, scheduler),
            own: Lane::new(2, 1024, scheduler),
            archive: Lane::new(4, 256, scheduler),
            upkeep: Lane::new(3, 8, scheduler),
        }
    }
}

/// How long another validator is given for one call.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) fn store_failed(cause: &str) -> CallError {
    CallError::Unavailable(format!("the validator's store failed: {cause}"))
}

/// The error that a caller is told of. The details of a store's failure are only logged, since they
/// may name paths and hosts.
pub(crate) fn call_error(failure: Failure) -> CallError {
    match failure {
        Failure::Refused(refusal) => refusal.into(),
        Failure::Store(error) => {
            tracing::error!(%error);
            store_failed(error.summary())
        }
        Failure::AwaitingPeers => CallError::Unavailable(failure.to_string()),
    }
}

/// Fails a call to another validator that has hung.
pub(crate) async fn in_time<T>(
    call: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    let late = || CallError::Unavailable("it timed out".into());
    timeout(CALL_TIMEOUT, call).await.map_err(|_| late())?
}

pub(crate) fn stopped<E>(_: E) -> CallError {
    CallError::Unavailable("the validator is stopping".into())
}
