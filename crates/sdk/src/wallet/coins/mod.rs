//! coins

pub(crate) mod consolidation;
pub(crate) mod holdings;
pub(crate) mod index;
pub(crate) mod intake;
pub(crate) mod selection;
