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
    /// The validator's signature on the request's id.
    pub receipt: Bytes<64>,
}

impl Answer {
    /// The placeholder answer in a log entry for a request that the validator holds locks for, but
    /// has not signed.
    pub const UNSIGNED: Self = Self {
        shares: Vec::new(),
        receipt: Bytes([0; 64]),
    };
}

/// Receipts for one request, keyed by the validator's seat. A quorum of receipts from one era shows
/// that the request is final.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Certificate(pub BTreeMap<u16, Bytes<64>>);

/// A request as it is handed to a validator.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Submission {
    /// The request.
    pub request: Request,
    /// The request's certificate, if the submitter has it. A certified request is accepted despite
    /// a rival's locks or a later policy.
    pub certificate: Option<Certificate>,
}

/// What a validator accepted and answered. A request is in the log a second time if its certificate
/// arrives later.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct LogEntry {
    /// The request that the validator accepted, with any certificate.
    pub submission: Submission,
    /// The validator's signature shares and receipt.
    pub answer: Answer,
}

/// A position in one validator's log. The default is the start of any log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Cursor {
    /// Identifies this build of the log. A log that is rebuilt gets a new incarnation, and readers
    /// then start again from its beginning.
    pub incarnation: u64,
    /// The number of entries before the cursor.
    pub position: u64,
}

/// Consecutive entries of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogPage {
    /// The entries.
    pub entries: Vec<LogEntry>,
    /// The cursor from which to read the next page.
    pub next: Cursor,
    /// Whether the log had further entries after this page.
    pub more: bool,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// The version of the validator's network file.
    pub network_version: u64,
}

impl LogPage {
    /// The most entries that one page holds.
    pub const MAX_ENTRIES: usize = 256;
}

/// A log entry, with the time at which its validator accepted the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StampedEntry {
    /// The entry.
    pub entry: LogEntry,
    /// The time in Unix seconds, by the validator's own clock. Entries that were logged in a store
    /// of format 1 have no time.
    pub time: Option<u64>,
}

/// A query that a validator can answer from its indexes, so that the caller need not read the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// The request with this id.
    Id(Id),
    /// The standard transfers with this context, in the order in which they were accepted.
    Context(Bytes<32>),
}

impl Search {
    /// The most entries that a search finds. Any later transfer with the same context is found only
    /// by scanning the logs.
    pub const MAX_ENTRIES: usize = 32;

    /// Whether the search is for a request with this body.
    pub fn matches(&self, body: &Body, network: &Id) -> bool {
        match self {
            Self::Id(id) => body.id(network) == *id,
            Self::Context(context) => body.context == *context,
        }
    }
}
