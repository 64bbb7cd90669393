//! Halving scalars by the curve's endomorphism, which multiplies a point of the prime-order
//! subgroup by λ.

use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{BigInteger, PrimeField};

use super::buckets::Integer;
use crate::Scalar;
use crate::curve::Group;

/// The width of one half of a split scalar: an absolute value below 2^191, and a sign.
pub(super) const HALF_BITS: usize = 192;

fn negated_if(is_negated: bool, number: Integer) -> Integer {
    let mut opposite = Integer::zero();
    opposite.sub_with_borrow(&number);
    if is_negated { opposite } else { number }
}

/// Whether a number in two's complement is negative, and its absolute value.
pub(super) fn sign_and_size(number: &Integer) -> (bool, Integer) {
    let is_negative = number.0[5] >> 63 == 1;
    (is_negative, negated_if(is_negative, *number))
}

/// `size·2^384 / r`, by long division.
fn ratio_to_order(size: Integer) -> Integer {
    let (mut rest, mut ratio) = (size, Integer::zero());
    for _ in 0..384 {
        rest.mul2();
        ratio.mul2();
        if rest >= Scalar::MODULUS {
            rest.sub_with_borrow(&Scalar::MODULUS);
            ratio.0[0] |= 1;
        }
    }
    ratio
}

/// Writes a scalar as `low + high·λ`. arkworks' routine would leave secrets on the heap.
///
/// The pairs that stand for zero form a lattice. Adding a multiple of each of its two short vectors to
/// `(scalar, 0)` brings that close to the origin.
pub(super) struct Splitter {
    /// Each vector, and the multiple to add as a fraction of the scalar, in units of `2^-384`.
    vectors: [([Integer; 2], Integer); 2],
}

impl Splitter {
    pub(super) fn new<G: Group>() -> Self {
        let [a, b, c, d] = G::Stock::SCALAR_DECOMP_COEFFS;
        let vector = |coordinates: [(bool, Integer); 2], is_positive: bool| {
            coordinates.map(|(sign, size)| negated_if(sign != is_positive, size))
        };
        let vectors = [
            (vector([a, b], !d.0), ratio_to_order(d.1)),
            (vector([c, d], b.0), ratio_to_order(b.1)),
        ];
        Self { vectors }
    }

    /// `low` and `high`, in two's complement. A short scalar, or the opposite of one, stays short.
    pub(super) fn halves(&self, scalar: &Scalar) -> [Integer; 2] {
        let (mut size, mut opposite) = (scalar.into_bigint(), Scalar::MODULUS);
        opposite.sub_with_borrow(&size);
        let is_negative = opposite < size;
        size = size.min(opposite);
        let mut halves = [size, Integer::zero()];
        for (vector, ratio) in &self.vectors {
            let multiple = size.mul_high(ratio);
            for (half, coordinate) in halves.iter_mut().zip(vector) {
                half.add_with_carry(&multiple.mul_low(coordinate));
            }
        }
        halves.map(|half| negated_if(is_negative, half))
    }
}
