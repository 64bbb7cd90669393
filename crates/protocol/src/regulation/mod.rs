//! What the regulator signs: attestations, policies with their lists, and waivers.

mod attestation;
pub(crate) mod list;
mod list_status;
mod period;
mod policy;
mod terms;
mod whole_tree;

pub use attestation::{Admission, Attestation};
pub use list::{KEY_BITS, LEAF_FIELDS, List, ListPath, ListTree, Restriction};
pub use list_status::{ALSO_SANCTIONED_BIT, CLOSED_BIT, ListStatus, MAX_GENERATION};
pub use period::{Counters, OpenPeriods, Period, PeriodLimits, Usage};
pub use policy::{CheckedPolicy, EPOCHS_PER_KEY, Policy, PolicyHeader, Tree, Waiver};
pub use terms::{LIST_PAGE_ENTRIES, Limits, PolicyTerms, SecondTerms, TIERS};
pub use whole_tree::{
    Leaf, MAX_LIST_ENTRIES, RANGE_BITS, STATUS_BITS, TREE_LEVELS, WholePath, WholeTree,
};
