//! What a validator needs of its storage: lookups, and one atomic, durable update at a time.

use std::collections::BTreeMap;

use parking_lot::RwLock;

/// A failure of the storage itself.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the validator's store failed: {0}")]
pub struct StoreError(pub String);

/// A namespace of keys. The numbers are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// The store's identity, the log's length, the policy and the peers' cursors.
    Meta = 0,
    /// From a lock key to the id that holds it.
    Locks = 1,
    /// From an id to its latest position in the log.
    Requests = 2,
    /// From a position to its entry.
    Log = 3,
}

/// New values by table and key; `None` deletes.
pub type Changes = BTreeMap<(Table, Vec<u8>), Option<Vec<u8>>>;

/// Looks values up.
pub trait Reader {
    /// The value under `key`. Only what is durable may be returned.
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;
}

/// A validator's storage.
pub trait Store: Reader + Send + Sync {
    /// Runs `decide` while no other update runs, and applies all of its changes or none. It returns
    /// `Ok` only once they would survive a power cut.
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError>;
}

type Values = BTreeMap<(Table, Vec<u8>), Vec<u8>>;

/// A store that lasts as long as the process, for tests and throwaway networks.
#[derive(Default)]
pub struct MemoryStore(RwLock<Values>);

impl Reader for Values {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(BTreeMap::get(self, &(table, key.to_vec())).cloned())
    }
}

impl Reader for MemoryStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Reader::get(&*self.0.read(), table, key)
    }
}

impl Store for MemoryStore {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let mut values = self.0.write();
        for (key, value) in decide(&*values)? {
            match value {
                Some(value) => values.insert(key, value),
                None => values.remove(&key),
            };
        }
        Ok(())
    }
}
