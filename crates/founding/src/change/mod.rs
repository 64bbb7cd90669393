//! Changing the committee, by exchanged files. `docs/committee.md` has the steps.

mod installing;
mod next;
mod plan;
mod progress;
mod readiness;
mod steps;

pub use next::{Operator, Participant};
pub use plan::CommitteeChange;
pub use progress::{ChangeProgress, ChangeStep, Waiting};
