//! What the regulator signs: attestations, policies with their lists, and waivers.

mod attestation;
mod checked_policy;
mod header;
mod held_list;
pub(crate) mod list;
mod list_status;
mod period;
mod placed;
mod policy;
mod terms;
mod whole_tree;

pub use attestation::{Admission, Attestation};
pub use checked_policy::{CheckedPolicy, Tree};
pub use header::PolicyHeader;
pub use held_list::{HeldList, HeldPolicy};
pub use list::{KEY_BITS, LEAF_FIELDS, List, ListPath, ListTree, Restriction};
pub use list_status::{ALSO_SANCTIONED_BIT, CLOSED_BIT, ListStatus, MAX_GENERATION};
pub use period::{Counters, OpenPeriods, Period, PeriodLimits, Usage};
pub use placed::{
    LeafPage, MAX_DIFFERENCE_LEAVES, MAX_SPARE_LEAVES, PlacedLeaf, PlacedList, PolicyDifference,
};
pub use policy::{EPOCHS_PER_KEY, LIST_PAGE_LEAVES, Policy, SentList, Waiver};
pub(crate) use terms::OTHER_LIST;
pub use terms::{LIST_PAGE_ENTRIES, Limits, PolicyTerms, SecondTerms, TIERS};
pub use whole_tree::{
    Leaf, MAX_LIST_ENTRIES, RANGE_BITS, STATUS_BITS, TREE_LEVELS, WholePath, WholePaths, WholeTree,
};
