//! Validators' answers, the certificates made of them, and their logs.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::BlindSignature;

use super::convert::{Released, recast, try_recast, twins};
use super::network::Network;
use super::request::Request;
pub use crate::live::Cursor;
use crate::{Bytes, Error, Id, live};

/// One validator's acceptance of a request.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Answer {
    /// A signature share per output.
    pub shares: Vec<Bytes<{ BlindSignature::BYTES }>>,
    /// Its signature on the id.
    pub receipt: Bytes<64>,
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

/// What a validator accepted and answered. A request is logged a second time if its certificate
/// arrives later.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct LogEntry {
    /// What it accepted.
    pub submission: Submission,
    /// What it answered.
    pub answer: Answer,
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

twins!(Answer, Certificate, Submission, LogEntry);

impl Certificate {
    /// Checks that it holds a quorum of receipts for `id`, and nothing else.
    pub fn verify(&self, network: &Network, id: &Id) -> Result<(), Error> {
        self.to_live().verify(network, id)
    }
}

impl LogPage {
    /// No page has more entries.
    pub const MAX_ENTRIES: usize = live::LogPage::MAX_ENTRIES;
}

#[doc(hidden)]
impl Released for LogPage {
    type Live = live::LogPage;

    fn to_live(&self) -> live::LogPage {
        live::LogPage {
            entries: recast(&self.entries),
            next: self.next,
            more: self.more,
            policy_epoch: self.policy_epoch,
            network_version: self.network_version,
        }
    }

    fn from_live(page: &live::LogPage) -> Result<Self, Error> {
        Ok(Self {
            entries: try_recast(&page.entries)?,
            next: page.next,
            more: page.more,
            policy_epoch: page.policy_epoch,
            network_version: page.network_version,
        })
    }
}
