//! The difference between two placed lists: finding it, and checking it while it is applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::leaf::{PlacedLeaf, cover, expect_cover};
use super::list::{PlacedList, expect_size, hash_of};
use super::page::{LeafPage, PAGE_LEAVES, rehash};
use crate::regulation::header::PolicyHeader;
use crate::regulation::terms::OTHER_LIST;
use crate::{Bytes, Error};

/// The most leaves that a difference holds. A list that has changed more travels whole.
pub const MAX_DIFFERENCE_LEAVES: usize = 2048;

/// A policy, for someone who has an earlier list. Nothing is checked until
/// [`PolicyDifference::verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyDifference {
    /// The policy's terms, with the regulator's signature.
    pub header: PolicyHeader,
    /// The hash of the earlier list.
    pub base: Bytes<32>,
    /// The leaves that are new or have changed, by their places.
    pub leaves: BTreeMap<u32, PlacedLeaf>,
}

impl PolicyDifference {
    /// The difference that holds the leaves of `list` at `places`.
    pub fn new(
        header: PolicyHeader,
        base: Bytes<32>,
        list: &PlacedList,
        places: impl IntoIterator<Item = u32>,
    ) -> Self {
        let leaf = |place: u32| Some((place, *list.leaf(place as usize)?));
        Self {
            header,
            base,
            leaves: places.into_iter().filter_map(leaf).collect(),
        }
    }

    /// The list that the header names. The caller checks the header's signature.
    pub(crate) fn applied_to(&self, base: &PlacedList) -> Result<PlacedList, Error> {
        let (what, terms) = ("list difference", &self.header.terms);
        let cause = "its policy has no list whose leaves keep their places";
        Error::unless(terms.keeps_places(), what, cause)?;
        Error::unless(self.base == base.hash(), what, "it is against another list")?;
        let count = self.leaves.len();
        let cause = format!("it has {count} leaves, and the limit is {MAX_DIFFERENCE_LEAVES}");
        Error::unless(count <= MAX_DIFFERENCE_LEAVES, what, cause)?;

        let pages = base.pages_with(&self.leaves)?;
        // The cheap hash comes first, so that only the regulator can make anyone hash paths.
        let hash = hash_of(pages.iter().map(|page| page.digest()));
        Error::unless(hash == terms.list_hash, "policy", OTHER_LIST)?;
        let list = base.finish(pages, &self.leaves)?;
        expect_size(list.len(), list.leaf_count())?;
        list.if_named_by(terms)
    }
}

impl PlacedList {
    /// The list's pages with `leaves` put in their places. The nodes above those are stale.
    pub(super) fn pages_with(
        &self,
        leaves: &BTreeMap<u32, PlacedLeaf>,
    ) -> Result<Vec<Arc<LeafPage>>, Error> {
        let (mut pages, mut length) = (self.pages().to_vec(), self.leaf_count());
        let mut touched = Vec::new();
        for (&place, &leaf) in leaves {
            let place = place as usize;
            let cause = "it skips a place at the end of the list";
            Error::unless(place <= length, "list difference", cause)?;
            let number = place / PAGE_LEAVES;
            if number == pages.len() {
                pages.push(Arc::new(LeafPage::empty().clone()));
            }
            let page = Arc::make_mut(&mut pages[number]);
            match page.leaves.get_mut(place % PAGE_LEAVES) {
                Some(old) => *old = leaf,
                None => {
                    page.leaves.push(leaf);
                    length += 1;
                }
            }
            touched.push(number);
        }
        touched.dedup();
        for number in touched {
            Arc::make_mut(&mut pages[number]).summarise();
        }
        Ok(pages)
    }

    /// Checks that `leaves` cover what the leaves that they replace did, and makes a list of the
    /// `pages` that [`PlacedList::pages_with`] gave for them.
    pub(super) fn finish(
        &self,
        mut pages: Vec<Arc<LeafPage>>,
        leaves: &BTreeMap<u32, PlacedLeaf>,
    ) -> Result<Self, Error> {
        let places: Vec<_> = leaves.keys().map(|place| *place as usize).collect();
        let replaced = cover(places.iter().filter_map(|place| self.leaf(*place)))?;
        expect_cover(leaves.values(), &replaced)?;
        rehash(&mut pages, places);
        Ok(Self::of_pages(pages))
    }

    /// The places at which this list differs from `base`. It is `None` if no difference leads from
    /// there to here, because this list has fewer leaves or too many others.
    pub fn places_changed_since(&self, base: &Self) -> Option<Vec<u32>> {
        let is_other = |(number, page): &(usize, &Arc<LeafPage>)| {
            base.pages().get(*number).map(|old| old.digest()) != Some(page.digest())
        };
        let places: Vec<_> = (self.pages().iter().enumerate().filter(is_other))
            .flat_map(|(number, _)| number * PAGE_LEAVES..(number + 1) * PAGE_LEAVES)
            .filter(|place| self.leaf(*place) != base.leaf(*place))
            .map(|place| place as u32)
            .take(MAX_DIFFERENCE_LEAVES + 1)
            .collect();
        (self.leaf_count() >= base.leaf_count() && places.len() <= MAX_DIFFERENCE_LEAVES)
            .then_some(places)
    }
}
