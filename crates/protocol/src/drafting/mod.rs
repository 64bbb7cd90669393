//! How a sender makes a request: from a plan to a draft, and from that to a witness.

mod draft;
mod plan;

pub use draft::{Draft, NewCoin, Opening};
pub use plan::{Destination, PlannedPayment, TransferPlan, checkpoint_context, direct_context};
