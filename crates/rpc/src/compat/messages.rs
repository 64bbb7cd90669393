//! Between the messages of `paxpay.v1` and the released types, by way of `paxpay.v2`.

use paxpay_protocol::Error;
use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::live::Released;
use paxpay_protocol::policy::{Policy, PolicyHeader};
use paxpay_protocol::request::{Action, Request};
use prost::Message;

use super::{ValidatorStatus, v1};
use crate::messages as v2;

/// A message of one package as its namesake in the other. Fields that only v2 has are dropped.
pub fn recode<T: Message + Default>(message: &impl Message) -> T {
    T::decode(&message.encode_to_vec()[..]).unwrap_or_default()
}

/// Whether `paxpay.v1` can say all that the submission does.
pub fn fits_v1(submission: &v2::Submission) -> bool {
    let request = submission.request.as_ref();
    request.is_none_or(|request| {
        request.relation.is_none() && request.policy.iter().all(|header| header.second.is_none())
    })
}

macro_rules! conversions {
    ($($type:ty => $message:ident,)*) => {$(
        impl From<$type> for v1::$message {
            fn from(value: $type) -> Self {
                recode(&v2::$message::from(value.to_live()))
            }
        }

        impl TryFrom<v1::$message> for $type {
            type Error = Error;

            fn try_from(message: v1::$message) -> Result<Self, Error> {
                Self::from_live(&recode::<v2::$message>(&message).try_into()?)
            }
        }
    )*};
}

conversions! {
    Request => Request,
    Submission => Submission,
    Answer => Answer,
    LogPage => LogPage,
    PolicyHeader => PolicyHeader,
    Policy => PolicyPage,
    ValidatorStatus => Status,
}

impl From<Action> for v1::request::Action {
    fn from(action: Action) -> Self {
        match v2::request::Action::from(action.to_live()) {
            v2::request::Action::Transfer(transfer) => Self::Transfer(recode(&transfer)),
            v2::request::Action::Registration(registration) => {
                Self::Registration(recode(&registration))
            }
            v2::request::Action::Mint(mint) => Self::Mint(recode(&mint)),
            v2::request::Action::Claim(_) => unreachable!("the released type has no claim"),
        }
    }
}

impl TryFrom<v1::request::Action> for Action {
    type Error = Error;

    fn try_from(action: v1::request::Action) -> Result<Self, Error> {
        let request: v2::Request = recode(&v1::Request {
            action: Some(action),
            ..Default::default()
        });
        Self::from_live(&crate::convert::required(request.action, "action")?)
    }
}

impl From<Cursor> for v1::Cursor {
    fn from(cursor: Cursor) -> Self {
        recode(&v2::Cursor::from(cursor))
    }
}

impl From<v1::Cursor> for Cursor {
    fn from(cursor: v1::Cursor) -> Self {
        recode::<v2::Cursor>(&cursor).into()
    }
}

#[cfg(test)]
mod tests {
    use prost_types::FileDescriptorSet;

    use super::*;

    /// Every field and method of a package, with its number and its types.
    fn definitions(descriptors: &[u8]) -> Vec<String> {
        let file = FileDescriptorSet::decode(descriptors)
            .unwrap()
            .file
            .remove(0);
        let mut lines = Vec::new();
        for message in file
            .message_type
            .iter()
            .filter(|message| message.name() != "Refusal")
        {
            lines.extend(
                message
                    .field
                    .iter()
                    .map(|field| format!("{} {field:?}", message.name())),
            );
        }
        for choice in &file.enum_type {
            lines.extend(
                choice
                    .value
                    .iter()
                    .map(|value| format!("{} {value:?}", choice.name())),
            );
        }
        lines.extend(
            file.service[0]
                .method
                .iter()
                .map(|method| format!("{method:?}")),
        );
        lines
            .iter()
            .map(|line| line.replace(file.package(), ""))
            .collect()
    }

    #[test]
    fn v2_has_every_field_and_method_of_v1() {
        let (first, second) = (definitions(v1::DESCRIPTORS), definitions(v2::DESCRIPTORS));
        assert!(first.len() > 70);
        for definition in first {
            assert!(second.contains(&definition), "{definition}");
        }
    }
}
