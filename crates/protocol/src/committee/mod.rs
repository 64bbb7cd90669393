//! The network file, which is the root of all trust, and the checks that rest on it.

mod checked;
mod config;
mod file;
mod signatures;
mod versions;

pub use checked::{
    CheckedNetwork, DEFAULT_LIST_DEPTH, MAX_DECIMALS, MAX_VALIDATORS, check_parameters, quorum_of,
};
pub use config::{check_endpoint, is_loopback};
pub use file::{CircuitKeys, Config, Genesis, Member, NetworkFile, Origin, parse_versioned};
pub use signatures::AcceptedKeys;
pub use versions::Versions;
