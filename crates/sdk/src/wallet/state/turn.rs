//! Taking turns, so that one wallet never makes two transfers at once.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use paxpay_client::{FileLock, Result, lock_file};
use tokio::sync::{Mutex, OwnedMutexGuard};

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
    among_tasks: Arc<Mutex<()>>,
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
