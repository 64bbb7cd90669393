//! Field elements with a meaning. Each has a type of its own, so that one cannot be passed for
//! another. All are encoded as an [`Element`] is.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Element, Error, Field};

macro_rules! element_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(BorshSerialize, BorshDeserialize)]
        pub struct $name(Element);

        impl $name {
            /// Wraps a bare field element, without any check.
            pub fn from_field(value: Field) -> Self {
                Self(Element(value))
            }

            /// The field element, for hashes and circuits.
            pub fn field(self) -> Field {
                self.0.0
            }

            /// Decodes 48 bytes, and refuses a number that is not below the modulus. `what` names
            /// the field in the error.
            pub fn from_slice(bytes: &[u8], what: &'static str) -> Result<Self, Error> {
                Element::from_slice(bytes, what).map(Self)
            }

            /// Encodes the value as 48 little-endian bytes.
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
