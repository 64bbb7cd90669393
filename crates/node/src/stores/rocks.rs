//! The store on RocksDB. A key is its table's number and the table's key.

use std::path::Path;

use parking_lot::Mutex;
use paxpay_validator::{Changes, Reader, Store, StoreError, Table, Visitor};
use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, DBRecoveryMode, Options, WriteBatch, WriteOptions,
};

use super::Access;

pub(super) struct RocksStore {
    db: DB,
    updating: Mutex<()>,
    /// Where a snapshot reader keeps its own log.
    _scratch: Option<tempfile::TempDir>,
}

fn store_error(error: rocksdb::Error) -> StoreError {
    StoreError(error.into_string())
}

impl RocksStore {
    pub(super) fn open(path: &Path, access: Access) -> Result<Option<Self>, StoreError> {
        if access != Access::OrCreate && !path.join("CURRENT").exists() {
            return Ok(None);
        }
        // Nearly every lookup is for a lock that is absent, which a Bloom filter answers from memory.
        let mut tables = BlockBasedOptions::default();
        tables.set_bloom_filter(10.0, false);
        tables.set_block_cache(&Cache::new_lru_cache(32 << 20));
        let mut options = Options::default();
        options.set_block_based_table_factory(&tables);
        options.create_if_missing(true);
        options.set_compression_type(DBCompressionType::None);
        options.set_keep_log_file_num(4);
        // The default drops all that follows a damaged record, which would forget locks unnoticed.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        let scratch = (access == Access::Snapshot)
            .then(tempfile::tempdir)
            .transpose()
            .map_err(|cause| StoreError(cause.to_string()))?;
        let db = match &scratch {
            Some(scratch) => DB::open_as_secondary(&options, path, scratch.path()),
            None => DB::open(&options, path),
        };
        Ok(Some(Self { db: db.map_err(store_error)?, updating: Mutex::new(()), _scratch: scratch }))
    }
}

impl Reader for RocksStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.db.get(table.join(key)).map_err(store_error)
    }
}

impl Store for RocksStore {
    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        self.db.iterator(rocksdb::IteratorMode::Start).try_for_each(|record| {
            let (key, value) = record.map_err(store_error)?;
            visit(Table::split(&key)?, value.into())
        })
    }

    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let _updating = self.updating.lock();
        let mut batch = WriteBatch::default();
        for ((table, key), value) in decide(self)? {
            match value {
                Some(value) => batch.put(table.join(&key), value),
                None => batch.delete(table.join(&key)),
            }
        }
        let mut synced = WriteOptions::default();
        synced.set_sync(true);
        if batch.is_empty() { Ok(()) } else { self.db.write_opt(batch, &synced).map_err(store_error) }
    }
}
