//! Where a validator keeps its locks and its log.

mod common;
mod postgres;
mod rocks;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_validator::Store;

use self::postgres::PostgresStore;
use crate::Result;
pub(crate) use common::{Access, DAMAGED, MayReplace};
use rocks::RocksStore;

/// Where the configuration says that the store is.
pub(crate) enum Location {
    Rocks(PathBuf),
    Postgres {
        url: String,
        authority: Option<PathBuf>,
        folder: PathBuf,
    },
}

impl Location {
    pub(crate) fn open(&self, access: Access) -> Result<Arc<dyn Store>> {
        let store: Option<Arc<dyn Store>> = match self {
            Self::Rocks(path) => RocksStore::open(path, access)?.map(|store| Arc::new(store) as _),
            Self::Postgres {
                url,
                authority,
                folder,
            } => PostgresStore::open(url, authority.as_deref(), folder, access)?
                .map(|store| Arc::new(store) as _),
        };
        let missing = "the store is missing, and without its locks this validator could sign a \
                       spent coin. Run `paxpay-validator recover` or, if it has never signed, \
                       `paxpay-validator init`";
        Ok(store.ok_or(missing)?)
    }

    /// Opens an empty store, for a restore. An existing store that nobody is using is first moved
    /// aside, and the returned text says where to. Nothing is deleted.
    pub(crate) fn open_empty(
        &self,
        may_replace: MayReplace,
    ) -> Result<(Arc<dyn Store>, Option<String>)> {
        let (url, authority, folder) = match self {
            Self::Rocks(path) => {
                let (store, aside) = RocksStore::open_empty(path, may_replace)?;
                let aside = aside.map(|folder| format!("the folder {}", folder.display()));
                return Ok((Arc::new(store), aside));
            }
            Self::Postgres {
                url,
                authority,
                folder,
            } => (url, authority.as_deref(), folder),
        };
        let present = PostgresStore::open(url, authority, folder, Access::Existing)?;
        let mut aside = None;
        if let Some(store) = present
            .filter(|store| !common::is_empty(store))
            .map(Arc::new)
        {
            let unused = store.expect_unused()?;
            may_replace(Some(store.clone()))?;
            common::stop_signing(&*store)?;
            let table = unused.set_aside().map_err(|error| {
                format!(
                    "{error}. If this role may not rename tables, name an empty database in `store`"
                )
            })?;
            aside = Some(format!("the table {table}"));
        }
        Ok((self.open(Access::OrCreate)?, aside))
    }

    /// Opens the store for a recovery. It is first read whole, since a recovery would not repair
    /// damage. Also returns the folder to which a damaged RocksDB store was moved.
    pub(crate) fn open_to_recover(
        &self,
        has_peers: bool,
    ) -> Result<(Arc<dyn Store>, Option<PathBuf>)> {
        if let Self::Rocks(path) = self {
            let (store, aside) = RocksStore::mend(path, has_peers)?;
            return Ok((Arc::new(store), aside));
        }
        let store = self.open(Access::OrCreate)?;
        store.for_each(&mut |_, _| Ok(())).map_err(|error| {
            format!(
                "{error}. If the database is damaged, name an empty one in `store`, and run this \
                 again"
            )
        })?;
        Ok((store, None))
    }
}
