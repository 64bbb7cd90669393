//! Taking turns, so that one wallet never makes two transfers at once.
//!
//! Payments that wait for the wallet's turn, and whose callers let them share a proof.
//!
//! Whoever gets the turn pays for some of the others too. It need not tell them: each has an
//! idempotency key, and so finds in its own turn that it has been paid.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_client::{FileLock, Result, lock_file};
use paxpay_protocol::PlannedPayment;
use tokio::sync::OwnedMutexGuard;

/// The pause between the turns of a long job. Another process that waits for the wallet only looks
/// now and then, and would never find it free without this.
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
    /// By the order in which they came.
    payments: BTreeMap<u64, PlannedPayment>,
    joined: u64,
}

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
    /// The payment must have a key.
    pub(crate) fn join(&self, payment: PlannedPayment) -> Place<'_> {
        let mut queue = self.0.lock();
        let number = queue.joined;
        queue.joined += 1;
        queue.payments.insert(number, payment);
        Place(self, number)
    }

    /// Those that have waited longest.
    pub(crate) fn foremost(&self) -> Vec<PlannedPayment> {
        let queue = self.0.lock();
        let foremost = queue.payments.values().take(MOST_CONSIDERED);
        foremost.cloned().collect()
    }
}
