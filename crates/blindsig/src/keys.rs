//! Keys and their Shamir sharing. A share is itself a key, so one pair of types serves both.

use std::fmt;

use ark_bls12_377::{Bls12_377, G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveGroup, pairing::Pairing};
use ark_ff::{AdditiveGroup, UniformRand, Zero};
use ark_serialize::{Compress, Validate};
use rand::{CryptoRng, Rng};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::encoding::{decode, encode};
use crate::secret_mul::{secret_mul, secret_mul_each};
use crate::{Base, BlindSignature, BlindedMessage, Error, Scalar, Signature};

/// The committee's secret `(x, y)`, or one signer's share of it.
#[derive(Clone, Zeroize, ZeroizeOnDrop)]
pub struct SecretKey {
    pub(crate) x: Scalar,
    pub(crate) y: Scalar,
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SecretKey(..)")
    }
}

/// Signer number `signer`, counted from 0, holds the polynomials' values at this point.
pub(crate) fn evaluation_point(signer: usize) -> Scalar {
    Scalar::from(signer as u128 + 1)
}

impl SecretKey {
    /// Length of the encoding.
    pub const BYTES: usize = 64;

    /// A fresh key.
    pub fn random(rng: &mut (impl Rng + CryptoRng)) -> Self {
        Self {
            x: Scalar::rand(rng),
            y: Scalar::rand(rng),
        }
    }

    /// Splits the key among `signers`, any `threshold` of whom can sign.
    pub fn deal(
        &self,
        signers: usize,
        threshold: usize,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<Self>, Error> {
        if threshold == 0 || threshold > signers {
            return Err(Error::Threshold { signers, threshold });
        }
        let mut coefficients = Vec::with_capacity(threshold);
        coefficients.push(self.clone());
        coefficients.extend((1..threshold).map(|_| Self::random(rng)));
        Ok((0..signers)
            .map(|signer| Self::share_of(&coefficients, signer))
            .collect())
    }

    /// One signer's values of the polynomials with these coefficients, the lowest first.
    pub(crate) fn share_of(coefficients: &[Self], signer: usize) -> Self {
        let point = evaluation_point(signer);
        let step = |sum: Self, next: &Self| Self {
            x: sum.x * point + next.x,
            y: sum.y * point + next.y,
        };
        coefficients.iter().rev().fold(Self::sum(&[]), step)
    }

    /// A signer's share of a jointly made key, which is the sum of the shares that all parties
    /// dealt to that signer.
    pub fn sum(shares: &[Self]) -> Self {
        let zero = Self {
            x: Scalar::ZERO,
            y: Scalar::ZERO,
        };
        shares.iter().fold(zero, |sum, share| Self {
            x: sum.x + share.x,
            y: sum.y + share.y,
        })
    }

    /// The matching public key. The running time depends on the secret, so call this only when keys
    /// are made or loaded, and never where a remote caller could time it.
    pub fn public_key(&self) -> PublicKey {
        PublicKey {
            x: (G2Affine::generator() * self.x).into_affine(),
            y: (G2Affine::generator() * self.y).into_affine(),
            y_in_g1: (G1Affine::generator() * self.y).into_affine(),
        }
    }

    /// Signs blindly, in a time that does not depend on the key. The caller must have verified a
    /// proof that `blinded` is well formed for `base`, which also puts it in the subgroup.
    pub fn sign(
        &self,
        base: &Base,
        blinded: &BlindedMessage,
        rng: &mut (impl Rng + CryptoRng),
    ) -> BlindSignature {
        BlindSignature(secret_mul([(base.0, &self.x), (blinded.0, &self.y)], rng))
    }

    /// [`SecretKey::sign`] for each message, which is faster than one by one. The caller must have
    /// verified a proof for each message.
    pub fn sign_each(
        &self,
        messages: &[(Base, BlindedMessage)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<BlindSignature> {
        let pairs: Vec<_> = messages
            .iter()
            .map(|(base, blinded)| [base.0, blinded.0])
            .collect();
        secret_mul_each(&pairs, [&self.x, &self.y], rng)
            .into_iter()
            .map(BlindSignature)
            .collect()
    }

    /// The encoding: `x` then `y`, little-endian.
    pub fn to_bytes(&self) -> Zeroizing<[u8; Self::BYTES]> {
        Zeroizing::new(encode(&(&self.x, &self.y), Compress::Yes))
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        let (x, y) = decode(bytes, Compress::Yes, Validate::Yes, "signing key")?;
        Ok(Self { x, y })
    }
}

/// The public key of the committee, or of one share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey {
    pub(crate) x: G2Affine,
    pub(crate) y: G2Affine,
    pub(crate) y_in_g1: G1Affine,
}

impl PublicKey {
    /// Length of the encoding.
    pub const BYTES: usize = 240;

    /// `(g2^x, g2^y)`.
    pub fn points(&self) -> (G2Affine, G2Affine) {
        (self.x, self.y)
    }

    /// Whether `signature` signs `message`.
    pub fn verify(&self, message: &Scalar, signature: &Signature) -> bool {
        let (first, second) = signature.points();
        self.pairs_to(first, (first * message).into_affine(), second)
    }

    /// Whether `answer` is this key's blind signature on `blinded`. The check needs no secret, so
    /// anyone with the share keys can find out which signer sent a bad share.
    pub fn verify_blind(
        &self,
        base: &Base,
        blinded: &BlindedMessage,
        answer: &BlindSignature,
    ) -> bool {
        self.pairs_to(base.0, blinded.0, answer.0)
    }

    /// Whether `e(with_x, g2^x) · e(with_y, g2^y) = e(result, g2)`.
    fn pairs_to(&self, with_x: G1Affine, with_y: G1Affine, result: G1Affine) -> bool {
        Bls12_377::multi_pairing(
            [with_x, with_y, -result],
            [self.x, self.y, G2Affine::generator()],
        )
        .is_zero()
    }

    /// The encoding: three compressed points.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        encode(&(self.x, self.y, self.y_in_g1), Compress::Yes)
    }

    /// Decodes strictly. This checks the subgroups, checks that `g1^y` and `g2^y` have the same
    /// `y`, and refuses the identity.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        let (x, y, y_in_g1): (G2Affine, G2Affine, G1Affine) =
            decode(bytes, Compress::Yes, Validate::Yes, "public key")?;
        let same_y = Bls12_377::multi_pairing(
            [y_in_g1, -G1Affine::generator()],
            [G2Affine::generator(), y],
        )
        .is_zero();
        if x.is_zero() || y.is_zero() || !same_y {
            return Err(Error::Encoding("public key"));
        }
        Ok(Self { x, y, y_in_g1 })
    }
}
