//! Takes batches from the queue, has the validator answer them, and hands each caller its outcome.

use std::sync::Arc;
use std::time::Instant;

use paxpay_protocol::{Answer, Submission};
use paxpay_rpc::CallError;
use paxpay_validator::{Failure, Validator};
use tokio::sync::{Notify, oneshot};

use crate::failures::call_error;
use crate::metrics::Metrics;
use crate::queue::Queue;

/// A submission, and the way back to its caller.
pub(crate) type Queued = (Submission, oneshot::Sender<Result<Answer, CallError>>);

pub(crate) struct Worker {
    pub(crate) validator: Arc<Validator>,
    pub(crate) queue: Arc<Queue<Queued>>,
    pub(crate) metrics: Arc<Metrics>,
    /// Told after each batch, for those who follow the log.
    pub(crate) written: Arc<Notify>,
}

impl Worker {
    /// Works on this thread until the queue is closed.
    pub(crate) fn run(self) {
        while let Some(jobs) = self.queue.next_batch() {
            self.answer(jobs);
        }
    }

    /// A request is answered even if its caller has left, because a wallet hangs up at a quorum.
    pub(crate) fn answer(&self, jobs: Vec<Queued>) {
        let (batch, callers): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        let started = Instant::now();
        let outcomes = self.validator.answer(&batch, &mut rand::thread_rng());
        for (caller, outcome) in callers.into_iter().zip(outcomes) {
            let is_early = outcome == Err(Failure::AwaitingPeers);
            let outcome = outcome.map_err(call_error);
            match is_early {
                true => self.metrics.count_early(),
                false => self.metrics.count(&outcome),
            }
            drop(caller.send(outcome));
        }
        self.written.notify_one();
        self.metrics.batch_size.observe(batch.len() as f64);
        self.metrics
            .batch_seconds
            .observe(started.elapsed().as_secs_f64());
    }
}
