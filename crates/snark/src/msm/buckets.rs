//! Signed digits, and the bucket method for one window of them.

use ark_ec::short_weierstrass::Projective;
use ark_ff::{AdditiveGroup, BigInt, PrimeField};
use paxpay_field::{Fq761, Pack};
use zeroize::Zeroizing;

use super::points::{Points, Term};
use super::sums::{Groups, sum_terms};
use crate::Scalar;
use crate::curve::Group;

pub(super) type Integer = BigInt<6>;

/// The number of bits in a whole scalar, plus one for a sign.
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

/// `Σ digit·point` for one window, which takes a digit for each point.
pub(super) fn sum_window<P: Pack<Element = Fq761>, G: Group>(
    points: &Points<P>,
    digits: impl Iterator<Item = i32>,
    width: usize,
) -> Projective<G> {
    let digits = Zeroizing::new(digits.collect::<Vec<_>>());
    let terms = || {
        let terms = points
            .terms
            .iter()
            .zip(&*digits)
            .map(|(term, digit)| (term.times(digit.signum()), digit.unsigned_abs() as usize));
        terms.filter(|(term, _)| *term != Term::IDENTITY)
    };
    // A counting sort by the size of the digit. Each bucket's start moves on until it is its end.
    let mut bounds = vec![0; (1 << (width - 1)) + 1];
    terms().for_each(|(_, size)| bounds[size] += 1);
    (1..bounds.len()).for_each(|size| bounds[size] += bounds[size - 1]);
    let mut sorted = vec![Term::IDENTITY; bounds.pop().unwrap_or(0)];
    for (term, size) in terms() {
        sorted[bounds[size - 1]] = term;
        bounds[size - 1] += 1;
    }
    let buckets = sum_terms::<P, G>(
        points,
        &Groups {
            terms: sorted,
            ends: bounds,
        },
    );
    weigh(&buckets, &buckets.terms)
}

/// Computes `1·terms[0] + 2·terms[1] + 3·terms[2] + …`, which turns a window's buckets into its
/// sum.
fn weigh<P: Pack<Element = Fq761>, G: Group>(points: &Points<P>, terms: &[Term]) -> Projective<G> {
    // For so few terms, plain running sums cost less than the inversions of batched additions.
    if terms.len() <= 32 {
        let (mut running, mut total) = (Projective::ZERO, Projective::ZERO);
        for term in terms.iter().rev() {
            running += points.point::<G>(*term);
            total += running;
        }
        return total;
    }
    // Seen as a grid, term (row, column) has the weight row·columns + column + 1. The sums of the
    // rows and of the columns are then two far shorter lists to weigh.
    let column_bits = terms.len().ilog2().div_ceil(2);
    let columns = 1 << column_bits;
    let strided =
        |start: usize, step, count| terms[start..].iter().step_by(step).take(count).copied();
    let column_groups = (0..columns).map(|column| strided(column, columns, usize::MAX));
    let row_groups = (columns..terms.len())
        .step_by(columns)
        .map(|start| strided(start, 1, columns));
    let sums = sum_terms::<P, G>(points, &column_groups.chain(row_groups).collect());
    let (of_columns, of_rows) = sums.terms.split_at(columns);
    let mut total = weigh::<P, G>(&sums, of_rows);
    for _ in 0..column_bits {
        total.double_in_place();
    }
    total + weigh::<P, G>(&sums, of_columns)
}
