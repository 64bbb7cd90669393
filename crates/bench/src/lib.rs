//! What `paxpay bench` measures. All of it uses the insecure keys, and wherever requests are needed
//! in bulk, simulated proofs.

mod proofs;
mod samples;
mod traffic;
mod usage;
#[cfg(target_os = "linux")]
mod validators;

pub use proofs::{ProveReport, SweepReport, VerifyReport, prove, sweep, verify};
pub use traffic::{TrafficReport, traffic};
#[cfg(target_os = "linux")]
pub use usage::cpu_time;
pub use usage::{peak_memory_mb, reset_peak_memory};
#[cfg(target_os = "linux")]
pub use validators::*;

use samples::{milliseconds, percentile};
