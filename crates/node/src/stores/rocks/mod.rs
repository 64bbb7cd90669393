//! The store on RocksDB. Each key is a [`Table`]'s number, followed by the key within that table.
//!
//! RocksDB's checksums catch a record that has changed, but not every record that has vanished. So
//! each write also leaves a mark in the database and a count in a counter file, and opening
//! compares the two.

mod counter;
mod errors;
mod folder;
mod marks;
mod reclaim;
mod scrub;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use paxpay_validator::{Changes, OpenError, Reader, Store, StoreError, StoreState, Table, Visitor};
use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, DBRecoveryMode, FlushOptions, Options,
    WriteBatch, WriteOptions,
};

use super::Access;
use super::common::{MayReplace, is_empty, stop_signing};
use counter::WriteCounter;
use errors::{Database, damaged, file_error, is_damage, rocks_error};
use folder::{HeldFolder, holds_a_store};
use reclaim::Reclaimer;
use scrub::Scrub;

fn options(folder: &Path) -> Options {
    // Nearly every lookup is for a lock that is absent, which Bloom filters answer from memory.
    let mut tables = BlockBasedOptions::default();
    tables.set_bloom_filter(10.0, false);
    tables.set_block_cache(&Cache::new_lru_cache(32 << 20));
    let mut options = Options::default();
    options.set_block_based_table_factory(&tables);
    options.set_memtable_whole_key_filtering(true);
    options.set_memtable_prefix_bloom_ratio(0.02);
    options.create_if_missing(!holds_a_store(folder));
    options.set_compression_type(DBCompressionType::None);
    options.set_keep_log_file_num(4);
    // `PointInTime` drops all that follows a damaged record, which is safe only with a counter to
    // say whether any of it was answered for. A store of format 1 may have no counter.
    options.set_wal_recovery_mode(if folder.join(counter::FILE_NAME).exists() {
        DBRecoveryMode::PointInTime
    } else {
        DBRecoveryMode::TolerateCorruptedTailRecords
    });
    options
}

/// How the end of the database compares with the counter.
#[derive(PartialEq)]
enum End {
    /// The database has every write that was answered for.
    Whole,
    /// The counter is missing or damaged.
    Unknown,
    /// This many writes were answered for, and are gone.
    Short(u64),
}

fn lost_writes(count: u64) -> StoreError {
    damaged(format!("it has lost its last writes, {count} in all"))
}

#[derive(Default)]
struct Writer {
    last_write: u64,
    /// `None` until the counter on the disk has been replaced by one that agrees with the
    /// database.
    counter: Option<WriteCounter>,
}

/// The fields are dropped in this order, so the folder is let go last.
pub(super) struct RocksStore {
    scrub: Option<Scrub>,
    reclaimer: Option<Reclaimer>,
    database: Arc<Database>,
    path: PathBuf,
    writer: Mutex<Writer>,
    /// `Ok` while the counter has the latest write. The lock is held from a write until the counter
    /// has it, so that readers of the log can wait for that.
    counted: RwLock<Result<(), StoreError>>,
    /// The temporary folder in which RocksDB keeps the diagnostic log of a snapshot reader.
    _scratch: Option<tempfile::TempDir>,
    _folder: Option<Arc<HeldFolder>>,
}

impl RocksStore {
    pub(super) fn open(path: &Path, access: Access) -> Result<Option<Self>, StoreError> {
        if access != Access::OrCreate && !holds_a_store(path) {
            return Ok(None);
        }
        if access == Access::Snapshot {
            return Self::snapshot(path).map(Some);
        }
        let (mut store, end) = Self::examine(&Arc::new(HeldFolder::take(path)?))?;
        match end {
            End::Whole => store.begin_writing()?,
            End::Unknown => {
                return Err(damaged(format!(
                    "its file {} is missing or spoiled",
                    counter::FILE_NAME
                )));
            }
            End::Short(lost) => return Err(lost_writes(lost)),
        }
        store.scrub = Some(Scrub::start(store.database.clone()).map_err(file_error)?);
        store.reclaimer = Some(Reclaimer::start(store.database.clone()).map_err(file_error)?);
        Ok(Some(store))
    }

