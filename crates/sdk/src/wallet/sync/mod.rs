//! sync

pub(crate) mod candidates;
pub(crate) mod copies;
pub(crate) mod direct;
pub(crate) mod following;
pub(crate) mod inbox;
pub(crate) mod loose_ends;
pub(crate) mod promises;
pub(crate) mod scanner;
pub(crate) mod sieve;
pub(crate) mod syncing;
