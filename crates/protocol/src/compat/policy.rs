//! Policies: a signed header with the limits and the list's root, and the list.

use borsh::{BorshDeserialize, BorshSerialize};

use super::convert::{Released, armored, recast, too_new, twins};
use super::list::{List, ListTree};
use super::network::Network;
use crate::live::{self, RegulatorKey};
pub use crate::live::{EPOCHS_PER_KEY, LIST_PAGE_ENTRIES, Limits, TIERS};
use crate::{Bytes, Element, Error, Id};

/// What the regulator signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PolicyTerms {
    /// Rises with each policy.
    pub epoch: u64,
    /// By tier.
    pub limits: [Limits; TIERS],
    /// The root of the list's tree.
    pub root: Element,
    /// The hash of the list itself, whose addresses the tree holds only in part.
    pub list_hash: Bytes<32>,
    /// The number of entries in the list.
    pub entries: u32,
    /// In a waiver, the one request that may use it.
    pub waiver_for: Option<Id>,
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

/// A header and its list, as they travel. Nothing is checked yet.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Policy {
    /// The header.
    pub header: PolicyHeader,
    /// The list.
    pub list: List,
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

twins!(PolicyTerms, PolicyHeader, Policy, CheckedPolicy);
armored!(Waiver);

impl PolicyTerms {
    /// The terms over `list`, with its tree.
    pub fn new(
        epoch: u64,
        limits: [Limits; TIERS],
        list: &List,
        depth: u8,
    ) -> Result<(Self, ListTree), Error> {
        let (terms, tree) = live::PolicyTerms::new(epoch, limits, &recast(list), depth)?;
        Ok((recast(&terms), ListTree { live: tree }))
    }

    /// The number of pages that the list takes; an empty list takes one.
    pub fn pages(&self) -> u32 {
        self.to_live().pages()
    }

    /// Whether the two differ at most in their epochs and limits.
    pub fn has_list_of(&self, other: &Self) -> bool {
        self.to_live().has_list_of(&other.to_live())
    }

    /// Signs the terms.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> PolicyHeader {
        recast(&self.to_live().sign(key, network))
    }
}

impl PolicyHeader {
    /// Checks that this is the network's first policy, or signed by one of `keys`.
    pub fn verify(&self, network: &Network, keys: &[Bytes<32>]) -> Result<(), Error> {
        self.to_live().verify(network, keys)
    }
}

impl Waiver {
    /// The waiver for the request `id`.
    pub fn new(id: Id, key: &RegulatorKey, network: &Network) -> Self {
        recast(&live::Waiver::new(id, None, key, network))
    }
}

impl Policy {
    /// The header with each page of the list in turn.
    pub fn pages(&self) -> Vec<Self> {
        recast(&self.to_live().pages())
    }

    /// Checks the signature, and the list against its hash. That is quick, and enough to look
    /// addresses up. Proving needs the tree, which [`Policy::verify`] builds.
    pub fn check_list(&self, network: &Network) -> Result<(), Error> {
        self.to_live().check_list(network)
    }

    /// Checks the signature, and that the list is the one signed for.
    pub fn verify(self, network: &Network) -> Result<CheckedPolicy, Error> {
        let tree = ListTree {
            live: self
                .to_live()
                .verify(network)?
                .first_tree
                .ok_or_else(too_new)?,
        };
        Ok(CheckedPolicy {
            header: self.header,
            list: self.list,
            tree,
        })
    }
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
