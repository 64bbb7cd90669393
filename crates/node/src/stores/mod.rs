//! Where a validator keeps its locks and its log.

mod postgres;
mod rocks;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_validator::Store;

use self::postgres::PostgresStore;
use crate::Result;
use rocks::RocksStore;

pub(crate) enum Location {
    Rocks(PathBuf),
    Postgres { url: String, authority: Option<PathBuf> },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Existing,
    OrCreate,
    /// To read, beside a running validator.
    Snapshot,
}

impl Location {
    pub(crate) fn open(&self, access: Access) -> Result<Arc<dyn Store>> {
        let store: Option<Arc<dyn Store>> = match self {
            Self::Rocks(path) => RocksStore::open(path, access)?.map(|store| Arc::new(store) as _),
            Self::Postgres { url, authority } => {
                PostgresStore::open(url, authority.as_deref(), access)?.map(|store| Arc::new(store) as _)
            }
        };
        let missing = "the store is missing, and without its locks this validator could sign a spent coin. \
                       Run `paxpay-validator recover` or, if it has never signed, `paxpay-validator init`";
        Ok(store.ok_or(missing)?)
    }
}
