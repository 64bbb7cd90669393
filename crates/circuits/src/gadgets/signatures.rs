//! Signature checks: the committee's signatures on spent coins, and the Schnorr signature on a
//! verdict.
//!
//! All the coins of a request are checked in one pairing equation. Coin `i` has the message `m_i`,
//! the signature `(s1_i, s2_i)` and the weight `w_i`, and the committee's key is `(X, Y)`. The
//! equation is `e(Σ w_i·s1_i, X) · e(Σ w_i·m_i·s1_i, Y) = e(S, g2)`, where an honest `S` is
//! `Σ w_i·s2_i`.
//!
//! The weights are hashed from every first point and message. The pairs `(Σ w·s1, Σ w·m·s1)` for
//! which a prover can know `S` form the linear span of the signatures that it was given, so if one
//! `(s1_i, m_i·s1_i)` lies outside that span, the sum does too, except for one weight in 2^128. So
//! second points need be neither hashed nor witnessed. `S` needs no subgroup check, since the
//! pairing ignores any part of it outside the subgroup.
//!
//! Relation 1 hashes only the x of each first point. A prover can negate such a point without
//! changing the weights, though the point stays inside or outside the span. Together with the
//! second way to split some hashes into bits, that gives a prover at most 2^7 tries per hash. A
//! sweep's many inputs would give far more, so relation 2 hashes y too, which leaves at most 2^8.

use ark_bls12_377::{G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::PrimeField;
use paxpay_blindsig::{PublicKey, Scalar};
use paxpay_protocol::CircuitTags;
use paxpay_protocol::poseidon::Domain;

use super::canonical::{FIELD_BITS, low_bits};
use super::hashes::{compress, tagged};
use super::pairing::enforce_product_is_one;
use super::point::Point;
use super::poseidon::{hash, squeeze};
use super::scalar_mul::{
    BLINDING_BITS, WEIGHT_BITS, generator_times, in_subgroup, native_times_weight, times_message,
    times_weight,
};
use crate::builder::Builder;
use crate::hashing::Hashing;
use crate::num::Num;

const WEIGHTS_PER_SEED: usize = FIELD_BITS / WEIGHT_BITS;

/// The most variables that checking this many signatures allocates.
pub(crate) const fn most_variables(signatures: usize) -> usize {
    8192 + 5120 * signatures
}

/// Hashes the transcript to the seeds that the weights are cut from. Poseidon gives all the seeds
/// at once. MiMC gives only the first, and [`weights`] hashes each further seed from the one
/// before.
fn first_seeds(
    builder: &mut Builder,
    hashing: Hashing,
    transcript: &[&Num],
    weights: usize,
) -> Vec<Num> {
    match hashing {
        Hashing::Mimc(circuit) => vec![tagged(
            builder,
            CircuitTags::of(circuit).weights,
            transcript,
        )],
        Hashing::Poseidon => squeeze(
            builder,
            Domain::Weights,
            transcript,
            weights.div_ceil(WEIGHTS_PER_SEED),
        ),
    }
}

/// Cuts the bits of `count` weights from the seeds. A seed's bits need not be canonical, because
/// its second decomposition only gives the prover one more try.
fn weights(builder: &mut Builder, mut seeds: Vec<Num>, count: usize) -> Vec<Vec<Num>> {
    let mut weights = Vec::new();
    for place in 0..count.div_ceil(WEIGHTS_PER_SEED) {
        if place == seeds.len() {
            seeds.push(compress(builder, &seeds[place - 1], &Num::constant(0)));
        }
        let bits = builder.decompose(&seeds[place], FIELD_BITS);
        weights.extend(bits.chunks_exact(WEIGHT_BITS).map(<[Num]>::to_vec));
    }
    weights.truncate(count);
    weights
}

/// Enforces that the committee signed each coin digest. The first signature needs no random weight,
/// and has the weight one.
pub(crate) fn enforce_signed(
    builder: &mut Builder,
    committee: &PublicKey,
    hashing: Hashing,
    signed: &[(Num, [G1Affine; 2])],
) {
    let firsts: Vec<_> = signed
        .iter()
        .map(|(_, [first, _])| in_subgroup(builder, *first))
        .collect();
    let mut transcript = Vec::new();
    for ((digest, _), first) in signed.iter().zip(&firsts) {
        transcript.extend([digest, &first.x]);
        if let Hashing::Poseidon = hashing {
            transcript.push(&first.y);
        }
    }
    let seeds = match signed.len() - 1 {
        0 => Vec::new(),
        count => first_seeds(builder, hashing, &transcript, count),
    };

    let times_digest = |builder: &mut Builder, point: &Point, digest: &Num| {
        let message = low_bits(builder, digest);
        times_message(builder, point, &message)
    };
    let (mut with_x, mut second) = (firsts[0].clone(), signed[0].1[1].into_group());
    let mut with_y = times_digest(builder, &with_x, &signed[0].0);
    for (i, weight) in (1..).zip(weights(builder, seeds, signed.len() - 1)) {
        let weighted = times_weight(builder, &firsts[i], &weight);
        with_x = with_x.add(builder, &weighted);
        with_y = times_digest(builder, &weighted, &signed[i].0).add(builder, &with_y);
        second += native_times_weight(signed[i].1[1], &weight);
    }
    let second = Point::on_curve(builder, second.into_affine());
    let (x, y) = committee.points();
    enforce_product_is_one(
        builder,
        [
            (&with_x, x),
            (&with_y, y),
            (&second, -G2Affine::generator()),
        ],
    );
}

/// Enforces a Schnorr signature on BLS12-377's G1: `s·G = R + e·key`, where `e` is hashed from `R`,
/// the key and the message.
///
/// `key` may be any pair of numbers. This enforces that it is a point of prime order, because
/// anyone could sign for a key of small order. `R` needs no such check, because the equation then
/// puts it in the subgroup.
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
