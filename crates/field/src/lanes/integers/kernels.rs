//! Modular arithmetic on limbs of 52 bits.

use super::vector::{LaneKernel, Vector};
use super::{BITS, MASK, Modulus};
use crate::lanes::{Blank, Row};

/// Propagates the carries through `limbs`, and writes every row of `result`. The limbs may be
/// negative, with an absolute value below `2^62`, but the number that they make must be
/// non-negative and fit the limbs in use.
#[inline(always)]
fn write_carried<V: Vector, M: Modulus<N>, const N: usize>(limbs: &[V; N], result: &mut Blank<N>) {
    let mut carry = V::splat(0);
    for index in 0..M::USED {
        let sum = limbs[index].add(carry);
        carry = sum.shift_right(BITS);
        result[index].write(sum.and(V::splat(MASK)).row());
    }
    for unused in &mut result[M::USED..] {
        unused.write(V::splat(0).row());
    }
}

/// The sum of up to three products `a·b` by Montgomery's method, one limb of each `a` at a time. The
/// result is below 1.11 times the modulus.
pub(super) struct Multiply<'a, const N: usize, const TERMS: usize>(
    pub(super) &'a [[&'a [Row; N]; 2]; TERMS],
);

/// One limb of `a`, shifted up. Reducing by these limbs divides by a higher power of two than
/// arkworks' words do, and the shift makes up the difference.
#[inline(always)]
fn shifted_limb<V: Vector, M: Modulus<N>, const N: usize>(a: &[Row; N], index: usize) -> V {
    let limb = V::load(&a[index]).shift_left(M::EXCESS);
    match index {
        0 => limb,
        _ => limb.add(V::load(&a[index - 1]).shift_right(BITS - M::EXCESS)),
    }
}

impl<const N: usize, const TERMS: usize> LaneKernel<N> for Multiply<'_, N, TERMS> {
    #[inline(always)]
    fn run<V: Vector, M: Modulus<N>>(&self, result: &mut Blank<N>) {
        let (zero, [a, b]) = (V::splat(0), self.0[0]);
        // A sum gets at most 120 halves of products, so it stays below 2^59.
        let mut sums = [zero; N];
        for row in 0..M::USED {
            let mut top = zero;
            for [a, b] in &self.0[1..] {
                let limb = shifted_limb::<V, M, N>(a, row);
                for index in 0..M::USED {
                    let other = V::load(&b[index]);
                    sums[index] = sums[index].add_low(limb, other);
                    match index + 1 < M::USED {
                        true => sums[index + 1] = sums[index + 1].add_high(limb, other),
                        false => top = top.add_high(limb, other),
                    }
                }
            }

            let limb = shifted_limb::<V, M, N>(a, row);
            let (mut other, mut modulus) = (V::load(&b[0]), V::splat(M::LIMBS[0]));
            let lowest = sums[0].add_low(limb, other);
            let multiple = zero.add_low(lowest, V::splat(M::MINUS_INVERSE));
            let carry = lowest.add_low(multiple, modulus).shift_right(BITS);
            for index in 1..M::USED {
                let sum = sums[index].add_high(limb, other);
                other = V::load(&b[index]);
                let sum = sum.add_low(limb, other).add_high(multiple, modulus);
                modulus = V::splat(M::LIMBS[index]);
                sums[index - 1] = sum.add_low(multiple, modulus);
            }
            sums[M::USED - 1] = top.add_high(limb, other).add_high(multiple, modulus);
            sums[0] = sums[0].add(carry);
        }
        write_carried::<V, M, N>(&sums, result);
    }
}

/// A linear combination with small factors. A multiple of the modulus is subtracted, which leaves
/// the result between 0.5 and 1.5 times the modulus, give or take 0.02. The highest limb is enough
/// to find that multiple.
pub(super) struct Mix<'a, const N: usize, const TERMS: usize>(
    pub(super) &'a [(Row, &'a [Row; N]); TERMS],
);

impl<const N: usize, const TERMS: usize> LaneKernel<N> for Mix<'_, N, TERMS> {
    #[inline(always)]
    fn run<V: Vector, M: Modulus<N>>(&self, result: &mut Blank<N>) {
        let mut limbs = [V::splat(0); N];
        for (factors, rows) in self.0 {
            for index in 0..M::USED {
                limbs[index] = limbs[index].add(V::load(factors).mul(V::load(&rows[index])));
            }
        }
        let minus_reciprocal = const { ((1 << BITS) / M::LIMBS[M::USED - 1]).wrapping_neg() };
        let one_and_a_half = V::splat(3 << (BITS - 1));
        let multiple = limbs[M::USED - 1]
            .mul(V::splat(minus_reciprocal))
            .add(one_and_a_half)
            .shift_right(BITS);
        for (limb, modulus) in limbs.iter_mut().zip(M::LIMBS) {
            *limb = limb.add(multiple.mul(V::splat(modulus)));
        }
        write_carried::<V, M, N>(&limbs, result);
    }
}
