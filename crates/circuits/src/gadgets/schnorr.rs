//! A Schnorr signature on BLS12-377's G1: `s·G = R + e·key`, where `e` is hashed from the rest.

use ark_bls12_377::G1Affine;
use ark_ff::PrimeField;
use paxpay_blindsig::Scalar;
use paxpay_protocol::poseidon::Domain;

use super::canonical::low_bits;
use super::point::Point;
use super::poseidon::hash;
use super::scalar_mul::{BLINDING_BITS, generator_times, in_subgroup, times_message};
use crate::builder::Builder;
use crate::num::Num;

/// `key` may be any pair of numbers. It is shown to have prime order, because for a key of small
/// order anyone could sign. `R` needs no such check: the equation gives it.
pub(crate) fn enforce_schnorr(
    builder: &mut Builder,
    key: &Point,
    (commitment, response): (G1Affine, Scalar),
    message: [&Num; 2],
) {
    in_subgroup(builder, key.value()).enforce_equal(builder, key);
    let commitment = Point::on_curve(builder, commitment);
    let inputs = [
        &commitment.x,
        &commitment.y,
        &key.x,
        &key.y,
        message[0],
        message[1],
    ];
    let challenge = hash(builder, Domain::Verdict, &inputs);
    let challenge = low_bits(builder, &challenge);
    let response = builder.bits_of(&response.into_bigint(), BLINDING_BITS);
    let expected = generator_times(builder, &response);
    times_message(builder, key, &challenge)
        .add(builder, &commitment)
        .enforce_equal(builder, &expected);
}
