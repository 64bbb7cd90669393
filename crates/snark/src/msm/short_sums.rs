//! Very many short sums of products at once. Each sum has a lane, and all lanes double and add in
//! step, in affine coordinates, so that one inversion serves them all. The endomorphism halves the
//! doublings, which is right only for points of the prime-order subgroup.

use ark_ec::{AffineRepr, CurveGroup, short_weierstrass::Affine};
use ark_ff::BigInteger;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::buckets::Integer;
use super::points::signed;
use super::split::{HALF_BITS, Splitter, sign_and_size};
use super::sums::double_all;
use super::{msm, sum_groups};
use crate::Scalar;
use crate::curve::Group;

/// The terms of one sum.
pub(crate) type Lane<'a, G> = Vec<(&'a Affine<G>, &'a Scalar)>;

/// How many odd multiples of a point its table can hold. A digit is zero, or is odd with an
/// absolute value below twice this number.
const MULTIPLES: usize = 8;
/// From this many terms on, the bucket method is faster.
const LONG_LANE: usize = 1024;
const BATCH_TERMS: usize = 16384;

/// The non-adjacent form of width five, lowest digit first.
fn sparse_digits(half: &Integer) -> [i8; HALF_BITS] {
    let (negative, size) = sign_and_size(half);
    let (mut rest, mut digits) = (size, [0; HALF_BITS]);
    for digit in &mut digits {
        if rest.is_odd() {
            let low = (rest.0[0] & 31) as i8;
            rest.0[0] &= !31;
            if low > 16 {
                rest.add_with_carry(&32u8.into());
            }
            *digit = (if low > 16 { low - 32 } else { low }) * if negative { -1 } else { 1 };
        }
        rest.div2();
    }
    digits
}

/// `P, 3P, 5P, …` for each point, as far as its largest digit calls for.
fn odd_multiples<G: Group>(points: &[&Affine<G>], largest: &[u8]) -> Vec<Vec<Affine<G>>> {
    let mut tables: Vec<_> = points.iter().map(|point| vec![**point]).collect();
    let mut doubles: Vec<_> = points
        .iter()
        .zip(largest)
        .map(|(point, most)| if *most > 1 { **point } else { Affine::zero() })
        .collect();
    double_all(&mut doubles);
    for index in 1..MULTIPLES {
        let growing = || (0..points.len()).filter(|term| usize::from(largest[*term]) > 2 * index);
        let next =
            sum_groups(growing().map(|term| [tables[term][index - 1], doubles[term]].into_iter()));
        growing()
            .zip(next)
            .for_each(|(term, multiple)| tables[term].push(multiple));
    }
    tables
}

fn run_batch<G: Group>(lanes: &[Lane<G>], splitter: &Splitter) -> Vec<Affine<G>> {
    let terms = || {
        lanes
            .iter()
            .enumerate()
            .flat_map(|(lane, terms)| terms.iter().map(move |term| (lane, term)))
    };
    let (owners, points): (Vec<_>, Vec<_>) =
        terms().map(|(lane, (point, _))| (lane, *point)).unzip();
    let mut digits = Zeroizing::new(Vec::with_capacity(points.len()));
    digits.extend(
        terms().map(|(_, (_, scalar))| splitter.halves(scalar).map(|half| sparse_digits(&half))),
    );
    let largest_of = |halves: &[[i8; HALF_BITS]; 2]| {
        halves
            .as_flattened()
            .iter()
            .fold(0, |most, digit| digit.unsigned_abs().max(most))
    };
    let tables = odd_multiples(&points, &digits.iter().map(largest_of).collect::<Vec<_>>());

    let mut sums = vec![Affine::zero(); lanes.len()];
    // The half-scalars whose digit at the current place is not zero. Each is listed as twice its
    // term's index, plus 0 for the low half or 1 for the high half.
    let mut due = Zeroizing::new(Vec::with_capacity(2 * points.len()));
    let digits = digits.as_flattened();
    for place in (0..HALF_BITS).rev() {
        double_all(&mut sums);
        due.clear();
        due.extend((0..digits.len()).filter(|half| digits[*half][place] != 0));
        let addend = |half: &usize| {
            let digit = digits[*half][place];
            let mut point = signed(
                &tables[half / 2][usize::from(digit.unsigned_abs() / 2)],
                digit.into(),
            );
            if half % 2 == 1 {
                point.x *= &G::ZETA;
            }
            point
        };
        let by_lane = || {
            due.chunk_by(|a, b| owners[a / 2] == owners[b / 2])
                .map(|due| (owners[due[0] / 2], due))
        };
        let added =
            sum_groups(by_lane().map(|(lane, due)| due.iter().map(addend).chain([sums[lane]])));
        by_lane()
            .zip(added)
            .for_each(|((lane, _), sum)| sums[lane] = sum);
    }
    sums
}

