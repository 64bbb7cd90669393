//! The network file, checked: the root of all trust.

use std::sync::OnceLock;

use super::convert::recast;
use super::policy::CheckedPolicy;
use crate::Error;
use crate::live::Version;
pub use crate::live::{
    CheckedNetwork as Network, CircuitKeys, Config, DEFAULT_LIST_DEPTH, Genesis, IssuerKeys,
    MAX_DECIMALS, MAX_VALIDATORS, Member, NetworkFile, NetworkTag, Origin, Versions,
    check_endpoint, check_parameters, is_loopback, parse_versioned, quorum_of,
};

impl Network {
    /// The policy of epoch 0: the widest limits, and an empty list.
    pub fn first_policy(&self) -> &CheckedPolicy {
        // A reference needs somewhere to point, and the policy depends on the list's depth alone.
        static BY_DEPTH: [OnceLock<CheckedPolicy>; 256] = [const { OnceLock::new() }; 256];
        BY_DEPTH[usize::from(self.list_depth())].get_or_init(|| recast(self.initial_policy()))
    }

    /// The latest keys that are in use for one circuit of relation 1.
    pub fn current_circuit(&self, name: &str) -> Result<&CircuitKeys, Error> {
        self.current_keys(Version::FIRST, name)
    }
}
