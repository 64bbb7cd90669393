//! Schnorr signatures on BLS12-377's G1, which a circuit can check cheaply. They sign verdicts.

use std::fmt;
use std::str::FromStr;

use ark_bls12_377::G1Affine;
use ark_ec::AffineRepr;
use ark_ff::{BigInteger, PrimeField};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{Scalar, generator_times_secret};
use zeroize::Zeroizing;

use super::hashes;
use super::poseidon::Domain;
use crate::armor::Armored;
use crate::{Bytes, Error, Field, Secret};

/// An encoded point of G1: a public key for verdicts, or the commitment `R` of a signature.
///
/// Of a point and its negative, only the one with the smaller `y` is accepted. So a mistyped digit
/// cannot turn a key into its negative, which would be another valid key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct VerdictKey(Bytes<48>);

impl VerdictKey {
    /// The public point for `secret`, both encoded and decoded. If the point's negative has the
    /// smaller `y`, this negates the point, and `secret` in place.
    fn of(secret: &mut Scalar) -> (Self, G1Affine) {
        let mut point = generator_times_secret(secret, &mut rand::thread_rng());
        if point.y > -point.y {
            (point, *secret) = (-point, -*secret);
        }
        let mut bytes = [0; 48];
        let written = point.serialize_compressed(&mut bytes[..]);
        debug_assert!(written.is_ok(), "a point of G1 takes 48 bytes");
        (Self(Bytes(bytes)), point)
    }

    /// Decodes the point. Fails unless it has prime order and is encoded in the one accepted way.
    pub fn point(&self) -> Result<G1Affine, Error> {
        // The last byte has one bit of `x`. Its other bits are flags, or unused.
        let has_no_flag = self.0.0[47] <= 1;
        let point = G1Affine::deserialize_compressed(&self.0.0[..]).ok();
        point
            .filter(|point| has_no_flag && point.y < -point.y)
            .ok_or_else(|| Error::invalid("key", "it is mistyped, or no key for verdicts"))
    }
}

impl fmt::Display for VerdictKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for VerdictKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let key = Self(text.trim().parse()?);
        key.point().map(|_| key)
    }
}

/// A signature on two field elements.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct SchnorrSignature {
    commitment: VerdictKey,
    response: Bytes<32>,
}

impl SchnorrSignature {
    /// Decodes the signature into its commitment `R` and its response `s`.
    pub fn parts(&self) -> Result<(G1Affine, Scalar), Error> {
        let response = Scalar::deserialize_compressed(&self.response.0[..]).ok();
        let parts = self.commitment.point().ok().zip(response);
        parts.ok_or_else(|| Error::invalid("signature", "it is not well formed"))
    }
}

fn challenge(key: G1Affine, commitment: G1Affine, message: [Field; 2]) -> Scalar {
    let inputs = [
        commitment.x,
        commitment.y,
        key.x,
        key.y,
        message[0],
        message[1],
    ];
    hashes::message(Domain::Verdict.hash(&inputs))
}

/// Verifies a signature: whether `key` has prime order and `s·G = R + e·key`, where `e` is the
/// challenge. The points need not have been validated, and may even be off the curve.
pub(crate) fn schnorr_holds(
    key: G1Affine,
    (commitment, response): (G1Affine, Scalar),
    message: [Field; 2],
) -> bool {
    let is_finite = |point: G1Affine| !point.is_zero() && point.is_on_curve();
    is_finite(key)
        && is_finite(commitment)
        && key.is_in_correct_subgroup_assuming_on_curve()
        && G1Affine::generator() * response
            == key * challenge(key, commitment, message) + commitment
}

/// The secret key with which a wallet or an arbiter signs verdicts.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct VerdictSecret(pub(crate) Secret);

impl VerdictSecret {
    fn scalar(&self) -> Zeroizing<Scalar> {
        Zeroizing::new(self.0.derive_field("verdict key", &()))
    }

    /// The public key.
    pub fn public(&self) -> VerdictKey {
        VerdictKey::of(&mut self.scalar()).0
    }

    /// Signs `message`. The nonce is derived from the message, so signing again gives the same
    /// signature.
    pub(crate) fn sign(&self, message: [Field; 2]) -> SchnorrSignature {
        let mut secret = self.scalar();
        let mut nonce = Zeroizing::new(
            self.0
                .derive_field("verdict nonce", &message.map(crate::Element)),
        );
        let ((_, key), (commitment, point)) =
            (VerdictKey::of(&mut secret), VerdictKey::of(&mut nonce));
        let response = (*nonce + challenge(key, point, message) * *secret)
            .into_bigint()
            .to_bytes_le();
        SchnorrSignature {
            commitment,
            response: Bytes(std::array::from_fn(|place| response[place])),
        }
    }
}

/// An arbiter's secret.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct ArbiterKey(pub Secret);

impl Armored for ArbiterKey {
    const KIND: &'static str = "arbiter key";
}

impl ArbiterKey {
    /// The key with which the arbiter signs verdicts.
    pub fn signer(&self) -> VerdictSecret {
        VerdictSecret(self.0.derive("verdicts", &()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_holds_for_its_key_and_message_alone() {
        for seed in 0..8 {
            let [signer, other] = [seed, 99].map(|seed| VerdictSecret(Secret([seed; 32])));
            let message = [5, 1].map(Field::from);
            let signature = signer.sign(message).parts().unwrap();
            let holds = |by: &VerdictSecret, message| {
                schnorr_holds(by.public().point().unwrap(), signature, message)
            };
            assert!(holds(&signer, message) && !holds(&other, message));
            assert!(
                !holds(&signer, [5, 0].map(Field::from))
                    && !holds(&signer, [6, 1].map(Field::from))
            );
        }
    }

    #[test]
    fn a_key_with_any_bit_changed_is_refused() {
        let key = VerdictSecret(Secret([1; 32])).public();
        assert_eq!(key.to_string().parse(), Ok(key));
        for bit in 0..384 {
            let mut changed = key;
            changed.0.0[bit / 8] ^= 1 << (bit % 8);
            assert!(changed.point().is_err(), "bit {bit}");
        }
    }
}
