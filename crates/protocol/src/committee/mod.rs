//! The network file, which is the root of all trust, and the checks that rest on it.

mod checked;
mod config;
mod era;
mod file;
mod handover;
mod head;
mod pool_rules;
mod pool_terms;
mod signatures;
mod successions;
mod versions;

pub use checked::{CheckedNetwork, DEFAULT_LIST_DEPTH, MAX_DECIMALS, check_parameters, is_shared};
pub use config::{check_endpoint, is_loopback};
pub use era::{Era, MAX_VALIDATORS, Member, quorum_of};
pub use file::{CircuitKeys, Config, Genesis, NetworkFile, Origin, parse_up_to, parse_versioned};
pub use handover::{Closing, HandoverReport, Landmark, LogDigest, OldLog, Phase, Seal};
pub use head::{Completeness, Extent, Head, Heads};
pub use pool_terms::{ChainAddress, PoolTerms, write_if_pooled};
pub use signatures::AcceptedKeys;
pub use successions::NextCommittee;
pub use versions::Versions;
