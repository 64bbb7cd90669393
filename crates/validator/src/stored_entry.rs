//! How one position of the log is stored.

use std::io;
use std::io::{Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Certificate, LogEntry, StampedEntry};

/// The first byte of what format 2 added. An entry of format 1 begins with its kind of request, or
/// with its relation and the top bit, so with none of these.
const DATED: u8 = 0x7d;
const ACCEPTED: u8 = 0x7e;
const CERTIFIED: u8 = 0x7f;

/// Times are in Unix seconds.
pub(crate) enum StoredEntry {
    /// An entry of format 1, which had no times, and stored a late certificate with a second copy of
    /// its request.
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
    /// An entry whose request was accepted at another time than that of its place in the log, such as
    /// one that is inherited.
    Dated {
        /// It never falls along the log, and is never before `accepted`.
        order: Option<u64>,
        accepted: Option<u64>,
        entry: LogEntry,
    },
}

impl StoredEntry {
    /// When this position was written.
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
