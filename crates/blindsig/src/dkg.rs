//! Making the committee's key with no dealer: Pedersen's protocol, with proofs of possession.
//!
//! Each party deals a secret of its own, and the key is the sum. The proof keeps the last party
//! from choosing its part so as to cancel the others'. The caller must carry shares privately, and
//! see that all parties hold the same commitments. `g1^x` is never published, since anyone could
//! forge signatures with it.
//!
//! To hand a key on, a threshold of its signers each deal their own share in place of a new secret.
//! The new shares are then interpolated from what was dealt, and not summed.

use ark_bls12_377::{G1Projective, G2Affine, G2Projective};
use ark_ec::{AffineRepr, CurveGroup, PrimeGroup};
use ark_ff::{Field, PrimeField, Zero};
use ark_serialize::{Compress, Validate};
use sha2::{Digest, Sha512};

use crate::combine::lagrange_weights;
use crate::encoding::{decode, encode};
use crate::keys::evaluation_point;
use crate::{Error, PublicKey, Scalar, SecretKey};

/// Schnorr's challenge, and the responses for `x` and `y`.
type Proof = [Scalar; 3];
const PROOF_BYTES: usize = 96;

/// One party's two secret polynomials.
pub struct Dealing {
    /// The coefficients of both polynomials, in pairs, starting with the constant terms.
    coefficients: Vec<SecretKey>,
    commitment: Commitment,
}

/// The public side of a [`Dealing`], whose dealer has proved that it knows the secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commitment {
    coefficients: Vec<PublicKey>,
    proof: Proof,
}

/// The Fiat-Shamir challenge of a dealer's proof of possession.
fn challenge(context: &[u8; 32], coefficients: &[PublicKey], nonces: [G2Affine; 2]) -> Scalar {
    let mut hasher = Sha512::new_with_prefix(b"paxpay 1 proof of possession").chain_update(context);
    hasher.update(encode::<192>(&nonces, Compress::Yes));
    coefficients
        .iter()
        .for_each(|key| hasher.update(key.to_bytes()));
    Scalar::from_le_bytes_mod_order(&hasher.finalize())
}

impl Dealing {
    /// Deals a new secret, so that any `threshold` shares determine it. `context` must identify the
    /// run of the protocol and the dealer. `draw` must give uniform secret scalars, which are
    /// independent for each context and threshold.
    pub fn new(
        threshold: usize,
        context: &[u8; 32],
        draw: impl FnMut() -> Scalar,
    ) -> Result<Self, Error> {
        Self::of_secret(None, threshold, context, draw)
    }

    /// Like [`Dealing::new`], but deals `secret` if one is given. A signer uses this to pass its
    /// share on to a new committee.
    pub fn of_secret(
        secret: Option<&SecretKey>,
        threshold: usize,
        context: &[u8; 32],
        mut draw: impl FnMut() -> Scalar,
    ) -> Result<Self, Error> {
        let mut draw_pair = || SecretKey {
            x: draw(),
            y: draw(),
        };
        let nonce = draw_pair();
        let mut coefficients: Vec<_> = (0..threshold).map(|_| draw_pair()).collect();
        if let (Some(constant), Some(secret)) = (coefficients.first_mut(), secret) {
            constant.clone_from(secret);
        }
        let secret = coefficients.first().ok_or(Error::Threshold {
            signers: 0,
            threshold,
        })?;
        let public: Vec<_> = coefficients.iter().map(SecretKey::public_key).collect();
        let challenge = challenge(context, &public, nonce.public_key().points().into());
        let proof = [
            challenge,
            nonce.x + challenge * secret.x,
            nonce.y + challenge * secret.y,
        ];
        Ok(Self {
            coefficients,
            commitment: Commitment {
                coefficients: public,
                proof,
            },
        })
    }

    /// The dealing's public commitment, which must be sent to every party.
    pub fn commitment(&self) -> &Commitment {
        &self.commitment
    }

    /// The share for `signer`, counted from 0. It must be sent to that signer alone.
    pub fn share(&self, signer: usize) -> SecretKey {
        SecretKey::share_of(&self.coefficients, signer)
    }
}

/// A [`PublicKey`] in projective coordinates, in which sums are cheaper.
#[derive(Clone, Copy, Default)]
struct Points(G2Projective, G2Projective, G1Projective);

impl Points {
    fn plus(self, key: &PublicKey) -> Self {
        Self(self.0 + key.x, self.1 + key.y, self.2 + key.y_in_g1)
    }

    fn plus_times(self, key: &PublicKey, weight: Scalar) -> Self {
        Self(
            self.0 + key.x * weight,
            self.1 + key.y * weight,
            self.2 + key.y_in_g1 * weight,
        )
    }

    fn to_key(self) -> PublicKey {
        PublicKey {
            x: self.0.into_affine(),
            y: self.1.into_affine(),
            y_in_g1: self.2.into_affine(),
        }
    }
}

/// The public key of the share for `signer`, from the public keys of the polynomials' coefficients.
fn evaluate(coefficients: &[PublicKey], signer: usize) -> PublicKey {
    let point = evaluation_point(signer).into_bigint();
    let step = |sum: Points, next| {
        Points(
            sum.0.mul_bigint(point),
            sum.1.mul_bigint(point),
            sum.2.mul_bigint(point),
        )
        .plus(next)
    };
    coefficients
        .iter()
        .rev()
        .fold(Points::default(), step)
        .to_key()
}