/// `Σ scalar·point` for each lane, on all cores. Every point must lie in the prime-order subgroup.
pub(crate) fn sum_lanes<G: Group>(lanes: &[Lane<G>]) -> Vec<Affine<G>> {
    let most_lanes = lanes
        .len()
        .div_ceil(rayon::current_num_threads())
        .clamp(256, 2048);
    let (mut batches, mut rest) = (Vec::new(), lanes);
    while !rest.is_empty() {
        let mut terms = 0;
        let fits = |lane: &&Lane<G>| {
            terms += lane.len();
            lane.len() < LONG_LANE && terms <= BATCH_TERMS
        };
        let batch;
        (batch, rest) = rest.split_at(rest.iter().take(most_lanes).take_while(fits).count().max(1));
        batches.push(batch);
    }
    let splitter = Splitter::new::<G>();
    let run = |batch: &[Lane<G>]| match batch {
        [lane] => vec![msm(lane.iter().copied(), &|_| ()).into_affine()],
        lanes => run_batch(lanes, &splitter),
    };
    batches
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(run)
        .collect()
}

/// Each point times its scalar, as [`sum_lanes`] does it.
pub(crate) fn multiply_each<G: Group>(points: &[Affine<G>], scalars: &[Scalar]) -> Vec<Affine<G>> {
    sum_lanes(
        &points
            .iter()
            .zip(scalars)
            .map(|term| vec![term])
            .collect::<Vec<_>>(),
    )
}

#[cfg(test)]
mod tests {
    use ark_ec::scalar_mul::glv::GLVConfig;
    use ark_ec::{VariableBaseMSM, short_weierstrass::Projective};
    use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
    use rand::{SeedableRng, seq::SliceRandom};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::curve::{G1, G2};

    fn agrees<G: Group>() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let lambda = G::Stock::LAMBDA;
        let half = Scalar::new(Scalar::MODULUS_MINUS_ONE_DIV_TWO);
        let mut scalars = [0, 1, 2, 15, 17, 31, u128::MAX].map(Scalar::from).to_vec();
        scalars.extend([
            lambda,
            lambda + Scalar::ONE,
            half,
            Scalar::rand(rng),
            Scalar::rand(rng),
        ]);
        scalars.extend(scalars.clone().into_iter().map(|scalar| -scalar));

        let splitter = Splitter::new::<G>();
        for scalar in scalars
            .iter()
            .copied()
            .chain((0..5000).map(|_| Scalar::rand(rng)))
        {
            let [low, high] = splitter
                .halves(&scalar)
                .map(|half| sparse_digits(&half))
                .map(|digits| {
                    digits.iter().rev().fold(Scalar::ZERO, |sum, digit| {
                        sum.double() + Scalar::from(*digit)
                    })
                });
            assert_eq!(low + high * lambda, scalar);
        }

        // Drawing from a small pool makes equal, opposite and identity points meet.
        let p = Affine::<G>::rand(rng);
        let points = [
            p,
            -p,
            (p + p).into(),
            (p * lambda).into(),
            Affine::zero(),
            Affine::rand(rng),
        ];
        let mut lanes: Vec<Lane<G>> = scalars.iter().map(|scalar| vec![(&p, scalar)]).collect();
        for length in [0, 2, 2, 2, 3, 3, 9, LONG_LANE, 1, 40] {
            lanes.push(
                (0..length)
                    .map(|_| (points.choose(rng).unwrap(), scalars.choose(rng).unwrap()))
                    .collect(),
            );
        }
        let sums = sum_lanes(&lanes);
        assert_eq!(sums.len(), lanes.len());
        for (lane, sum) in lanes.iter().zip(sums) {
            let (bases, scalars): (Vec<_>, Vec<_>) = lane
                .iter()
                .map(|(point, scalar)| (G::to_stock(point), **scalar))
                .unzip();
            assert_eq!(
                G::to_stock(&sum),
                Projective::<G::Stock>::msm(&bases, &scalars).unwrap()
            );
        }
    }

    #[test]
    fn lanes_agree_with_stock_arkworks() {
        agrees::<G1>();
        agrees::<G2>();
    }
}
