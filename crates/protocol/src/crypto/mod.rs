//! Hashes, signatures, and the keys of validators, the issuer and the regulator.

pub mod hashes;
mod keyring;
pub mod poseidon;
mod poseidon_parameters;
mod poseidon_plan;
mod schnorr;
mod signing;

pub use keyring::{IssuerKey, IssuerKeys, Keyring, RegulatorKey, ValidatorKey};
pub(crate) use schnorr::schnorr_holds;
pub use schnorr::{ArbiterKey, SchnorrSignature, VerdictKey, VerdictSecret};
pub use signing::{Purpose, Signer, check_signing_key, signed_by};
