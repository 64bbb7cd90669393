//! The random weights of a batch of proofs, and multiplication of points and pairings by them.

use std::iter::successors;
use std::sync::OnceLock;

use ark_ec::AffineRepr;
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{AdditiveGroup, Field, PrimeField};

use crate::Scalar;
use crate::curve::{Fq6, G1, G1Affine, G1Projective, Group, normalize};
use crate::msm::{double_all, sum_groups};

/// The number of points from which [`Weight::sum`] uses batched affine arithmetic, which then makes
/// up for its seven or so inversions.
const MANY_TO_SUM: usize = 6;
/// The number of points from which [`Weight::apply_each`] uses batched affine arithmetic, which
/// takes two inversions for each bit.
const MANY_TO_MULTIPLY: usize = 32;

/// The scalar `low + high·λ`, where λ is the endomorphism's eigenvalue. All 2^128 such weights
/// differ, and multiplying a point by one takes only 64 doublings.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub(crate) low: u64,
    pub(crate) high: u64,
}

/// A point times 1, λ and 1 + λ. Since 1 + λ = -λ², the third multiple is as cheap as the second.
fn multiples(point: &G1Affine) -> [G1Affine; 3] {
    let rotated = point.x * G1::ZETA;
    [
        *point,
        G1Affine::new_unchecked(rotated, point.y),
        G1Affine::new_unchecked(-rotated - point.x, -point.y),
    ]
}

impl Weight {
    pub(crate) const ONE: Self = Self { low: 1, high: 0 };

    pub(crate) fn scalar(self) -> Scalar {
        Scalar::from(self.low) + Scalar::from(self.high) * <G1 as Group>::Stock::LAMBDA
    }

    /// Which of a point's multiples to add at this bit, if any.
    fn addend(self, bit: u32, multiples: &[G1Affine; 3]) -> Option<G1Affine> {
        let digit = self.low >> bit & 1 | (self.high >> bit & 1) << 1;
        Some(multiples[digit.checked_sub(1)? as usize])
    }

    /// `Σ weight·point`.
    pub(crate) fn sum(terms: impl Iterator<Item = (Self, G1Affine)>) -> G1Projective {
        let terms: Vec<_> = terms
            .map(|(weight, point)| (weight, multiples(&point)))
            .collect();
        let at = |bit| {
            terms
                .iter()
                .filter_map(move |(weight, multiples)| weight.addend(bit, multiples))
        };
        let bits = (0..u64::BITS).rev();
        if terms.len() < MANY_TO_SUM {
            bits.fold(G1Projective::ZERO, |sum, bit| {
                at(bit).fold(sum.double(), |sum, addend| sum + addend)
            })
        } else {
            sum_groups(bits.map(at))
                .iter()
                .fold(G1Projective::ZERO, |sum, addend| sum.double() + addend)
        }
    }

    /// Each point times its weight. If a point has a part outside G1, the result has some other
    /// such part, which the pairing ignores.
    pub(crate) fn apply_each(weights: &[Self], points: &[G1Affine]) -> Vec<G1Affine> {
        if points.len() < MANY_TO_MULTIPLY {
            let products = weights
                .iter()
                .zip(points)
                .map(|(weight, point)| Self::sum([(*weight, *point)].into_iter()));
            return normalize(&products.collect::<Vec<_>>());
        }
        let multiples: Vec<_> = points.iter().map(multiples).collect();
        let mut sums = vec![G1Affine::zero(); points.len()];
        for bit in (0..u64::BITS).rev() {
            double_all(&mut sums);
            let terms = weights.iter().zip(&multiples).zip(&sums);
            sums = sum_groups(terms.map(|((weight, multiples), sum)| {
                weight.addend(bit, multiples).into_iter().chain([*sum])
            }));
        }
        sums
    }
}

/// A value of the pairing, to be raised to sums of weights.
pub(crate) struct Powers {
    base: Fq6,
    /// For each half of a weight, and each place of a hexadecimal digit in a sum of such halves, the
    /// power for every digit. A wallet checks its proofs singly, and never needs this.
    table: OnceLock<[Vec<Vec<Fq6>>; 2]>,
}

