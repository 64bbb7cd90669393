//! The pages in which a placed list is hashed, shared between epochs, and stored.

use std::array::from_fn;
use std::io;
use std::sync::{Arc, LazyLock};

use borsh::{BorshDeserialize, BorshSerialize};

use super::leaf::{PlacedLeaf, Span};
use crate::crypto::poseidon::Domain;
use crate::regulation::whole_tree::{CHILDREN, hash_each};
use crate::values::Owner;
use crate::{Bytes, Element, Field, digest};

/// The levels of nodes that a page holds above its leaves.
pub(super) const PAGE_LEVELS: usize = 4;
pub(super) const PAGE_LEAVES: usize = CHILDREN.pow(PAGE_LEVELS as u32);
/// Where each level starts among the nodes of a page, from the lowest level up.
const LEVEL_STARTS: [usize; PAGE_LEVELS] = [0, 64, 80, 84];
const PAGE_NODES: usize = 85;

/// Up to 256 leaves, and the subtree over them. The leaves' own hashes would be three quarters of
/// the subtree, so they are computed when a path needs them.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct LeafPage {
    #[borsh(serialize_with = "write_leaves", deserialize_with = "read_leaves")]
    pub(super) leaves: Vec<PlacedLeaf>,
    nodes: [Element; PAGE_NODES],
    digest: Bytes<32>,
    pub(super) entries: u32,
    /// Includes every range of the page, so that a search can skip most pages.
    span: Option<Span>,
}

/// Leaves out each start that is the end of the leaf before. That is most of them, and a process
/// that starts spends its time on reading the pages.
fn write_leaves(leaves: &[PlacedLeaf], writer: &mut impl io::Write) -> io::Result<()> {
    (leaves.len() as u16).serialize(writer)?;
    let mut last_end = Owner::default();
    for leaf in leaves {
        let [start, middle, end] = leaf.bounds;
        let start = (start != last_end).then_some(start);
        (start, middle, end, leaf.restrictions).serialize(writer)?;
        last_end = end;
    }
    Ok(())
}

fn read_leaves(reader: &mut impl io::Read) -> io::Result<Vec<PlacedLeaf>> {
    let count = usize::from(u16::deserialize_reader(reader)?);
    if count > PAGE_LEAVES {
        return Err(io::Error::other("a page of the list has too many leaves"));
    }
    let (mut leaves, mut last_end) = (Vec::with_capacity(count), Owner::default());
    for _ in 0..count {
        let start = Option::deserialize_reader(reader)?.unwrap_or(last_end);
        let (middle, end, first, second) = BorshDeserialize::deserialize_reader(reader)?;
        leaves.push(PlacedLeaf {
            bounds: [start, middle, end],
            restrictions: [first, second],
        });
        last_end = end;
    }
    Ok(leaves)
}

pub(super) fn digest_of(leaves: &[PlacedLeaf]) -> Bytes<32> {
    digest("list page", &leaves)
}

impl LeafPage {
    /// A page without leaves.
    pub(super) fn empty() -> &'static Self {
        static EMPTY: LazyLock<LeafPage> = LazyLock::new(|| {
            let (mut nodes, mut node) = ([Element::default(); PAGE_NODES], Field::default());
            for start in LEVEL_STARTS {
                node = Domain::ListNode.hash(&[node; CHILDREN]);
                nodes[start..].fill(Element(node));
            }
            LeafPage {
                leaves: Vec::new(),
                nodes,
                digest: digest_of(&[]),
                entries: 0,
                span: None,
            }
        });
        &EMPTY
    }

    /// The leaves, in the order of their places.
    pub fn leaves(&self) -> &[PlacedLeaf] {
        &self.leaves
    }

    /// The hash of the leaves, which tells whether a stored page is still current.
    pub fn digest(&self) -> Bytes<32> {
        self.digest
    }

    pub(super) fn root(&self) -> Element {
        self.nodes[PAGE_NODES - 1]
    }

    /// Brings all but the nodes in line with leaves that have changed.
    pub(super) fn summarise(&mut self) {
        let ranges = self.leaves.iter().flat_map(PlacedLeaf::ranges);
        self.span = ranges.map(|range| range.span()).reduce(Span::joined);
        self.entries = self.leaves.iter().flat_map(PlacedLeaf::entries).count() as u32;
        self.digest = digest_of(&self.leaves);
    }

    /// The index in this page of the leaf that covers `owner`.
    pub(super) fn find(&self, owner: Owner) -> Option<usize> {
        self.span.filter(|span| span.covers(owner))?;
        let covers = |leaf: &PlacedLeaf| leaf.range_over(owner).is_some();
        self.leaves.iter().position(covers)
    }
}

/// The page that holds node `index` of `level`, and the node's index in that page. Level 0 is the
/// one right above the leaves.
fn locate(level: usize, index: usize) -> (usize, usize) {
    let width = PAGE_LEAVES >> (2 * level + 2);
    (index / width, LEVEL_STARTS[level] + index % width)
}

pub(super) fn leaf_at(pages: &[Arc<LeafPage>], place: usize) -> Option<&PlacedLeaf> {
    pages
        .get(place / PAGE_LEAVES)?
        .leaves
        .get(place % PAGE_LEAVES)
}

/// The children of each of the `parents`, which are nodes of `level`.
pub(super) fn children_of(
    pages: &[Arc<LeafPage>],
    level: usize,
    parents: &[usize],
) -> Vec<[Field; CHILDREN]> {
    let child = |number: usize| CHILDREN * parents[number / CHILDREN] + number % CHILDREN;
    let count = CHILDREN * parents.len();
    let leaf_hashes = (level == 0).then(|| {
        hash_each(Domain::ListLeaf, count, |number| {
            let leaf = leaf_at(pages, child(number));
            leaf.copied().unwrap_or_default().in_field().block()
        })
    });
    let node = |number: usize| match &leaf_hashes {
        // A place without a leaf counts as zero, as in a `WholeTree`.
        Some(hashes) => {
            leaf_at(pages, child(number)).map_or(Field::default(), |_| hashes[number].0)
        }
        None => {
            let (page, index) = locate(level - 1, child(number));
            pages[page].nodes[index].0
        }
    };
    (0..parents.len())
        .map(|parent| from_fn(|side| node(CHILDREN * parent + side)))
        .collect()
}

/// Computes the nodes above the leaves at `places`, which rise.
pub(super) fn rehash(pages: &mut [Arc<LeafPage>], places: Vec<usize>) {
    let mut stale = places;
    for level in 0..PAGE_LEVELS {
        stale.iter_mut().for_each(|index| *index /= CHILDREN);
        stale.dedup();
        let children = children_of(pages, level, &stale);
        let hashes = hash_each(Domain::ListNode, stale.len(), |node| children[node]);
        for (node, hash) in stale.iter().zip(hashes) {
            let (page, index) = locate(level, *node);
            Arc::make_mut(&mut pages[page]).nodes[index] = hash;
        }
    }
}
