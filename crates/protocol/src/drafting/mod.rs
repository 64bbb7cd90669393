//! How a sender makes a request: from a plan to a draft, and from that to a witness.

mod claim;
mod deposit;
mod draft;
mod outcome;
mod plan;
mod plan_witness;

pub use claim::{ClaimPlan, Funding};
pub use draft::{Draft, NewCoin, Opening};
pub use outcome::OutcomePlan;
pub use plan::{
    Booking, Destination, PlannedPayment, TransferPlan, checkpoint_context, direct_context,
};
