//! Changing the committee, by exchanged files. `docs/operations.md` has the steps.

mod handing_over;
mod plan;
mod steps;

pub use plan::CommitteeChange;
