//! The SDK's errors, as one exception or case for each kind.

use paxpay_sdk::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, PaxPayError>;

macro_rules! errors {
    ($($kind:ident)*) => {
        /// What went wrong, with a message for people. docs/cli.md says what to do about each kind.
        #[derive(uniffi::Error)]
        #[uniffi(flat_error)]
        #[expect(missing_docs, reason = "each is the SDK's kind of the same name")]
        pub enum PaxPayError {
            $($kind(Error),)*
            /// The call's `Cancellation` was used. A payment may still have been made or begun.
            Cancelled,
        }

        impl From<Error> for PaxPayError {
            fn from(error: Error) -> Self {
                match error.kind() {
                    $(ErrorKind::$kind => Self::$kind(error),)*
                    _ => Self::Internal(error),
                }
            }
        }

        impl PaxPayError {
            /// The SDK's error, unless the call was cancelled.
            fn cause(&self) -> Option<&Error> {
                match self {
                    $(Self::$kind(error) => Some(error),)*
                    Self::Cancelled => None,
                }
            }
        }
    };
}

errors! {
    InvalidInput WrongNetwork NewerFormat WrongPassphrase NotFound AlreadyExists InsufficientFunds OverLimit
    Sanctioned NotRegistered KeyConflict EarlierTransfer WatchOnly Unavailable Refused ProvingKey Storage
    Internal StalePlan Helper
}

impl std::fmt::Display for PaxPayError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.cause() {
            Some(error) => write!(f, "{error}"),
            None => f.write_str("the call was cancelled. Sync to see whether it has paid anything"),
        }
    }
}

impl std::fmt::Debug for PaxPayError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PaxPayError").field(&self.cause()).finish()
    }
}
