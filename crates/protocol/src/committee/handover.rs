//! What validators say to each other, and to wallets, while one committee hands over to the next.

use borsh::{BorshDeserialize, BorshSerialize};

use super::checked::CheckedNetwork;
use super::era::quorum_of;
use crate::crypto::{Purpose, Signer};
use crate::regulation::PolicyHeader;
use crate::requests::{Consent, Cursor};
use crate::{Bytes, Id, digest};

/// A fingerprint of a validator's log, from its start up to some position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct LogDigest {
    /// Where the covered part of the log ends.
    pub end: Cursor,
    /// A hash chain over the ids of the entries before `end`.
    pub chain: Bytes<32>,
}

impl LogDigest {
    /// The digest of an empty log.
    pub fn empty(incarnation: u64) -> Self {
        Self {
            end: Cursor {
                incarnation,
                position: 0,
            },
            chain: Bytes([0; 32]),
        }
    }

    /// Extends the digest by the log's next entry, whose request has this id.
    pub fn add(&mut self, id: &Id) {
        self.chain = digest("log chain", &(self.chain, id));
        self.end.position += 1;
    }
}

/// An outgoing validator's signed statement that its log is complete, and that it accepts nothing
/// more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seal {
    /// The digest of the validator's whole log.
    pub log: LogDigest,
    /// The epoch of the validator's last policy.
    pub policy_epoch: u64,
    /// The hash of the validator's last policy. The epoch alone is ambiguous, since two edits may
    /// have raced for one epoch.
    pub policy_hash: Id,
    /// The signature on the fields above, made with the validator's receipt key.
    pub signature: Bytes<64>,
    /// On a pooled network, the validator's consent to handing the pool to the next committee.
    pub pool_consent: Option<Consent>,
}

impl Seal {
    /// Signs a seal on `log` and `policy`, with the validator's receipt key as `signer`.
    pub fn new(log: LogDigest, policy: &PolicyHeader, signer: &Signer, network: &Id) -> Self {
        let (policy_epoch, policy_hash) = (policy.terms.epoch, Self::hash_of(policy));
        Self {
            log,
            policy_epoch,
            policy_hash,
            signature: signer.sign(Purpose::Seal, network, &(log, policy_epoch, policy_hash)),
            pool_consent: None,
        }
    }

    /// The hash by which a seal names a policy.
    pub fn hash_of(policy: &PolicyHeader) -> Id {
        digest("sealed policy", policy)
    }

    /// Whether the validator with this seat has signed the seal.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        let subject = (self.log, self.policy_epoch, self.policy_hash);
        network.has_signed(seat, Purpose::Seal, &subject, &self.signature)
    }
}

/// An operator's order to its own validator to close the handover, and so stop reading the previous
/// committee's logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closing {
    /// Whether to close even though an unread log could still settle an inherited request.
    pub is_forced: bool,
    /// The signature on `is_forced`, made with the validator's own receipt key.
    pub signature: Bytes<64>,
}

impl Closing {
    /// Signs the order, with the validator's receipt key as `signer`.
    pub fn new(is_forced: bool, signer: &Signer, network: &Id) -> Self {
        Self {
            is_forced,
            signature: signer.sign(Purpose::Closing, network, &is_forced),
        }
    }

    /// Whether the order is signed with the key of the validator with this seat.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        network.has_signed(seat, Purpose::Closing, &self.is_forced, &self.signature)
    }
}

/// How far a validator has come in taking over from the committee before its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Phase {
    /// The validator reads the previous committee's logs, and answers no wallet yet.
    Following,
    /// The validator has read a quorum of sealed logs in full, and serves wallets. It goes on
    /// reading the remaining logs.
    Open,
    /// The validator no longer needs the previous committee. A founding member is always in this
    /// phase.
    Closed,
}

/// How far an heir, a member of the new committee, has read the log of one member of the previous
/// committee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OldLog {
    /// How many entries the heir has read.
    pub read: u64,
    /// Whether the heir has read everything that the log's seal covers.
    pub is_taken: bool,
    /// How many entries were still unread when the log's validator last answered.
    pub unread: Option<u64>,
}

/// After a change of committee, tells a wallet where to resume in a new member's log, so that it
/// need not rescan. The wallet may use a landmark only if it has read the old logs far enough.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Landmark {
    /// Where to resume in the new member's log.
    pub cursor: Cursor,
    /// How far the new member had read each old log, indexed by place in the previous committee.
    /// Every entry before `cursor` stands before these positions in a quorum of the old logs.
    pub old_cursors: Vec<Cursor>,
}

impl Landmark {
    /// The most landmarks that a validator keeps.
    pub const MOST: usize = 64;

    /// Whether a reader may resume at this landmark, given its cursors `read` in the old logs.
    ///
    /// The reader must have reached the landmark in a quorum of the old logs. Two quorums share an
    /// honest member, so the reader has then seen a signature share of each earlier entry.
    pub fn is_behind(&self, read: &[Cursor]) -> bool {
        let has_passed = |(needed, read): &(&Cursor, &Cursor)| {
            needed.position == 0
                || needed.incarnation == read.incarnation && needed.position <= read.position
        };
        let passed = self.old_cursors.iter().zip(read).filter(has_passed);
        !read.is_empty()
            && self.old_cursors.len() == read.len()
            && passed.count() >= quorum_of(read.len())
    }
}

/// What a validator says of the handovers to and from its committee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HandoverReport {
    /// How far the validator has come in taking over from the previous committee.
    pub phase: Phase,
    /// How far the validator has read each old log, indexed by place in the previous committee.
    pub old_logs: Vec<OldLog>,
    /// How many inherited requests a further log could free, or show to be final.
    pub doubtful: u64,
    /// Where wallets may resume in the validator's log, in the order of that log.
    pub landmarks: Vec<Landmark>,
    /// The validator's own seal, once it has handed over to the next committee.
    pub seal: Option<Seal>,
}
