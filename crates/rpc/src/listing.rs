//! A log in the form in which wallets read it.
//!
//! What an entry says is the same in every validator's log, and only the answers differ. So each
//! validator lists its answers, each under the hash of the entry's contents, and a reader fetches
//! the contents once.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{
    Action, Answer, Attestation, Body, Bytes, Certificate, Cursor, Id, LogEntry, LogPage, Request,
    SealedNote, Serial, StampedEntry, digest,
};

/// How much of each entry is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// Only what a payee needs: a [`Summary`] of the request, and the shares of the recipients'
    /// coins.
    Short,
    /// The whole answer, and the request without its proof. That is all that a restore needs of a
    /// final request.
    Body,
    /// The whole request, and the whole answer.
    Whole,
}

/// The first bytes of a serial.
pub type SerialPrefix = Bytes<8>;

/// A serial's *mark*: the prefix by which a short entry shows that it spends this serial.
pub fn mark_of(serial: Serial) -> SerialPrefix {
    let bytes = serial.to_bytes();
    Bytes(std::array::from_fn(|place| bytes[place]))
}

/// The short hash by which a listing names an entry's contents.
pub type ContentHash = Bytes<16>;

/// What a payee needs of a request, and what tells a wallet that another copy of it has acted.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Summary {
    /// The request's id, as the validator states it. A valid signature on one of the request's
    /// coins confirms it.
    pub id: Id,
    /// The encrypted notes to the recipients.
    pub notes: Vec<SealedNote>,
    /// For a transfer, the [mark](mark_of) of each serial.
    pub marks: Vec<SerialPrefix>,
    /// For a registration, its attestation.
    pub attestation: Option<Box<Attestation>>,
    /// For a claim, its whole serial. A mark would not do, since a payer chooses its contracts and
    /// could find two with one mark.
    pub claimed: Option<Serial>,
}

/// The part of an entry that does not depend on the validator.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Content {
    /// At [`Depth::Short`].
    Short(Summary),
    /// At [`Depth::Whole`].
    Whole(Box<Request>),
    /// At [`Depth::Body`].
    Body(Box<Body>),
}

impl Content {
    fn of(request: Request, depth: Depth, network: &Id) -> Self {
        match depth {
            Depth::Whole => return Self::Whole(Box::new(request)),
            Depth::Body => return Self::Body(Box::new(request.body)),
            Depth::Short => {}
        }
        let (id, body) = (request.body.id(network), request.body);
        let claimed = body.action.claimed();
        let (marks, attestation) = match body.action {
            Action::Register(attestation) => (Vec::new(), Some(Box::new(attestation))),
            Action::Mint(_) | Action::Claim(_) | Action::Deposit(_) | Action::Refund(_) => {
                (Vec::new(), None)
            }
            Action::Transfer(transfer) => {
                (transfer.serials.into_iter().map(mark_of).collect(), None)
            }
        };
        Self::Short(Summary {
            id,
            notes: body.notes,
            marks,
            attestation,
            claimed,
        })
    }

    /// The serial that the request spends, if the request is a claim.
    pub fn claimed(&self) -> Option<Serial> {
        match self {
            Self::Short(summary) => summary.claimed,
            _ => self.body()?.action.claimed(),
        }
    }

    /// The depth at which these contents were read.
    pub fn depth(&self) -> Depth {
        match self {
            Self::Short(_) => Depth::Short,
            Self::Body(_) => Depth::Body,
            Self::Whole(_) => Depth::Whole,
        }
    }

    /// The request's body, which [`Depth::Short`] does not give.
    pub fn body(&self) -> Option<&Body> {
        match self {
            Self::Short(_) => None,
            Self::Body(body) => Some(body),
            Self::Whole(request) => Some(&request.body),
        }
    }

    /// The request's id. At [`Depth::Short`] it cannot be recomputed, and is only the validator's
    /// word.
    pub fn id(&self, network: &Id) -> Id {
        match self {
            Self::Short(summary) => summary.id,
            Self::Body(body) => body.id(network),
            Self::Whole(request) => request.body.id(network),
        }
    }

