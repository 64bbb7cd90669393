//! Lets a blocking thread call an archive, for a bounded time.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::Result;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest object that is read from an archive, which is several times the largest segment.
const MAX_SEGMENT_BYTES: u64 = 16 << 20;

/// Runs an archive's async calls for a blocking thread. Its runtime is leaked on purpose, since
/// dropping a runtime inside another runtime's task would panic.
pub(super) struct Waiter(&'static Runtime);

impl Waiter {
    pub(super) fn new() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Self(Box::leak(Box::new(runtime))))
    }

    pub(super) fn wait<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T, String> {
        let limited = async { tokio::time::timeout(CALL_TIMEOUT, call).await };
        let outcome = self.0.block_on(limited).map_err(|_| "it timed out")?;
        outcome.map_err(|error| with_root_cause(&*error))
    }
}

/// The error's text, followed by its root cause. An HTTP client names the real fault, such as an
/// unknown certificate, only in its deepest error.
fn with_root_cause(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    match causes.last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}

/// Refuses an object that is too large for a segment, so that an untrusted archive cannot fill the
/// memory.
pub(super) fn expect_segment_size(bytes: u64) -> std::io::Result<()> {
    if bytes > MAX_SEGMENT_BYTES {
        return Err(std::io::Error::other("it is too large for a segment"));
    }
    Ok(())
}
