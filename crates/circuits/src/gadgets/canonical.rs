//! Extracts the low bits of a field element.
//!
//! Some elements have two decompositions into bits, the second of which adds the modulus. The
//! gadget accepts only the canonical one, or a prover could choose between two messages for one
//! digest.

use ark_ff::{BigInt, Field as _, PrimeField};
use paxpay_protocol::Field;
use paxpay_protocol::hashes::{MESSAGE_BITS, bit_range};

use crate::builder::Builder;
use crate::num::Num;

pub(crate) const FIELD_BITS: usize = Field::MODULUS_BIT_SIZE as usize;
/// How many top bits of a decomposition must be strictly below those of the modulus. That check is
/// far cheaper than a full comparison.
///
/// One digest in 2^63 ties with the modulus, and cannot be proved. No money is stranded by this,
/// because a coin must pass the same check when it is created.
const COMPARED_BITS: usize = 64;

/// The low [`MESSAGE_BITS`] of `value`.
pub(crate) fn low_bits(builder: &mut Builder, value: &Num) -> Vec<Num> {
    low_bits_from_hint(builder, value, &value.value.into_bigint())
}

fn low_bits_from_hint(builder: &mut Builder, value: &Num, integer: &BigInt<6>) -> Vec<Num> {
    let mut bits = builder.bits_of(integer, FIELD_BITS);
    builder.enforce_equal(&Num::from_bits(&bits), value);
    let top_of_modulus = bit_range(-Field::ONE, FIELD_BITS - COMPARED_BITS, COMPARED_BITS);
    let slack = Num::constant(top_of_modulus - Field::ONE)
        - Num::from_bits(&bits[FIELD_BITS - COMPARED_BITS..]);
    builder.decompose(&slack, COMPARED_BITS);
    bits.truncate(MESSAGE_BITS);
    bits
}

#[cfg(test)]
mod tests {
    use ark_ff::BigInteger;

    use super::*;

    #[test]
    fn attack_05_a_digest_has_no_second_bit_decomposition() {
        for value in [
            Field::from(0u8),
            Field::from(77u8),
            paxpay_protocol::hashes::power_of_two(370),
        ] {
            let mut unreduced = value.into_bigint();
            unreduced.add_with_carry(&Field::MODULUS);
            assert!(unreduced.num_bits() as usize <= FIELD_BITS);
            for (hint, valid) in [(value.into_bigint(), true), (unreduced, false)] {
                let mut builder = Builder::recording();
                let value = builder.input(value);
                low_bits_from_hint(&mut builder, &value, &hint);
                assert_eq!(builder.satisfied_and_rigid(), (valid, true));
            }
        }
    }
}
