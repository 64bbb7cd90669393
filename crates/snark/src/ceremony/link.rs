//! A contributor's secrets, and the proof that the contributor knew each of them.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::PrimeField;
use paxpay_field::Fq761 as Fq;
use zeroize::Zeroizing;

use super::points::{Reader, encode, file_bytes, same_ratio};
use super::subgroup::check_subgroup;
use super::{Fault, require};
use crate::Scalar;
use crate::curve::{G1Affine, G2Affine};

/// Secret number `index` of a contribution.
pub(super) fn secret(seed: &[u8; 32], index: usize) -> Zeroizing<Scalar> {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(seed));
    let mut wide = Zeroizing::new([0; 64]);
    Zeroizing::new(hasher.update(&(index as u64).to_le_bytes()).finalize_xof()).fill(&mut *wide);
    Zeroizing::new(Scalar::from_le_bytes_mod_order(&*wide))
}

/// Hashes a link's public values to a point of G2, whose discrete logarithm nobody knows. The
/// running time depends on the inputs, which are all public.
fn challenge(public: &G1Affine, after: &G1Affine, context: &[u8; 32], index: usize) -> G2Affine {
    let mut hasher = blake3::Hasher::new_derive_key("paxpay 2026 ceremony challenge");
    hasher.update(context).update(&(index as u64).to_le_bytes());
    let mut stream = hasher
        .update(&encode::<_, crate::curve::G2>(&[&[*public, *after]], &[]))
        .finalize_xof();
    loop {
        let mut wide = [0; 128];
        stream.fill(&mut wide);
        let found = G2Affine::get_point_from_x_unchecked(Fq::from_le_bytes_mod_order(&wide), true);
        if let Some(point) = found
            .map(|point| point.mul_by_cofactor())
            .filter(|point| !point.is_zero())
        {
            return point;
        }
    }
}

/// One link in a ceremony's chain of contributions. It proves that a running product of secrets has
/// gained one factor, which the contributor knew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The generator times all secrets so far.
    pub(super) after: G1Affine,
    /// The generator times this link's secret.
    public: G1Affine,
    /// The [`challenge`] point times this link's secret.
    response: G2Affine,
}

impl Link {
    /// Length of the encoding.
    pub const BYTES: usize = file_bytes(3);

    pub(super) fn new(
        before: &G1Affine,
        secret: &Scalar,
        context: &[u8; 32],
        index: usize,
    ) -> Self {
        let [after, public] =
            [*before, G1Affine::generator()].map(|point| (point * secret).into_affine());
        Self {
            after,
            public,
            response: (challenge(&public, &after, context, index) * secret).into_affine(),
        }
    }

    /// Checks that this is link number `index` of the contribution that `context` names, and that
    /// it builds on `before`. Pass `None` for the first contribution of a phase.
    pub fn check(
        &self,
        before: Option<&Self>,
        context: &[u8; 32],
        index: usize,
    ) -> Result<(), Fault> {
        check_subgroup(&[&[self.after, self.public]])?;
        check_subgroup(&[&[self.response]])?;
        let before = before.map_or(G1Affine::generator(), |link| link.after);
        let ratio = [
            challenge(&self.public, &self.after, context, index),
            self.response,
        ];
        let holds = same_ratio([G1Affine::generator(), self.public], ratio);
        require(
            holds && same_ratio([before, self.after], ratio),
            Fault::Knowledge,
        )?;
        require(
            self.after != before,
            Fault::Unsafe("a secret is one, which contributes nothing"),
        )
    }

    /// The encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&[&[self.after, self.public]], &[&[self.response]])
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Fault> {
        let mut file = Reader::new(bytes, Self::BYTES)?;
        Ok(Self {
            after: file.point()?,
            public: file.point()?,
            response: file.point()?,
        })
    }
}
