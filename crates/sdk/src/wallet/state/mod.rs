//! What a wallet stores, and the open wallet through which every other folder reaches it.
//!
//! `transfer` has the states of a transfer, and is the only code that can change one. Every change is one
//! database transaction, so a crash or a dropped future leaves a state to go on from.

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
