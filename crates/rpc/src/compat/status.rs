//! Errors as the statuses of `paxpay.v1`, whose details are a bare `Refusal`, and back.

use paxpay_protocol::{Bytes, Refusal};
use prost::Message;
use tonic::{Response, Status};

use super::v1::{self, refusal::Reason};
use crate::call_error::{CallError, plain_text};
use crate::messages as v2;
use crate::status::{code_of, error_without_details, status_of};

/// The header of a reply to `GetStatus` that holds the validator's trouble. The messages of
/// `paxpay.v1` are frozen, and have no field for it.
const TROUBLE: &str = "paxpay-trouble";

/// The reply to `GetStatus`.
pub fn status_reply(status: &v2::Status) -> Response<v1::Status> {
    let mut reply = Response::new(super::recode(status));
    if let Some(Ok(trouble)) = status
        .trouble
        .as_deref()
        .map(|text| plain_text(text).parse())
    {
        reply.metadata_mut().insert(TROUBLE, trouble);
    }
    reply
}

pub(super) fn trouble_in<T>(reply: &Response<T>) -> Option<String> {
    let trouble = reply.metadata().get(TROUBLE)?;
    Some(String::from_utf8_lossy(trouble.as_encoded_bytes()).into_owned())
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        let CallError::Refused(refusal) = error else {
            return status_of(error);
        };
        let reason = match &refusal {
            // A caller of the first release would take a refusal to mean that nothing is locked.
            Refusal::Sealed => {
                return Self::unavailable(format!(
                    "{refusal}; that needs a newer release of PaxPay"
                ));
            }
            Refusal::WrongNetwork => Reason::WrongNetwork(true),
            Refusal::InvalidProof => Reason::InvalidProof(true),
            Refusal::Locked { holder } => Reason::LockedBy(holder.0.to_vec()),
            Refusal::PolicyReplaced { epoch } => Reason::PolicyReplaced(*epoch),
            Refusal::Behind { epoch } => Reason::Behind(*epoch),
            Refusal::Superseded(cause) => Reason::Superseded(cause.clone()),
            other => Reason::Malformed(other.to_string()),
        };
        let details = v1::Refusal {
            reason: Some(reason),
        }
        .encode_to_vec();
        Self::with_details(code_of(&refusal), refusal.to_string(), details.into())
    }
}

impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        let Some(reason) = v1::Refusal::decode(status.details())
            .ok()
            .and_then(|refusal| refusal.reason)
        else {
            return error_without_details(&status);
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
