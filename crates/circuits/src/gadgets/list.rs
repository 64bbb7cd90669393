//! Looks one address up in relation 1's tree over the regulator's list.

use ark_ff::Field as _;
use paxpay_protocol::{Field, KEY_BITS, LEAF_FIELDS, ListPath};

use super::hashes::compress;
use crate::builder::Builder;
use crate::num::Num;

/// The list's entry in the leaf that covers an address. The entry is about that address only if the
/// bit `listed` is one. Otherwise the address lies in the gap after the entry, and is unrestricted.
pub(crate) struct Restriction {
    pub(crate) listed: Num,
    pub(crate) lowest_generation: Num,
    pub(crate) sanctioned: Num,
}

/// Enforces that `path` leads to `root` from the leaf that covers the address with these low bits.
pub(crate) fn restriction(
    builder: &mut Builder,
    root: &Num,
    owner_bits: &[Num],
    path: &ListPath,
) -> Restriction {
    let leaf = builder.witness(path.leaf);
    let bits = builder.decompose(&leaf, LEAF_FIELDS.iter().sum());
    let mut rest = bits.iter().cloned();
    let [key, next, lowest_generation, sanctioned] =
        LEAF_FIELDS.map(|width| Num::from_bits(&rest.by_ref().take(width).collect::<Vec<_>>()));

    let wanted = Num::from_bits(&owner_bits[..KEY_BITS]);
    let beyond_key = &wanted - key;
    builder.decompose(&beyond_key, KEY_BITS);
    builder.decompose(&(next - wanted + -Field::ONE), KEY_BITS);

    let top = path
        .siblings
        .iter()
        .enumerate()
        .fold(leaf, |node, (level, sibling)| {
            let is_right = builder.bit(path.position >> level & 1 == 1);
            let sibling = builder.witness(*sibling);
            let left = builder.select(&is_right, &sibling, &node);
            compress(builder, &left, &(node + sibling - &left))
        });
    builder.enforce_equal(&top, root);
    Restriction {
        listed: builder.is_nonzero(&beyond_key).not(),
        lowest_generation,
        sanctioned,
    }
}
