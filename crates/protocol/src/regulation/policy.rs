//! Policies: a signed header with the limits and the list's root, and the list.

use borsh::{BorshDeserialize, BorshSerialize};

use super::header::PolicyHeader;
use super::list::List;
use super::placed::{PlacedLeaf, check_hash, most_leaves};
use super::terms::{LIST_PAGE_ENTRIES, OTHER_LIST};
use crate::armor::Armored;
use crate::{Error, digest};

/// Each regulator key has its own range of this many epochs, above those of the keys that it
/// replaced. Nothing that a thief signs with a leaked key can then outrank its successor's policy.
pub const EPOCHS_PER_KEY: u64 = 1_000_000;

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
