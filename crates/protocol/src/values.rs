//! Field elements with a meaning. Each has a type of its own, so that one cannot be passed for
//! another. All are encoded as an [`Element`](crate::Element) is.
//!
//! Each holds the plain number, and not the form that field arithmetic uses. These values are mostly
//! compared, encoded and decoded, and each of those steps would otherwise cost a multiplication.

use std::{fmt, io};

use ark_ff::{BigInt, PrimeField};
use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Bytes, Error, Field};

/// A number below the field's modulus, with its most significant word first so that it sorts by size.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Number([u64; 6]);

impl Number {
    #[inline]
    fn of(BigInt(mut words): BigInt<6>) -> Self {
        words.reverse();
        Self(words)
    }

    fn field(mut self) -> Field {
        self.0.reverse();
        Field::new(BigInt(self.0))
    }

    #[inline]
    fn from_bytes(bytes: &[u8; 48], what: &'static str) -> Result<Self, Error> {
        let words = std::array::from_fn(|place| u64::from_le_bytes(bytes.as_chunks().0[place]));
        if BigInt(words) >= Field::MODULUS {
            return Err(Error::invalid(what, "not below the field's modulus"));
        }
        Ok(Self::of(BigInt(words)))
    }

    #[inline]
    fn to_bytes(self) -> [u8; 48] {
        let mut bytes = [0; 48];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(self.0.iter().rev()) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }
}

impl BorshSerialize for Number {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.to_bytes())
    }
}

impl BorshDeserialize for Number {
    #[inline]
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let bytes = <[u8; 48]>::deserialize_reader(reader)?;
        Self::from_bytes(&bytes, "field element").map_err(io::Error::other)
    }
}

macro_rules! element_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(BorshSerialize, BorshDeserialize)]
        pub struct $name(Number);

        impl $name {
            /// Wraps a bare field element, without any check.
            pub fn from_field(value: Field) -> Self {
                Self(Number::of(value.into_bigint()))
            }

            /// The field element, for hashes and circuits.
            pub fn field(self) -> Field {
                self.0.field()
            }

            /// Decodes 48 bytes, and refuses a number that is not below the modulus. `what` names
            /// the field in the error.
            pub fn from_slice(bytes: &[u8], what: &'static str) -> Result<Self, Error> {
                Number::from_bytes(&Bytes::from_slice(bytes, what)?.0, what).map(Self)
            }

            /// Encodes the value as 48 little-endian bytes.
            #[inline]
            pub fn to_bytes(self) -> [u8; 48] {
                self.0.to_bytes()
            }
        }

        // The value is left out, because an owner or a `rho` in a log would identify a user.
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}(..)", stringify!($name))
            }
        }
    };
}

element_type! {
    /// `apk`, the public half of a spending key. Coins and sanctions name a wallet by it.
    Owner
}

element_type! {
    /// The value that makes a coin unique. With the spending key it gives the coin's serial.
    Rho
}

element_type! {
    /// What a request shows of a coin that it spends. Validators accept each serial only once.
    Serial
}

element_type! {
    /// The root of the Merkle tree over the regulator's list.
    ListRoot
}
