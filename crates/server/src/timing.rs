//! The pace of a validator's own work.

use std::time::Duration;

/// How often peers are read.
#[derive(Clone, Copy, Debug)]
pub struct CatchUpTiming {
    /// The pause at the end of a peer's log, or after a failure.
    pub poll: Duration,
    /// The pause after a peer has lied.
    pub penalty: Duration,
}

impl Default for CatchUpTiming {
    fn default() -> Self {
        Self {
            poll: Duration::from_millis(500),
            penalty: Duration::from_secs(60),
        }
    }
}
