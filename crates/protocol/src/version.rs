//! Version numbers for encodings whose version 1 has no version field.
//!
//! Each such encoding contains an enum, whose first byte is a small number. Version 1 keeps exactly
//! those bytes, so ids and stored data stay as they are. A later version puts one more byte in
//! front of the enum: the version, with the top bit set. A release that knows only version 1 takes
//! that byte for an unknown variant, and refuses the object.

use std::io::{Read, Write};
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Error;

const MARK: u8 = 0x80;

/// The version of a relation, or of a note's format: from 1 to 127.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8);

impl Version {
    /// Relation 1, and version 1 of an encoding, which is written without a version byte.
    pub const FIRST: Self = Self(1);
    /// The relation with periods, the sweep and the deeper list.
    pub const SECOND: Self = Self(2);
    /// The relation in which a redemption proves its sender, and an escrow is not yet a payment.
    pub const THIRD: Self = Self(3);
    /// The relation that new networks are founded on.
    pub const NEWEST: Self = Self::THIRD;
    /// Every relation of this release, the oldest first.
    pub const RELATIONS: [Self; 3] = [Self::FIRST, Self::SECOND, Self::THIRD];

    /// The version with this number. Fails unless the number is from 1 to 127.
    pub fn new(number: u32) -> Result<Self, Error> {
        match u8::try_from(number) {
            Ok(number @ 1..MARK) => Ok(Self(number)),
            _ => Err(Error::invalid("version", "it must be from 1 to 127")),
        }
    }

    /// The number, as the network file writes it.
    pub const fn number(self) -> u32 {
        self.0 as u32
    }

    /// Writes the version, unless it is 1, and then `value`. The encoding of `value` must begin
    /// with a byte below 128, as that of an enum or an `Option` does.
    pub(crate) fn write_before(
        self,
        value: &impl BorshSerialize,
        writer: &mut impl Write,
    ) -> io::Result<()> {
        if self != Self::FIRST {
            writer.write_all(&[MARK | self.0])?;
        }
        value.serialize(writer)
    }

    /// Reads what [`Version::write_before`] wrote.
    pub(crate) fn read_before<T: BorshDeserialize>(
        reader: &mut impl Read,
    ) -> io::Result<(Self, T)> {
        let first_byte = u8::deserialize_reader(reader)?;
        if first_byte < MARK {
            let put_back = [first_byte];
            let value = T::deserialize_reader(&mut put_back.chain(reader))?;
            return Ok((Self::FIRST, value));
        }
        // A marked version 1 would give one object two encodings, and so two ids.
        let version = Self(first_byte - MARK);
        if version <= Self::FIRST {
            return Err(io::Error::other("its version is not valid"));
        }
        Ok((version, T::deserialize_reader(reader)?))
    }
}

/// Writes `value` alone as version 1, or followed by `addition` as version 2. As for
/// [`Version::write_before`], the encoding of `value` must begin with a byte below 128.
pub(crate) fn write_with(
    value: &impl BorshSerialize,
    addition: Option<impl BorshSerialize>,
    writer: &mut impl Write,
) -> io::Result<()> {
    let Some(addition) = addition else {
        return value.serialize(writer);
    };
    Version::SECOND.write_before(&(value, addition), writer)
}

/// Reads what [`write_with`] wrote.
pub(crate) fn read_with<T: BorshDeserialize, A: BorshDeserialize>(
    reader: &mut impl Read,
) -> io::Result<(T, Option<A>)> {
    match Version::read_before(reader)? {
        (Version::FIRST, value) => Ok((value, None)),
        (Version::SECOND, value) => Ok((value, Some(A::deserialize_reader(reader)?))),
        _ => Err(too_new()),
    }
}

pub(crate) fn too_new() -> io::Error {
    io::Error::other("it needs a newer release of PaxPay")
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut bytes: &[u8]) -> Option<(Version, Option<u8>)> {
        Version::read_before(&mut bytes).ok()
    }

    #[test]
    fn every_version_has_one_encoding_and_the_first_adds_no_byte() {
        for (number, expected) in [(1, &[1, 7][..]), (2, &[0x82, 1, 7]), (127, &[0xff, 1, 7])] {
            let (version, mut bytes) = (Version::new(number).unwrap(), Vec::new());
            version.write_before(&Some(7u8), &mut bytes).unwrap();
            assert_eq!(bytes, expected);
            assert_eq!(read(&bytes), Some((version, Some(7))));
        }
        for other_spelling in [&[0x80, 1, 7][..], &[0x81, 1, 7], &[0x82, 0x82, 1, 7]] {
            assert_eq!(read(other_spelling), None);
        }
        assert!(Version::new(0).is_err() && Version::new(128).is_err());
    }
}
