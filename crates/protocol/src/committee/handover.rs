//! What validators say to each other, and to wallets, while one committee hands over to the next.

use borsh::{BorshDeserialize, BorshSerialize};

use super::checked::CheckedNetwork;
use super::era::quorum_of;
use crate::crypto::{Purpose, Signer};
use crate::regulation::PolicyHeader;
use crate::requests::Cursor;
use crate::{Bytes, Id, digest};

/// A log up to some place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct LogDigest {
    /// The place.
    pub end: Cursor,
    /// A hash chain over the ids of the entries before it.
    pub chain: Bytes<32>,
}

impl LogDigest {
    /// That of an empty log.
    pub fn empty(incarnation: u64) -> Self {
        Self {
            end: Cursor {
                incarnation,
                position: 0,
            },
            chain: Bytes([0; 32]),
        }
    }

    /// Moves past one more entry.
    pub fn add(&mut self, id: &Id) {
        self.chain = digest("log chain", &(self.chain, id));
        self.end.position += 1;
    }
}

/// A validator's word that its log is complete, and that it accepts nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seal {
    /// The whole log.
    pub log: LogDigest,
    /// The epoch of its last policy.
    pub policy_epoch: u64,
    /// Names that policy, since two edits may have raced for one epoch.
    pub policy_hash: Id,
    /// By its receipt key.
    pub signature: Bytes<64>,
}

impl Seal {
    /// Signs one.
    pub fn new(log: LogDigest, policy: &PolicyHeader, signer: &Signer, network: &Id) -> Self {
        let (policy_epoch, policy_hash) = (policy.terms.epoch, Self::hash_of(policy));
        Self {
            log,
            policy_epoch,
            policy_hash,
            signature: signer.sign(Purpose::Seal, network, &(log, policy_epoch, policy_hash)),
        }
    }

    /// How a seal names a policy.
    pub fn hash_of(policy: &PolicyHeader) -> Id {
        digest("sealed policy", policy)
    }

    /// Whether the validator with this seat has signed it.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        let subject = (self.log, self.policy_epoch, self.policy_hash);
        network.has_signed(seat, Purpose::Seal, &subject, &self.signature)
    }
}

/// An operator's order to its own validator, to read the former committee's logs no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closing {
    /// Whether it holds even while an unread log could settle a doubtful request.
    pub is_forced: bool,
    /// By that validator's receipt key.
    pub signature: Bytes<64>,
}

impl Closing {
    /// Signs one.
    pub fn new(is_forced: bool, signer: &Signer, network: &Id) -> Self {
        Self {
            is_forced,
            signature: signer.sign(Purpose::Closing, network, &is_forced),
        }
    }

    /// Whether the validator with this seat has signed it.
    pub fn is_of(&self, seat: u16, network: &CheckedNetwork) -> bool {
        network.has_signed(seat, Purpose::Closing, &self.is_forced, &self.signature)
    }
}

/// How far a validator has come in taking over from the committee before its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Phase {
    /// It reads the old logs, and answers no wallet.
    Following,
    /// It has taken a quorum of sealed logs and serves wallets. It still takes further logs.
    Open,
    /// It needs the old committee no more. A founding member is always here.
    Closed,
}

/// How far an heir has read one old log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OldLog {
    /// How many entries it has read.
    pub read: u64,
    /// Whether that is all that the log's seal covers.
    pub is_taken: bool,
    /// How many more the log had when it last answered.
    pub unread: Option<u64>,
}

/// A place in an heir's log that a reader may start from, if it has read the old logs far enough.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Landmark {
    /// The place in the heir's log.
    pub cursor: Cursor,
    /// By place in the committee before. A quorum of logs has each earlier entry before these.
    pub old_cursors: Vec<Cursor>,
}

impl Landmark {
    /// An heir keeps no more.
    pub const MOST: usize = 64;

    /// Whether a reader has passed it in a quorum of the old logs, where its cursors are `read`. Two
    /// quorums share an honest member, so that reader has seen a share of each earlier entry.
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
    /// That of the handover to it.
    pub phase: Phase,
    /// By place in the committee before.
    pub old_logs: Vec<OldLog>,
    /// How many inherited requests a further log could free, or show to be final.
    pub doubtful: u64,
    /// In the order of its log.
    pub landmarks: Vec<Landmark>,
    /// Present once it has handed over in its turn.
    pub seal: Option<Seal>,
}
