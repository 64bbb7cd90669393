//! The archive: old log entries in segments that never change, each named by its hash.

use std::collections::VecDeque;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use paxpay_protocol::live::{LogEntry, StampedEntry};
use paxpay_protocol::{Bytes, encode};

use crate::ledger::{Ledger, decode_stored, numbered_key};
use crate::store::{Store, StoreError, Table};

/// How many entries each segment has.
pub const SEGMENT_ENTRIES: u64 = 256;
const HEADER: &[u8] = b"paxpay-segment-1\n";
const COUNT_KEY: &[u8] = b"segments";
/// A scan asks for each segment twice in a row, for its listing and for its contents.
const CACHED_SEGMENTS: usize = 8;

/// Where segments are kept. Both calls block, and must end in bounded time.
pub trait Archive: Send + Sync {
    /// Stores the bytes durably.
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), String>;
    /// The bytes under this name, or `None` if the archive says that it has none.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, String>;
}

/// What the store keeps of one segment.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Pointer {
    hash: Bytes<32>,
    /// No entry in it was logged later.
    pub(crate) latest_time: Option<u64>,
}

impl Pointer {
    fn name(&self) -> String {
        format!("{}.segment", self.hash)
    }
}

impl Ledger<'_> {
    pub(crate) fn segment_count(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, COUNT_KEY)?.unwrap_or(0))
    }

    /// The segment that holds this position, if it is archived.
    pub(crate) fn segment_of(&self, position: u64) -> Result<Option<Pointer>, StoreError> {
        self.get(
            Table::Meta,
            &numbered_key("segment", position / SEGMENT_ENTRIES),
        )
    }

    pub(crate) fn add_segment(&mut self, pointer: &Pointer) -> Result<(), StoreError> {
        let number = self.segment_count()?;
        self.put(Table::Meta, &numbered_key("segment", number), pointer);
        self.put(Table::Meta, COUNT_KEY, &(number + 1));
        Ok(())
    }
}

type Entries = Arc<[StampedEntry]>;

/// An archive, read and written as segments.
pub struct Segments {
    archive: Arc<dyn Archive>,
    /// The latest that were read, each with its number.
    cache: Mutex<VecDeque<(u64, Entries)>>,
}

impl Segments {
    /// The segments in `archive`.
    pub fn new(archive: Arc<dyn Archive>) -> Self {
        Self {
            archive,
            cache: Mutex::default(),
        }
    }

    /// How many segments a store has moved to its archive.
    pub fn count_in(store: &dyn Store) -> Result<u64, StoreError> {
        Ledger::over(store).segment_count()
    }

    /// Checks that the archive has this segment of the store, undamaged.
    pub fn check(&self, store: &dyn Store, number: u64) -> Result<(), StoreError> {
        let pointer = Ledger::over(store).segment_of(number * SEGMENT_ENTRIES)?;
        let unknown = || StoreError(format!("it has no record of segment {number}"));
        self.download(&pointer.ok_or_else(unknown)?).map(drop)
    }

    fn download(&self, pointer: &Pointer) -> Result<Vec<u8>, StoreError> {
        let name = pointer.name();
        let unread = |cause| StoreError(format!("its archive cannot be read: {name}: {cause}"));
        let found = self.archive.get(&name).map_err(unread)?;
        let bytes = found.ok_or_else(|| unread("there is no such segment".into()))?;
        if blake3::hash(&bytes) != pointer.hash.0 {
            return Err(StoreError(format!(
                "its archive is damaged: {name} has another hash"
            )));
        }
        Ok(bytes)
    }

    /// Stores a segment, and reads it back.
    pub(crate) fn upload(
        &self,
        entries: &[StampedEntry],
        latest_time: Option<u64>,
    ) -> Result<Pointer, StoreError> {
        let entries: Vec<_> = entries
            .iter()
            .map(|stamped| (stamped.time, &stamped.entry))
            .collect();
        let bytes = [HEADER, &encode(&entries)].concat();
        let pointer = Pointer {
            hash: Bytes(blake3::hash(&bytes).into()),
            latest_time,
        };
        let unwritten = |cause| StoreError(format!("its archive cannot be written: {cause}"));
        self.archive
            .put(&pointer.name(), bytes)
            .map_err(unwritten)?;
        self.download(&pointer).map(|_| pointer)
    }

    /// The entry at `position`, if its segment was read lately.
    pub(crate) fn cached(&self, position: u64) -> Option<StampedEntry> {
        let cache = self.cache.lock();
        let (_, entries) = cache
            .iter()
            .find(|(number, _)| *number == position / SEGMENT_ENTRIES)?;
        entries.get((position % SEGMENT_ENTRIES) as usize).cloned()
    }

    /// The entry at `position`, which lies in the segment of `pointer`.
    pub(crate) fn read(
        &self,
        pointer: &Pointer,
        position: u64,
    ) -> Result<StampedEntry, StoreError> {
        let bytes = self.download(pointer)?;
        let too_new = || StoreError("its archive needs a newer release of PaxPay".into());
        let stored: Vec<(Option<u64>, LogEntry)> =
            decode_stored(bytes.strip_prefix(HEADER).ok_or_else(too_new)?)?;
        let entries: Entries = stored
            .into_iter()
            .map(|(time, entry)| StampedEntry { entry, time })
            .collect();
        let entry = entries.get((position % SEGMENT_ENTRIES) as usize).cloned();

        let mut cache = self.cache.lock();
        cache.push_front((position / SEGMENT_ENTRIES, entries));
        cache.truncate(CACHED_SEGMENTS);
        entry.ok_or_else(too_new)
    }
}
