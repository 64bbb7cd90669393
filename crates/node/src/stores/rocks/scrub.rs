//! Reads the whole store slowly in the background, so that damage shows before a payment runs into
//! it.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use rocksdb::ReadOptions;

use super::errors::Database;

/// Together with [`STEP_PAUSE`], this limits the reading to about 32 MiB a second.
const STEP_BYTES: usize = 8 << 20;
const STEP_PAUSE: Duration = Duration::from_millis(250);
const PASS_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// Reads one step's worth from the key `from` on, and returns the key to go on from. A new iterator
/// for each step lets RocksDB delete the files that it has compacted meanwhile.
fn step(database: &Database, from: &[u8]) -> Option<Vec<u8>> {
    let mut options = ReadOptions::default();
    options.fill_cache(false);
    let (mut records, mut bytes) = (database.db.raw_iterator_opt(options), 0);
    records.seek(from);
    while let Some((key, value)) = records.item() {
        if bytes > STEP_BYTES {
            return Some(key.into());
        }
        bytes += key.len() + value.len();
        records.next();
    }
    if let Err(error) = database.checked(records.status()) {
        tracing::error!(%error);
    }
    None
}

fn run(database: &Database, stop: &Receiver<()>) {
    let mut from = Vec::new();
    loop {
        let next = step(database, &from);
        let pause = if next.is_some() {
            STEP_PAUSE
        } else {
            PASS_PAUSE
        };
        if stop.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return;
        }
        from = next.unwrap_or_default();
    }
}

/// The thread that reads the store, which ends when this is dropped.
pub(super) struct Scrub(Option<(Sender<()>, JoinHandle<()>)>);

impl Scrub {
    pub(super) fn start(database: Arc<Database>) -> std::io::Result<Self> {
        let (sender, stop) = mpsc::channel();
        let thread = std::thread::Builder::new()
            .name("scrub".into())
            .spawn(move || run(&database, &stop))?;
        Ok(Self(Some((sender, thread))))
    }
}

impl Drop for Scrub {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            drop(thread.join());
        }
    }
}
