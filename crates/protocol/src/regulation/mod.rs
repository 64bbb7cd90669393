//! What the regulator signs: attestations, policies with their lists, and waivers.

mod attestation;
pub(crate) mod list;
mod policy;

pub use attestation::{Admission, Attestation};
pub use list::{KEY_BITS, LEAF_FIELDS, List, ListPath, ListTree, Restriction};
pub use policy::{
    CheckedPolicy, EPOCHS_PER_KEY, LIST_PAGE_ENTRIES, Limits, Policy, PolicyHeader, PolicyTerms,
    TIERS, Waiver,
};