    /// Opens the store for reading, beside any running validator. That validator may delete a file
    /// between its being listed and its being opened. This looks like damage or like lost writes,
    /// but does not last, so opening is retried.
    fn snapshot(path: &Path) -> Result<Self, StoreError> {
        const RETRIES: u32 = 5;
        const FIRST_PAUSE: Duration = Duration::from_millis(20);
        let answered = WriteCounter::read(path).map_err(file_error)?.unwrap_or(0);
        let open = || {
            let scratch = tempfile::tempdir().map_err(file_error)?;
            let db =
                DB::open_as_secondary(&options(path), path, scratch.path()).map_err(rocks_error)?;
            if let lost @ 1.. = answered.saturating_sub(marks::last(&db)?) {
                return Err(lost_writes(lost));
            }
            Ok(Self {
                _scratch: Some(scratch),
                ..Self::around(db, path)
            })
        };
        (0..RETRIES).fold(open(), |outcome, retry| {
            outcome.or_else(|_| {
                std::thread::sleep(FIRST_PAUSE * 2u32.pow(retry));
                open()
            })
        })
    }

    /// Opens an empty store. Whatever is in its place is first moved to the folder that this
    /// returns. The folder's lock is held throughout, so no validator can be using it.
    pub(super) fn open_empty(
        path: &Path,
        may_replace: MayReplace,
    ) -> crate::Result<(Self, Option<PathBuf>)> {
        let folder = Arc::new(HeldFolder::take(path)?);
        match Self::examine(&folder) {
            Ok((store, End::Whole)) if is_empty(&store) => {
                store.begin_writing()?;
                return Ok((store, None));
            }
            Ok((store, _)) => {
                let store: Arc<dyn Store> = Arc::new(store);
                may_replace(Some(store.clone()))?;
                stop_signing(&*store)?;
            }
            Err(error) if is_damage(&error) => may_replace(None)?,
            Err(error) => return Err(error.into()),
        }
        let aside = folder.set_aside("replaced-").map_err(file_error)?;
        let (store, _) = Self::examine(&folder)?;
        store.begin_writing()?;
        Ok((store, Some(aside)))
    }

    /// Opens the store for a recovery, whatever its state. A store that cannot be read whole is
    /// moved to the folder that this returns, and an empty one takes its place. Without peers
    /// nothing could make up for lost writes, so they are then an error.
    pub(super) fn mend(path: &Path, has_peers: bool) -> crate::Result<(Self, Option<PathBuf>)> {
        let folder = Arc::new(HeldFolder::take(path)?);
        let read_whole = Self::examine(&folder)
            .and_then(|(store, end)| store.for_each(&mut |_, _| Ok(())).map(|()| (store, end)));
        let (store, aside) = match read_whole {
            Err(error) if !is_damage(&error) => return Err(error.into()),
            Err(_) | Ok((_, End::Short(_))) if !has_peers => {
                return Err(super::common::NO_PEERS.into());
            }
            Ok((store, End::Whole)) => (store, None),
            Ok((store, _)) => {
                // The next write replaces the counter, and with it the evidence of the loss. So
                // that write must be the one that keeps the store from signing.
                match StoreState::of(&store) {
                    Ok(StoreState::Signing) => StoreState::demand_recovery(&store)?,
                    Ok(_) | Err(OpenError::Uninitialised | OpenError::NotSigning(_)) => {}
                    Err(error) => return Err(error.into()),
                }
                (store, None)
            }
            Err(_) => {
                let aside = folder.set_aside("damaged-").map_err(file_error)?;
                (Self::examine(&folder)?.0, Some(aside))
            }
        };
        store.begin_writing()?;
        Ok((store, aside))
    }

    fn around(db: DB, path: &Path) -> Self {
        Self {
            scrub: None,
            reclaimer: None,
            database: Arc::new(Database {
                db,
                damage: OnceLock::new(),
            }),
            path: path.into(),
            writer: Mutex::default(),
            counted: RwLock::new(Ok(())),
            _scratch: None,
            _folder: None,
        }
    }

