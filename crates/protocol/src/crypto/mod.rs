//! Hashes, signatures, and the keys of validators, the issuer and the regulator.

pub mod hashes;
mod keyring;
pub mod poseidon;
mod signing;

pub use keyring::{IssuerKey, IssuerKeys, Keyring, RegulatorKey, ValidatorKey};
pub use signing::{Purpose, Signer, check_signing_key, signed_by};
