//! Blocking work other than payments, in bounded lanes, so that one kind cannot starve another.

use std::sync::Arc;

use paxpay_rpc::CallError;
use tokio::sync::Semaphore;

use crate::stopped;

/// Runs a few jobs at a time off the async threads, lets some more wait, and refuses the rest.
pub(crate) struct Lane {
    admitted: Semaphore,
    running: Arc<Semaphore>,
}

impl Lane {
    fn new(running: usize, waiting: usize) -> Self {
        Self { admitted: Semaphore::new(running + waiting), running: Arc::new(Semaphore::new(running)) }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, CallError> {
        let _admitted = self.admitted.try_acquire().map_err(|_| CallError::Overloaded)?;
        let slot = self.running.clone().acquire_owned().await.map_err(stopped)?;
        let job = move || {
            let _slot = slot;
            job()
        };
        paxpay_rpc::schedule::offload(job).await.map_err(stopped)
    }
}

pub(crate) struct Lanes {
    /// Status, and the end of the log: what a wallet needs before each payment.
    pub(crate) lookups: Lane,
    /// Full pages of the log and of the list.
    pub(crate) scans: Lane,
    /// Proving keys.
    pub(crate) downloads: Lane,
    /// Checking policies and network files that callers hand over.
    pub(crate) uploads: Lane,
    /// The validator's own work, which no caller can crowd out.
    pub(crate) own: Lane,
}

impl Lanes {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            lookups: Lane::new(workers, 1024),
            scans: Lane::new(workers.div_ceil(4), 256),
            downloads: Lane::new(1, 64),
            uploads: Lane::new(1, 8),
            own: Lane::new(2, 1024),
        }
    }
}
