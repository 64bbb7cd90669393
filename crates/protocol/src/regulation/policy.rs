//! Policies: a signed header with the limits and the list's root, and the list.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::held_list::HeldList;
use super::list::{List, ListTree, Restriction};
use super::placed::{LeafPage, PlacedLeaf, PlacedList, check_hash, most_leaves};
use super::terms::{LIST_PAGE_ENTRIES, OTHER_LIST, PolicyTerms};
use super::whole_tree::{WholePaths, WholeTree};
use crate::armor::Armored;
use crate::crypto::{Purpose, RegulatorKey};
use crate::values::Owner;
use crate::version::Version;
use crate::{Bytes, Error, Id, digest};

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

/// A list whose leaves keep their places travels in pages of this many leaves.
pub const LIST_PAGE_LEAVES: usize = LIST_PAGE_ENTRIES / 2;

/// A list, or one page of it, as it is sent over the network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SentList {
    /// The entries, for a policy that admits relation 1 or 2.
    Sorted(List),
    /// The leaves in the order of their places, for any later policy.
    Placed(Vec<PlacedLeaf>),
}

impl SentList {
    /// The restricted addresses.
    pub fn into_entries(self) -> List {
        match self {
            Self::Sorted(list) => list,
            Self::Placed(leaves) => leaves.iter().flat_map(PlacedLeaf::entries).collect(),
        }
    }
}

/// A policy's header and its list, as they are sent over the network. Nothing is checked until
/// [`Policy::verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The restricted addresses.
    pub list: SentList,
}

impl Policy {
    /// Splits the policy into pages, each with the header and a part of the list. An empty list
    /// gives one page. The header does not count leaves, so a page that is not full ends those.
    pub fn pages(&self) -> Vec<Self> {
        let header = self.header;
        let lists: Vec<_> = match &self.list {
            SentList::Sorted(list) => {
                let mut entries = list.iter().map(|(owner, entry)| (*owner, *entry));
                (0..list.len().div_ceil(LIST_PAGE_ENTRIES).max(1))
                    .map(|_| SentList::Sorted(entries.by_ref().take(LIST_PAGE_ENTRIES).collect()))
                    .collect()
            }
            SentList::Placed(leaves) => {
                let (full, last) = leaves.as_chunks::<LIST_PAGE_LEAVES>();
                let pages = full.iter().map(|page| &page[..]).chain([last]);
                pages.map(|page| SentList::Placed(page.to_vec())).collect()
            }
        };
        lists
            .into_iter()
            .map(|list| Self { header, list })
            .collect()
    }

    /// Whether another page follows, if this policy holds the first `pages`. The header bounds
    /// their number.
    pub fn lacks_page(&self, pages: u32) -> bool {
        let terms = &self.header.terms;
        match &self.list {
            SentList::Sorted(_) => pages < terms.pages(),
            SentList::Placed(leaves) => {
                leaves.len() == pages as usize * LIST_PAGE_LEAVES
                    && leaves.len() <= most_leaves(terms.entries as usize)
            }
        }
    }

    /// Adds the next page of the list.
    pub fn add_page(&mut self, page: Self) -> Result<(), Error> {
        match (&mut self.list, page.list) {
            (SentList::Sorted(list), SentList::Sorted(more)) => list.extend(more),
            (SentList::Placed(leaves), SentList::Placed(more)) => leaves.extend(more),
            _ => return Err(Error::invalid("policy", "its pages have two layouts")),
        }
        Ok(())
    }

    /// Checks that the list has the layout and the hash that the header gives.
    pub(crate) fn check_hash(&self) -> Result<(), Error> {
        let terms = &self.header.terms;
        match (&self.list, terms.keeps_places()) {
            (SentList::Placed(leaves), true) => check_hash(leaves, terms),
            (SentList::Sorted(list), false) if digest("list", list) == terms.list_hash => Ok(()),
            _ => Err(Error::invalid("policy", OTHER_LIST)),
        }
    }
}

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
