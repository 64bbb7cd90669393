//! Proofs and the strict encoding of points.

use ark_bw6_761::BW6_761;
use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::{BigInt, PrimeField};
use paxpay_field::Fq761 as Fq;

use crate::Error;
use crate::curve::{G1, G1Affine, G2, G2Affine, Group};

pub(crate) const POINT_BYTES: usize = 192;

pub(crate) fn limbs_from_bytes<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let words = bytes.as_chunks::<8>().0;
    std::array::from_fn(|i| u64::from_le_bytes(words[i]))
}

/// Encodes a point as `x` and then `y`, little-endian, with no flags.
pub(crate) fn encode_point<G: Group>(point: &Affine<G>) -> impl Iterator<Item = u8> + use<G> {
    [point.x, point.y]
        .into_iter()
        .flat_map(|coordinate| coordinate.into_bigint().0)
        .flat_map(u64::to_le_bytes)
}

/// Decodes a point, where (0, 0) is the identity. Returns `None` unless both coordinates are below
/// the modulus and the point is on the curve.
pub(crate) fn decode_point<G: Group>(bytes: &[u8; POINT_BYTES]) -> Option<Affine<G>> {
    let coordinate = |bytes| Fq::from_bigint(BigInt(limbs_from_bytes(bytes)));
    let (x, y) = bytes.split_at(POINT_BYTES / 2);
    Some(Affine::new_unchecked(coordinate(x)?, coordinate(y)?)).filter(Affine::is_on_curve)
}

/// Whether the point is on its curve and in the prime-order subgroup.
pub(crate) fn is_inside<G: Group>(point: &Affine<G>) -> bool {
    point.is_on_curve() && point.is_in_correct_subgroup_assuming_on_curve()
}

/// A Groth16 proof whose points lie on their curves. [`Verifier`](crate::Verifier) deals with any
/// point outside its subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    pub(crate) a: G1Affine,
    pub(crate) b: G2Affine,
    pub(crate) c: G1Affine,
}

impl Proof {
    /// Length of the encoding. Points are uncompressed, which spares verifiers three square roots.
    pub const BYTES: usize = 3 * POINT_BYTES;

    fn new(a: G1Affine, b: G2Affine, c: G1Affine) -> Option<Self> {
        (!a.is_zero() && !b.is_zero() && !c.is_zero()).then_some(Self { a, b, c })
    }

    /// The encoding: `A`, `B`, `C`.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = encode_point(&self.a)
            .chain(encode_point(&self.b))
            .chain(encode_point(&self.c));
        std::array::from_fn(|_| bytes.next().unwrap_or_default())
    }

    /// Decodes strictly, refusing the identity.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        let points = bytes.as_chunks().0;
        let decode = || {
            Self::new(
                decode_point(&points[0])?,
                decode_point(&points[1])?,
                decode_point(&points[2])?,
            )
        };
        decode().ok_or(Error::Encoding("proof"))
    }

    /// Whether `A`, `B` and `C` all lie in the groups of prime order.
    ///
    /// A verifier need not check this, since it ignores any part of a point outside the group. A
    /// prover must check it, because a hostile proving key can write the witness into such a part,
    /// where anyone can read it.
    pub fn is_in_subgroups(&self) -> bool {
        is_inside(&self.a) && is_inside(&self.b) && is_inside(&self.c)
    }

    /// The same proof as ark-groth16's type.
    pub fn to_ark(&self) -> ark_groth16::Proof<BW6_761> {
        ark_groth16::Proof {
            a: G1::to_stock(&self.a),
            b: G2::to_stock(&self.b),
            c: G1::to_stock(&self.c),
        }
    }

    /// Takes one of ark-groth16's proofs, with the checks of [`Proof::from_bytes`].
    pub fn from_ark(proof: &ark_groth16::Proof<BW6_761>) -> Result<Self, Error> {
        Self::new(
            G1::from_stock(&proof.a),
            G2::from_stock(&proof.b),
            G1::from_stock(&proof.c),
        )
        .filter(|proof| proof.a.is_on_curve() && proof.b.is_on_curve() && proof.c.is_on_curve())
        .ok_or(Error::Encoding("proof"))
    }
}
