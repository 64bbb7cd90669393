//! An open RocksDB database, and the damage that has been found in it.

use std::sync::OnceLock;

use paxpay_validator::StoreError;
use rocksdb::DB;

use super::errors::{is_damage, rocks_error};

pub(super) struct Database {
    pub(super) db: DB,
    /// The first damage that was found. Nothing is written after that.
    pub(super) damage: OnceLock<StoreError>,
}

impl Database {
    pub(super) fn checked<T>(&self, outcome: Result<T, rocksdb::Error>) -> Result<T, StoreError> {
        outcome.map_err(rocks_error).inspect_err(|error| {
            if is_damage(error) {
                self.damage.get_or_init(|| error.clone());
            }
        })
    }
}
