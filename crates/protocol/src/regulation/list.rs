//! The regulator's list, as a Merkle tree whose leaves each hold one entry and the gap to the next,
//! so that one path answers for any address.

use std::collections::BTreeMap;

use ark_ff::AdditiveGroup;
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_mimc::compress;

use crate::crypto::hashes::{bit_range, power_of_two};
use crate::values::{ListRoot, Owner};
use crate::{Element, Error, Field};

/// The tree knows an address by this many low bits of its `apk`, so that a leaf fits one element.
/// Making an address share them with a given other takes 2^168 tries.
pub const KEY_BITS: usize = 168;
/// The widths of a leaf's fields, lowest first: key, next key, lowest generation, sanctioned.
pub const LEAF_FIELDS: [usize; 4] = [KEY_BITS, KEY_BITS + 1, 32, 1];

/// What the list says of one address. The default says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Restriction {
    /// It may neither pay nor be paid.
    pub sanctioned: bool,
    /// Earlier generations may no longer pay.
    pub lowest_generation: u32,
}

/// The list, by `apk`.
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

/// A leaf and its way to the root.
#[derive(Clone)]
pub struct ListPath {
    /// The leaf.
    pub leaf: Field,
    /// Its position.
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

    /// What the leaf says of `owner`, or `None` if it does not cover it.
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

/// Every node of the tree, level by level. A level ends with the node that stands for all of its
/// empty subtrees; an empty leaf is zero, which covers no key.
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

fn node(level: &[Element], index: usize) -> Field {
    level[index.min(level.len() - 1)].0
}
