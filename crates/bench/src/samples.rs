//! Summing up measured times.

use std::time::Duration;

pub(crate) fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}

/// The time, in milliseconds, that `share` of the samples lie at or below.
pub(crate) fn percentile(samples: &mut [Duration], share: f64) -> Option<f64> {
    samples.sort_unstable();
    let rank = (share * samples.len() as f64).ceil() as usize;
    samples
        .get(rank.saturating_sub(1))
        .copied()
        .map(milliseconds)
}
