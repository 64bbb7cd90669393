//! Encrypted records in one SQLite file: a wallet, or the issuer's or the regulator's register.
//!
//! Each record is sealed under the vault's key, and found by a keyed hash of its own key. Only its
//! kind, its version, its state, its size and its order are in the clear.
//!
//! Every method here blocks, since it decrypts and may sync to disk. Async code calls them through
//! `Settings::offload`.

mod credential;
mod database;
mod file;
mod index;
mod prefix;
#[cfg(test)]
mod tests;
mod transaction;

pub use credential::Credential;
pub use database::damaged;
pub use file::{Upgrade, Vault};
pub use index::{END, Index, Indexed, Shelf, Walk, whole_index};
pub use prefix::Ids;
pub use transaction::{Record, Transaction};
