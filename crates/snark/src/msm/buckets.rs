//! Signed digits, and the bucket method for one window of them.

use std::ops::Range;

use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, BigInt, PrimeField};
use rayon::prelude::*;

use super::sums::sum_groups;
use crate::Scalar;
use crate::curve::Group;
use crate::field::prefetch;

const PREFETCH_DISTANCE: usize = 12;
/// About how many points a thread takes at a time.
const PIECE: usize = 8000;

pub(super) type Integer = BigInt<6>;

/// A whole scalar, and its sign.
pub(super) const SCALAR_BITS: usize = Scalar::MODULUS_BIT_SIZE as usize + 1;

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

/// One window's points, sorted by the size of their digits.
pub(super) struct Buckets<'a, G: Group> {
    terms: Vec<(i32, &'a Affine<G>)>,
    /// Where each bucket starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl<'a, G: Group> Buckets<'a, G> {
    pub(super) fn fill(terms: impl Iterator<Item = (i32, &'a Affine<G>)>, width: usize) -> Self {
        let unsorted: Vec<_> = terms.filter(|(digit, _)| *digit != 0).collect();
        let (bucket, mut bounds) = (
            |digit: i32| digit.unsigned_abs() as usize - 1,
            vec![0; (1 << (width - 1)) + 1],
        );
        unsorted
            .iter()
            .for_each(|(digit, _)| bounds[bucket(*digit)] += 1);
        (1..bounds.len()).for_each(|index| bounds[index] += bounds[index - 1]);
        let mut terms = unsorted.clone();
        for term in unsorted {
            let bound = &mut bounds[bucket(term.0)];
            *bound -= 1;
            terms[*bound] = term;
        }
        Self { terms, bounds }
    }

    fn sums(&self, buckets: Range<usize>) -> Vec<Affine<G>> {
        let point = |index: usize| {
            // Sorted by digit, the points lie all over a key that is far larger than the cache.
            self.terms
                .get(index + PREFETCH_DISTANCE)
                .iter()
                .for_each(|(_, later)| prefetch(*later));
            signed(self.terms[index].1, self.terms[index].0)
        };
        sum_groups(buckets.map(|bucket| (self.bounds[bucket]..self.bounds[bucket + 1]).map(point)))
    }

    /// `Σ digit·point`, on this thread.
    pub(super) fn total(&self) -> Projective<G> {
        weigh(&self.sums(0..self.bounds.len() - 1))
    }

    /// The same in pieces, so that a thread that has run out of windows can help with this one.
    pub(super) fn shared_total(&self) -> Projective<G> {
        // Cut by points and not by buckets, since the highest window uses only a few of them.
        let first_bucket = |point| self.bounds.partition_point(|bound| *bound < point);
        let starts = (0..self.terms.len().max(1))
            .step_by(PIECE)
            .map(first_bucket);
        let cuts: Vec<_> = starts.chain([self.bounds.len() - 1]).collect();
        let pieces = cuts
            .par_windows(2)
            .with_max_len(1)
            .map(|cut| self.sums(cut[0]..cut[1]));
        weigh(&pieces.collect::<Vec<_>>().concat())
    }
}

/// `1·buckets[0] + 2·buckets[1] + …`, for a power of two of them.
fn weigh<G: Group>(buckets: &[Affine<G>]) -> Projective<G> {
    // Seen as a grid, bucket (row, column) has the weight row·columns + column + 1. Summing rows
    // and columns is batched, and leaves only two short running sums for projective arithmetic.
    let column_bits = buckets.len().ilog2().div_ceil(2);
    let columns = 1 << column_bits;
    let strided =
        |start: usize, step, count| buckets[start..].iter().step_by(step).take(count).copied();
    let column_groups = (0..columns).map(|column| strided(column, columns, usize::MAX));
    let row_groups = (columns..buckets.len())
        .step_by(columns)
        .map(|start| strided(start, 1, columns));
    let sums = sum_groups(column_groups.chain(row_groups));
    let mut total = triangle(&sums[columns..]);
    for _ in 0..column_bits {
        total.double_in_place();
    }
    total + triangle(&sums[..columns])
}

/// The same by running sums, for a few points.
fn triangle<G: Group>(points: &[Affine<G>]) -> Projective<G> {
    let (mut running, mut total) = (Projective::ZERO, Projective::ZERO);
    for point in points.iter().rev() {
        running += point;
        total += running;
    }
    total
}