    /// Opens the database, and compares its last write with the counter.
    fn examine(folder: &Arc<HeldFolder>) -> Result<(Self, End), StoreError> {
        let path = &folder.path;
        let db = DB::open(&options(path), path).map_err(rocks_error)?;
        let last_write = marks::last(&db)?;
        let end = match WriteCounter::read(path).map_err(file_error)? {
            Some(answered) if answered > last_write => End::Short(answered - last_write),
            Some(_) => End::Whole,
            // The store is new, or is of format 1 and has neither marks nor a counter.
            None if last_write == 0 && !path.join(counter::FILE_NAME).exists() => End::Whole,
            None => End::Unknown,
        };
        let counter = (end == End::Whole).then(|| WriteCounter::create(path, last_write));
        let writer = Writer {
            last_write,
            counter: counter.transpose().map_err(file_error)?,
        };
        Ok((
            Self {
                writer: Mutex::new(writer),
                _folder: Some(folder.clone()),
                ..Self::around(db, path)
            },
            end,
        ))
    }

    /// Writes a mark, and flushes it into a new table file. What a store held under format 1 has no
    /// marks, and lies in older table files. A manifest that forgets one of those forgets the new
    /// one too, which leaves a gap in the marks.
    fn begin_writing(&self) -> Result<(), StoreError> {
        self.update(&mut |_| Ok(Changes::new()))?;
        self.database.checked(self.database.db.flush())
    }

    /// Writes the batch durably with its mark, and then records the write in the counter.
    fn write(&self, writer: &mut Writer, mut batch: WriteBatch) -> Result<(), StoreError> {
        let (database, number) = (&self.database, writer.last_write + 1);
        marks::add(&mut batch, number);
        let mut synced = WriteOptions::default();
        synced.set_sync(true);

        let mut counted = self.counted.write();
        database.checked(database.db.write_opt(batch, &synced))?;
        writer.last_write = number;
        let recorded = match &writer.counter {
            Some(counter) => counter.record(number),
            None => WriteCounter::create(&self.path, number)
                .map(|counter| writer.counter = Some(counter)),
        };
        *counted = recorded.map_err(file_error);
        counted.clone()
    }

    fn start_new_table(&self) -> Result<(), StoreError> {
        let mut in_background = FlushOptions::default();
        in_background.set_wait(false);
        self.database
            .checked(self.database.db.flush_opt(&in_background))
    }
}

impl Reader for RocksStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        let value = self
            .database
            .checked(self.database.db.get(table.join(key)))?;
        // A log entry holds an answer, which must not leave before the counter has its write.
        if table == Table::Log {
            self.counted.read().clone()?;
        }
        Ok(value)
    }
}

impl Store for RocksStore {
    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        for record in self.database.db.iterator(rocksdb::IteratorMode::Start) {
            let (key, value) = self.database.checked(record)?;
            let (table, key) = Table::split(&key)?;
            if !marks::is_mark(table, &key) {
                visit((table, key), value.into())?;
            }
        }
        Ok(())
    }

    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let mut writer = self.writer.lock();
        if let Some(damage) = self.database.damage.get() {
            return Err(damage.clone());
        }
        let (mut batch, mut archived_bytes) = (WriteBatch::default(), 0);
        for ((table, key), value) in decide(self)? {
            match value {
                // A backup made by a program that knows only format 1 includes its store's marks,
                // which must not mix with this store's.
                _ if marks::is_mark(table, &key) => {}
                Some(value) => batch.put(table.join(&key), value),
                None => {
                    if table == Table::Log {
                        let entry = self.database.db.get_pinned(table.join(&key));
                        archived_bytes +=
                            self.database.checked(entry)?.map_or(0, |entry| entry.len());
                    }
                    batch.delete(table.join(&key));
                }
            }
        }
        if (writer.last_write + 1).is_multiple_of(marks::WRITES_PER_TABLE) {
            self.start_new_table()?;
        }
        self.write(&mut writer, batch)?;
        if let Some(reclaimer) = self.reclaimer.as_ref().filter(|_| archived_bytes > 0) {
            reclaimer.note_deleted(archived_bytes as u64);
        }
        Ok(())
    }

    fn size(&self) -> Result<Option<u64>, StoreError> {
        folder::bytes_in(&self.path).map(Some)
    }
}
