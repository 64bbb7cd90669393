//! The Merkle tree over the regulator's list that relations from 2 on use. Unlike relation 1's
//! tree, it knows an address by its whole `apk`.
//!
//! The entries cut the field into ranges, each from one entry up to the next. A leaf holds two
//! neighbouring ranges, which halves the hashing, and a node has four children.

use std::array::from_fn;
use std::sync::LazyLock;

use ark_ff::{AdditiveGroup, Field as _};
use borsh::{BorshDeserialize, BorshSerialize};
use rayon::prelude::*;

use super::list::{List, Restriction};
use crate::crypto::hashes::{bit_range, fits, power_of_two};
use crate::crypto::poseidon::{Domain, RATE};
use crate::values::{ListRoot, Owner};
use crate::{Element, Error, Field};

/// The most entries that a list can have.
pub const MAX_LIST_ENTRIES: usize = 1 << 20;
/// The levels of nodes above the leaves.
pub const TREE_LEVELS: usize = 10;
/// No range is wider than `2^RANGE_BITS`, because the field is also cut at each multiple of that
/// number. Two numbers of this many bits add up without wrapping around the field. That lets a
/// circuit place an address in a range by checking its distances from both ends.
pub const RANGE_BITS: usize = 375;
/// The width of a packed [`Restriction`]: 32 bits for its lowest generation, and one for the
/// sanction.
pub const STATUS_BITS: usize = 33;
pub(super) const CHILDREN: usize = 4;
/// So many hashes make up for putting the permutation's constants into lanes.
const HASHES_PER_TASK: usize = 512;

/// Two ranges, and what the list says of the address at the start of each.
#[derive(Clone, Copy, Default)]
pub struct Leaf {
    /// The start of the first range, the start of the second, and the end of the second. An end is
    /// not part of its range, and an end of zero stands for the end of the field.
    pub bounds: [Field; 3],
    /// The two restrictions, the first in the low bits.
    pub statuses: Field,
}

impl Leaf {
    pub(super) fn new(bounds: [Owner; 3], restrictions: [Restriction; 2]) -> Self {
        let [first, second] = restrictions.map(|restriction| {
            u128::from(restriction.lowest_generation) | u128::from(restriction.sanctioned) << 32
        });
        Self {
            bounds: bounds.map(Owner::field),
            statuses: (first | second << STATUS_BITS).into(),
        }
    }

    pub(super) fn block(&self) -> [Field; RATE] {
        let [first, second, end] = self.bounds;
        [first, second, end, self.statuses]
    }

    fn hash(&self) -> Field {
        Domain::ListLeaf.hash(&self.block())
    }
}

/// A Merkle path in a [`WholeTree`], from one range of a leaf to the root.
#[derive(Clone, Default)]
pub struct WholePath {
    /// The leaf.
    pub leaf: Leaf,
    /// Whether the path is for the leaf's second range, rather than its first.
    pub is_second: bool,
    /// The leaf's position, with two bits for each level.
    pub position: usize,
    /// From the leaf up, all the children of each node on the way.
    pub children: [[Field; CHILDREN]; TREE_LEVELS],
}

impl WholePath {
    /// Whether the hashes along the path are consistent, and end at `root`.
    pub fn leads_to(&self, root: ListRoot) -> bool {
        let mut node = self.leaf.hash();
        for (level, children) in self.children.iter().enumerate() {
            if children[(self.position >> (2 * level)) % CHILDREN] != node {
                return false;
            }
            node = Domain::ListNode.hash(children);
        }
        node == root.field()
    }

    /// What the range says of `owner`, or `None` if the range does not cover that address.
    pub(crate) fn restriction(&self, owner: Field) -> Option<Restriction> {
        let range = usize::from(self.is_second);
        let (start, end) = (self.leaf.bounds[range], self.leaf.bounds[range + 1]);
        if !fits(owner - start, RANGE_BITS) || !fits(end - owner - Field::ONE, RANGE_BITS) {
            return None;
        }
        let status = bit_range(self.leaf.statuses, range * STATUS_BITS, STATUS_BITS);
        let status = ark_ff::PrimeField::into_bigint(status).0[0];
        let listed = Restriction {
            sanctioned: status >> 32 == 1,
            lowest_generation: status as u32,
        };
        Some(if owner == start {
            listed
        } else {
            Restriction::default()
        })
    }
}

/// A tree that proofs from relation 2 on can take their paths from.
pub trait WholePaths: Sync {
    /// The path of the range that covers `owner`.
    fn path(&self, owner: Owner) -> WholePath;
}

/// The Merkle tree over the list for relations from 2 on, which is keyed by the whole `apk`.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct WholeTree {
    /// The start of each range, in rising order.
    starts: Vec<(Owner, Restriction)>,
    /// The nodes of each level, from the leaves' hashes up. A level ends with one node that stands
    /// for all of its empty subtrees. An empty leaf is zero, and nobody can find a leaf that hashes
    /// to zero.
    levels: Vec<Vec<Element>>,
}

impl WholeTree {
    /// Builds the tree on all cores, with two hashes for every three entries.
    pub fn new(list: &List) -> Result<Self, Error> {
        expect_length(list.len())?;
        Ok(Self::build(list))
    }

