//! Repeating a call, with pauses that grow. This is shared among PaxPay's crates, and is no
//! promise.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::CallError;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Repeats a call while `may_pass` holds of its failure, for up to `patience` in all.
pub async fn retry<T, F: Future<Output = Result<T, CallError>>>(
    patience: Duration,
    may_pass: fn(&CallError) -> bool,
    call: impl Fn() -> F,
) -> Result<T, CallError> {
    let (deadline, mut pause) = (Instant::now() + patience, FIRST_PAUSE);
    // If time runs out in the middle of a repeat, the earlier failure says more than the timeout
    // does.
    let mut last = CallError::Unavailable("it timed out".into());
    loop {
        match timeout_at(deadline, call()).await {
            Err(_) => return Err(last),
            Ok(Err(error)) if may_pass(&error) && Instant::now() + pause < deadline => last = error,
            Ok(outcome) => return outcome,
        }
        // Jitter keeps the clients of an overloaded validator from returning all at once.
        sleep(pause.mul_f64(0.5 + crate::schedule::jitter() / 2.0)).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

/// Waits for a validator that is busy, but not for one that is down. It suits a caller who has
/// other validators to turn to.
pub async fn outlast_overload<T, F: Future<Output = Result<T, CallError>>>(
    patience: Duration,
    call: impl Fn() -> F,
) -> Result<T, CallError> {
    retry(patience, |error| *error == CallError::Overloaded, call).await
}
