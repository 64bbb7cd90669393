//! Policies: a signed header with the limits and the list's root, and the list.

use borsh::{BorshDeserialize, BorshSerialize};

use super::list::{List, ListTree};
use crate::armor::Armored;
use crate::crypto::{Purpose, RegulatorKey};
use crate::values::ListRoot;
use crate::{Bytes, Error, Id, digest};

/// The number of tiers.
pub const TIERS: usize = 4;

/// The list travels and is stored in pages of this many entries.
pub const LIST_PAGE_ENTRIES: usize = 4096;

/// Each regulator key has its own range of this many epochs, above those of the keys that it
/// replaced. Nothing that a thief signs with a leaked key can then outrank its successor's policy.
pub const EPOCHS_PER_KEY: u64 = 1_000_000;

/// The limits of one tier, in minor units. Both are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Limits {
    /// On what one transfer pays and redeems.
    pub per_transfer: u64,
    /// On all that an account ever pays and redeems.
    pub lifetime: u64,
}

impl Limits {
    /// No limit but the size of the numbers.
    pub const WIDEST: Self = Self {
        per_transfer: u64::MAX,
        lifetime: u64::MAX,
    };
}

/// What the regulator signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PolicyTerms {
    /// Rises with each policy.
    pub epoch: u64,
    /// By tier.
    pub limits: [Limits; TIERS],
    /// The root of the list's tree.
    pub root: ListRoot,
    /// The hash of the list itself, whose addresses the tree holds only in part.
    pub list_hash: Bytes<32>,
    /// The number of entries in the list.
    pub entries: u32,
    /// In a waiver, the one request that may use it.
    pub waiver_for: Option<Id>,
}

impl PolicyTerms {
    /// The terms over `list`, with its tree.
    pub fn new(
        epoch: u64,
        limits: [Limits; TIERS],
        list: &List,
        depth: u8,
    ) -> Result<(Self, ListTree), Error> {
        let tree = ListTree::new(list, depth)?;
        let (root, list_hash, entries) = (tree.root(), digest("list", list), list.len() as u32);
        Ok((
            Self {
                epoch,
                limits,
                root,
                list_hash,
                entries,
                waiver_for: None,
            },
            tree,
        ))
    }

    /// The widest limits and an empty list: the terms of epoch 0, and of every waiver.
    pub(crate) fn widest(depth: u8) -> Result<(Self, ListTree), Error> {
        Self::new(0, [Limits::WIDEST; TIERS], &List::new(), depth)
    }

    /// The number of pages that the list takes; an empty list takes one.
    pub fn pages(&self) -> u32 {
        self.entries.div_ceil(LIST_PAGE_ENTRIES as u32).max(1)
    }

    /// Whether the two differ at most in their epochs and limits.
    pub fn has_list_of(&self, other: &Self) -> bool {
        (self.list_hash, self.root, self.entries) == (other.list_hash, other.root, other.entries)
    }

    /// Names the policy in proofs.
    pub(crate) fn hash(&self) -> Bytes<32> {
        digest("policy", self)
    }

    /// Signs the terms.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> PolicyHeader {
        PolicyHeader {
            signature: key.signer().sign_for(Purpose::Policy, network, &self),
            terms: self,
        }
    }
}

/// A policy without its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PolicyHeader {
    /// What was signed.
    pub terms: PolicyTerms,
    /// The regulator's signature. Epoch 0 follows from the network file, and has zeros here.
    pub signature: Bytes<64>,
}

/// Lets one held transfer finish.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Waiver(pub PolicyHeader);

impl Armored for Waiver {
    const KIND: &'static str = "waiver";
}

/// A header and its list, as they travel. Nothing is checked yet.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Policy {
    /// The header.
    pub header: PolicyHeader,
    /// The list.
    pub list: List,
}

impl Policy {
    /// The header with each page of the list in turn.
    pub fn pages(&self) -> Vec<Self> {
        let mut entries = self
            .list
            .iter()
            .map(|(owner, restriction)| (*owner, *restriction));
        let page = |_| Self {
            header: self.header,
            list: entries.by_ref().take(LIST_PAGE_ENTRIES).collect(),
        };
        (0..self.list.len().div_ceil(LIST_PAGE_ENTRIES).max(1))
            .map(page)
            .collect()
    }
}

/// An authentic policy, with the tree that proofs need.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct CheckedPolicy {
    /// The header.
    pub header: PolicyHeader,
    /// The list.
    pub list: List,
    /// The list's tree.
    pub tree: ListTree,
}

impl CheckedPolicy {
    /// The policy as it travels.
    pub fn to_policy(&self) -> Policy {
        Policy {
            header: self.header,
            list: self.list.clone(),
        }
    }
}
