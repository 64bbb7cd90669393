//! What a validator needs of its storage: lookups, and one atomic, durable update at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::RwLock;
use paxpay_protocol::Bytes;

/// A failure of the storage itself. Callers of the validator are told its text up to the first
/// colon, so paths, hosts and other details belong after one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the validator's store failed: {0}")]
pub struct StoreError(pub String);

impl StoreError {
    /// The text before the first colon, which is safe to tell any caller.
    pub fn summary(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }
}

/// A namespace of keys. The numbers are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Table {
    /// The store's identity, the log's length, the policy, the peers' cursors, the index by
    /// context, the handover and the archive's segments.
    Meta = 0,
    /// From a lock key to the id that holds it.
    Locks = 1,
    /// From an id to its latest position in the log.
    Requests = 2,
    /// From a position to its entry.
    Log = 3,
    /// From an id to its certificate, until that moves to the archive.
    Certificates = 4,
}

impl Table {
    /// Makes a key for a store that has only one namespace: the table's number, then `key`.
    pub fn join(self, key: &[u8]) -> Vec<u8> {
        [&[self as u8], key].concat()
    }

    /// Undoes [`Table::join`].
    pub fn split(joined: &[u8]) -> Result<Key, StoreError> {
        let tables = [
            Self::Meta,
            Self::Locks,
            Self::Requests,
            Self::Log,
            Self::Certificates,
        ];
        let split = joined
            .split_first()
            .and_then(|(number, key)| Some((*tables.get(usize::from(*number))?, key.into())));
        split.ok_or_else(|| StoreError("a key belongs to no table".into()))
    }
}

/// A table, and a key in it.
pub type Key = (Table, Vec<u8>);

/// New values by key; `None` deletes.
pub type Changes = BTreeMap<Key, Option<Vec<u8>>>;

/// A callback that is given a store's records one by one. It can stop the iteration by returning an
/// error.
pub type Visitor<'a> = &'a mut dyn FnMut(Key, Vec<u8>) -> Result<(), StoreError>;

/// Looks values up.
pub trait Reader {
    /// The value under `key`. Only what is durable may be returned.
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

    /// The value under each key. No value may be read from an older state of the store than the
    /// value before it. A store across a network should answer this in one round trip.
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        keys.iter()
            .map(|(table, key)| self.get(*table, key))
            .collect()
    }
}

/// A validator's storage.
pub trait Store: Reader + Send + Sync {
    /// Runs `decide` while no other update runs, and applies all of its changes or none. It returns
    /// `Ok` only once they would survive a power cut. With no changes it should still write
    /// something, since that is how a validator checks its health.
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError>;

    /// Passes every record to `visit`, from one consistent snapshot and in bounded memory.
    fn for_each(&self, visit: Visitor) -> Result<(), StoreError>;

    /// How many bytes the store takes on its disk, if it can tell.
    fn size(&self) -> Result<Option<u64>, StoreError> {
        Ok(None)
    }

    /// Where reservations are kept, if several replicas share this store.
    fn shared_leases(&self) -> Option<&dyn SharedLeases> {
        None
    }
}

/// The reservations that the replicas of one validator share. Each key is leased to one nonce for a
/// short time. Leases are only advice to wallets, so they need not be durable.
pub trait SharedLeases {
    /// Leases to `nonce` each of the keys that no other nonce holds, and returns whether that was
    /// all of them.
    fn take(
        &self,
        keys: &[Bytes<32>],
        nonce: &Bytes<16>,
        lease: Duration,
    ) -> Result<bool, StoreError>;

    /// Frees each of the keys that `nonce` holds.
    fn give_back(&self, keys: &[Bytes<32>], nonce: &Bytes<16>) -> Result<(), StoreError>;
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
    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        self.0
            .read()
            .iter()
            .try_for_each(|(key, value)| visit(key.clone(), value.clone()))
    }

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
