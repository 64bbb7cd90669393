//! What callers are told when the validator itself fails.

use paxpay_rpc::CallError;
use paxpay_validator::Failure;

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
    }
}

pub(crate) fn stopped<E>(_: E) -> CallError {
    CallError::Unavailable("the validator is stopping".into())
}
