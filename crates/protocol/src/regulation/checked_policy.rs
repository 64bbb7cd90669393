//! A policy that has been checked, with the trees that proofs need.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::header::PolicyHeader;
use super::held_list::HeldList;
use super::list::{List, ListTree, Restriction};
use super::placed::{LeafPage, PlacedList};
use super::policy::Policy;
use super::whole_tree::{WholePaths, WholeTree};
use crate::Error;
use crate::values::Owner;
use crate::version::Version;

/// The tree over a list that one relation's proofs need.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is named after its relation")]
pub enum Tree<'a> {
    First(&'a ListTree),
    Second(&'a dyn WholePaths),
}

/// An authentic policy, with the trees that proofs need.
#[derive(Clone)]
pub struct CheckedPolicy {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The restricted addresses.
    pub list: HeldList,
    /// Relation 1's tree, if the header has a root for it.
    pub first_tree: Option<ListTree>,
    /// The tree for relations from 2 on, if the header has a root for it and the list is sorted
    /// and not empty. A placed list has its tree in it.
    pub second_tree: Option<WholeTree>,
}

/// A policy without terms for relation 2 is encoded with only relation 1's tree, and with no
/// `Option` around it. Stored policies have that encoding, so it must stay.
impl BorshSerialize for CheckedPolicy {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        let list = match &self.list {
            HeldList::Sorted(list) => list,
            HeldList::Placed(list) => {
                let pages: Vec<&LeafPage> = list.pages().iter().map(|page| &**page).collect();
                return (self.header, pages).serialize(writer);
            }
        };
        (self.header, list).serialize(writer)?;
        match (self.header.terms.second, &self.first_tree) {
            (None, Some(tree)) => tree.serialize(writer),
            _ => (&self.first_tree, &self.second_tree).serialize(writer),
        }
    }
}

impl BorshDeserialize for CheckedPolicy {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let header = PolicyHeader::deserialize_reader(reader)?;
        if header.terms.keeps_places() {
            let list = PlacedList::from_stored(Vec::deserialize_reader(reader)?, &header.terms);
            return Ok(Self::placed(header, list.map_err(io::Error::other)?));
        }
        let list = HeldList::Sorted(List::deserialize_reader(reader)?);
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
    /// The policy with this header, whose signature and `list` the caller has checked.
    pub fn placed(header: PolicyHeader, list: PlacedList) -> Self {
        Self {
            header,
            list: HeldList::Placed(list),
            first_tree: None,
            second_tree: None,
        }
    }

    /// The tree for a proof under `relation`.
    pub fn tree(&self, relation: Version) -> Result<Tree<'_>, Error> {
        let tree = match (relation, &self.list) {
            (Version::FIRST, _) => self.first_tree.as_ref().map(Tree::First),
            (_, HeldList::Placed(list)) => Some(Tree::Second(list)),
            (_, HeldList::Sorted(list)) if list.is_empty() => {
                Some(Tree::Second(WholeTree::empty()))
            }
            _ => self.second_tree.as_ref().map(|tree| Tree::Second(tree)),
        };
        tree.ok_or_else(|| {
            Error::invalid("policy", format!("it does not admit relation {relation}"))
        })
    }

    /// What a proof under `relation` finds in the list for `owner`.
    pub fn restriction(&self, relation: Version, owner: Owner) -> Restriction {
        match self.tree(relation) {
            Ok(Tree::First(tree)) => tree.restriction(owner),
            _ => self.list.restriction(owner),
        }
    }

    /// The header and the list without the trees, for sending over the network.
    pub fn to_policy(&self) -> Policy {
        Policy {
            header: self.header,
            list: self.list.to_sent(),
        }
    }
}
