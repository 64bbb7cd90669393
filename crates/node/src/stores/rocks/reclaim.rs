//! Frees the disk space of log entries that have moved to the archive.
//!
//! RocksDB frees a deleted record only when a compaction happens to meet it. The oldest entries of
//! the log lie where nothing is written any more, so that could take for ever.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use paxpay_validator::{StoreError, Table};
use rocksdb::{CompactOptions, DB, Range};

use super::errors::Database;
use super::folder;

/// How many dead bytes make a compaction worthwhile, given that it also rewrites live records, at
/// worst all of a small store. That is an eighth of the store, whose size is taken to be at least
/// 512 KiB and at most 2 GiB.
fn worthwhile_bytes(store_bytes: u64) -> u64 {
    store_bytes.clamp(512 << 10, 2 << 30) / 8
}

/// The keys from the start of the log to its oldest entry that is still in the store.
fn archived_keys(database: &Database) -> Result<[Vec<u8>; 2], StoreError> {
    let (start, mut records) = (Table::Log.join(&[]), database.db.raw_iterator());
    records.seek(&start);
    database.checked(records.status())?;
    let oldest = records.key().filter(|key| key.starts_with(&start));
    let end = oldest.map_or_else(|| vec![Table::Log as u8 + 1], Vec::from);
    Ok([start, end])
}

fn bytes_in_tables(db: &DB, [start, end]: &[Vec<u8>; 2]) -> u64 {
    let sizes = db.get_approximate_sizes(&[Range::new(start, end)]);
    sizes.iter().sum()
}

fn run(database: &Database, dead_bytes: &AtomicU64, news: &Receiver<()>) -> Result<(), StoreError> {
    // An earlier process may have deleted entries, and ended before it had freed them.
    let left_over = bytes_in_tables(&database.db, &archived_keys(database)?);
    dead_bytes.fetch_add(left_over, SeqCst);
    loop {
        let size = folder::bytes_in(database.db.path())?;
        if dead_bytes.load(SeqCst) > worthwhile_bytes(size) {
            dead_bytes.store(0, SeqCst);
            let ([start, end], mut options) = (archived_keys(database)?, CompactOptions::default());
            options.set_exclusive_manual_compaction(false);
            database
                .db
                .compact_range_opt(Some(start), Some(end), &options);
        }
        if news.recv().is_err() {
            return Ok(());
        }
    }
}

/// The thread that compacts, which ends when this is dropped.
pub(super) struct Reclaimer {
    database: Arc<Database>,
    /// The size of the entries that have been deleted since the last compaction began.
    dead_bytes: Arc<AtomicU64>,
    thread: Option<(SyncSender<()>, JoinHandle<()>)>,
}

impl Reclaimer {
    pub(super) fn start(database: Arc<Database>) -> std::io::Result<Self> {
        let ((sender, news), dead_bytes) = (mpsc::sync_channel(1), Arc::<AtomicU64>::default());
        let shared = (database.clone(), dead_bytes.clone());
        let work = move || {
            if let Err(error) = run(&shared.0, &shared.1, &news) {
                tracing::error!(%error, "the store no longer frees the room of archived entries");
            }
        };
        let thread = std::thread::Builder::new().name("reclaim".into());
        Ok(Self {
            database,
            dead_bytes,
            thread: Some((sender, thread.spawn(work)?)),
        })
    }

    /// Tells the thread that a write has deleted log entries of this total size.
    pub(super) fn note_deleted(&self, bytes: u64) {
        self.dead_bytes.fetch_add(bytes, SeqCst);
        if let Some((sender, _)) = &self.thread {
            // A full channel holds a message that will wake the thread as well.
            _ = sender.try_send(());
        }
    }
}

impl Drop for Reclaimer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            // The store is closing, and must not wait for a long compaction.
            self.database.db.cancel_all_background_work(false);
            drop(thread.join());
        }
    }
}
