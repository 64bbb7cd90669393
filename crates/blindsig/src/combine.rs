//! Combining the signers' shares into one blind signature, and unblinding it.

use ark_bls12_377::G1Projective;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::Field;
use rand::{CryptoRng, Rng};

use crate::keys::evaluation_point;
use crate::secret_mul::secret_mul;
use crate::{Base, BlindSignature, Error, PublicKey, Scalar, Signature};

/// The Lagrange coefficients of these signers. Their shares, multiplied by these and added up, give
/// the sharing polynomial's value at zero.
pub(crate) fn lagrange_weights(signers: &[usize]) -> Result<Vec<Scalar>, Error> {
    let weight = |(position, signer): (usize, &usize)| {
        let others = signers
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != position);
        let (numerator, denominator) = others
            .map(|(_, other)| evaluation_point(*other))
            .fold((Scalar::ONE, Scalar::ONE), |(n, d), other| {
                (n * other, d * (other - evaluation_point(*signer)))
            });
        Ok(numerator * denominator.inverse().ok_or(Error::Signers)?)
    };
    if signers.is_empty() {
        return Err(Error::Signers);
    }
    signers.iter().enumerate().map(weight).collect()
}

impl BlindSignature {
    /// Interpolates shares, each given with its signer's number, counted from 0. Fewer than the
    /// threshold give a result that does not verify.
    pub fn aggregate(shares: &[(usize, Self)]) -> Result<Self, Error> {
        let signers: Vec<_> = shares.iter().map(|(signer, _)| *signer).collect();
        let weighted = shares.iter().zip(lagrange_weights(&signers)?);
        let sum: G1Projective = weighted
            .map(|((_, share), weight)| share.0.into_group() * weight)
            .sum();
        Ok(Self(sum.into_affine()))
    }

    /// Removes the blinding factor. The result's first point is still `base`, which links the
    /// signature to its request until it is [re-randomised](Signature::rerandomize).
    pub fn unblind(
        &self,
        key: &PublicKey,
        base: &Base,
        blinding: &Scalar,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Signature {
        let second = secret_mul([(self.0, &Scalar::ONE), (-key.y_in_g1, blinding)], rng);
        Signature {
            first: base.0,
            second,
        }
    }
}
