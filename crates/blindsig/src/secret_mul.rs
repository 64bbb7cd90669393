//! `a·P + b·Q` for secret scalars.
//!
//! arkworks' multiplication skips zero digits, so its time shows the scalar. Here every scalar gets
//! the same sequence of complete group operations, and each table lookup reads every entry. The
//! field operations underneath still branch on their values, so the points are given random
//! projective coordinates first, which makes those values independent of the secret.

use ark_bls12_377::{Fq, G1Affine, g1};
use ark_ec::{AffineRepr, scalar_mul::glv::GLVConfig};
use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use rand::RngCore;
use subtle::{ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroizing;

use crate::Scalar;

/// The square of the curve's parameter. On the subgroup, multiplying by it is `(x, y) → (ζx, -y)`.
const SEED_SQUARED: u128 = 0x8508c00000000001 * 0x8508c00000000001;
const HALF_BITS: u32 = 127;

/// Homogeneous coordinates, for the complete formulas of Renes, Costello and Batina (2016).
#[derive(Clone, Copy)]
struct Point {
    x: Fq,
    y: Fq,
    z: Fq,
}

fn triple(value: Fq) -> Fq {
    value.double() + value
}

impl Point {
    fn masked(point: G1Affine, mask: Fq) -> Self {
        match point.xy() {
            Some((x, y)) => Self {
                x: x * mask,
                y: y * mask,
                z: mask,
            },
            None => Self {
                x: Fq::ZERO,
                y: mask,
                z: Fq::ZERO,
            },
        }
    }

    fn times_seed_squared(self) -> Self {
        Self {
            x: self.x * g1::Config::ENDO_COEFFS[0],
            y: -self.y,
            z: self.z,
        }
    }

    fn add(&self, other: &Self) -> Self {
        let (xx, yy, zz) = (self.x * other.x, self.y * other.y, self.z * other.z);
        let xy = (self.x + self.y) * (other.x + other.y) - xx - yy;
        let yz = (self.y + self.z) * (other.y + other.z) - yy - zz;
        let xz = triple((self.x + self.z) * (other.x + other.z) - xx - zz);
        let (xx, zz) = (triple(xx), triple(zz));
        let (sum, difference) = (yy + zz, yy - zz);
        Self {
            x: Fq::sum_of_products(&[xy, -yz], &[difference, xz]),
            y: Fq::sum_of_products(&[sum, xx], &[difference, xz]),
            z: Fq::sum_of_products(&[yz, xx], &[sum, xy]),
        }
    }

    fn double(&self) -> Self {
        let (yy, zz) = (self.y.square(), triple(self.z.square()));
        let (difference, yy8) = (yy - triple(zz), yy.double().double().double());
        Self {
            x: (self.x * self.y * difference).double(),
            y: Fq::sum_of_products(&[difference, yy8], &[yy + zz, zz]),
            z: self.y * self.z * yy8,
        }
    }

    fn to_affine(self) -> G1Affine {
        self.z.inverse().map_or(G1Affine::zero(), |inverse| {
            G1Affine::new_unchecked(self.x * inverse, self.y * inverse)
        })
    }
}

fn lookup(table: &[Point; 16], index: u8) -> Point {
    let mut found = table[0];
    for (position, entry) in (0u8..).zip(table) {
        let hit = position.ct_eq(&index);
        for (to, from) in [
            (&mut found.x, &entry.x),
            (&mut found.y, &entry.y),
            (&mut found.z, &entry.z),
        ] {
            for (to, from) in to.0.0.iter_mut().zip(&from.0.0) {
                to.conditional_assign(from, hit);
            }
        }
    }
    found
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

/// `secret` times the generator of G1, by the same fixed sequence of operations.
pub fn generator_times_secret(secret: &Scalar, rng: &mut dyn RngCore) -> G1Affine {
    let (generator, mask) = (G1Affine::generator(), Zeroizing::new(Scalar::rand(rng)));
    let rest = Zeroizing::new(*secret - *mask);
    secret_mul([(generator, &mask), (generator, &rest)], rng)
}

/// Both points must lie in the prime-order subgroup.
pub(crate) fn secret_mul(terms: [(G1Affine, &Scalar); 2], rng: &mut dyn RngCore) -> G1Affine {
    let [p, q] = terms.map(|(point, _)| Point::masked(point, Fq::rand(rng)));
    let generators = [p, p.times_seed_squared(), q, q.times_seed_squared()];
    let halves = Zeroizing::new(terms.map(|(_, scalar)| split(scalar)));

    // Starting from a point, not the identity, keeps leading zero bits from showing as zero
    // operands.
    let mut table = [Point::masked(G1Affine::generator(), Fq::rand(rng)); 16];
    let (start, offset) = (
        table[0],
        Point {
            y: -table[0].y,
            ..table[0]
        },
    );
    table[0] = offset;
    for index in 1..16usize {
        table[index] = table[index & (index - 1)].add(&generators[index.trailing_zeros() as usize]);
    }
    // Every entry holds -G, so each step turns the accumulator's G into 2G - G.
    let mut sum = start;
    for bit in (0..HALF_BITS).rev() {
        let index = halves
            .as_flattened()
            .iter()
            .rev()
            .fold(0, |index, half| index << 1 | (half >> bit & 1) as u8);
        sum = sum.double().add(&lookup(&table, index));
    }
    sum.add(&offset).to_affine()
}

#[cfg(test)]
mod tests {
    use ark_ec::CurveGroup;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_arkworks_on_edge_cases_and_random_ones() {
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
        for q in [p, -p, g, -g, G1Affine::zero(), G1Affine::rand(rng)] {
            for a in &scalars {
                for b in &scalars {
                    assert_eq!(
                        secret_mul([(p, a), (q, b)], rng),
                        (p * a + q * b).into_affine()
                    );
                }
            }
        }
    }
}
