//! Scalar multiplications. Each uses cheap incomplete additions only where the two operands are
//! provably different multiples of one point of prime order `r`, and `r > 2^252`.

use std::sync::LazyLock;

use ark_bls12_377::{Config, G1Affine, G1Projective};
use ark_ec::bls12::Bls12Config;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, BitIteratorBE, Field as _, PrimeField};
use paxpay_blindsig::Scalar;
use paxpay_protocol::Field;
use paxpay_protocol::hashes::MESSAGE_BITS;

use super::point::{Point, ZETA};
use crate::builder::Builder;
use crate::num::Num;

pub(crate) const BLINDING_BITS: usize = Scalar::MODULUS_BIT_SIZE as usize;
pub(super) const WEIGHT_BITS: usize = 128;

/// Allocates a point, and enforces that it lies in the prime-order subgroup and is not the
/// identity.
///
/// The point is shown to be `u - 1` times another point of the curve, where `u - 1` is the exponent
/// of the cofactor group. That costs half as much as testing the point's order.
pub(super) fn in_subgroup(builder: &mut Builder, point: G1Affine) -> Point {
    let exponent = Config::X[0] - 1;
    let root = point.mul_bigint(
        Scalar::from(exponent)
            .inverse()
            .unwrap_or_default()
            .into_bigint(),
    );
    let root = Point::on_curve(builder, root.into_affine());
    let multiple = BitIteratorBE::without_leading_zeros([exponent])
        .skip(1)
        .fold(root.clone(), |sum, bit| {
            let doubled = sum.double(builder);
            if bit {
                doubled.add(builder, &root)
            } else {
                doubled
            }
        });
    let point = Point {
        x: builder.witness(point.x),
        y: builder.witness(point.y),
    };
    point.enforce_equal(builder, &multiple);
    point
}

/// `m·point`, for a point of order `r` and the [`MESSAGE_BITS`] bits of `m`.
///
/// The bits are read as digits ±1, so the running sum is always `k·point` for an odd `k` below
/// 2^252, and ends at `k = m | 1`. The cheaper [`Point::double_and_add`] needs `k > 1`. So the
/// first steps double and add separately, and then `k > 1` is enforced. One digest in 2^64 starts
/// with too many zeros for that and cannot be proved, which shows when its coin is created.
pub(crate) fn times_message(builder: &mut Builder, point: &Point, bits: &[Num]) -> Point {
    const UNMERGED_STEPS: usize = 64;
    assert_eq!(bits.len(), MESSAGE_BITS);
    let mut sum = point.clone();
    for (step, bit) in bits[1..].iter().rev().enumerate() {
        let term = point.signed_by(builder, bit);
        if step == UNMERGED_STEPS {
            builder.enforce_nonzero(&(&sum.x - &point.x));
        }
        sum = if step < UNMERGED_STEPS {
            sum.double(builder).add_distinct(builder, &term)
        } else {
            sum.double_and_add(builder, &term)
        };
    }
    let even = sum.add_distinct(builder, &point.negated());
    Point {
        x: builder.select(&bits[0], &sum.x, &even.x),
        y: builder.select(&bits[0], &sum.y, &even.y),
    }
}

/// A point of order `r` times a scalar that is an injective function of `bits`, two bits a step.
/// The sum is `a + b·λ` times the point, with `2 ≤ a, b < 2^67`: far too short to wrap around `r`.
/// (Algorithm 1 of Bowe, Grigg and Hopwood, ePrint 2019/1021.)
pub(super) fn times_weight(builder: &mut Builder, point: &Point, bits: &[Num]) -> Point {
    let start = Point {
        x: &point.x * ZETA.square(),
        y: -&point.y,
    }
    .double(builder);
    bits.as_chunks()
        .0
        .iter()
        .fold(start, |sum, [sign, rotate]| {
            let y = point.signed_by(builder, sign).y;
            let term = Point {
                x: builder.select(rotate, &(&point.x * ZETA), &point.x),
                y,
            };
            sum.double_and_add(builder, &term)
        })
}

/// [`times_weight`] outside the circuit.
pub(super) fn native_times_weight(point: G1Affine, bits: &[Num]) -> G1Projective {
    let rotated = G1Affine::new_unchecked(point.x * ZETA, point.y);
    bits.as_chunks()
        .0
        .iter()
        .fold((point + rotated).double(), |sum, [sign, rotate]| {
            let term = if rotate.value == Field::ONE {
                rotated
            } else {
                point
            };
            sum.double()
                + if sign.value == Field::ONE {
                    term
                } else {
                    -term
                }
        })
}

