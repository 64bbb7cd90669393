//! The objects, formats and rules of the PaxPay protocol, as `docs/protocol.md` specifies them.
//! Nothing here touches a socket, a file or a clock.
//!
//! Applications want `paxpay-sdk`; this crate is for those who build on the protocol itself.
//!
//! ```
//! use paxpay_protocol::{Bytes, Error, address::Address, keys::SpendingKey};
//!
//! let (network, other_network) = (Bytes([1; 32]), Bytes([2; 32]));
//! let viewing_key = SpendingKey::from_seed(&[7; 64], &network).viewing_key();
//! let address: Address = viewing_key.address(&network).to_string().parse()?;
//!
//! assert!(address.payee(&network)? == viewing_key.payee());
//! assert!(matches!(address.payee(&other_network), Err(Error::WrongNetwork(_))));
//! # Ok::<(), Error>(())
//! ```

pub mod address;
pub mod armor;
pub mod attestation;
pub mod audit;
pub mod authority;
mod bytes;
pub mod certificate;
pub mod coin;
pub mod draft;
pub mod encryption;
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
