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

pub mod armor;
mod bytes;
mod committee;
mod compat;
mod crypto;
mod drafting;
pub mod encryption;
mod error;
mod evidence;
mod money;
mod network_tag;
mod refusal;
mod regulation;
mod relations;
mod requests;
mod values;
mod version;

pub use bytes::{Bytes, Element, Id, Secret, decode, digest, encode};
pub use compat::{
    address, attestation, audit, authority, certificate, coin, draft, hashes, keys, list, network,
    note, plan, policy, relation, request, statement, voucher, waiver,
};
pub use error::Error;
pub use paxpay_mimc::Field;
pub use refusal::Refusal;

/// The types that PaxPay's own crates work on. They gain fields and variants as the protocol
/// grows, so they are no promise. The modules that are promised hold the types of the first
/// release, which `compat` converts to and from these.
#[doc(hidden)]
pub mod live {
    pub use crate::committee::*;
    pub use crate::compat::Released;
    pub use crate::crypto::*;
    pub use crate::drafting::*;
    pub use crate::evidence::*;
    pub use crate::money::*;
    pub use crate::network_tag::NetworkTag;
    pub use crate::regulation::*;
    pub use crate::relations::*;
    pub use crate::requests::*;
    pub use crate::values::{ListRoot, Owner, Rho, Serial};
    pub use crate::version::Version;
}
