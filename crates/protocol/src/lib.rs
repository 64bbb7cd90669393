//! The objects, formats and rules of the PaxPay protocol, as `docs/protocol.md` specifies them.
//! Nothing here touches a socket, a file or a clock.
//!
//! Applications want `paxpay-sdk`; this crate is for those who build on the protocol itself.
//!
//! ```
//! use paxpay_protocol::{Address, Bytes, Error, SpendingKey};
//!
//! let (network, other_network) = (Bytes([1; 32]), Bytes([2; 32]));
//! let viewing_key = SpendingKey::from_seed(&[7; 64], &network).viewing_key();
//! let address: Address = viewing_key.address(&network).to_string().parse()?;
//!
//! assert!(address.payee(&network)? == viewing_key.public_keys());
//! assert!(matches!(address.payee(&other_network), Err(Error::WrongNetwork(_))));
//! # Ok::<(), Error>(())
//! ```

pub mod armor;
mod bytes;
mod committee;
mod crypto;
mod drafting;
pub mod encryption;
mod error;
mod evidence;
mod money;
mod refusal;
mod regulation;
mod relations;
mod requests;
mod values;
mod version;

pub use armor::NetworkTag;
pub use bytes::{Bytes, Element, Id, Secret, decode, digest, encode};
pub use committee::*;
pub use crypto::*;
pub use drafting::*;
pub use error::Error;
pub use evidence::*;
pub use money::*;
pub use paxpay_mimc::Field;
pub use refusal::Refusal;
pub use regulation::*;
pub use relations::*;
pub use requests::*;
pub use values::{ListRoot, Owner, Rho, Serial};
pub use version::Version;
