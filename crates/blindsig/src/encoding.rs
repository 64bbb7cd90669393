//! Strict encoding, with exactly one byte string for each value. arkworks' decoder accepts several,
//! so `decode` encodes the value again and compares.

use ark_serialize::{CanonicalDeserialize, CanonicalSerialize, Compress, Validate};

use crate::Error;

pub(crate) fn encode<const N: usize>(
    value: &impl CanonicalSerialize,
    compress: Compress,
) -> [u8; N] {
    let mut bytes = [0; N];
    let written = value.serialize_with_mode(&mut bytes[..], compress);
    assert!(
        written.is_ok() && value.serialized_size(compress) == N,
        "each type declares its own length"
    );
    bytes
}

pub(crate) fn decode<T: CanonicalSerialize + CanonicalDeserialize, const N: usize>(
    bytes: &[u8; N],
    compress: Compress,
    validate: Validate,
    name: &'static str,
) -> Result<T, Error> {
    T::deserialize_with_mode(&bytes[..], compress, validate)
        .ok()
        .filter(|value| encode::<N>(value, compress) == *bytes)
        .ok_or(Error::Encoding(name))
}
