//! How one position of the log is stored.

use std::io;
use std::io::{Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Certificate, LogEntry, StampedEntry};

/// The tags that begin a stored entry from format 2 on. An entry of format 1 has no tag. It begins
/// with its kind of request, or with its relation and the top bit, so never with one of these.
const DATED: u8 = 0x7d;
const ACCEPTED: u8 = 0x7e;
const CERTIFIED: u8 = 0x7f;

/// What one position of the log holds. Times are in Unix seconds.
pub(crate) enum StoredEntry {
    /// An entry of format 1, which had no times, and stored a late certificate with a second copy
    /// of its request.
    Untimed(LogEntry),
    Accepted {
        time: u64,
        entry: LogEntry,
    },
    /// The certificate of the request at the earlier position `accepted_at`.
    Certified {
        time: u64,
        accepted_at: u64,
        certificate: Certificate,
    },
    /// An entry whose request was not accepted at the time when it was logged here, such as an
    /// inherited one.
    Dated {
        /// The time by which a search of the log places this entry. It never falls along the log,
        /// and is never before `accepted`.
        order: Option<u64>,
        /// When the request was accepted, if that is known. Readers see this time.
        accepted: Option<u64>,
        entry: LogEntry,
    },
}

impl StoredEntry {
    /// The time by which a search of the log places this entry. As a rule, that is when it was
    /// written.
    pub(crate) fn time(&self) -> Option<u64> {
        match self {
            Self::Untimed(_) => None,
            Self::Accepted { time, .. } | Self::Certified { time, .. } => Some(*time),
            Self::Dated { order, .. } => *order,
        }
    }

    /// The entry as readers see it, unless it is only a certificate.
    pub(crate) fn into_stamped(self) -> Option<StampedEntry> {
        let (entry, time) = match self {
            Self::Untimed(entry) => (entry, None),
            Self::Accepted { time, entry } => (entry, Some(time)),
            Self::Dated {
                accepted, entry, ..
            } => (entry, accepted),
            Self::Certified { .. } => return None,
        };
        Some(StampedEntry { entry, time })
    }
}

impl BorshSerialize for StoredEntry {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        match self {
            Self::Untimed(entry) => entry.serialize(writer),
            Self::Accepted { time, entry } => (ACCEPTED, time, entry).serialize(writer),
            Self::Certified {
                time,
                accepted_at,
                certificate,
            } => (CERTIFIED, time, accepted_at, certificate).serialize(writer),
            Self::Dated {
                order,
                accepted,
                entry,
            } => (DATED, order, accepted, entry).serialize(writer),
        }
    }
}

impl BorshDeserialize for StoredEntry {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        Ok(match u8::deserialize_reader(reader)? {
            ACCEPTED => Self::Accepted {
                time: u64::deserialize_reader(reader)?,
                entry: LogEntry::deserialize_reader(reader)?,
            },
            CERTIFIED => Self::Certified {
                time: u64::deserialize_reader(reader)?,
                accepted_at: u64::deserialize_reader(reader)?,
                certificate: Certificate::deserialize_reader(reader)?,
            },
            DATED => Self::Dated {
                order: Option::deserialize_reader(reader)?,
                accepted: Option::deserialize_reader(reader)?,
                entry: LogEntry::deserialize_reader(reader)?,
            },
            first_byte => {
                let put_back = [first_byte];
                Self::Untimed(LogEntry::deserialize_reader(&mut put_back.chain(reader))?)
            }
        })
    }
}
