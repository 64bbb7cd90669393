//! Where blocking work runs, and how a failed call is repeated.

use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};

use crate::call_error::CallError;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Background work did not end: it panicked, or the runtime is shutting down.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

/// How a wallet or a server runs blocking work, and where it gets its jitter. Besides tokio's
/// clock, these two decide the order of events, so a simulation can fix that order by supplying its
/// own.
#[derive(Clone, Copy)]
pub struct Scheduler {
    /// Runs a job that blocks. The returned future ends when the job has.
    pub run: fn(Box<dyn FnOnce() + Send>) -> BoxFuture<'static, ()>,
    /// Draws a number from 0 to 1, to vary pauses. Secrets never come from here.
    pub jitter: fn() -> f64,
}

impl Scheduler {
    /// Tokio's threads for blocking work, and random jitter.
    pub const THREADS: Self = Self {
        run: |job| Box::pin(async { drop(tokio::task::spawn_blocking(job).await) }),
        jitter: rand::random,
    };

    /// Runs work that computes or blocks, off the async threads. Once it has started, the work runs
    /// to its end even if this future is dropped.
    pub async fn offload<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (sender, mut outcome) = oneshot::channel();
        (self.run)(Box::new(move || drop(sender.send(work())))).await;
        outcome.try_recv().map_err(|_| Stopped)
    }

    /// Draws a number from 0 to 1. Callers scale their pauses by it, so that they do not act in
    /// step.
    pub fn jitter(self) -> f64 {
        (self.jitter)()
    }

    /// Repeats a call while `may_pass` says that its failure is temporary, with growing pauses, for
    /// up to `patience` in all.
    pub async fn retry<T, F: Future<Output = Result<T, CallError>>>(
        self,
        patience: Duration,
        may_pass: fn(&CallError) -> bool,
        call: impl Fn() -> F,
    ) -> Result<T, CallError> {
        let (deadline, mut pause) = (Instant::now() + patience, FIRST_PAUSE);
        // If time runs out in the middle of a repeat, the earlier failure says more than the
        // timeout does.
        let mut last = CallError::Unavailable("it timed out".into());
        loop {
            match timeout_at(deadline, call()).await {
                Err(_) => return Err(last),
                Ok(Err(error)) if may_pass(&error) && Instant::now() + pause < deadline => {
                    last = error
                }
                Ok(outcome) => return outcome,
            }
            // Jitter keeps the clients of an overloaded validator from returning all at once.
            sleep(pause.mul_f64(0.5 + self.jitter() / 2.0)).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// Waits for a validator that is busy, but not for one that is down. It suits a caller who has
    /// other validators to turn to.
    pub async fn outlast_overload<T, F: Future<Output = Result<T, CallError>>>(
        self,
        patience: Duration,
        call: impl Fn() -> F,
    ) -> Result<T, CallError> {
        self.retry(patience, |error| *error == CallError::Overloaded, call)
            .await
    }
}
