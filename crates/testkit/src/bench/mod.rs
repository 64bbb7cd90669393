//! What `paxpay bench` measures. All of it uses the insecure keys, and wherever requests are needed
//! in bulk, simulated proofs.

mod load;
mod plot;
mod proofs;
mod rig;

pub use load::{LoadPoint, LoadReport, ValidatorReport, load, validator};
pub use plot::latency_plot;
pub use proofs::{ProveReport, VerifyReport, prove, verify};

use std::time::Duration;

fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}

/// The value that `share` of the samples lie at or below.
fn percentile(samples: &mut [Duration], share: f64) -> Option<f64> {
    samples.sort_unstable();
    let rank = (share * samples.len() as f64).ceil() as usize;
    samples.get(rank.saturating_sub(1)).copied().map(milliseconds)
}

/// A line of Linux's `/proc/PROCESS/status`, in megabytes.
fn memory_mb(process: &str, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: u64 =
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024 / 1_000_000)
}