    /// The notes to the recipients.
    pub fn notes(&self) -> &[SealedNote] {
        match self {
            Self::Short(summary) => &summary.notes,
            Self::Body(body) => &body.notes,
            Self::Whole(request) => &request.body.notes,
        }
    }

    /// The hash under which a listing names these contents.
    pub fn hash(&self) -> ContentHash {
        let long = self.long_hash();
        Bytes(std::array::from_fn(|place| long.0[place]))
    }

    /// The full hash, of which [`Content::hash`] is the start. It is long enough that nobody can
    /// find a collision. A new committee's member relies on that when it reuses one old log's copy
    /// of a request for another log.
    pub fn long_hash(&self) -> Bytes<32> {
        digest("log content", self)
    }
}

/// One validator's part of an entry.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Listed {
    /// The hash of the entry's contents.
    pub hash: ContentHash,
    /// The validator's signature share for each output. At [`Depth::Short`], only the recipients'
    /// outputs have one.
    pub shares: Vec<Bytes<48>>,
    /// The validator's receipt. It is left out at [`Depth::Short`].
    pub receipt: Option<Bytes<64>>,
    /// The certificate, if the entry was logged with one. It is left out at [`Depth::Short`].
    pub certificate: Option<Certificate>,
    /// When the validator says that it accepted the request, in Unix seconds.
    pub time: Option<u64>,
}

impl Listed {
    /// Splits an entry into the validator's own part and the contents that all logs share.
    pub fn split(stamped: StampedEntry, depth: Depth, network: &Id) -> (Self, Content) {
        let LogEntry {
            submission,
            mut answer,
        } = stamped.entry;
        let is_short = depth == Depth::Short;
        if is_short {
            answer.shares.truncate(submission.request.body.notes.len());
        }
        let content = Content::of(submission.request, depth, network);
        let listed = Self {
            hash: content.hash(),
            shares: answer.shares,
            receipt: (!is_short).then_some(answer.receipt),
            certificate: submission.certificate.filter(|_| !is_short),
            time: stamped.time,
        };
        (listed, content)
    }

    /// The validator's answer, unless it was listed without a receipt.
    pub fn answer(&self) -> Option<Answer> {
        Some(Answer {
            shares: self.shares.clone(),
            receipt: self.receipt?,
        })
    }
}

/// Consecutive entries of a log, without their contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The entries.
    pub entries: Vec<Listed>,
    /// The cursor just past these entries.
    pub next: Cursor,
    /// How many entries the log had beyond these.
    pub remaining: u64,
    /// The epoch of the validator's policy.
    pub policy_epoch: u64,
    /// The version of the validator's network file.
    pub network_version: u64,
    /// Whether the log is being rebuilt after a recovery, and so may lack final requests.
    pub is_rebuilding: bool,
    /// At [`Depth::Whole`], each entry's [`Content::long_hash`]. A validator may send none, and a
    /// reader must then fetch each entry's contents from it.
    pub long_hashes: Vec<Bytes<32>>,
}

impl Listing {
    /// Splits a page into its listing and the contents of each entry. A [`LogPage`] has neither
    /// times nor the log's length, so the entries get no time, and `remaining` is 1 if any more
    /// follow.
    pub fn split(page: LogPage, depth: Depth, network: &Id) -> (Self, Vec<Content>) {
        let split_entry = |entry| Listed::split(StampedEntry { entry, time: None }, depth, network);
        let (entries, contents): (_, Vec<_>) = page.entries.into_iter().map(split_entry).unzip();
        let whole = contents.iter().filter(|_| depth == Depth::Whole);
        let listing = Self {
            entries,
            next: page.next,
            remaining: page.more.into(),
            policy_epoch: page.policy_epoch,
            network_version: page.network_version,
            is_rebuilding: false,
            long_hashes: whole.map(Content::long_hash).collect(),
        };
        (listing, contents)
    }
}
