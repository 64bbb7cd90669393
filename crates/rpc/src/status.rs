//! Errors as gRPC statuses, and back.

use paxpay_protocol::{Bytes, Refusal};
use prost::Message;
use tonic::{Code, Status};

use crate::CallError;
use crate::v1::{self, refusal::Reason};

/// A validator's words end up in errors and terminals, so they are cut short and kept plain.
pub(crate) fn plain_text(text: &str) -> String {
    text.chars().take(300).map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' }).collect()
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        let refusal = match error {
            CallError::Refused(refusal) => refusal,
            CallError::Overloaded => return Self::resource_exhausted(error.to_string()),
            CallError::Unavailable(cause) | CallError::BadAnswer(cause) => return Self::unavailable(cause),
        };
        let (code, reason) = match &refusal {
            Refusal::WrongNetwork => (Code::FailedPrecondition, Reason::WrongNetwork(true)),
            Refusal::InvalidProof => (Code::InvalidArgument, Reason::InvalidProof(true)),
            Refusal::Locked { holder } => (Code::AlreadyExists, Reason::LockedBy(holder.0.to_vec())),
            Refusal::PolicyReplaced { epoch } => (Code::FailedPrecondition, Reason::PolicyReplaced(*epoch)),
            Refusal::Behind { epoch } => (Code::FailedPrecondition, Reason::Behind(*epoch)),
            Refusal::Superseded(cause) => (Code::FailedPrecondition, Reason::Superseded(cause.clone())),
            other => (Code::InvalidArgument, Reason::Malformed(other.to_string())),
        };
        Self::with_details(
            code,
            refusal.to_string(),
            v1::Refusal { reason: Some(reason) }.encode_to_vec().into(),
        )
    }
}

impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        let Some(reason) = v1::Refusal::decode(status.details()).ok().and_then(|refusal| refusal.reason)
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
