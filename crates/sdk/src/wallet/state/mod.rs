//! state

pub(crate) mod changes;
pub(crate) mod handle;
pub(crate) mod identity;
pub(crate) mod indexing;
pub(crate) mod known_policy;
pub(crate) mod records;
pub(crate) mod renewals;
pub(crate) mod transfer;
pub(crate) mod turn;
pub(crate) mod upgrades;
