//! Refunds that are asked for on one machine, and may be paid on another.

pub(crate) mod paying;
pub(crate) mod requests;
