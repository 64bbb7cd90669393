//! The store on RocksDB. A key is its table's number and the table's key.

use std::path::Path;

use parking_lot::Mutex;
use paxpay_validator::{Changes, Reader, Store, StoreError, Table};
use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, DBRecoveryMode, Options, WriteBatch, WriteOptions,
};

pub(crate) struct RocksStore {
    db: DB,
    updating: Mutex<()>,
}

fn store_error(error: rocksdb::Error) -> StoreError {
    StoreError(error.into_string())
}

fn full_key(table: Table, key: &[u8]) -> Vec<u8> {
    [&[table as u8], key].concat()
}

impl RocksStore {
    pub(crate) fn exists(path: &Path) -> bool {
        path.join("CURRENT").exists()
    }

    pub(crate) fn open(path: &Path, create: bool) -> Result<Self, StoreError> {
        // Nearly every lookup is for a lock that is absent, which a Bloom filter answers from memory.
        let mut tables = BlockBasedOptions::default();
        tables.set_bloom_filter(10.0, false);
        tables.set_block_cache(&Cache::new_lru_cache(32 << 20));
        let mut options = Options::default();
        options.set_block_based_table_factory(&tables);
        options.create_if_missing(create);
        options.set_compression_type(DBCompressionType::None);
        options.set_keep_log_file_num(4);
        // The default drops all that follows a damaged record, which would forget locks unnoticed.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        Ok(Self { db: DB::open(&options, path).map_err(store_error)?, updating: Mutex::new(()) })
    }
}

impl Reader for RocksStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.db.get(full_key(table, key)).map_err(store_error)
    }
}

impl Store for RocksStore {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let _updating = self.updating.lock();
        let mut batch = WriteBatch::default();
        for ((table, key), value) in decide(self)? {
            match value {
                Some(value) => batch.put(full_key(table, &key), value),
                None => batch.delete(full_key(table, &key)),
            }
        }
        let mut synced = WriteOptions::default();
        synced.set_sync(true);
        if batch.is_empty() { Ok(()) } else { self.db.write_opt(batch, &synced).map_err(store_error) }
    }
}

#[cfg(test)]
mod tests {
    use paxpay_validator::MemoryStore;

    use super::*;

    fn increment(store: &dyn Store) {
        let mut decide = |reader: &dyn Reader| {
            let count = reader.get(Table::Meta, b"count")?.map_or(0, |bytes| bytes[0]);
            Ok(Changes::from([
                ((Table::Meta, b"count".to_vec()), Some(vec![count + 1])),
                ((Table::Locks, vec![count + 1]), Some(vec![])),
                ((Table::Locks, vec![count]), None),
            ]))
        };
        store.update(&mut decide).unwrap();
    }

    fn assert_counted(store: &dyn Store, count: u8) {
        assert_eq!(store.get(Table::Meta, b"count").unwrap(), Some(vec![count]));
        assert_eq!(store.get(Table::Log, b"count").unwrap(), None);
        let locks: Vec<_> =
            (0..=count).filter(|key| store.get(Table::Locks, &[*key]).unwrap().is_some()).collect();
        assert_eq!(locks, [count]);
    }

    #[test]
    fn every_store_runs_updates_one_at_a_time_and_rocksdb_keeps_them() {
        let folder = tempfile::tempdir().unwrap();
        assert!(RocksStore::open(folder.path(), false).is_err() && !RocksStore::exists(folder.path()));
        let stores: [Box<dyn Store>; 2] =
            [Box::new(RocksStore::open(folder.path(), true).unwrap()), Box::new(MemoryStore::default())];
        for store in stores {
            std::thread::scope(|scope| {
                (0..8).for_each(|_| drop(scope.spawn(|| (0..10).for_each(|_| increment(&*store)))))
            });
            assert!(store.update(&mut |_| Err(StoreError("no".into()))).is_err());
            assert_counted(&*store, 80);
        }
        assert_counted(&RocksStore::open(folder.path(), false).unwrap(), 80);
    }
}
