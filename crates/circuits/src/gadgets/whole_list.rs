//! Looks one address up in the tree over the regulator's list that relations 2 and 3 use.

use std::ops::Range;

use ark_ff::Field as _;
use paxpay_protocol::poseidon::Domain;
use paxpay_protocol::{ALSO_SANCTIONED_BIT, CLOSED_BIT, Field, RANGE_BITS, STATUS_BITS, WholePath};

use super::list::Restriction;
use super::poseidon::hash;
use crate::builder::Builder;
use crate::num::Num;

const BARRED_BIT: usize = STATUS_BITS - 1;

/// The range that covers an address.
struct Covering {
    /// Whether the range starts at the address itself. Only then does the range's status apply.
    listed: Num,
    is_second: Num,
    /// The bits of the statuses of both ranges in the leaf.
    statuses: Vec<Num>,
}

impl Covering {
    /// The number that the given bits of the covering range's status make.
    fn status(&self, builder: &mut Builder, bits: Range<usize>) -> Num {
        let (first, second) = self.statuses.split_at(STATUS_BITS);
        let [first, second] = [first, second].map(|status| Num::from_bits(&status[bits.clone()]));
        builder.select(&self.is_second, &second, &first)
    }

    fn status_bit(&self, builder: &mut Builder, bit: usize) -> Num {
        self.status(builder, bit..bit + 1)
    }
}

/// An address's status in the list, as relation 3 reads it. Every field is zero for an address that
/// is not listed.
pub(crate) struct ListStatusVar {
    pub(crate) sanctioned: Num,
    pub(crate) closed: Num,
    pub(crate) lowest_generation: Num,
}

/// Enforces that `path` leads to `root` from the range that covers `owner`.
///
/// The distances from `owner` to the range's start and to its last element are both shown to be
/// below 2^375. Their sum is then below the modulus, so it equals the range's width less one as an
/// integer, and not just in the field. That puts `owner` inside the range.
fn covering(builder: &mut Builder, root: &Num, owner: &Num, path: &WholePath) -> Covering {
    let [first, second, last] = path.leaf.bounds.map(|bound| builder.witness(bound));
    let statuses = builder.witness(path.leaf.statuses);
    let is_second = builder.bit(path.is_second);
    let start = builder.select(&is_second, &second, &first);
    let end = builder.select(&is_second, &last, &second);
    let beyond_start = owner - start;
    builder.decompose(&beyond_start, RANGE_BITS);
    builder.decompose(&(end - owner + -Field::ONE), RANGE_BITS);

    let mut node = hash(
        builder,
        Domain::ListLeaf,
        &[&first, &second, &last, &statuses],
    );
    for (level, children) in path.children.iter().enumerate() {
        let children = children.map(|child| builder.witness(child));
        let place = [0, 1].map(|bit| builder.bit(path.position >> (2 * level + bit) & 1 == 1));
        let chosen = builder.one_of_four(&place, &children);
        builder.enforce_equal(&chosen, &node);
        node = hash(builder, Domain::ListNode, &children.each_ref());
    }
    builder.enforce_equal(&node, root);

    Covering {
        statuses: builder.decompose(&statuses, 2 * STATUS_BITS),
        listed: builder.is_nonzero(&beyond_start).not(),
        is_second,
    }
}

/// Enforces `path`, and returns the list's entry for `owner` as relation 2 reads it.
pub(crate) fn restriction(
    builder: &mut Builder,
    root: &Num,
    owner: &Num,
    path: &WholePath,
) -> Restriction {
    let range = covering(builder, root, owner, path);
    Restriction {
        lowest_generation: range.status(builder, 0..BARRED_BIT),
        sanctioned: range.status_bit(builder, BARRED_BIT),
        listed: range.listed,
    }
}

/// Enforces `path`, and returns the status of `owner` as relation 3 reads it, which tells a closed
/// address from a sanctioned one.
pub(crate) fn listing(
    builder: &mut Builder,
    root: &Num,
    owner: &Num,
    path: &WholePath,
) -> ListStatusVar {
    let range = covering(builder, root, owner, path);
    let [barred, closed, also_sanctioned] =
        [BARRED_BIT, CLOSED_BIT, ALSO_SANCTIONED_BIT].map(|bit| range.status_bit(builder, bit));
    let lowest_generation = range.status(builder, 0..ALSO_SANCTIONED_BIT);
    let barred = builder.mul(&range.listed, &barred);
    let closed = builder.mul(&barred, &closed);
    let only_closed = builder.mul(&closed, &also_sanctioned.not());
    ListStatusVar {
        sanctioned: barred - only_closed,
        closed,
        lowest_generation: builder.mul(&range.listed, &lowest_generation),
    }
}
