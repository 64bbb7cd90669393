//! escrow

pub(crate) mod contracts;
pub(crate) mod reports;
pub(crate) mod steps;
