//! The SDK's errors as the exceptions of `paxpay.errors`.

use paxpay_sdk::{Error, ErrorKind};
use pyo3::prelude::*;

/// The exception that `paxpay.errors` has for `code`.
pub(crate) fn exception(code: &str, message: &str) -> PyErr {
    Python::attach(|py| {
        let made = py
            .import("paxpay.errors")
            .and_then(|errors| errors.call_method1("_of", (code, message)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub(crate) fn raise(error: Error) -> PyErr {
    exception(error.kind().code(), &error.to_string())
}

pub(crate) fn internal(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Internal.because(format!(
        "a bug in PaxPay: {cause}. Sync and read the history before you pay again"
    ))
}

/// The code of every kind of error, so that a test can see that each has its class.
#[pyfunction]
pub(crate) fn error_codes() -> Vec<&'static str> {
    ErrorKind::ALL.iter().map(|kind| kind.code()).collect()
}
