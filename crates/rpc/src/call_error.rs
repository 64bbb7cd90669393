//! Why a call to a validator fails, and how that is carried as a gRPC status of `paxpay.v2`. The
//! .proto file has the table of reasons and codes.

use std::collections::HashMap;
use std::str::FromStr;

use paxpay_protocol::Refusal;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, ErrorInfo, StatusExt};

/// Why a call brought no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The validator has refused the call, and has definitely stored nothing.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The validator has no room just now. The call had no effect, and is worth a retry.
    #[error("the validator is overloaded")]
    Overloaded,
    /// No usable answer came, so the call may or may not have taken effect.
    #[error("no answer: {0}")]
    Unavailable(String),
    /// The validator answered with something that no honest one would.
    #[error("a bad answer: {0}")]
    BadAnswer(String),
}

impl CallError {
    /// Whether the same call may succeed if it is repeated.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Overloaded | Self::Unavailable(_))
    }

    /// A [`CallError::BadAnswer`].
    pub fn bad_answer(cause: impl ToString) -> Self {
        Self::BadAnswer(cause.to_string())
    }
}

/// Cuts a remote party's text to 300 characters of printable ASCII, since it ends up in errors and
/// terminals.
pub(crate) fn plain_text(text: &str) -> String {
    text.chars()
        .take(300)
        .map(|c| {
            if c == ' ' || c.is_ascii_graphic() {
                c
            } else {
                '?'
            }
        })
        .collect()
}

const DOMAIN: &str = "paxpay";

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused(refusal) => status_of_refusal(&refusal),
            CallError::Overloaded => Self::resource_exhausted(error.to_string()),
            CallError::Unavailable(cause) | CallError::BadAnswer(cause) => Self::unavailable(cause),
        }
    }
}

fn code_of(refusal: &Refusal) -> Code {
    match refusal {
        Refusal::Locked { .. } => Code::AlreadyExists,
        Refusal::WrongNetwork
        | Refusal::PolicyReplaced { .. }
        | Refusal::Behind { .. }
        | Refusal::Sealed
        | Refusal::NotOnChain
        | Refusal::Superseded(_) => Code::FailedPrecondition,
        _ => Code::InvalidArgument,
    }
}

fn status_of_refusal(refusal: &Refusal) -> Status {
    let (reason, fact) = match refusal {
        Refusal::WrongNetwork => ("WRONG_NETWORK", None),
        Refusal::InvalidProof => ("INVALID_PROOF", None),
        Refusal::Locked { holder } => ("LOCKED", Some(("holder", holder.to_string()))),
        Refusal::PolicyReplaced { epoch } => {
            ("POLICY_REPLACED", Some(("epoch", epoch.to_string())))
        }
        Refusal::Behind { epoch } => ("BEHIND", Some(("epoch", epoch.to_string()))),
        Refusal::Superseded(_) => ("SUPERSEDED", None),
        Refusal::Sealed => ("SEALED", None),
        Refusal::NotOnChain => ("NOT_ON_CHAIN", None),
        _ => ("MALFORMED", None),
    };
    let metadata = HashMap::from_iter(fact.map(|(name, value)| (name.to_owned(), value)));
    let details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
    Status::with_error_details(code_of(refusal), refusal.to_string(), details)
}

/// Only our own details make a status a refusal. A load balancer's error, whatever its code, does
/// not show that the validator has stored nothing.
impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        let message = plain_text(status.message());
        match status.get_details_error_info() {
            Some(info) if info.domain == DOMAIN => {
                refusal_of(&info, message).map_or_else(|bad| bad, Into::into)
            }
            _ if status.code() == Code::ResourceExhausted => Self::Overloaded,
            _ => Self::Unavailable(message),
        }
    }
}

fn refusal_of(info: &ErrorInfo, message: String) -> Result<Refusal, CallError> {
    Ok(match info.reason.as_str() {
        "WRONG_NETWORK" => Refusal::WrongNetwork,
        "INVALID_PROOF" => Refusal::InvalidProof,
        "LOCKED" => Refusal::Locked {
            holder: fact(info, "holder")?,
        },
        "POLICY_REPLACED" => Refusal::PolicyReplaced {
            epoch: fact(info, "epoch")?,
        },
        "BEHIND" => Refusal::Behind {
            epoch: fact(info, "epoch")?,
        },
        "SUPERSEDED" => Refusal::Superseded(message),
        "SEALED" => Refusal::Sealed,
        "NOT_ON_CHAIN" => Refusal::NotOnChain,
        // An unknown reason, as from a newer validator, is still a definite refusal, and its
        // message says why.
        _ => Refusal::Malformed(message),
    })
}

/// Parses the value under `name` in a refusal's metadata.
fn fact<T: FromStr>(info: &ErrorInfo, name: &str) -> Result<T, CallError> {
    let value = info.metadata.get(name).and_then(|value| value.parse().ok());
    value.ok_or_else(|| CallError::bad_answer(format!("its refusal has no valid {name}")))
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::Bytes;

    use super::*;

    #[test]
    fn every_refusal_comes_back_from_a_standard_status_with_its_true_code() {
        let cases = [
            (
                Refusal::Malformed("too short".into()),
                Code::InvalidArgument,
            ),
            (Refusal::InvalidProof, Code::InvalidArgument),
            (
                Refusal::Locked {
                    holder: Bytes([7; 32]),
                },
                Code::AlreadyExists,
            ),
            (Refusal::WrongNetwork, Code::FailedPrecondition),
            (
                Refusal::PolicyReplaced { epoch: u64::MAX },
                Code::FailedPrecondition,
            ),
            (Refusal::Behind { epoch: 3 }, Code::FailedPrecondition),
            (Refusal::Sealed, Code::FailedPrecondition),
            (Refusal::NotOnChain, Code::FailedPrecondition),
            (
                Refusal::Superseded("retired".into()),
                Code::FailedPrecondition,
            ),
        ];
        for (refusal, code) in cases {
            let status = Status::from(CallError::from(refusal.clone()));
            let inner: tonic_types::Status = prost::Message::decode(status.details()).unwrap();
            assert_eq!((status.code(), inner.code), (code, code as i32));
            assert_eq!(CallError::from(status), CallError::Refused(refusal));
        }
    }

    #[test]
    fn only_our_own_whole_details_make_a_refusal() {
        let with = |reason: &str, domain: &str| {
            let details = ErrorDetails::with_error_info(reason, domain, HashMap::new());
            CallError::from(Status::with_error_details(
                Code::AlreadyExists,
                "no\u{1b}",
                details,
            ))
        };
        assert_eq!(
            with("LOCKED", "a balancer"),
            CallError::Unavailable("no?".into())
        );
        assert!(matches!(with("LOCKED", DOMAIN), CallError::BadAnswer(_)));
        assert_eq!(
            with("LATER", DOMAIN),
            Refusal::Malformed("no?".into()).into()
        );
        assert_eq!(
            CallError::from(Status::from(CallError::Overloaded)),
            CallError::Overloaded
        );
    }
}
