//! A placed list in memory: building it, checking it, and looking addresses up in it.

use std::array::from_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::leaf::{PlacedLeaf, Span, expect_cover};
use super::page::{LeafPage, PAGE_LEAVES, PAGE_LEVELS, children_of, digest_of, leaf_at, rehash};
use crate::regulation::list::{List, Restriction};
use crate::regulation::terms::{OTHER_LIST, PolicyTerms, SecondTerms};
use crate::regulation::whole_tree::{
    TREE_LEVELS, WholePath, WholePaths, children, expect_length, levels_from, range_starts,
};
use crate::values::{ListRoot, Owner};
use crate::{Bytes, Element, Error, digest};

/// How many leaves a list may have beyond those that its entries would fill. The regulator repacks
/// a list that would have more.
pub const MAX_SPARE_LEAVES: usize = 4096;
/// After this many searches of the pages, sorting all entries once is cheaper than searching on.
const SEARCHES_BEFORE_SORTING: usize = 1024;

/// The most leaves that a list with so many entries may have. Four ranges start at no entry.
pub(in crate::regulation) fn most_leaves(entries: usize) -> usize {
    entries.div_ceil(2) + 2 + MAX_SPARE_LEAVES
}

pub(super) fn hash_of(pages: impl Iterator<Item = Bytes<32>>) -> Bytes<32> {
    digest("placed list", &pages.collect::<Vec<_>>())
}

/// Checks that `leaves` are the ones that `terms` name, in the same places.
pub(in crate::regulation) fn check_hash(
    leaves: &[PlacedLeaf],
    terms: &PolicyTerms,
) -> Result<(), Error> {
    let hash = hash_of(leaves.chunks(PAGE_LEAVES).map(digest_of));
    Error::unless(hash == terms.list_hash, "policy", OTHER_LIST)
}

pub(super) fn expect_size(entries: usize, leaves: usize) -> Result<(), Error> {
    expect_length(entries)?;
    let most = most_leaves(entries);
    let cause = format!("it has {leaves} leaves, and its {entries} entries may take {most}");
    Error::unless(leaves <= most, "list", cause)
}

struct Shared {
    pages: Vec<Arc<LeafPage>>,
    hash: Bytes<32>,
    /// The levels of the tree from the pages' roots up.
    top: OnceLock<Vec<Vec<Element>>>,
    sorted: OnceLock<List>,
    searches: AtomicUsize,
}

/// A list whose ranges cover each address once, with its tree. A clone is cheap, and an edited list
/// shares the pages that the edit has left alone.
#[derive(Clone)]
pub struct PlacedList(Arc<Shared>);

impl PlacedList {
    pub(super) fn of_pages(pages: Vec<Arc<LeafPage>>) -> Self {
        Self(Arc::new(Shared {
            hash: hash_of(pages.iter().map(|page| page.digest())),
            pages,
            top: OnceLock::new(),
            sorted: OnceLock::new(),
            searches: AtomicUsize::new(0),
        }))
    }

    fn build(leaves: &[PlacedLeaf]) -> Self {
        let page = |leaves: &[PlacedLeaf]| {
            let mut page = LeafPage::empty().clone();
            page.leaves = leaves.to_vec();
            page.summarise();
            Arc::new(page)
        };
        let mut pages: Vec<_> = leaves.chunks(PAGE_LEAVES).map(page).collect();
        rehash(&mut pages, (0..leaves.len()).collect());
        Self::of_pages(pages)
    }

    /// Lays `list` out in rising order with no spare leaf, and builds the tree on all cores. Entries
    /// that restrict nothing are left out.
    pub fn packed(list: &List) -> Result<Self, Error> {
        let mut list = list.clone();
        list.retain(|_, restriction| *restriction != Restriction::default());
        expect_length(list.len())?;
        let starts = range_starts(list);
        let leaf = |place: usize| {
            let start = |range: usize| starts.get(2 * place + range).copied().unwrap_or_default();
            PlacedLeaf {
                bounds: from_fn(|range| start(range).0),
                restrictions: from_fn(|range| start(range).1),
            }
        };
        let leaves: Vec<_> = (0..starts.len().div_ceil(2)).map(leaf).collect();
        Ok(Self::build(&leaves))
    }