impl Powers {
    /// A sum of up to 256 halves has this many digits.
    const PLACES: usize = 18;

    pub(crate) fn new(base: Fq6) -> Self {
        let table = OnceLock::new();
        Self { base, table }
    }

    /// The value to the sum of up to 256 weights.
    pub(crate) fn raised(&self, weights: impl Iterator<Item = Weight>) -> Fq6 {
        let sums = weights.fold([0, 0], |[low, high], weight| {
            [low + u128::from(weight.low), high + u128::from(weight.high)]
        });
        if sums == [1, 0] {
            return self.base;
        }
        let place = |unit: Fq6| {
            Vec::from_iter(successors(Some(Fq6::ONE), |power| Some(*power * unit)).take(16))
        };
        let places = |unit| {
            let places = successors(Some(place(unit)), |lower| Some(place(lower[8].square())));
            places.take(Self::PLACES).collect()
        };
        let lambda = <G1 as Group>::Stock::LAMBDA.into_bigint();
        let table = self
            .table
            .get_or_init(|| [self.base, self.base.pow(lambda)].map(places));
        let factors = table.iter().zip(sums).flat_map(|(places, sum)| {
            let places = places.iter().enumerate();
            places.map(move |(place, powers)| powers[(sum >> (4 * place) & 15) as usize])
        });
        factors.product()
    }
}

#[cfg(test)]
mod tests {
    use ark_ec::CurveGroup;
    use ark_ff::UniformRand;
    use rand::{Rng, SeedableRng, seq::SliceRandom};

    use super::*;
    use crate::curve::small_order;

    #[test]
    fn powers_agree_with_stock_arkworks_up_to_the_largest_sum() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let pair = (G1Affine::rand(rng), UniformRand::rand(rng));
        let base = crate::pairing::pairing_product(&[pair]).unwrap();
        let weight = |(low, high)| Weight { low, high };
        for weights in [
            vec![Weight::ONE],
            vec![weight(rng.r#gen()); 3],
            vec![weight((u64::MAX, u64::MAX)); 256],
        ] {
            let sum: Scalar = weights.iter().map(|weight| weight.scalar()).sum();
            assert_eq!(
                Powers::new(base).raised(weights.into_iter()),
                base.pow(sum.into_bigint())
            );
        }
    }

    #[test]
    fn agrees_with_stock_arkworks_on_awkward_points() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let p = G1Affine::rand(rng);
        let inside = [
            p,
            -p,
            multiples(&p)[1],
            G1Affine::zero(),
            G1Affine::rand(rng),
        ];
        let outside = [
            G1Affine::zero(),
            small_order::in_g1(),
            small_order::cofactor_point(rng),
        ];
        // Only the part in G1 counts, and the cofactor removes the rest.
        let cleared = |point: &G1Affine| G1::to_stock(point).mul_by_cofactor_to_group();
        for length in [1, MANY_TO_SUM - 1, MANY_TO_SUM, 17, MANY_TO_MULTIPLY + 1] {
            let mut half = || [0, 1, u64::MAX, rng.r#gen(), rng.r#gen()][rng.gen_range(0..5)];
            let weights: Vec<_> = (0..length)
                .map(|_| Weight {
                    low: half(),
                    high: half(),
                })
                .collect();
            let point =
                |_| (*inside.choose(rng).unwrap() + outside.choose(rng).unwrap()).into_affine();
            let points: Vec<_> = (0..length).map(point).collect();
            let product = |(weight, point): (&Weight, _)| {
                cleared(point)
                    .into_affine()
                    .mul_bigint(weight.scalar().into_bigint())
            };
            let expected: Vec<_> = weights.iter().zip(&points).map(product).collect();

            let products = Weight::apply_each(&weights, &points);
            assert_eq!(products.iter().map(cleared).collect::<Vec<_>>(), expected);
            let sum = Weight::sum(weights.into_iter().zip(points)).into_affine();
            assert_eq!(
                cleared(&sum),
                expected.iter().sum::<ark_bw6_761::G1Projective>()
            );
        }
    }
}
