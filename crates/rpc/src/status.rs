//! Errors as gRPC statuses, and back; and a validator's word on its own trouble.

use paxpay_protocol::{Bytes, Refusal};
use prost::Message;
use tonic::{Code, Response, Status};

use crate::v1::{self, refusal::Reason};
use crate::{CallError, ValidatorStatus};

/// The header of a reply to `GetStatus` that holds [`ValidatorStatus::trouble`]. The messages of
/// `paxpay.v1` are frozen, and have no field for it.
const TROUBLE: &str = "paxpay-trouble";

/// A validator's words end up in errors and terminals, so they are cut short and kept plain.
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

/// The reply to `GetStatus`. This is shared among PaxPay's crates, and is no promise.
pub fn status_reply(mut status: ValidatorStatus) -> Response<v1::Status> {
    let trouble = status
        .trouble
        .take()
        .and_then(|text| plain_text(&text).parse().ok());
    let mut reply = Response::new(status.into());
    if let Some(trouble) = trouble {
        reply.metadata_mut().insert(TROUBLE, trouble);
    }
    reply
}

pub(crate) fn trouble_in(reply: &Response<v1::Status>) -> Option<String> {
    let trouble = reply.metadata().get(TROUBLE)?;
    Some(plain_text(&String::from_utf8_lossy(
        trouble.as_encoded_bytes(),
    )))
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        let refusal = match error {
            CallError::Refused(refusal) => refusal,
            CallError::Overloaded => return Self::resource_exhausted(error.to_string()),
            CallError::Unavailable(cause) | CallError::BadAnswer(cause) => {
                return Self::unavailable(cause);
            }
        };
        let (code, reason) = match &refusal {
            Refusal::WrongNetwork => (Code::FailedPrecondition, Reason::WrongNetwork(true)),
            Refusal::InvalidProof => (Code::InvalidArgument, Reason::InvalidProof(true)),
            Refusal::Locked { holder } => {
                (Code::AlreadyExists, Reason::LockedBy(holder.0.to_vec()))
            }
            Refusal::PolicyReplaced { epoch } => {
                (Code::FailedPrecondition, Reason::PolicyReplaced(*epoch))
            }
            Refusal::Behind { epoch } => (Code::FailedPrecondition, Reason::Behind(*epoch)),
            Refusal::Superseded(cause) => {
                (Code::FailedPrecondition, Reason::Superseded(cause.clone()))
            }
            other => (Code::InvalidArgument, Reason::Malformed(other.to_string())),
        };
        Self::with_details(
            code,
            refusal.to_string(),
            v1::Refusal {
                reason: Some(reason),
            }
            .encode_to_vec()
            .into(),
        )
    }
}

impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        let Some(reason) = v1::Refusal::decode(status.details())
            .ok()
            .and_then(|refusal| refusal.reason)
        else {
            return match status.code() {
                Code::ResourceExhausted => Self::Overloaded,
                _ => Self::Unavailable(plain_text(status.message())),
            };
        };
        Self::Refused(match reason {
            Reason::Malformed(cause) => Refusal::Malformed(plain_text(&cause)),
            Reason::Superseded(cause) => Refusal::Superseded(plain_text(&cause)),
            Reason::WrongNetwork(_) => Refusal::WrongNetwork,
            Reason::InvalidProof(_) => Refusal::InvalidProof,
            Reason::PolicyReplaced(epoch) => Refusal::PolicyReplaced { epoch },
            Reason::Behind(epoch) => Refusal::Behind { epoch },
            Reason::LockedBy(holder) => match Bytes::from_slice(&holder, "id") {
                Ok(holder) => Refusal::Locked { holder },
                Err(cause) => return Self::bad_answer(cause),
            },
        })
    }
}
