//! The regulator's list of restricted addresses, and relation 1's Merkle tree over it.
//!
//! Each leaf holds one entry and the gap up to the next. So one path shows what the list says of
//! any address, whether or not the address is listed.

use std::collections::BTreeMap;

use ark_ff::AdditiveGroup;
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_mimc::compress;

use crate::crypto::hashes::{bit_range, power_of_two};
use crate::values::{ListRoot, Owner};
use crate::{Element, Error, Field};

/// The tree knows an address by this many low bits of its `apk`, so that a leaf fits one element.
/// Finding a spending key whose `apk` shares these bits with a given address takes 2^168 tries.
pub const KEY_BITS: usize = 168;
/// The widths of a leaf's fields, lowest first: key, next key, lowest generation, sanctioned.
pub const LEAF_FIELDS: [usize; 4] = [KEY_BITS, KEY_BITS + 1, 32, 1];

/// What the list says of one address. The default restricts nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Restriction {
    /// Whether the address is barred. Under relations 1 and 2 it may then neither pay nor be paid.
    /// The bit is also set for a closed address, which [`ListStatus`](crate::ListStatus) tells
    /// apart.
    pub sanctioned: bool,
    /// The lowest generation of the account that may still pay. For a closed address, the two
    /// highest bits are flags, which [`ListStatus`](crate::ListStatus) decodes.
    pub lowest_generation: u32,
}

/// The regulator's list: the restriction on each listed `apk`.
pub type List = BTreeMap<Owner, Restriction>;

/// How many entries a tree of this depth holds. One leaf covers the gap before the first.
pub(crate) fn capacity(depth: u8) -> usize {
    (1 << depth) - 1
}

/// The key under which the tree knows `owner`.
pub(crate) fn key_of(owner: Field) -> Field {
    bit_range(owner, 0, KEY_BITS)
}

/// The fields of a leaf, in the order of [`LEAF_FIELDS`].
pub(crate) fn leaf_fields(leaf: Field) -> [Field; 4] {
    let mut start = 0;
    LEAF_FIELDS.map(|width| {
        start += width;
        bit_range(leaf, start - width, width)
    })
}

/// A Merkle path in a [`ListTree`], from a leaf to the root.
#[derive(Clone)]
pub struct ListPath {
    /// The leaf, packed as [`LEAF_FIELDS`] describes.
    pub leaf: Field,
    /// The leaf's index in the tree.
    pub position: usize,
    /// The siblings, from the leaf up.
    pub siblings: Vec<Field>,
}

impl ListPath {
    /// The root that the path leads to.
    pub fn root(&self) -> Field {
        self.siblings
            .iter()
            .enumerate()
            .fold(self.leaf, |node, (level, sibling)| {
                if self.position >> level & 1 == 0 {
                    compress(node, *sibling)
                } else {
                    compress(*sibling, node)
                }
            })
    }

    /// What the leaf says of `owner`, or `None` if the leaf does not cover that address.
    pub(crate) fn restriction(&self, owner: Field) -> Option<Restriction> {
        let ([key, next, generation, sanctioned], wanted) = (leaf_fields(self.leaf), key_of(owner));
        let lowest_generation = ark_ff::PrimeField::into_bigint(generation).0[0] as u32;
        let listed = Restriction {
            sanctioned: sanctioned != Field::ZERO,
            lowest_generation,
        };
        (key <= wanted && wanted < next).then(|| {
            if key == wanted {
                listed
            } else {
                Restriction::default()
            }
        })
    }
}

/// Relation 1's Merkle tree over the list, stored level by level from the leaves up.
///
/// Each level ends with one node that stands for all of its empty subtrees. An empty leaf is zero,
/// which covers no key.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ListTree {
    levels: Vec<Vec<Element>>,
}

impl ListTree {
    /// Builds the tree, with about one hash per entry.
    pub fn new(list: &List, depth: u8) -> Result<Self, Error> {
        let cause = format!(
            "it has {} entries, and this network's tree holds {}",
            list.len(),
            capacity(depth)
        );
        Error::unless(list.len() <= capacity(depth), "list", cause)?;
        let mut by_key = BTreeMap::from([(Field::ZERO, Restriction::default())]);
        for (owner, restriction) in list {
            let merged = by_key.entry(key_of(owner.field())).or_default();
            merged.sanctioned |= restriction.sanctioned;
            merged.lowest_generation = merged.lowest_generation.max(restriction.lowest_generation);
        }
        let shifts = LEAF_FIELDS.map(power_of_two);
        let next_keys = by_key.keys().skip(1).chain([&shifts[0]]);
        let leaves = by_key
            .iter()
            .zip(next_keys)
            .map(|((key, restriction), next)| {
                let status = Field::from(restriction.lowest_generation)
                    + shifts[2] * Field::from(restriction.sanctioned);
                Element(*key + shifts[0] * (*next + shifts[1] * status))
            });

        let mut levels = vec![leaves.chain([Element::default()]).collect::<Vec<_>>()];
        for level in 0..usize::from(depth) {
            let below = &levels[level];
            let parent = |index: usize| {
                Element(compress(node(below, 2 * index), node(below, 2 * index + 1)))
            };
            levels.push((0..=below.len() / 2).map(parent).collect());
        }
        Ok(Self { levels })
    }

    /// The root.
    pub fn root(&self) -> ListRoot {
        ListRoot::from_field(self.levels.last().map_or(Field::ZERO, |top| node(top, 0)))
    }

    /// The path of the leaf that covers `owner`.
    pub fn path(&self, owner: Owner) -> ListPath {
        let (leaves, wanted) = (&self.levels[0], key_of(owner.field()));
        let position = leaves[..leaves.len() - 1]
            .partition_point(|leaf| key_of(leaf.0) <= wanted)
            .saturating_sub(1);
        let below_root = self.levels[..self.levels.len() - 1].iter().enumerate();
        let siblings = below_root
            .map(|(height, level)| node(level, position >> height ^ 1))
            .collect();
        ListPath {
            leaf: leaves[position].0,
            position,
            siblings,
        }
    }

    /// What the list says of `owner`.
    pub fn restriction(&self, owner: Owner) -> Restriction {
        self.path(owner)
            .restriction(owner.field())
            .unwrap_or_default()
    }
}

/// The node at `index` of a level. Every index past the end gives the level's last node, the empty
/// subtree.
fn node(level: &[Element], index: usize) -> Field {
    level[index.min(level.len() - 1)].0
}