impl Commitment {
    /// The encoding: the proof, then a public key for each coefficient.
    pub fn to_bytes(&self) -> Vec<u8> {
        let keys = self.coefficients.iter().flat_map(PublicKey::to_bytes);
        encode::<PROOF_BYTES>(&self.proof, Compress::Yes)
            .into_iter()
            .chain(keys)
            .collect()
    }

    /// Decodes strictly, and checks the length and the proof. The length matters because a longer
    /// commitment would raise the threshold without anyone noticing.
    pub fn from_bytes(bytes: &[u8], threshold: usize, context: &[u8; 32]) -> Result<Self, Error> {
        let (proof, keys) = bytes
            .split_first_chunk::<PROOF_BYTES>()
            .ok_or(Error::Encoding("commitment"))?;
        let (keys @ [_, ..], []) = keys.as_chunks() else {
            return Err(Error::Encoding("commitment"));
        };
        if keys.len() != threshold {
            return Err(Error::CommitmentLength {
                length: keys.len(),
                threshold,
            });
        }
        let coefficients = keys
            .iter()
            .map(PublicKey::from_bytes)
            .collect::<Result<Vec<_>, _>>()?;
        let proof @ [claimed, x, y]: Proof =
            decode(proof, Compress::Yes, Validate::Yes, "proof of possession")?;
        let nonces = [(x, coefficients[0].x), (y, coefficients[0].y)].map(|(response, key)| {
            (G2Affine::generator() * response - key * claimed).into_affine()
        });
        let proved = challenge(context, &coefficients, nonces) == claimed;
        proved
            .then_some(Self {
                coefficients,
                proof,
            })
            .ok_or(Error::Possession)
    }

    /// Whether `share` is the share that this commitment's dealer owes to `signer`.
    pub fn is_share(&self, signer: usize, share: &SecretKey) -> bool {
        share.public_key() == evaluate(&self.coefficients, signer)
    }

    /// The public key of the secret that was dealt.
    pub fn dealt_key(&self) -> &PublicKey {
        &self.coefficients[0]
    }

    /// The committee's public key and each signer's, from the commitments of all the signers.
    pub fn joint_keys(all: &[Self]) -> Result<(PublicKey, Vec<PublicKey>), Error> {
        Self::weighted_keys(all, &vec![Scalar::ONE; all.len()], all.len())
    }

    /// The committee's public key and the public keys of its new signers, after a resharing. `all`
    /// holds the dealers' commitments, `dealers` their numbers among the old signers, and `signers`
    /// is how many new signers there are.
    pub fn reshared_keys(
        all: &[Self],
        dealers: &[usize],
        signers: usize,
    ) -> Result<(PublicKey, Vec<PublicKey>), Error> {
        Self::weighted_keys(all, &lagrange_weights(dealers)?, signers)
    }

    fn weighted_keys(
        all: &[Self],
        weights: &[Scalar],
        signers: usize,
    ) -> Result<(PublicKey, Vec<PublicKey>), Error> {
        let threshold = all.first().ok_or(Error::Signers)?.coefficients.len();
        let sum = |degree: usize| {
            let add = |sum: Points, (one, weight): (&Self, &Scalar)| {
                sum.plus_times(&one.coefficients[degree], *weight)
            };
            all.iter()
                .zip(weights)
                .fold(Points::default(), add)
                .to_key()
        };
        if let Some(length) = all
            .iter()
            .map(|one| one.coefficients.len())
            .find(|length| *length != threshold)
        {
            return Err(Error::CommitmentLength { length, threshold });
        }
        let joint: Vec<_> = (0..threshold).map(sum).collect();
        let shares: Vec<_> = (0..signers)
            .map(|signer| evaluate(&joint, signer))
            .collect();
        joint[0]
            .check_sharing(&shares, threshold)
            .map(|()| (joint[0], shares))
    }
}

impl SecretKey {
    /// A new signer's share, from what each of the `dealers` has dealt to it.
    pub fn reshared(dealt: &[Self], dealers: &[usize]) -> Result<Self, Error> {
        let weighted = |(share, weight): (&Self, Scalar)| Self {
            x: share.x * weight,
            y: share.y * weight,
        };
        let terms = dealt.iter().zip(lagrange_weights(dealers)?).map(weighted);
        Ok(Self::sum(&terms.collect::<Vec<_>>()))
    }
}

impl PublicKey {
    /// Checks that any `threshold` of these share keys, and no fewer, interpolate to this key.
    pub fn check_sharing(&self, shares: &[Self], threshold: usize) -> Result<(), Error> {
        if threshold == 0 || threshold > shares.len() {
            return Err(Error::Threshold {
                signers: shares.len(),
                threshold,
            });
        }
        // The key and the shares are a polynomial's values at 0, 1, 2, … Taking differences of
        // neighbours lowers the degree by one. So `threshold - 1` rounds of that must leave a
        // constant that is not zero.
        let has_degree = |of: fn(&Self) -> G2Affine| {
            let mut values: Vec<_> = [self]
                .into_iter()
                .chain(shares)
                .map(|key| of(key).into_group())
                .collect();
            for _ in 1..threshold {
                values = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
            }
            !of(self).is_zero()
                && !values[0].is_zero()
                && values.iter().all(|value| *value == values[0])
        };
        (has_degree(|key| key.x) && has_degree(|key| key.y))
            .then_some(())
            .ok_or(Error::Sharing)
    }
}
