//! Halving scalars by the curve's endomorphism, which multiplies a point of the prime-order
//! subgroup by λ.

use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{BigInteger, PrimeField};

use super::buckets::Integer;
use crate::Scalar;
use crate::curve::Group;

/// The width of one half of a split scalar: an absolute value below 2^191, and a sign.
pub(super) const HALF_BITS: usize = 192;

pub(super) fn sign_and_size(scalar: &Scalar) -> (bool, Scalar) {
    let negative = scalar.into_bigint() > Scalar::MODULUS_MINUS_ONE_DIV_TWO;
    (negative, if negative { -*scalar } else { *scalar })
}

/// Writes a scalar as `low + high·λ`. arkworks' routine would leave secrets on the heap.
pub(super) struct Splitter {
    /// For the second coordinate `n` of each basis vector of the lattice: `|n|` and `|n|·2^384 /
    /// r`.
    basis: [(Scalar, Integer); 2],
    same_signs: bool,
    lambda: Scalar,
}

impl Splitter {
    pub(super) fn new<G: Group>() -> Self {
        let with_ratio = |size: Integer| {
            let (mut rest, mut ratio) = (size, Integer::zero());
            for _ in 0..384 {
                rest.mul2();
                ratio.mul2();
                if rest >= Scalar::MODULUS {
                    rest.sub_with_borrow(&Scalar::MODULUS);
                    ratio.0[0] |= 1;
                }
            }
            (Scalar::new(size), ratio)
        };
        let [_, first, _, second] = G::Stock::SCALAR_DECOMP_COEFFS;
        let basis = [first.1, second.1].map(with_ratio);
        Self {
            basis,
            same_signs: first.0 == second.0,
            lambda: G::Stock::LAMBDA,
        }
    }

    pub(super) fn halves(&self, scalar: &Scalar) -> [Scalar; 2] {
        let (negative, size) = sign_and_size(scalar);
        let [first, second] = self
            .basis
            .map(|(_, ratio)| Scalar::new(size.into_bigint().mul_high(&ratio)));
        let high = first * self.basis[1].0 - second * self.basis[0].0;
        let high = if self.same_signs { high } else { -high };
        [size - high * self.lambda, high].map(|half| if negative { -half } else { half })
    }
}
