//! The queue of submissions, and the workers that answer them in batches. Each source has a line of
//! its own, and the lines take turns, so that no source can starve the others.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use paxpay_protocol::{Answer, Submission};
use paxpay_rpc::CallError;
use paxpay_validator::{Failure, Validator};
use tokio::sync::{Notify, oneshot};

use crate::lanes::call_error;
use crate::metrics::Metrics;
use crate::pool::{Allotment, Pool};
use crate::source::Source;

/// How many requests may wait. Any more are refused as overload.
pub(crate) const QUEUE_LENGTH: usize = 1024;
/// The most requests in one batch. A larger batch would save little, and its first request would
/// wait long. With the two pairs that all proofs share, this many fill the last pack of lanes.
pub(crate) const MAX_BATCH: usize = 126;
/// A source with at most this many requests waiting is not flooding. While such a source waits, a
/// batch takes no more than this from any source, since every request in a batch waits for all the
/// others.
const FEW: usize = 8;

struct Lines<T> {
    by_source: HashMap<Source, VecDeque<(T, Allotment)>>,
    /// The sources that have a line, starting with the next to be served.
    turns: VecDeque<Source>,
    length: usize,
    closed: bool,
}

impl<T> Lines<T> {
    fn take_next(&mut self) -> Option<T> {
        let source = self.turns.pop_front()?;
        let line = self.by_source.get_mut(&source)?;
        let (job, _room) = line.pop_front()?;
        if line.is_empty() {
            self.by_source.remove(&source);
        } else {
            self.turns.push_back(source);
        }
        self.length -= 1;
        Some(job)
    }

    fn take_batch(&mut self) -> Vec<T> {
        let has_short_line = self.by_source.values().any(|line| line.len() <= FEW);
        let most_of_each = if has_short_line { FEW } else { MAX_BATCH };
        let size: usize = self
            .by_source
            .values()
            .map(|line| line.len().min(most_of_each))
            .sum();
        std::iter::from_fn(|| self.take_next())
            .take(size.min(MAX_BATCH))
            .collect()
    }
}

pub(crate) struct Queue<T> {
    room: Pool,
    lines: Mutex<Lines<T>>,
    /// Wakes a worker that is a thread.
    changed: Condvar,
    /// Wakes a worker that is an async task.
    changed_for_task: Notify,
}

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        let lines = Lines {
            by_source: HashMap::new(),
            turns: VecDeque::new(),
            length: 0,
            closed: false,
        };
        Self {
            room: Pool::new(QUEUE_LENGTH),
            lines: Mutex::new(lines),
            changed: Condvar::new(),
            changed_for_task: Notify::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.lock().length
    }

    pub(crate) fn has_room_for(&self, source: Source) -> bool {
        self.room.has_room_for(source)
    }

    pub(crate) fn push(&self, source: Source, job: T) -> Result<(), CallError> {
        let room = self.room.take(source, 1)?;
        let mut lines = self.lines.lock();
        if !lines.by_source.contains_key(&source) {
            lines.turns.push_back(source);
        }
        lines
            .by_source
            .entry(source)
            .or_default()
            .push_back((job, room));
        lines.length += 1;
        self.changed.notify_one();
        self.changed_for_task.notify_one();
        Ok(())
    }

    /// Like [`Queue::next_batch`], for a single worker that is an async task.
    pub(crate) async fn await_batch(&self) -> Option<Vec<T>> {
        loop {
            {
                let mut lines = self.lines.lock();
                if lines.length > 0 || lines.closed {
                    return Some(lines.take_batch()).filter(|batch| !batch.is_empty());
                }
            }
            self.changed_for_task.notified().await;
        }
    }

    /// Blocks until there is a batch. `None` means that the queue is closed and empty.
    pub(crate) fn next_batch(&self) -> Option<Vec<T>> {
        let mut lines = self.lines.lock();
        self.changed
            .wait_while(&mut lines, |lines| lines.length == 0 && !lines.closed);
        Some(lines.take_batch()).filter(|batch| !batch.is_empty())
    }

    pub(crate) fn close(&self) {
        self.lines.lock().closed = true;
        self.changed.notify_all();
        self.changed_for_task.notify_one();
    }
}

/// A submission, and the channel for its outcome.
pub(crate) type Queued = (Submission, oneshot::Sender<Result<Answer, CallError>>);

pub(crate) struct Worker {
    pub(crate) validator: Arc<Validator>,
    pub(crate) queue: Arc<Queue<Queued>>,
    pub(crate) metrics: Arc<Metrics>,
    /// Notified after each batch, so that the log's followers hear of new entries.
    pub(crate) written: Arc<Notify>,
}

impl Worker {
    /// Works on this thread until the queue is closed.
    pub(crate) fn run(self) {
        while let Some(jobs) = self.queue.next_batch() {
            self.answer(jobs);
        }
    }

    /// Answers one batch. A request is processed even if its caller has left, because a wallet
    /// hangs up once a quorum has answered.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::source;

    #[test]
    fn v15_a_wallet_behind_a_flood_gets_in_and_is_served_next_in_a_short_batch() {
        let (queue, flooder, wallet) = (Queue::new(), source("192.0.2.1"), source("192.0.2.2"));
        while queue.push(flooder, "flood").is_ok() {}
        queue.push(wallet, "payment").unwrap();
        let batch = queue.next_batch().unwrap();
        assert_eq!((batch.len(), batch[1]), (FEW + 1, "payment"));
        assert_eq!(queue.next_batch().unwrap().len(), MAX_BATCH);
        queue.close();
        let rest: usize = std::iter::from_fn(|| queue.next_batch())
            .map(|batch| batch.len())
            .sum();
        assert_eq!((rest, queue.len()), (896 - FEW - MAX_BATCH, 0));
    }
}
