//! From the signers' shares to one signature that its holder can use.

use ark_bls12_377::G1Projective;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::Field;
use rand::{CryptoRng, Rng};

use crate::keys::evaluation_point;
use crate::secret_mul::secret_mul;
use crate::{Base, BlindSignature, Error, PublicKey, Scalar, Signature};

impl BlindSignature {
    /// Interpolates shares, each given with its signer's number, counted from 0. Fewer than the
    /// threshold give a result that does not verify.
    pub fn aggregate(shares: &[(usize, Self)]) -> Result<Self, Error> {
        let weighted = |(position, (signer, share)): (usize, &(usize, Self))| {
            let others = shares
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != position);
            let (numerator, denominator) = others
                .map(|(_, (other, _))| evaluation_point(*other))
                .fold((Scalar::ONE, Scalar::ONE), |(n, d), other| {
                    (n * other, d * (other - evaluation_point(*signer)))
                });
            Ok(share.0.into_group() * (numerator * denominator.inverse().ok_or(Error::Signers)?))
        };
        if shares.is_empty() {
            return Err(Error::Signers);
        }
        Ok(Self(
            shares
                .iter()
                .enumerate()
                .map(weighted)
                .sum::<Result<G1Projective, _>>()?
                .into_affine(),
        ))
    }

    /// Removes the blinding factor. The result still shows its base until it is re-randomised.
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
