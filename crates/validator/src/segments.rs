//! The archive: old log entries and their certificates, in segments that never change. Each is
//! named by its hash.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use paxpay_protocol::{Bytes, Certificate, Id, LogEntry, StampedEntry, encode};

use crate::ledger::{Ledger, decode_stored, numbered_key};
use crate::store::{Store, StoreError, Table};

/// How many entries each segment has.
pub const SEGMENT_ENTRIES: u64 = 256;
const ENTRIES_COUNT_KEY: &[u8] = b"segments";
const CERTIFICATES_COUNT_KEY: &[u8] = b"certificate segments";
/// How many segments stay in memory. A scan asks for each segment twice in a row, for its listing
/// and for its contents.
const CACHED_SEGMENTS: usize = 8;

/// Where segments are kept. Both calls block, and must end in bounded time.
pub trait Archive: Send + Sync {
    /// Stores the bytes durably.
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), String>;
    /// The bytes under this name, or `None` if the archive says that it has none.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, String>;
}

/// One segment of a store's archive. Each kind is numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// Consecutive entries of the log.
    Entries(u64),
    /// The certificates of the entries in the segment with this number.
    Certificates(u64),
}

impl Segment {
    /// The positions of the log that the segment covers.
    pub fn positions(self) -> std::ops::Range<u64> {
        let (Self::Entries(number) | Self::Certificates(number)) = self;
        number * SEGMENT_ENTRIES..(number + 1) * SEGMENT_ENTRIES
    }

    fn key(self) -> Vec<u8> {
        match self {
            Self::Entries(number) => numbered_key("segment", number),
            Self::Certificates(number) => numbered_key("certificate segment", number),
        }
    }

    fn header(self) -> &'static [u8] {
        match self {
            Self::Entries(_) => b"paxpay-segment-1\n",
            Self::Certificates(_) => b"paxpay-certificates-1\n",
        }
    }

    fn file_name(self, pointer: &Pointer) -> String {
        match self {
            Self::Entries(_) => format!("{}.segment", pointer.hash),
            Self::Certificates(_) => format!("{}.certificates", pointer.hash),
        }
    }
}

/// Why a segment cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SegmentFault {
    /// The archive has answered, and lacks the segment or holds other bytes under its name.
    #[error(transparent)]
    Lost(StoreError),
    /// The archive or the store has failed, perhaps only for a while.
    #[error(transparent)]
    Unreachable(#[from] StoreError),
}

impl From<SegmentFault> for StoreError {
    fn from(fault: SegmentFault) -> Self {
        let (SegmentFault::Lost(error) | SegmentFault::Unreachable(error)) = fault;
        error
    }
}

/// What the store keeps of one segment.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Pointer {
    hash: Bytes<32>,
    /// No entry in the segment was logged later than this.
    pub(crate) latest_time: Option<u64>,
}

impl Ledger<'_> {
    /// How many segments of entries there are.
    pub(crate) fn segment_count(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, ENTRIES_COUNT_KEY)?.unwrap_or(0))
    }

    pub(crate) fn certificate_segment_count(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, CERTIFICATES_COUNT_KEY)?.unwrap_or(0))
    }

    pub(crate) fn pointer_to(&self, segment: Segment) -> Result<Option<Pointer>, StoreError> {
        self.get(Table::Meta, &segment.key())
    }

    /// The segment that holds this position, if it is archived.
    pub(crate) fn segment_of(&self, position: u64) -> Result<Option<Pointer>, StoreError> {
        self.pointer_to(Segment::Entries(position / SEGMENT_ENTRIES))
    }

    pub(crate) fn set_pointer(&mut self, segment: Segment, pointer: &Pointer) {
        self.put(Table::Meta, &segment.key(), pointer);
    }

    /// Records a newly archived segment, which must be the next of its kind.
    pub(crate) fn add_segment(&mut self, segment: Segment, pointer: &Pointer) {
        self.set_pointer(segment, pointer);
        let (key, number) = match segment {
            Segment::Entries(number) => (ENTRIES_COUNT_KEY, number),
            Segment::Certificates(number) => (CERTIFICATES_COUNT_KEY, number),
        };
        self.put(Table::Meta, key, &(number + 1));
    }
}

type Entries = Arc<[StampedEntry]>;

/// An archive, read and written as segments.
pub struct Segments {
    archive: Arc<dyn Archive>,
    /// The latest segments of entries that were read, each with its number.
    cache: Mutex<VecDeque<(u64, Entries)>>,
    /// The segments whose last read has failed.
    holes: Mutex<BTreeSet<Segment>>,
}

impl Segments {
    /// The segments in `archive`.
    pub fn new(archive: Arc<dyn Archive>) -> Self {
        Self {
            archive,
            cache: Mutex::default(),
            holes: Mutex::default(),
        }
    }

    /// How many segments of entries a store has moved to its archive.
    pub fn count_in(store: &dyn Store) -> Result<u64, StoreError> {
        Ledger::over(store).segment_count()
    }

    /// Every segment that a store has moved to its archive, of both kinds.
    pub fn all_in(store: &dyn Store) -> Result<Vec<Segment>, StoreError> {
        let ledger = Ledger::over(store);
        let certificates = (0..ledger.certificate_segment_count()?).map(Segment::Certificates);
        let entries = (0..ledger.segment_count()?).map(Segment::Entries);
        Ok(entries.chain(certificates).collect())
    }