/// The lookup tables of [`generator_times`], one for each window of three bits.
///
/// Window `w` holds `(digit + 2)·8^w` times the generator, so that no entry is the identity. The
/// last window has one bit, and also subtracts the twos that the others have added.
static WINDOWS: LazyLock<Vec<Vec<G1Affine>>> = LazyLock::new(|| {
    let (mut unit, mut offset) = (G1Affine::generator().into_group(), G1Projective::ZERO);
    let mut windows = Vec::new();
    for _ in 0..BLINDING_BITS / 3 {
        let multiples: Vec<_> =
            std::iter::successors(Some(unit.double()), |last| Some(*last + unit))
                .take(8)
                .collect();
        windows.push(G1Projective::normalize_batch(&multiples));
        (unit, offset) = (multiples[6], offset + multiples[0]);
    }
    windows.push(G1Projective::normalize_batch(&[-offset, unit - offset]));
    windows
});

/// Selects the entry of a constant `table` that one or three `bits` index.
fn lookup(builder: &mut Builder, table: &[G1Affine], bits: &[Num]) -> Point {
    let both = bits.get(1).map(|second| builder.mul(&bits[0], second));
    let mut coordinate = |of: fn(&G1Affine) -> Field| {
        let values: Vec<_> = table.iter().map(of).collect();
        let Some(both) = &both else {
            return &bits[0] * (values[1] - values[0]) + values[0];
        };
        let half = |v: &[Field]| {
            Num::combine([
                (v[1] - v[0], &bits[0]),
                (v[2] - v[0], &bits[1]),
                (v[3] - v[2] - v[1] + v[0], both),
            ]) + v[0]
        };
        builder.select(&bits[2], &half(&values[4..]), &half(&values[..4]))
    };
    Point {
        x: coordinate(|point| point.x),
        y: coordinate(|point| point.y),
    }
}

/// `b` times the generator, for the [`BLINDING_BITS`] bits of `b`. Each window's entries exceed the
/// sum of all windows before it, until the last two, which may wrap around `r` and are checked.
pub(crate) fn generator_times(builder: &mut Builder, bits: &[Num]) -> Point {
    assert_eq!(bits.len(), BLINDING_BITS);
    let terms: Vec<_> = WINDOWS
        .iter()
        .zip(bits.chunks(3))
        .map(|(table, bits)| lookup(builder, table, bits))
        .collect();
    let (below_order, last_two) = terms[1..].split_at(terms.len() - 3);
    let sum = below_order.iter().fold(terms[0].clone(), |sum, term| {
        sum.add_distinct(builder, term)
    });
    last_two
        .iter()
        .fold(sum, |sum, term| sum.add(builder, term))
}

#[cfg(test)]
mod tests {
    use ark_ff::{BigInt, UniformRand};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn products_equal_arkworks_and_no_hint_is_free() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let ones = BigInt([u64::MAX, u64::MAX, u64::MAX, u64::MAX >> 4]);
        let mut messages = vec![ones, BigInt::one() << 251, BigInt::one() << 188];
        messages.extend((0..4).map(|_| Scalar::rand(rng).into_bigint() & ones));
        for message in messages {
            let (base, blinding, mut builder) =
                (G1Affine::rand(rng), Scalar::rand(rng), Builder::recording());
            let point = in_subgroup(&mut builder, base);
            let bits = builder.bits_of(&message, MESSAGE_BITS);
            assert_eq!(
                times_message(&mut builder, &point, &bits).value(),
                base.mul_bigint(message)
            );
            let weight = &bits[..WEIGHT_BITS];
            assert_eq!(
                times_weight(&mut builder, &point, weight).value(),
                native_times_weight(base, weight)
            );
            let bits = builder.bits_of(&blinding.into_bigint(), BLINDING_BITS);
            assert_eq!(
                generator_times(&mut builder, &bits).value(),
                G1Affine::generator() * blinding
            );
            assert_eq!(builder.satisfied_and_rigid(), (true, true));
        }
    }

    /// Here the merged step would add a point to itself, and leave its slope to the prover.
    #[test]
    fn a_message_with_64_leading_zeros_is_unsatisfiable() {
        let mut builder = Builder::recording();
        let point = in_subgroup(&mut builder, G1Affine::generator());
        let bits = builder.bits_of(&(BigInt::<4>::one() << 187), MESSAGE_BITS);
        times_message(&mut builder, &point, &bits);
        assert!(!builder.satisfied_and_rigid().0);
    }

    #[test]
    fn attack_04_points_outside_the_subgroup_are_unsatisfiable() {
        let small =
            [(-1, 0), (0, 1), (2, 3)].map(|(x, y)| G1Affine::new_unchecked(x.into(), y.into()));
        let shifted = small.map(|point| (point + G1Affine::generator()).into_affine());
        for point in small.into_iter().chain(shifted).chain([G1Affine::zero()]) {
            let mut builder = Builder::recording();
            in_subgroup(&mut builder, point);
            assert!(!builder.satisfied_and_rigid().0);
        }
    }
}
