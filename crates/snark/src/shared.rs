//! Proving with helpers, which compute a proof's sums and each see only a random share of the
//! witness. This module is for PaxPay's own crates.
//!
//! The sums are linear in the assignment and the quotient. So both are split into additive shares,
//! and the helpers' sums add up to the prover's. The public inputs are shared too, since they would
//! show a helper which transfer it had served.

use std::sync::atomic::AtomicBool;

use ark_ec::CurveGroup;
use ark_ff::{BigInt, PrimeField};
use rand::RngCore;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::curve::{G1Affine, G2Affine};
use crate::fourier::{Values, quotient};
use crate::proof::{POINT_BYTES, decode_point, encode_point, is_inside, limbs_from_bytes};
use crate::prover::{Sums, evaluations};
use crate::{Error, Matrices, Proof, ProvingKey, Scalar, VerifyingKey};

const SCALAR_BYTES: usize = 48;

/// What one helper is given. All the shares together give away the witness.
pub enum Share {
    /// A seed, from which the helper derives its values.
    Seed(Zeroizing<[u8; 32]>),
    /// A value for each variable and then for each coefficient of the quotient. Each is 48 bytes,
    /// little-endian, and is the value times 2^384.
    Values(Zeroizing<Vec<u8>>),
}

fn decode(bytes: &[u8; SCALAR_BYTES]) -> Option<Scalar> {
    let number = BigInt(limbs_from_bytes(bytes));
    (number < Scalar::MODULUS).then_some(Scalar::new_unchecked(number))
}

/// Expands a seed to uniform scalars. Each 48 bytes of the seed's stream are cut to 377 bits, and
/// are skipped if they are not below the modulus.
fn expand(seed: &[u8; 32]) -> impl Iterator<Item = Scalar> {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("paxpay 2026 helper share"));
    let mut stream = Zeroizing::new(hasher.update(seed).finalize_xof());
    let candidates = std::iter::repeat_with(move || {
        // The hash is several times as fast when it is read in long pieces.
        let mut block = Zeroizing::new([[0; SCALAR_BYTES]; 64]);
        stream.fill(block.as_flattened_mut());
        block.each_mut().map(|bytes| {
            bytes[SCALAR_BYTES - 1] &= 1;
            decode(bytes)
        })
    });
    candidates.flatten().flatten()
}

/// The number of values in a share: one per variable, and one per coefficient of the quotient
/// except the highest, which is always zero.
fn share_length(matrices: &Matrices) -> Result<usize, Error> {
    Ok(matrices.variables + matrices.domain()?.size() - 1)
}

/// Splits the assignment and its quotient into a fresh share for each of `helpers`, who must be two
/// or more. Every share but the last is just a seed.
pub fn split(
    matrices: &Matrices,
    assignment: &[Scalar],
    helpers: usize,
    rng: &mut dyn RngCore,
) -> Result<Vec<Share>, Error> {
    if helpers < 2 {
        return Err(Error::Mismatch("a single helper"));
    }
    let quotient = quotient(&matrices.domain()?, evaluations(matrices, assignment)?)?;
    let mut rest = Zeroizing::new([assignment, &quotient[..quotient.len() - 1]].concat());
    let mut shares = Vec::new();
    for _ in 1..helpers {
        let mut seed = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        rest.iter_mut()
            .zip(expand(&seed))
            .for_each(|(rest, value)| *rest -= value);
        shares.push(Share::Seed(seed));
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(SCALAR_BYTES * rest.len()));
    rest.iter()
        .for_each(|value| bytes.extend(value.0.0.map(u64::to_le_bytes).as_flattened()));
    shares.push(Share::Values(bytes));
    Ok(shares)
}

/// One helper's three sums, all in their groups.
pub struct Part(G1Affine, G2Affine, G1Affine);

impl Part {
    /// Decodes strictly. The error is [`Error::PoisonedKey`] if a point lies outside its group,
    /// since a helper could use such a point to mark the proof.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let decode = || match bytes.as_chunks::<POINT_BYTES>() {
            ([a, b, c], []) => Some(Self(decode_point(a)?, decode_point(b)?, decode_point(c)?)),
            _ => None,
        };
        let part = decode().ok_or(Error::Encoding("part of a proof"))?;
        let is_sound = is_inside(&part.0) && is_inside(&part.1) && is_inside(&part.2);
        is_sound.then_some(part).ok_or(Error::PoisonedKey)
    }
}

/// Does a helper's work on its share, on all cores. Returns the encoding of a [`Part`], which has
/// the same layout as a proof.
pub fn sum_share(key: &ProvingKey, share: &Share) -> Result<Vec<u8>, Error> {
    let length = share_length(&key.matrices)?;
    let values: Values = Zeroizing::new(match share {
        Share::Seed(seed) => expand(seed).take(length).collect(),
        Share::Values(bytes) if bytes.len() == SCALAR_BYTES * length => {
            let values = bytes.as_chunks().0.par_iter().map(decode);
            values
                .collect::<Option<_>>()
                .ok_or(Error::Encoding("share"))?
        }
        Share::Values(_) => return Err(Error::Mismatch("the share")),
    });
    let (assignment, quotient) = values.split_at(key.matrices.variables);
    let sums = key.sums(
        assignment,
        || Ok(quotient.to_vec().into()),
        &|_| (),
        &AtomicBool::new(false),
    )?;
    let a = sums.a.into_affine();
    let b = sums.b.into_affine();
    let c = sums.c.into_affine();
    Ok(encode_point(&a)
        .chain(encode_point(&b))
        .chain(encode_point(&c))
        .collect())
}

/// Adds the helpers' parts up to a proof, with fresh randomness. The proof is valid only if every
/// helper computed its part correctly, so the caller must verify it. No helper can tell a valid
/// result from any other valid proof.
pub fn assemble(key: &VerifyingKey, parts: &[Part], rng: &mut dyn RngCore) -> Result<Proof, Error> {
    let sums = Sums {
        a: parts.iter().map(|part| part.0).sum(),
        b: parts.iter().map(|part| part.1).sum(),
        c: parts.iter().map(|part| part.2).sum(),
    };
    sums.into_proof(key, rng)?.unless_leaky()
}
