//! Signed digits, and the bucket method for one window of them.

use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, BigInt, PrimeField};

use super::sums::sum_groups;
use crate::Scalar;
use crate::curve::Group;
use crate::field::prefetch;

const PREFETCH_DISTANCE: usize = 12;

pub(super) type Integer = BigInt<6>;

pub(super) fn window_count(width: usize) -> usize {
    (Scalar::MODULUS_BIT_SIZE as usize + 1).div_ceil(width)
}

/// Digit number `window` in Booth's recoding, between `-2^(width-1)` and `2^(width-1)`. It depends
/// on one bit of the window below and on no carry, so windows are independent.
pub(super) fn digit(scalar: &Integer, window: usize, width: usize) -> i32 {
    let limb = |index: usize| u128::from(scalar.0.get(index).copied().unwrap_or(0));
    let bits = match (window * width).checked_sub(1) {
        None => limb(0) << 1,
        Some(start) => (limb(start / 64) | limb(start / 64 + 1) << 64) >> (start % 64),
    };
    let bits = (bits & ((2 << width) - 1)) as i32;
    ((bits + 1) >> 1) - ((bits >> width) << width)
}

pub(super) fn signed<G: Group>(point: &Affine<G>, digit: i32) -> Affine<G> {
    if digit < 0 { -*point } else { *point }
}

/// `Σ digit·point`, for digits of the given width.
pub(super) fn weighted_sum<'a, G: Group>(
    terms: impl Iterator<Item = (i32, &'a Affine<G>)>,
    width: usize,
) -> Projective<G> {
    let mut terms: Vec<_> = terms.filter(|(digit, _)| *digit != 0).collect();
    terms.sort_unstable_by_key(|(digit, _)| digit.unsigned_abs());
    let (terms, mut end) = (&terms, 0);
    let buckets = sum_groups((1..=1u32 << (width - 1)).map(|magnitude| {
        let start = end;
        end += terms[start..].iter().take_while(|(digit, _)| digit.unsigned_abs() == magnitude).count();
        (start..end).map(move |index| {
            // Sorted by digit, the points lie all over a key that is far larger than the cache.
            terms.get(index + PREFETCH_DISTANCE).iter().for_each(|(_, later)| prefetch(*later));
            signed(terms[index].1, terms[index].0)
        })
    }));

    // Seen as a grid, bucket (row, column) has the weight row·columns + column + 1. Summing rows
    // and columns is batched, and leaves only two short running sums for projective arithmetic.
    let column_bits = width / 2;
    let columns = 1 << column_bits;
    let strided = |start: usize, step, count| buckets[start..].iter().step_by(step).take(count).copied();
    let column_groups = (0..columns).map(|column| strided(column, columns, usize::MAX));
    let row_groups = (columns..buckets.len()).step_by(columns).map(|start| strided(start, 1, columns));
    let sums = sum_groups(column_groups.chain(row_groups));
    let mut total = triangle(&sums[columns..]);
    for _ in 0..column_bits {
        total.double_in_place();
    }
    total + triangle(&sums[..columns])
}

/// `1·points[0] + 2·points[1] + …`
fn triangle<G: Group>(points: &[Affine<G>]) -> Projective<G> {
    let (mut running, mut total) = (Projective::ZERO, Projective::ZERO);
    for point in points.iter().rev() {
        running += point;
        total += running;
    }
    total
}
