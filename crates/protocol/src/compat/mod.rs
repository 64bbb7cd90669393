//! The names of the first release, which are promised to keep working.
//!
//! Nothing else in this crate uses them, and they hold no logic: each method converts its
//! arguments, calls its twin in [`live`](crate::live), and converts the result. To learn how PaxPay
//! works, skip this folder.

pub mod address;
pub mod attestation;
pub mod audit;
pub mod authority;
pub mod certificate;
pub mod coin;
mod convert;
pub mod draft;
pub mod hashes;
pub mod keys;
pub mod list;
pub mod network;
pub mod note;
pub mod plan;
pub mod policy;
pub mod relation;
pub mod request;
pub mod statement;
pub mod voucher;
pub mod waiver;

pub use convert::Released;
