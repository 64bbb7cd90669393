//! Policies: a signed header with the limits and the list's root, and the list.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::list::{List, ListTree, Restriction};
use super::terms::{LIST_PAGE_ENTRIES, PolicyTerms};
use super::whole_tree::WholeTree;
use crate::armor::Armored;
use crate::crypto::{Purpose, RegulatorKey};
use crate::values::Owner;
use crate::version::Version;
use crate::{Bytes, Error, Id};

/// Each regulator key has its own range of this many epochs, above those of the keys that it
/// replaced. Nothing that a thief signs with a leaked key can then outrank its successor's policy.
pub const EPOCHS_PER_KEY: u64 = 1_000_000;

impl PolicyTerms {
    /// Signs the terms.
    pub fn sign(self, key: &RegulatorKey, network: &Id) -> PolicyHeader {
        PolicyHeader {
            signature: key.signer().sign(Purpose::Policy, network, &self),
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

/// The regulator's permission for one held transfer to finish: a signed policy with the widest
/// limits, which is valid for that transfer's id alone.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Waiver(pub PolicyHeader);

impl Armored for Waiver {
    const KIND: &'static str = "waiver";
}

/// A policy's header and its list, as they are sent over the network. Nothing is checked until
/// [`Policy::verify`].
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Policy {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The restricted addresses.
    pub list: List,
}

impl Policy {
    /// Splits the policy into pages, each with the header and up to [`LIST_PAGE_ENTRIES`] entries
    /// of the list. An empty list gives one page.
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

/// The tree over a list that one relation's proofs need.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is named after its relation")]
pub enum Tree<'a> {
    First(&'a ListTree),
    Second(&'a WholeTree),
}

/// An authentic policy, with the trees that proofs need.
#[derive(Clone)]
pub struct CheckedPolicy {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The restricted addresses.
    pub list: List,
    /// Relation 1's tree, if the header has a root for it.
    pub first_tree: Option<ListTree>,
    /// The tree for relations from 2 on, if the header has a root for it and the list is not empty.
    pub second_tree: Option<WholeTree>,
}

/// A policy without terms for relation 2 is encoded with only relation 1's tree, and with no
/// `Option` around it. Stored policies have that encoding, so it must stay.
impl BorshSerialize for CheckedPolicy {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (self.header, &self.list).serialize(writer)?;
        match (self.header.terms.second, &self.first_tree) {
            (None, Some(tree)) => tree.serialize(writer),
            _ => (&self.first_tree, &self.second_tree).serialize(writer),
        }
    }
}

impl BorshDeserialize for CheckedPolicy {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (header, list) = <(PolicyHeader, List)>::deserialize_reader(reader)?;
        let (first_tree, second_tree) = match header.terms.second {
            None => (Some(ListTree::deserialize_reader(reader)?), None),
            Some(_) => BorshDeserialize::deserialize_reader(reader)?,
        };
        Ok(Self {
            header,
            list,
            first_tree,
            second_tree,
        })
    }
}

impl CheckedPolicy {
    /// The tree for a proof under `relation`.
    pub fn tree(&self, relation: Version) -> Result<Tree<'_>, Error> {
        let tree = match relation {
            Version::FIRST => self.first_tree.as_ref().map(Tree::First),
            _ if self.list.is_empty() => Some(Tree::Second(WholeTree::empty())),
            _ => self.second_tree.as_ref().map(Tree::Second),
        };
        tree.ok_or_else(|| {
            Error::invalid("policy", format!("it does not admit relation {relation}"))
        })
    }

    /// What a proof under `relation` finds in the list for `owner`.
    pub fn restriction(&self, relation: Version, owner: Owner) -> Restriction {
        match self.tree(relation) {
            Ok(Tree::First(tree)) => tree.restriction(owner),
            _ => self.list.get(&owner).copied().unwrap_or_default(),
        }
    }

    /// The header and the list without the trees, for sending over the network.
    pub fn to_policy(&self) -> Policy {
        Policy {
            header: self.header,
            list: self.list.clone(),
        }
    }
}
