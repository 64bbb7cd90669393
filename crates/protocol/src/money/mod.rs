//! A wallet's keys and address, its coins, and the notes that tell it of new ones.

mod address;
mod coin;
mod contract;
mod keys;
mod note;
mod verdict;

pub use address::{Address, Payee};
pub use coin::{Coin, ComplianceCoin, Entry, EntryKind, Signed};
pub use contract::{Contract, EscrowCoin, EscrowTerms, Party};
pub(crate) use contract::{contract_details, contract_hash};
pub use keys::{SpendingKey, ViewingKey};
pub use note::{MAX_MEMO_BYTES, Note, SealedNote};
pub use verdict::Verdict;
