//! spend

pub(crate) mod drafted;
pub(crate) mod orders;
pub(crate) mod plan;
pub(crate) mod planner;
pub(crate) mod preparing;
pub(crate) mod refund;
pub(crate) mod relation_choice;
pub(crate) mod renewing;
pub(crate) mod reserving;
pub(crate) mod round_outcome;
pub(crate) mod rules;
pub(crate) mod sender;
pub(crate) mod session;
pub(crate) mod share_queue;
pub(crate) mod sharing;
