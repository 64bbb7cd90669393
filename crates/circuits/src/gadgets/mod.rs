//! Gadgets that know nothing of transfers.

pub(crate) mod canonical;
pub(crate) mod crh;
pub(crate) mod hashes;
pub(crate) mod list;
mod pairing;
pub(crate) mod point;
pub(crate) mod poseidon;
pub(crate) mod scalar_mul;
pub(crate) mod signatures;
pub(crate) mod whole_list;
