//! What a vault can hold.

use borsh::{BorshDeserialize, BorshSerialize};

/// Something kept in a vault. Its kind, its key and its encoding are part of the stored format.
pub trait Record: BorshSerialize + BorshDeserialize {
    /// Names the records of this type in the file.
    const KIND: &'static str;
    /// Rises whenever the encoding changes. An `Upgrade` then rewrites the stored records.
    const VERSION: u8;
    /// What tells the records of this kind apart.
    type Key: BorshSerialize;

    /// The key that this record is found by.
    fn key(&self) -> Self::Key;

    /// A number that records of this kind can be selected by without being decrypted.
    fn state(&self) -> u8 {
        0
    }
}

/// Declares a [`Record`]: its kind, its version, its key and, optionally, its state.
#[macro_export]
macro_rules! record {
    (
        $type:ty, $kind:literal, $version:literal,
        |$this:pat_param| -> $key_type:ty $key:block $(, $state:expr)?
    ) => {
        impl $crate::Record for $type {
            const KIND: &'static str = $kind;
            const VERSION: u8 = $version;
            type Key = $key_type;

            fn key(&self) -> $key_type {
                let $this = self;
                $key
            }

            $(fn state(&self) -> u8 {
                let $this = self;
                $state
            })?
        }
    };
}
