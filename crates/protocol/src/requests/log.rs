//! Validators' answers, the certificates made of them, and their logs.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::BlindSignature;

use super::request::{Body, Request};
use crate::{Bytes, Id};

/// One validator's acceptance of a request.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Answer {
    /// A signature share per output.
    pub shares: Vec<Bytes<{ BlindSignature::BYTES }>>,
    /// Its signature on the id.
    pub receipt: Bytes<64>,
}

impl Answer {
    /// Stands in a log beside a request that its validator holds locks for, and has not signed.
    pub const UNSIGNED: Self = Self {
        shares: Vec::new(),
        receipt: Bytes([0; 64]),
    };
}

/// Receipts by validator, counted from 0. A quorum of them makes a request final.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Certificate(pub BTreeMap<u16, Bytes<64>>);

/// A request as it is handed to a validator.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Submission {
    /// The request.
    pub request: Request,
    /// With one, the request passes rival locks and later policies.
    pub certificate: Option<Certificate>,
}

/// What a validator accepted and answered. A request is in the log a second time if its certificate
/// arrives later.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct LogEntry {
    /// What it accepted.
    pub submission: Submission,
    /// What it answered.
    pub answer: Answer,
}

/// A place in one validator's log. The default is the start of any log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Cursor {
    /// Names the log. A log that is rebuilt gets another, and is read again from its start.
    pub incarnation: u64,
    /// The number of entries before this place.
    pub position: u64,
}

/// Consecutive entries of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogPage {
    /// The entries.
    pub entries: Vec<LogEntry>,
    /// The place after them.
    pub next: Cursor,
    /// Whether the log went on beyond them.
    pub more: bool,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// The version of the validator's network file.
    pub network_version: u64,
}

impl LogPage {
    /// No page has more entries.
    pub const MAX_ENTRIES: usize = 256;
}

/// A log entry, with the time at which its validator accepted the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StampedEntry {
    /// The entry.
    pub entry: LogEntry,
    /// In Unix seconds, by that validator's clock. The first release logged no times.
    pub time: Option<u64>,
}

/// What validators can find entries by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// The request with this id.
    Id(Id),
    /// The standard transfers with this context, in the order in which they were accepted.
    Context(Bytes<32>),
}

impl Search {
    /// No search finds more. Any later transfer with the same context is found only by a scan.
    pub const MAX_ENTRIES: usize = 32;

    /// Whether the search is for a request with this body.
    pub fn matches(&self, body: &Body, network: &Id) -> bool {
        match self {
            Self::Id(id) => body.id(network) == *id,
            Self::Context(context) => body.context == *context,
        }
    }
}
