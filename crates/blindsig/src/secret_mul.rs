//! Computes `a·P + b·Q` in G1, in a time that does not reveal the secret scalars `a` and `b`.
//!
//! arkworks' multiplication skips zero digits, so its time shows the scalar. Here every scalar gets
//! the same sequence of complete group operations, and each table lookup reads every entry. The
//! operations on single field elements still branch on their values, so the points are given random
//! projective coordinates first, which makes those values independent of the secret.

use ark_bls12_377::{Fq, G1Affine, g1};
use ark_ec::{AffineRepr, scalar_mul::glv::GLVConfig};
use ark_ff::{PrimeField, UniformRand};
use paxpay_field::{Pack, with_best_pack};
use rand::RngCore;
use zeroize::Zeroizing;

use crate::Scalar;
use crate::projective::{Point, to_affine};

/// The square of the curve's parameter. On the subgroup, multiplying by it is `(x, y) → (ζx, -y)`.
const SEED_SQUARED: u128 = 0x8508c00000000001 * 0x8508c00000000001;
/// The width of each half of a scalar that [`split`] gives.
const HALF_BITS: u32 = 127;

fn times_seed_squared<P: Pack<Element = Fq>>(point: &Point<P>) -> Point<P> {
    Point {
        x: point.x.times(&P::splat(&g1::Config::ENDO_COEFFS[0])),
        ..point.negated()
    }
}

/// Reads `table[index]` by touching every entry, so that memory accesses do not reveal `index`.
fn lookup<P: Pack>(table: &[Point<P>; 16], index: u8) -> Point<P> {
    Point {
        x: P::pick(table.each_ref().map(|entry| &entry.x), index),
        y: P::pick(table.each_ref().map(|entry| &entry.y), index),
        z: P::pick(table.each_ref().map(|entry| &entry.z), index),
    }
}

/// `[remainder, quotient]` of the scalar by [`SEED_SQUARED`], by long division without branches.
fn split(scalar: &Scalar) -> [u128; 2] {
    let limbs = Zeroizing::new(scalar.into_bigint().0);
    let (mut remainder, mut quotient) = (0u128, 0u128);
    for bit in (0..Scalar::MODULUS_BIT_SIZE as usize).rev() {
        remainder = remainder << 1 | u128::from(limbs[bit / 64] >> (bit % 64) & 1);
        let (reduced, borrow) = remainder.overflowing_sub(SEED_SQUARED);
        remainder = reduced
            .wrapping_add(SEED_SQUARED & std::hint::black_box(u128::from(borrow).wrapping_neg()));
        quotient = quotient << 1 | u128::from(!borrow);
    }
    [remainder, quotient]
}

/// Multiplies the generator of G1 by `secret`, with a sequence of operations that does not depend
/// on `secret`. The result does not depend on `rng`, which only masks the timing.
pub fn generator_times_secret(secret: &Scalar, rng: &mut dyn RngCore) -> G1Affine {
    let (generator, mask) = (G1Affine::generator(), Zeroizing::new(Scalar::rand(rng)));
    let rest = Zeroizing::new(*secret - *mask);
    secret_mul([(generator, &mask), (generator, &rest)], rng)
}

/// Computes `a·P + b·Q` for the terms `(P, a)` and `(Q, b)`. Both points must lie in the
/// prime-order subgroup.
pub(crate) fn secret_mul(terms: [(G1Affine, &Scalar); 2], rng: &mut dyn RngCore) -> G1Affine {
    secret_mul_each(
        &[terms.map(|(point, _)| point)],
        terms.map(|(_, scalar)| scalar),
        rng,
    )[0]
}

/// [`secret_mul`] for many pairs of points, which all take the same two scalars.
pub(crate) fn secret_mul_each(
    pairs: &[[G1Affine; 2]],
    scalars: [&Scalar; 2],
    rng: &mut dyn RngCore,
) -> Vec<G1Affine> {
    let halves = Zeroizing::new(scalars.map(split));
    with_best_pack!(P: Fq377, pairs.len() => {
        let sums: Vec<_> = pairs.chunks(P::WIDTH).map(|pairs| sum_in_pack::<P>(pairs, &halves, rng)).collect();
        to_affine(&sums, pairs.len())
    })
}

fn sum_in_pack<P: Pack<Element = Fq>>(
    pairs: &[[G1Affine; 2]],
    halves: &[[u128; 2]; 2],
    rng: &mut dyn RngCore,
) -> Point<P> {
    let mut masked = |point: &dyn Fn(usize) -> G1Affine| {
        Point::<P>::from_fn(point).masked(&P::from_fn(|_| Fq::rand(rng)))
    };
    let [p, q] = [0, 1].map(|side| masked(&|lane| pairs[lane % pairs.len()][side]));
    let generators = [p, times_seed_squared(&p), q, times_seed_squared(&q)];

    // Starting from a point, not the identity, keeps leading zero bits from showing as zero
    // operands.
    let start = masked(&|_| G1Affine::generator());
    let mut table = [start.negated(); 16];
    for index in 1..16usize {
        table[index] = table[index & (index - 1)].add(&generators[index.trailing_zeros() as usize]);
    }
    // The accumulator starts at the generator G, and every table entry includes -G. So each step
    // turns that G into 2G - G = G, and adding `table[0]` at the end removes it.
    let mut sum = start;
    for bit in (0..HALF_BITS).rev() {
        let index = halves
            .as_flattened()
            .iter()
            .rev()
            .fold(0, |index, half| index << 1 | (half >> bit & 1) as u8);
        sum = sum.double().add(&lookup(&table, index));
    }
    sum.add(&table[0])
}

#[cfg(test)]
mod tests {
    use ark_ec::CurveGroup;
    use ark_ff::{AdditiveGroup, Field};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_stock_arkworks_on_edge_cases_and_random_ones() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (p, g) = (G1Affine::rand(rng), G1Affine::generator());
        let seed_squared = Scalar::from(SEED_SQUARED);
        let scalars = [
            Scalar::ZERO,
            Scalar::ONE,
            -Scalar::ONE,
            seed_squared,
            seed_squared - Scalar::ONE,
        ];
        let scalars = [&scalars[..], &[Scalar::rand(rng), Scalar::rand(rng)]].concat();
        let pairs = [p, -p, g, -g, G1Affine::zero(), G1Affine::rand(rng)].map(|q| [p, q]);
        let mut lengths = (1..=17).cycle();
        for a in &scalars {
            for b in &scalars {
                let expected = pairs.map(|[p, q]| (p * a + q * b).into_affine());
                for ([p, q], expected) in pairs.iter().zip(expected) {
                    assert_eq!(secret_mul([(*p, a), (*q, b)], rng), expected);
                }
                let length = lengths.next().unwrap();
                let batch: Vec<_> = pairs.into_iter().cycle().take(length).collect();
                let expected: Vec<_> = expected.into_iter().cycle().take(length).collect();
                assert_eq!(secret_mul_each(&batch, [a, b], rng), expected);
            }
        }
    }
}
