//! Between a released type and its live twin.
//!
//! A live type reads every encoding of its released twin, and writes the same bytes for as long as
//! it uses nothing newer. So most conversions are an encoding followed by a decoding.

use borsh::{BorshDeserialize, BorshSerialize};
use zeroize::Zeroizing;

use crate::{Error, decode, encode};

/// A type of the first release that has a live twin.
pub trait Released: Sized {
    /// The twin.
    type Live;

    /// The same value as the twin.
    fn to_live(&self) -> Self::Live;

    /// The twin's value, unless it uses something that the first release lacks.
    fn from_live(live: &Self::Live) -> Result<Self, Error>;
}

pub(super) fn too_new() -> Error {
    Error::UnknownVersion {
        what: "object",
        version: 2,
    }
}

pub(super) fn try_recast<T: BorshDeserialize>(
    value: &(impl BorshSerialize + ?Sized),
) -> Result<T, Error> {
    decode(&Zeroizing::new(encode(value)), "object").map_err(|_| too_new())
}

/// For a released value, or a live one that was made from released values alone.
#[expect(
    clippy::expect_used,
    reason = "both twins read all that the first release can express"
)]
pub(super) fn recast<T: BorshDeserialize>(value: &(impl BorshSerialize + ?Sized)) -> T {
    try_recast(value).expect("twins have one encoding")
}

/// Declares types to be twins of the live types of the same names, by their encoding.
macro_rules! twins {
    ($($name:ident),*) => {$(
        #[doc(hidden)]
        impl $crate::compat::Released for $name {
            type Live = $crate::live::$name;

            fn to_live(&self) -> Self::Live {
                $crate::compat::convert::recast(self)
            }

            fn from_live(live: &Self::Live) -> Result<Self, $crate::Error> {
                $crate::compat::convert::try_recast(live)
            }
        }
    )*};
}
pub(super) use twins;

/// Gives released types the text forms of their twins.
macro_rules! armored {
    ($($name:ident),*) => {$(
        impl $crate::armor::Armored for $name {
            const KIND: &'static str = <$crate::live::$name>::KIND;
            const MAX_TEXT_BYTES: usize = <$crate::live::$name>::MAX_TEXT_BYTES;
        }
    )*};
}
pub(super) use armored;
