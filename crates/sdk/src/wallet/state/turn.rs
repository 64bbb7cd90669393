//! Taking turns, so that one wallet never makes two transfers at once, and the queue of payments
//! that may share a proof while they wait.
//!
//! The payment that gets the turn also makes some of the queued payments. Their callers need not be
//! told: each payment has an idempotency key, and so finds in its own turn that it has been made.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_client::{FileLock, Result, lock_file};
use paxpay_protocol::PlannedPayment;
use tokio::sync::OwnedMutexGuard;

/// The pause between the turns of a long job. Another process that waits for the wallet polls its
/// lock, and would never find it free without this pause.
pub(crate) const BETWEEN_TURNS: Duration = Duration::from_millis(50);

/// The sole right to sync and spend. Background work keeps a clone, because its caller may be
/// dropped, and the next turn must not begin before that work has ended.
#[derive(Clone)]
pub(crate) struct Turn {
    _held: Arc<(FileLock, OwnedMutexGuard<()>)>,
}

/// Hands out turns, first among this process's tasks and then among processes.
pub(crate) struct Turns {
    among_tasks: Arc<tokio::sync::Mutex<()>>,
    lock_file: PathBuf,
}

impl Turns {
    pub(crate) fn new(lock_file: PathBuf) -> Self {
        Self {
            among_tasks: Arc::default(),
            lock_file,
        }
    }

    pub(crate) async fn take(&self) -> Result<Turn> {
        let among_tasks = self.among_tasks.clone().lock_owned().await;
        let among_processes = lock_file(&self.lock_file, "is using this wallet").await?;
        Ok(Turn {
            _held: Arc::new((among_processes, among_tasks)),
        })
    }
}

/// How many of the waiting payments one transfer considers.
const MOST_CONSIDERED: usize = 64;

#[derive(Default)]
struct Queue {
    /// The waiting payments, numbered in the order in which they came.
    payments: BTreeMap<u64, PlannedPayment>,
    joined: u64,
}

/// The payments that are waiting for the wallet's turn, and whose callers let them share a proof.
#[derive(Default)]
pub(crate) struct Waiting(Mutex<Queue>);

/// A payment's place among those that wait. Dropping it takes the payment out.
pub(crate) struct Place<'a>(&'a Waiting, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.0.lock().payments.remove(&self.1);
    }
}

impl Waiting {
    /// Adds a payment to the queue. It must have an idempotency key, by which its caller will find
    /// out whether another call has made it.
    pub(crate) fn join(&self, payment: PlannedPayment) -> Place<'_> {
        let mut queue = self.0.lock();
        let number = queue.joined;
        queue.joined += 1;
        queue.payments.insert(number, payment);
        Place(self, number)
    }

    /// The payments that have waited longest.
    pub(crate) fn foremost(&self) -> Vec<PlannedPayment> {
        let queue = self.0.lock();
        let foremost = queue.payments.values().take(MOST_CONSIDERED);
        foremost.cloned().collect()
    }
}
