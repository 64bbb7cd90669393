//! What the regulator's list says of one address, in the tree of relation 2.

use ark_ff::Field as _;
use paxpay_protocol::Field;
use paxpay_protocol::live::poseidon::Domain;
use paxpay_protocol::live::{RANGE_BITS, STATUS_BITS, WholePath};

use super::list::Restriction;
use super::poseidon::hash;
use crate::builder::Builder;
use crate::num::Num;

/// Enforces that `path` leads to `root` from the range that covers `owner`.
///
/// The distances from the range's start and to its last element are both below 2^375. Their sum so
/// stays below the modulus, and is the range's width less one as an integer, not just in the field.
pub(crate) fn restriction(
    builder: &mut Builder,
    root: &Num,
    owner: &Num,
    path: &WholePath,
) -> Restriction {
    let [first, second, last] = path.leaf.bounds.map(|bound| builder.witness(bound));
    let (statuses, is_second) = (
        builder.witness(path.leaf.statuses),
        builder.bit(path.is_second),
    );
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

    let bits = builder.decompose(&statuses, 2 * STATUS_BITS);
    let (low, high) = bits.split_at(STATUS_BITS);
    let [low_generation, high_generation] = [low, high].map(|status| Num::from_bits(&status[..32]));
    Restriction {
        listed: builder.is_nonzero(&beyond_start).not(),
        lowest_generation: builder.select(&is_second, &high_generation, &low_generation),
        sanctioned: builder.select(&is_second, &high[32], &low[32]),
    }
}
