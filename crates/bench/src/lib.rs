//! What `paxpay bench` measures. All of it uses the insecure keys, and wherever requests are needed
//! in bulk, simulated proofs.

#[cfg(target_os = "linux")]
mod fairness;
#[cfg(target_os = "linux")]
mod flood;
mod following;
mod handover;
mod load;
#[cfg(target_os = "linux")]
mod overload;
mod plot;
mod proofs;
mod rig;
mod samples;
mod traffic;
mod usage;

#[cfg(target_os = "linux")]
pub use fairness::{FairnessReport, fairness};
pub use following::{Following, FollowingReport, following};
pub use handover::{HandoverReport, handover};
pub use load::{LoadPoint, LoadReport, ValidatorReport, load, validator};
#[cfg(target_os = "linux")]
pub use overload::{OverloadReport, overload};
pub use plot::latency_plot;
pub use proofs::{ProveReport, SweepReport, VerifyReport, prove, sweep, verify};
pub use rig::Storage;
pub use traffic::{TrafficReport, traffic};
pub use usage::{cpu_time, peak_memory_mb, reset_peak_memory};

use samples::{milliseconds, percentile};
