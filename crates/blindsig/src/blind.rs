//! The stages of blind signing: a base, a blinded message, blind signatures and their aggregate.

use ark_bls12_377::{Fq, G1Affine};
use ark_ec::AffineRepr;
use ark_ff::field_hashers::{DefaultFieldHasher, HashToField};
use ark_ff::{BigInteger, PrimeField};
use ark_serialize::{Compress, Validate};
use rand::{CryptoRng, Rng};
use sha2::Sha256;

use crate::encoding::{decode, encode};
use crate::secret_mul::secret_mul;
use crate::{Error, Scalar};

const HASH_TO_CURVE_DOMAIN: &[u8] = b"PAXPAY-V1-BLS12377G1_XMD:SHA-256_TRY_AND_INCREMENT_";

/// The point `h` under which one message is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Base(pub(crate) G1Affine);

impl Base {
    /// Hashes to G1 by trying one counter after another, until the hash is the x of a point. That
    /// is several times cheaper than RFC 9380's map. Its time depends on `input`, which must be
    /// public.
    pub fn hash(input: &[u8]) -> Self {
        let hasher = <DefaultFieldHasher<Sha256> as HashToField<Fq>>::new(HASH_TO_CURVE_DOMAIN);
        let mut counter = 0u64;
        loop {
            let [x, sign]: [Fq; 2] =
                hasher.hash_to_field(&[input, &counter.to_le_bytes()].concat());
            let on_curve = G1Affine::get_point_from_x_unchecked(x, sign.into_bigint().is_odd());
            if let Some(point) = on_curve
                .map(|point| point.clear_cofactor())
                .filter(|point| !point.is_zero())
            {
                return Self(point);
            }
            counter += 1;
        }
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

    /// Decodes strictly to a point on the curve. The subgroup is left to the proof that
    /// [`SecretKey::sign`](crate::SecretKey::sign) requires.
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
