//! Taking turns, so that one wallet never makes two transfers at once.

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_client::internal::{FileLock, lock_file};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::Result;

/// The sole right to sync and spend. Background work keeps a clone, because its caller may be
/// dropped, and the next turn must not begin before that work has ended.
#[derive(Clone)]
pub(super) struct Turn {
    _held: Arc<(FileLock, OwnedMutexGuard<()>)>,
}

/// Hands out turns, first among this process's tasks and then among processes.
pub(super) struct Turns {
    among_tasks: Arc<Mutex<()>>,
    lock_file: PathBuf,
}

impl Turns {
    pub(super) fn new(lock_file: PathBuf) -> Self {
        Self {
            among_tasks: Arc::default(),
            lock_file,
        }
    }

    pub(super) async fn take(&self) -> Result<Turn> {
        let among_tasks = self.among_tasks.clone().lock_owned().await;
        let among_processes = lock_file(&self.lock_file, "is using this wallet").await?;
        Ok(Turn {
            _held: Arc::new((among_processes, among_tasks)),
        })
    }
}
