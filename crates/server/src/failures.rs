//! What callers are told when the validator itself fails, or another one hangs.

use std::time::Duration;

use paxpay_rpc::CallError;
use paxpay_validator::Failure;
use tokio::time::timeout;

/// How long another validator is given for one call.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) fn store_failed(cause: &str) -> CallError {
    CallError::Unavailable(format!("the validator's store failed: {cause}"))
}

pub(crate) fn call_error(failure: Failure) -> CallError {
    match failure {
        Failure::Refused(refusal) => refusal.into(),
        Failure::Store(error) => {
            tracing::error!(%error);
            store_failed(error.summary())
        }
        Failure::AwaitingPeers => CallError::Unavailable(failure.to_string()),
    }
}

/// Fails a call to another validator that has hung.
pub(crate) async fn in_time<T>(
    call: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    let late = || CallError::Unavailable("it timed out".into());
    timeout(CALL_TIMEOUT, call).await.map_err(|_| late())?
}

pub(crate) fn stopped<E>(_: E) -> CallError {
    CallError::Unavailable("the validator is stopping".into())
}
