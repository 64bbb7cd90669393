//! Fixed-length values and the binary encoding, Borsh, which has one encoding per value.

use std::{fmt, io, str::FromStr};

use ark_ff::{BigInt, PrimeField};
use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::{Error, Field};

/// The binary encoding of `value`.
#[expect(
    clippy::expect_used,
    reason = "writing to memory fails only for a list of 2^32 items"
)]
pub fn encode(value: &(impl BorshSerialize + ?Sized)) -> Vec<u8> {
    // The buffer is sized first, because growing it could leave a copy of a secret in freed memory.
    let mut bytes = Vec::with_capacity(borsh::object_length(value).unwrap_or(0));
    value
        .serialize(&mut bytes)
        .expect("the value fits the encoding");
    bytes
}

/// Decodes all of `bytes`; `what` names the object in the error.
pub fn decode<T: BorshDeserialize>(bytes: &[u8], what: &'static str) -> Result<T, Error> {
    borsh::from_slice(bytes).map_err(|cause| Error::invalid(what, cause))
}

/// Hashes the value's encoding with BLAKE3. Each `purpose` has its own context, so a hash made for
/// one purpose is never valid for another.
pub fn digest(purpose: &str, value: &impl BorshSerialize) -> Bytes<32> {
    Bytes(blake3::derive_key(
        &format!("paxpay 1 {purpose}"),
        &encode(value),
    ))
}

/// Public bytes of a fixed length, written as hexadecimal in text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Bytes<const N: usize>(pub [u8; N]);

/// The hash that names a request, or a network.
pub type Id = Bytes<32>;

impl<const N: usize> Bytes<N> {
    /// Copies a slice of exactly `N` bytes. `what` names the field in the error.
    pub fn from_slice(bytes: &[u8], what: &'static str) -> Result<Self, Error> {
        bytes
            .try_into()
            .map(Self)
            .map_err(|_| Error::invalid(what, format!("{} bytes instead of {N}", bytes.len())))
    }
}

impl Bytes<32> {
    /// Reads the bytes as a little-endian integer, which always fits in a field element.
    pub fn to_field(self) -> Field {
        Field::from_le_bytes_mod_order(&self.0)
    }
}

impl<const N: usize> fmt::Display for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl<const N: usize> fmt::Debug for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize> FromStr for Bytes<N> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut bytes = [0; N];
        hex::decode_to_slice(text.trim(), &mut bytes).map_err(|_| {
            Error::invalid("value", format!("expected {} hexadecimal digits", 2 * N))
        })?;
        Ok(Self(bytes))
    }
}

impl<const N: usize> Serialize for Bytes<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Bytes<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <String as Deserialize>::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// A field element, encoded as 48 little-endian bytes below the modulus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Element(pub Field);

impl Element {
    /// Encodes the element as 48 little-endian bytes.
    pub fn to_bytes(self) -> [u8; 48] {
        let limbs = self.0.into_bigint().0.map(u64::to_le_bytes);
        std::array::from_fn(|i| limbs[i / 8][i % 8])
    }

    /// Decodes 48 bytes, and refuses a number that is not below the modulus. `what` names the field
    /// in the error.
    pub fn from_slice(bytes: &[u8], what: &'static str) -> Result<Self, Error> {
        let bytes = Bytes::<48>::from_slice(bytes, what)?.0;
        let limbs = std::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]));
        Field::from_bigint(BigInt(limbs))
            .map(Self)
            .ok_or_else(|| Error::invalid(what, "not below the field's modulus"))
    }
}

impl BorshSerialize for Element {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.to_bytes())
    }
}

impl BorshDeserialize for Element {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Self::from_slice(&<[u8; 48]>::deserialize_reader(reader)?, "field element")
            .map_err(io::Error::other)
    }
}

/// Thirty-two secret bytes, from which further secrets are derived by purpose.
#[derive(Clone, Zeroize, ZeroizeOnDrop, BorshSerialize, BorshDeserialize)]
pub struct Secret(pub [u8; 32]);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Secret {
    /// A fresh secret.
    pub fn random(rng: &mut (impl rand::Rng + rand::CryptoRng)) -> Self {
        Self(rng.r#gen())
    }

    /// An endless stream of pseudorandom bytes, which the secret, `purpose` and `input` determine.
    pub(crate) fn stream(
        &self,
        purpose: &str,
        input: &impl BorshSerialize,
    ) -> blake3::OutputReader {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.0));
        hasher
            .update(&Zeroizing::new(encode(&(purpose, input))))
            .finalize_xof()
    }

    /// Derives another secret, which is independent for each purpose and input.
    #[must_use]
    pub fn derive(&self, purpose: &str, input: &impl BorshSerialize) -> Self {
        let mut derived = Self([0; 32]);
        Zeroizing::new(self.stream(purpose, input)).fill(&mut derived.0);
        derived
    }

    /// Hashes `input` with this secret as the key. The result is safe to publish, unless
    /// [`Secret::derive`] is also called with the same purpose and input, which gives the same
    /// bytes.
    pub fn tag(&self, purpose: &str, input: &impl BorshSerialize) -> Bytes<32> {
        Bytes(self.derive(purpose, input).0)
    }

    /// Derives a uniformly distributed field element, which is independent for each purpose and
    /// input.
    pub fn derive_field<F: PrimeField>(&self, purpose: &str, input: &impl BorshSerialize) -> F {
        let mut wide = Zeroizing::new([0; 64]);
        Zeroizing::new(self.stream(purpose, input)).fill(&mut *wide);
        F::from_le_bytes_mod_order(&*wide)
    }
}
