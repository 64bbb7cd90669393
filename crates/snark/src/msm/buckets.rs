//! Signed digits, and the bucket method for one window of them.

use std::ops::Range;

use ark_ec::short_weierstrass::Projective;
use ark_ff::{AdditiveGroup, BigInt, PrimeField};
use paxpay_field::{Fq761, Pack};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::points::{Points, Term};
use super::sums::{BATCH, Groups, sum_terms};
use crate::Scalar;
use crate::curve::Group;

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

/// One window's points, sorted by the size of their digits.
pub(super) struct Buckets<'a, P: Pack> {
    points: &'a Points<P>,
    terms: Vec<Term>,
    /// Where each bucket starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl<'a, P: Pack<Element = Fq761>> Buckets<'a, P> {
    /// Takes a digit for each point.
    pub(super) fn fill(
        points: &'a Points<P>,
        digits: impl Iterator<Item = i32>,
        width: usize,
    ) -> Self {
        let digits = Zeroizing::new(digits.collect::<Vec<_>>());
        let nonzero = || digits.iter().enumerate().filter(|(_, digit)| **digit != 0);
        let bucket = |digit: &i32| digit.unsigned_abs() as usize - 1;
        let mut bounds = vec![0; (1 << (width - 1)) + 1];
        nonzero().for_each(|(_, digit)| bounds[bucket(digit)] += 1);
        (1..bounds.len()).for_each(|index| bounds[index] += bounds[index - 1]);
        let mut terms = vec![Term::IDENTITY; bounds[bounds.len() - 1]];
        for (place, digit) in nonzero() {
            let bound = &mut bounds[bucket(digit)];
            *bound -= 1;
            terms[*bound] = points.term(place, digit.signum());
        }
        Self {
            points,
            terms,
            bounds,
        }
    }

    fn sums<G: Group>(&self, buckets: Range<usize>) -> Points<P> {
        let bounds = &self.bounds[buckets.start..=buckets.end];
        let groups = Groups {
            terms: self.terms[bounds[0]..bounds[buckets.len()]].to_vec(),
            lengths: bounds
                .windows(2)
                .map(|bounds| bounds[1] - bounds[0])
                .collect(),
        };
        sum_terms::<P, G>(self.points, groups)
    }

    /// `Σ digit·point`, on this thread.
    pub(super) fn total<G: Group>(&self) -> Projective<G> {
        let sums = self.sums::<G>(0..self.bounds.len() - 1);
        weigh(&sums, 0..sums.len())
    }

    /// The same in pieces, so that a thread that has run out of windows can help with this one.
    pub(super) fn shared_total<G: Group>(&self) -> Projective<G> {
        // Cut by points and not by buckets, since the highest window uses only a few of them.
        let first_bucket = |point| self.bounds.partition_point(|bound| *bound < point);
        let starts = (0..self.terms.len().max(1))
            .step_by(BATCH)
            .map(first_bucket);
        let cuts: Vec<_> = starts.chain([self.bounds.len() - 1]).collect();
        let pieces = cuts
            .par_windows(2)
            .with_max_len(1)
            .map(|cut| self.sums::<G>(cut[0]..cut[1]));
        let sums = Points::concat(pieces.collect());
        weigh(&sums, 0..sums.len())
    }
}

/// The first of these points, plus twice the second, plus three times the third, and so on.
fn weigh<P: Pack<Element = Fq761>, G: Group>(
    points: &Points<P>,
    places: Range<usize>,
) -> Projective<G> {
    // Below this many, the inversions of a batch cost more than running sums do.
    if places.len() <= 32 {
        let (mut running, mut total) = (Projective::ZERO, Projective::ZERO);
        for place in places.rev() {
            running += points.point::<G>(place);
            total += running;
        }
        return total;
    }
    // Seen as a grid, point (row, column) has the weight row·columns + column + 1. The sums of the
    // rows and of the columns are then two far shorter lists to weigh.
    let column_bits = places.len().ilog2().div_ceil(2);
    let columns = 1 << column_bits;
    let strided = |start: usize, step, count| {
        (start..places.end)
            .step_by(step)
            .take(count)
            .map(|place| points.term(place, 1))
    };
    let column_groups = places
        .clone()
        .take(columns)
        .map(|start| strided(start, columns, usize::MAX));
    let row_groups = places
        .clone()
        .step_by(columns)
        .skip(1)
        .map(|start| strided(start, 1, columns));
    let sums = sum_terms::<P, G>(points, column_groups.chain(row_groups).collect());
    let mut total = weigh::<P, G>(&sums, columns..sums.len());
    for _ in 0..column_bits {
        total.double_in_place();
    }
    total + weigh::<P, G>(&sums, 0..columns)
}
