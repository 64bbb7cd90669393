//! The objects, formats and rules of the PaxPay protocol, as `docs/protocol.md` specifies them.
//! Nothing here touches a socket, a file or a clock.
//!
//! Applications want `paxpay-sdk`; this crate is for those who build on the protocol itself.

pub mod address;
pub mod armor;
pub mod attestation;
pub mod audit;
pub mod authority;
mod bytes;
pub mod certificate;
pub mod coin;
pub mod draft;
mod error;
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

pub use bytes::{Bytes, Element, Id, Secret, decode, digest, encode};
pub use error::{Error, Refusal};
pub use paxpay_mimc::Field;
