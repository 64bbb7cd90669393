//! The benchmarks that start validators as processes, which run on Linux alone.

mod fairness;
mod flood;
mod following;
mod handover;
mod load;
mod overload;
mod plot;
mod rig;

pub use fairness::{FairnessReport, fairness};
pub use following::{Following, FollowingReport, following};
pub use handover::{HandoverReport, handover};
pub use load::{LoadPoint, LoadReport, ValidatorReport, load, validator};
pub use overload::{OverloadReport, overload};
pub use plot::latency_plot;
pub use rig::Storage;
