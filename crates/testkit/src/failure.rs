//! The error for a failure of the test setup itself.

use paxpay_client::{Error, ErrorKind};

/// An internal error with this cause.
pub fn internal(cause: impl ToString) -> Error {
    ErrorKind::Internal.because(cause.to_string())
}
