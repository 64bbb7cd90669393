//! The trait by which a program supplies its own connections to the validators.

use std::sync::Arc;

use paxpay_rpc::Link;

use crate::error::Result;

/// Reaches validators by other means than gRPC, as an in-process network does.
pub trait Transport: Send + Sync {
    /// The link to the validator with this number, counted from 0 through all the committees that
    /// the network has had.
    fn connect(&self, validator: usize) -> Result<Arc<dyn Link>>;
}