    /// Checks the ranges of `leaves`, builds their tree, and checks it against `terms`.
    pub(crate) fn checked(leaves: &[PlacedLeaf], terms: &PolicyTerms) -> Result<Self, Error> {
        expect_size(terms.entries as usize, leaves.len())?;
        expect_cover(leaves.iter(), &[Span::field()])?;
        Self::build(leaves).if_named_by(terms)
    }

    pub(super) fn if_named_by(self, terms: &PolicyTerms) -> Result<Self, Error> {
        let is_named = self.hash() == terms.list_hash && self.len() == terms.entries as usize;
        Error::unless(is_named, "policy", OTHER_LIST)?;
        let has_root = self.root() == SecondTerms::or_unset(terms).root;
        Error::unless(has_root, "policy", "its root is not that of its list")?;
        Ok(self)
    }

    /// Puts the [pages](PlacedList::pages) of the list that `terms` name together again. They must
    /// come from the caller's own store, since their leaves and nodes are not checked again.
    pub fn from_stored(pages: Vec<LeafPage>, terms: &PolicyTerms) -> Result<Self, Error> {
        let list = Self::of_pages(pages.into_iter().map(Arc::new).collect());
        Error::unless(list.hash() == terms.list_hash, "stored policy", OTHER_LIST)?;
        Ok(list)
    }

    /// The pages, in order.
    pub fn pages(&self) -> &[Arc<LeafPage>] {
        &self.0.pages
    }

    /// The hash of the leaves and their places, which a policy signs as its `list_hash`.
    pub fn hash(&self) -> Bytes<32> {
        self.0.hash
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.pages().iter().map(|page| page.entries as usize).sum()
    }

    /// Whether the list restricts nobody.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The leaves, in the order of their places.
    pub fn leaves(&self) -> impl Iterator<Item = &PlacedLeaf> {
        self.pages().iter().flat_map(|page| page.leaves())
    }

    pub(super) fn leaf_count(&self) -> usize {
        self.pages().iter().map(|page| page.leaves.len()).sum()
    }

    pub(super) fn leaf(&self, place: usize) -> Option<&PlacedLeaf> {
        leaf_at(self.pages(), place)
    }

    /// The place of the leaf that covers `owner`. Every address has one.
    pub(super) fn place_of(&self, owner: Owner) -> usize {
        let mut pages = self.pages().iter().enumerate();
        pages
            .find_map(|(number, page)| Some(number * PAGE_LEAVES + page.find(owner)?))
            .unwrap_or_default()
    }

    /// All entries, which are sorted at the first call.
    pub fn sorted(&self) -> &List {
        let sort = || self.leaves().flat_map(PlacedLeaf::entries).collect();
        self.0.sorted.get_or_init(sort)
    }

    /// What the list says of `owner`.
    pub fn restriction(&self, owner: Owner) -> Restriction {
        if self.0.searches.fetch_add(1, Ordering::Relaxed) >= SEARCHES_BEFORE_SORTING {
            return self.sorted().get(&owner).copied().unwrap_or_default();
        }
        let leaf = self.leaf(self.place_of(owner));
        leaf.and_then(|leaf| leaf.entries().find(|(listed, _)| *listed == owner))
            .map_or(Restriction::default(), |(_, restriction)| restriction)
    }

    fn top(&self) -> &[Vec<Element>] {
        if let Some(top) = self.0.top.get() {
            return top;
        }
        // The hashing stays outside the cell, since it may wait for threads that wait for the cell.
        let roots = self.pages().iter().map(|page| page.root());
        let roots = roots.chain([LeafPage::empty().root()]).collect();
        let top = levels_from(roots, TREE_LEVELS - PAGE_LEVELS);
        self.0.top.get_or_init(|| top)
    }

    /// The root of the tree.
    pub fn root(&self) -> ListRoot {
        ListRoot::from_field(self.top()[TREE_LEVELS - PAGE_LEVELS][0].0)
    }
}

impl WholePaths for PlacedList {
    fn path(&self, owner: Owner) -> WholePath {
        let position = self.place_of(owner);
        let leaf = self.leaf(position).copied().unwrap_or_default();
        let range = leaf.range_over(owner);
        WholePath {
            leaf: leaf.in_field(),
            is_second: range.is_some_and(|range| range.start == leaf.bounds[1]),
            position,
            children: from_fn(|level| {
                let parent = position >> (2 * level + 2);
                match level.checked_sub(PAGE_LEVELS) {
                    None => children_of(self.pages(), level, &[parent])[0],
                    Some(above) => children(&self.top()[above], parent),
                }
            }),
        }
    }
}
