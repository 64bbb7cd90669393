//! How one position of the log is stored.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::live::{Certificate, LogEntry};

/// The first byte of what format 2 added. An entry of format 1 begins with its kind of request, or
/// with its relation and the top bit, so with neither of these.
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
}

impl StoredEntry {
    /// When this position was written.
    pub(crate) fn time(&self) -> Option<u64> {
        match self {
            Self::Untimed(_) => None,
            Self::Accepted { time, .. } | Self::Certified { time, .. } => Some(*time),
        }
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
            first_byte => {
                let put_back = [first_byte];
                Self::Untimed(LogEntry::deserialize_reader(&mut put_back.chain(reader))?)
            }
        })
    }
}
