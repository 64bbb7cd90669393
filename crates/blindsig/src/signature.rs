//! Finished signatures.

use std::fmt;

use ark_bls12_377::G1Affine;
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, UniformRand};
use ark_serialize::{Compress, Valid, Validate};
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::encoding::{decode, encode};
use crate::secret_mul::secret_mul;
use crate::{Base, Error, Scalar};

/// An unblinded signature: two points of the prime-order subgroup, the first of which is not the
/// identity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature {
    pub(crate) first: G1Affine,
    pub(crate) second: G1Affine,
}

// The points are left out, because a signature that is not yet re-randomised identifies the request
// that it came from.
impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Signature(..)")
    }
}

impl Signature {
    /// Length of the encoding.
    pub const BYTES: usize = 96;

    /// Makes a signature from its two points, with the checks of [`Signature::from_bytes`].
    pub fn from_points(first: G1Affine, second: G1Affine) -> Result<Self, Error> {
        let valid = !first.is_zero() && (first, second).check().is_ok();
        valid
            .then_some(Self { first, second })
            .ok_or(Error::Encoding("signature"))
    }

    /// Both points.
    pub fn points(&self) -> (G1Affine, G1Affine) {
        (self.first, self.second)
    }

    /// Whether the signature was issued under `base` and not re-randomised since.
    pub fn has_base(&self, base: &Base) -> bool {
        self.first == base.0
    }

    /// A signature on the same message that cannot be linked to this one.
    #[must_use]
    pub fn rerandomize(&self, rng: &mut (impl Rng + CryptoRng)) -> Self {
        let factor = Zeroizing::new(Scalar::rand(rng));
        let [first, second] = [self.first, self.second]
            .map(|point| secret_mul([(point, &factor), (point, &Scalar::ZERO)], rng));
        Self { first, second }
    }

    /// The encoding: two compressed points.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        encode(&(self.first, self.second), Compress::Yes)
    }

    /// Decodes strictly. This checks the subgroups, and refuses the identity as the first point,
    /// since a pair of identities would verify for every message.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Result<Self, Error> {
        let (first, second) = decode(bytes, Compress::Yes, Validate::No, "signature")?;
        Self::from_points(first, second)
    }
}
