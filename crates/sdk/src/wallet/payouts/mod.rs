//! payouts

pub(crate) mod packing;
pub(crate) mod paying;
pub(crate) mod run_index;
pub(crate) mod runs;
