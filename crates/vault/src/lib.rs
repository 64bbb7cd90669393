//! Encrypted records in one SQLite file. A vault holds a wallet, or the register of an issuer, a
//! regulator or an arbiter.
//!
//! Each record is sealed under the vault's key, and is found by a keyed hash of the record's key.
//! Only a record's kind, version, state, size and place are in the clear. Its *place* is a number
//! that rises with each new record, and so gives the order in which records were first stored.
//!
//! Every method here blocks, since it decrypts and may sync to disk. Async code calls them through
//! `Settings::offload`.

mod backup;
mod credential;
mod database;
mod file;
mod index;
mod prefix;
#[cfg(test)]
mod tests;
mod transaction;

pub use backup::back_up;
pub use credential::Credential;
pub use database::damaged;
pub use file::{Upgrade, Vault};
pub use index::{END, Index, Indexed, Shelf, Walk, whole_index};
pub use prefix::Ids;
pub use transaction::{Record, Transaction};
