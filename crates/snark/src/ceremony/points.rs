//! Lists of points: their file, and the random combinations and pairings that check them.
//!
//! A file is a fixed header, followed by points that are encoded as in a proof. The file holds no
//! counts, so its reader must know how many points to expect.

use ark_ec::{AffineRepr, CurveGroup, short_weierstrass::Affine};
use ark_ff::Field;
use rand::Rng;
use rayon::prelude::*;

use super::{Fault, require};
use crate::Scalar;
use crate::curve::{Fq6, G1Affine, G2Affine, Group};
use crate::msm::msm;
use crate::pairing::pairing_product;
use crate::proof::{POINT_BYTES, decode_point, encode_point};

const MAGIC: &[u8; 16] = b"paxpay points 1\n";

pub(super) const fn file_bytes(points: usize) -> usize {
    MAGIC.len() + points * POINT_BYTES
}

/// Writes a file with the lists in `first`, and then those in `second`. The two may be of different
/// groups.
pub(super) fn encode<A: Group, B: Group>(
    first: &[&[Affine<A>]],
    second: &[&[Affine<B>]],
) -> Vec<u8> {
    fn append<G: Group>(file: &mut Vec<u8>, points: &[Affine<G>]) {
        let start = file.len();
        file.resize(start + points.len() * POINT_BYTES, 0);
        file[start..]
            .par_chunks_mut(POINT_BYTES)
            .zip(points)
            .for_each(|(slot, point)| {
                slot.iter_mut()
                    .zip(encode_point(point))
                    .for_each(|(slot, byte)| *slot = byte);
            });
    }
    let count = first
        .iter()
        .map(|list| list.len())
        .chain(second.iter().map(|list| list.len()))
        .sum();
    let mut file = Vec::with_capacity(file_bytes(count));
    file.extend(MAGIC);
    first.iter().for_each(|list| append(&mut file, list));
    second.iter().for_each(|list| append(&mut file, list));
    file
}

pub(super) struct Reader<'a>(&'a [[u8; POINT_BYTES]]);

impl<'a> Reader<'a> {
    pub(super) fn new(file: &'a [u8], length: usize) -> Result<Self, Fault> {
        require(file.len() == length, Fault::Format)?;
        Ok(Self(
            file.strip_prefix(MAGIC).ok_or(Fault::Format)?.as_chunks().0,
        ))
    }

    pub(super) fn list<G: Group>(&mut self, count: usize) -> Result<Vec<Affine<G>>, Fault> {
        let list = self.0.split_off(..count).ok_or(Fault::Format)?;
        let mut points = vec![Affine::zero(); count];
        let decode =
            |(point, bytes): (&mut Affine<G>, _)| decode_point(bytes).map(|found| *point = found);
        points
            .par_iter_mut()
            .zip(list)
            .try_for_each(decode)
            .ok_or(Fault::OffCurve)?;
        Ok(points)
    }

    pub(super) fn point<G: Group>(&mut self) -> Result<Affine<G>, Fault> {
        decode_point(self.0.split_off_first().ok_or(Fault::Format)?).ok_or(Fault::OffCurve)
    }
}

/// Fresh random weights of 128 bits. A wrong point of the subgroup goes unnoticed in a combination
/// with these weights with a chance of 2^-128.
pub(super) fn weights(count: usize) -> Vec<Scalar> {
    let rng = &mut rand::thread_rng();
    (0..count)
        .map(|_| Scalar::from(rng.r#gen::<u128>()))
        .collect()
}

/// `Σ weight·point`, over the shorter of the two lists.
pub(super) fn combine<'a, G: Group>(
    points: impl IntoIterator<Item = &'a Affine<G>>,
    weights: impl IntoIterator<Item = &'a Scalar>,
) -> Affine<G> {
    msm(points.into_iter().zip(weights), &|_| ()).into_affine()
}

/// Whether `b = k·a` and `d = k·c` for one and the same `k`, and none of the points is the
/// identity.
pub(super) fn same_ratio([a, b]: [G1Affine; 2], [c, d]: [G2Affine; 2]) -> bool {
    !a.is_zero() && pairing_product(&[(a, d), (-b, c)]) == Ok(Fq6::ONE)
}
