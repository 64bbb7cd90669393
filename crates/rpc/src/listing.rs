//! A log in the form in which wallets read it.
//!
//! What an entry says is the same in every validator's log, and only the answers differ. So each
//! validator lists its answers, each under the hash of the entry's contents, and a reader fetches
//! the contents once.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::live::{
    Action, Answer, Attestation, Certificate, Cursor, LogEntry, LogPage, Request, SealedNote,
    Serial, Submission,
};
use paxpay_protocol::{Bytes, Id, digest};

/// How much of each entry is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// What a payee needs.
    Short,
    /// The whole request, and the whole answer.
    Whole,
}

/// The first bytes of a serial.
pub type Mark = Bytes<8>;

/// The mark by which a short entry shows that it spends this serial.
pub fn mark_of(serial: Serial) -> Mark {
    let bytes = serial.to_bytes();
    Bytes(std::array::from_fn(|place| bytes[place]))
}

/// Names an entry's contents.
pub type ContentHash = Bytes<16>;

/// What a payee needs of a request, and what tells a wallet that another copy of it has acted.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Summary {
    /// The request's id. A valid signature on one of its coins shows that it is true.
    pub id: Id,
    /// To the recipients.
    pub notes: Vec<SealedNote>,
    /// For a transfer, one for each serial.
    pub marks: Vec<Mark>,
    /// For a registration, its attestation.
    pub attestation: Option<Box<Attestation>>,
}

/// The part of an entry that does not depend on the validator.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize)]
pub enum Content {
    /// At [`Depth::Short`].
    Short(Summary),
    /// At [`Depth::Whole`].
    Whole(Box<Request>),
}

impl Content {
    fn of(request: Request, depth: Depth, network: &Id) -> Self {
        if depth == Depth::Whole {
            return Self::Whole(Box::new(request));
        }
        let (id, body) = (request.body.id(network), request.body);
        let (marks, attestation) = match body.action {
            Action::Register(attestation) => (Vec::new(), Some(Box::new(attestation))),
            Action::Mint(_) => (Vec::new(), None),
            Action::Transfer(transfer) => {
                (transfer.serials.into_iter().map(mark_of).collect(), None)
            }
        };
        Self::Short(Summary {
            id,
            notes: body.notes,
            marks,
            attestation,
        })
    }

    /// The depth that it was read at.
    pub fn depth(&self) -> Depth {
        match self {
            Self::Short(_) => Depth::Short,
            Self::Whole(_) => Depth::Whole,
        }
    }

    /// The hash that it is listed under.
    pub fn hash(&self) -> ContentHash {
        let whole = digest("log content", self);
        Bytes(std::array::from_fn(|place| whole.0[place]))
    }
}

/// One validator's part of an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Of the entry's contents.
    pub hash: ContentHash,
    /// By output. At [`Depth::Short`], only the recipients'.
    pub shares: Vec<Bytes<48>>,
    /// Only at [`Depth::Whole`].
    pub receipt: Option<Bytes<64>>,
    /// Only at [`Depth::Whole`], and if the entry was logged with one.
    pub certificate: Option<Certificate>,
}

impl Listed {
    /// The log entry that this and its request make, unless it was listed without a receipt.
    pub fn entry(&self, request: &Request) -> Option<LogEntry> {
        Some(LogEntry {
            answer: Answer {
                shares: self.shares.clone(),
                receipt: self.receipt?,
            },
            submission: Submission {
                request: request.clone(),
                certificate: self.certificate.clone(),
            },
        })
    }
}

/// Consecutive entries of a log, without their contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The entries.
    pub entries: Vec<Listed>,
    /// The place after them.
    pub next: Cursor,
    /// How many entries the log had beyond them.
    pub remaining: u64,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// The version of the validator's network file.
    pub network_version: u64,
}

impl Listing {
    /// Takes a page apart into its listing and the contents of each entry. A page does not say how
    /// long its log is, so `remaining` is 1 if there is any more.
    pub fn split(page: LogPage, depth: Depth, network: &Id) -> (Self, Vec<Content>) {
        let is_whole = depth == Depth::Whole;
        let split_entry = |LogEntry {
                               submission,
                               mut answer,
                           }| {
            if !is_whole {
                answer.shares.truncate(submission.request.body.notes.len());
            }
            let content = Content::of(submission.request, depth, network);
            let listed = Listed {
                hash: content.hash(),
                shares: answer.shares,
                receipt: is_whole.then_some(answer.receipt),
                certificate: submission.certificate.filter(|_| is_whole),
            };
            (listed, content)
        };
        let (entries, contents) = page.entries.into_iter().map(split_entry).unzip();
        let listing = Self {
            entries,
            next: page.next,
            remaining: page.more.into(),
            policy_epoch: page.policy_epoch,
            network_version: page.network_version,
        };
        (listing, contents)
    }
}
