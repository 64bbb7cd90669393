//! The stages of blind signing: a base, a blinded message, blind signatures and their aggregate.

use ark_bls12_377::G1Affine;
use ark_ec::AffineRepr;
use ark_serialize::{Compress, Validate};
use rand::{CryptoRng, Rng};

use crate::encoding::{decode, encode};
use crate::hashing::hash_each;
use crate::secret_mul::secret_mul;
use crate::{Error, Scalar};

/// The point `h` under which one message is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Base(pub(crate) G1Affine);

impl Base {
    /// Hashes to G1 by trying one counter after another, until the hash is the x of a point. That
    /// is several times cheaper than RFC 9380's map. The running time depends on `input`, so
    /// `input` must be public.
    pub fn hash(input: &[u8]) -> Self {
        Self(hash_each(&[input])[0])
    }

    /// [`Base::hash`] of each input, which is faster than one by one.
    pub fn hash_each(inputs: &[&[u8]]) -> Vec<Self> {
        hash_each(inputs).into_iter().map(Self).collect()
    }

    /// The point.
    pub fn point(&self) -> G1Affine {
        self.0
    }
}

/// `h^m · g1^b`: the message `m`, hidden by the blinding factor `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlindedMessage(pub(crate) G1Affine);

impl BlindedMessage {
    /// Length of the encoding.
    pub const BYTES: usize = 96;

    /// Blinds `message`. The result does not depend on `rng`, which only masks the timing.
    pub fn new(
        base: &Base,
        message: &Scalar,
        blinding: &Scalar,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Self {
        Self(secret_mul(
            [(base.0, message), (G1Affine::generator(), blinding)],
            rng,
        ))
    }

    /// The point.
    pub fn point(&self) -> G1Affine {
        self.0
    }

    /// The encoding: uncompressed, which spares every signer a square root.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        encode(&self.0, Compress::No)
    }

    /// Decodes strictly to a point on the curve. This does not check the subgroup, because the
    /// proof that [`SecretKey::sign`](crate::SecretKey::sign) requires already shows it.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        let point: G1Affine = decode(bytes, Compress::No, Validate::No, "blinded message")?;
        if point.is_zero() || !point.is_on_curve() {
            return Err(Error::Encoding("blinded message"));
        }
        Ok(Self(point))
    }
}

/// `h^x · c^y` for a blinded message `c`: one signer's share, or the aggregate of a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlindSignature(pub(crate) G1Affine);

impl BlindSignature {
    /// Length of the encoding.
    pub const BYTES: usize = 48;

    /// The encoding: a compressed point.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        encode(&self.0, Compress::Yes)
    }

    /// Decodes strictly, checking the subgroup.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        decode(bytes, Compress::Yes, Validate::Yes, "signature share").map(Self)
    }
}
