//! Moving money between a pool on a chain and the wallet. A wallet holds no chain key and reads no chain: it gives
//! the calls for its owner's own chain wallet, and learns from the validators what is final.

pub(crate) mod deposits;
pub(crate) mod minting;
pub(crate) mod withdrawals;