    /// The latest segment of each kind. These are the ones to check, since the wrong archive or an
    /// outdated copy lacks them.
    pub fn latest_in(store: &dyn Store) -> Result<Vec<Segment>, StoreError> {
        let ledger = Ledger::over(store);
        let entries = ledger.segment_count()?.checked_sub(1);
        let certificates = ledger.certificate_segment_count()?.checked_sub(1);
        let latest = [
            entries.map(Segment::Entries),
            certificates.map(Segment::Certificates),
        ];
        Ok(latest.into_iter().flatten().collect())
    }

    /// Checks that the archive has this segment of the store, undamaged.
    pub fn check(&self, store: &dyn Store, segment: Segment) -> Result<(), SegmentFault> {
        self.fetch(&Ledger::over(store), segment).map(drop)
    }

    pub(crate) fn holes(&self) -> Vec<Segment> {
        self.holes.lock().iter().copied().collect()
    }

    fn download(&self, segment: Segment, pointer: &Pointer) -> Result<Vec<u8>, SegmentFault> {
        let name = segment.file_name(pointer);
        let unread = |cause| StoreError(format!("its archive cannot be read: {name}: {cause}"));
        let lost = |cause| {
            SegmentFault::Lost(StoreError(format!(
                "its archive is damaged: {name} {cause}"
            )))
        };
        match self.archive.get(&name).map_err(unread)? {
            None => Err(lost("is missing")),
            Some(bytes) if blake3::hash(&bytes) != pointer.hash.0 => Err(lost("has another hash")),
            Some(bytes) => Ok(bytes),
        }
    }

    /// The bytes of a segment that the store has a record of.
    fn fetch(&self, ledger: &Ledger, segment: Segment) -> Result<Vec<u8>, SegmentFault> {
        let unknown = || StoreError(format!("it has no record of a segment: {segment:?}"));
        let outcome = self.download(segment, &ledger.pointer_to(segment)?.ok_or_else(unknown)?);
        match outcome {
            Ok(_) => self.holes.lock().remove(&segment),
            Err(_) => self.holes.lock().insert(segment),
        };
        outcome
    }

    fn read<T: BorshDeserialize>(
        &self,
        ledger: &Ledger,
        segment: Segment,
    ) -> Result<T, StoreError> {
        let bytes = self.fetch(ledger, segment)?;
        let too_new = || StoreError("its archive needs a newer release of PaxPay".into());
        decode_stored(bytes.strip_prefix(segment.header()).ok_or_else(too_new)?)
    }

    /// Stores a segment, and reads it back to make sure that the archive has it.
    fn upload(
        &self,
        segment: Segment,
        contents: &impl BorshSerialize,
        latest_time: Option<u64>,
    ) -> Result<Pointer, StoreError> {
        let bytes = [segment.header(), &encode(contents)].concat();
        let pointer = Pointer {
            hash: Bytes(blake3::hash(&bytes).into()),
            latest_time,
        };
        let unwritten = |cause| StoreError(format!("its archive cannot be written: {cause}"));
        let name = segment.file_name(&pointer);
        self.archive.put(&name, bytes).map_err(unwritten)?;
        self.download(segment, &pointer)?;
        Ok(pointer)
    }

    pub(crate) fn upload_entries(
        &self,
        number: u64,
        entries: &[StampedEntry],
        latest_time: Option<u64>,
    ) -> Result<Pointer, StoreError> {
        let entries: Vec<_> = entries
            .iter()
            .map(|stamped| (stamped.time, &stamped.entry))
            .collect();
        self.upload(Segment::Entries(number), &entries, latest_time)
    }

    pub(crate) fn upload_certificates(
        &self,
        number: u64,
        certificates: &BTreeMap<Id, Certificate>,
    ) -> Result<Pointer, StoreError> {
        self.upload(Segment::Certificates(number), certificates, None)
    }

    pub(crate) fn certificates(
        &self,
        ledger: &Ledger,
        segment: Segment,
    ) -> Result<BTreeMap<Id, Certificate>, StoreError> {
        self.read(ledger, segment)
    }

    /// The entries of the segment with this number, if it was read lately.
    pub(crate) fn cached(&self, number: u64) -> Option<Entries> {
        let cache = self.cache.lock();
        let found = cache.iter().find(|(cached, _)| *cached == number);
        found.map(|(_, entries)| entries.clone())
    }

    /// The entries of the segment with this number.
    pub(crate) fn entries(&self, ledger: &Ledger, number: u64) -> Result<Entries, StoreError> {
        if let Some(entries) = self.cached(number) {
            return Ok(entries);
        }
        let stored: Vec<(Option<u64>, LogEntry)> = self.read(ledger, Segment::Entries(number))?;
        let stamp = |(time, entry)| StampedEntry { entry, time };
        let entries: Entries = stored.into_iter().map(stamp).collect();
        let mut cache = self.cache.lock();
        cache.push_front((number, entries.clone()));
        cache.truncate(CACHED_SEGMENTS);
        Ok(entries)
    }
}
