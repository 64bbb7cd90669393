//! A wallet's keys and address, its coins, and the notes that tell it of new ones.

mod address;
mod coin;
mod keys;
mod note;

pub use address::{Address, Payee};
pub use coin::{Coin, ComplianceCoin, Entry, EntryKind, Signed};
pub use keys::{SpendingKey, ViewingKey};
pub use note::{MAX_MEMO_BYTES, Note, SealedNote};