    /// The tree of the empty list.
    pub fn empty() -> &'static Self {
        static EMPTY: LazyLock<WholeTree> = LazyLock::new(|| WholeTree::build(&List::new()));
        &EMPTY
    }

    fn build(list: &List) -> Self {
        let mut tree = Self {
            starts: range_starts(list.clone()),
            levels: Vec::new(),
        };
        let mut level = hash_each(Domain::ListLeaf, tree.starts.len().div_ceil(2), |leaf| {
            tree.leaf(leaf).block()
        });
        level.push(Element::default());
        tree.levels = levels_from(level, TREE_LEVELS);
        tree
    }

    /// The leaf at `position`. A range past the last entry starts and ends at zero, and so covers
    /// nothing.
    fn leaf(&self, position: usize) -> Leaf {
        let entry = |range: usize| {
            self.starts
                .get(2 * position + range)
                .copied()
                .unwrap_or_default()
        };
        Leaf::new(
            from_fn(|range| entry(range).0),
            from_fn(|range| entry(range).1),
        )
    }

    /// The root.
    pub fn root(&self) -> ListRoot {
        let top = self.levels.last().and_then(|top| top.first());
        ListRoot::from_field(top.map_or(Field::ZERO, |root| root.0))
    }

    /// The path of the range that covers `owner`.
    pub fn path(&self, owner: Owner) -> WholePath {
        let range = self.starts.partition_point(|(start, _)| *start <= owner) - 1;
        let position = range / 2;
        WholePath {
            leaf: self.leaf(position),
            is_second: range % 2 == 1,
            position,
            children: from_fn(|level| children(&self.levels[level], position >> (2 * level + 2))),
        }
    }
}

impl WholePaths for WholeTree {
    fn path(&self, owner: Owner) -> WholePath {
        WholeTree::path(self, owner)
    }
}

pub(super) fn expect_length(entries: usize) -> Result<(), Error> {
    let cause = format!("it has {entries} entries, and at most {MAX_LIST_ENTRIES} fit");
    Error::unless(entries <= MAX_LIST_ENTRIES, "list", cause)
}

/// The multiples of `2^RANGE_BITS`, at each of which a range starts in every list.
pub(super) fn cuts() -> [Owner; 4] {
    from_fn(|multiple| Owner::from_field(power_of_two(RANGE_BITS) * Field::from(multiple as u8)))
}

/// The start of each range of `list`, in rising order.
pub(super) fn range_starts(mut list: List) -> Vec<(Owner, Restriction)> {
    for cut in cuts() {
        list.entry(cut).or_default();
    }
    list.into_iter().collect()
}

/// `level`, and `count` levels above it. Each ends with the node of an empty subtree.
pub(super) fn levels_from(mut level: Vec<Element>, count: usize) -> Vec<Vec<Element>> {
    let mut levels = Vec::new();
    for _ in 0..count {
        let nodes = (level.len() - 1).div_ceil(CHILDREN) + 1;
        let above = hash_each(Domain::ListNode, nodes, |node| children(&level, node));
        levels.push(std::mem::replace(&mut level, above));
    }
    levels.push(level);
    levels
}

/// Computes `count` hashes, in parallel if there are many.
///
/// A small job stays on the calling thread to avoid a deadlock. Otherwise [`WholeTree::empty`]
/// might wait for the thread pool while every thread of the pool waits for it.
pub(super) fn hash_each(
    domain: Domain,
    count: usize,
    block: impl Fn(usize) -> [Field; RATE] + Sync,
) -> Vec<Element> {
    let hash_from = |start: usize| {
        let blocks: Vec<_> = (start..count.min(start + HASHES_PER_TASK))
            .map(&block)
            .collect();
        domain.hash_each(&blocks).into_iter().map(Element)
    };
    if count <= HASHES_PER_TASK {
        return hash_from(0).collect();
    }
    let starts = (0..count).into_par_iter().step_by(HASHES_PER_TASK);
    starts.flat_map_iter(hash_from).collect()
}

pub(super) fn children(level: &[Element], parent: usize) -> [Field; CHILDREN] {
    from_fn(|child| level[(CHILDREN * parent + child).min(level.len() - 1)].0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_one_range_covers_each_address_and_says_what_the_list_does() {
        let cut = power_of_two(RANGE_BITS);
        let keys = [
            Field::ZERO,
            5.into(),
            6.into(),
            cut,
            cut + cut - Field::ONE,
            -Field::ONE,
        ];
        for count in 0..=keys.len() {
            let entry = |(number, key): (u32, &Field)| {
                let restriction = Restriction {
                    sanctioned: number % 2 == 0,
                    lowest_generation: u32::MAX - number,
                };
                (Owner::from_field(*key), restriction)
            };
            let list: List = (0..).zip(&keys[keys.len() - count..]).map(entry).collect();
            let tree = WholeTree::new(&list).unwrap();
            for owner in keys
                .iter()
                .flat_map(|key| [*key - Field::ONE, *key, *key + Field::ONE])
            {
                let path = tree.path(Owner::from_field(owner));
                let listed = list.get(&Owner::from_field(owner)).copied();
                assert!(path.leads_to(tree.root()));
                assert_eq!(path.restriction(owner), Some(listed.unwrap_or_default()));

                let covers = |range: &usize| {
                    let (leaf, is_second) = (tree.leaf(range / 2), range % 2 == 1);
                    WholePath {
                        leaf,
                        is_second,
                        ..path.clone()
                    }
                    .restriction(owner)
                    .is_some()
                };
                assert_eq!((0..tree.starts.len() + 1).filter(covers).count(), 1);
            }
        }
    }

    #[test]
    fn the_longest_list_fits_under_the_root() {
        let leaves = (MAX_LIST_ENTRIES + 4).div_ceil(2);
        assert!(leaves <= CHILDREN.pow(TREE_LEVELS as u32));
    }
}
