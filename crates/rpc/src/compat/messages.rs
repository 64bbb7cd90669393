//! Between the messages of `paxpay.v1` and those of `paxpay.v2`.

use prost::Message;

use crate::messages as v2;

/// A message of one package as its namesake in the other. Fields that only v2 has are dropped.
pub fn recode<T: Message + Default>(message: &impl Message) -> T {
    T::decode(&message.encode_to_vec()[..]).unwrap_or_default()
}

/// Whether `paxpay.v1` can say all that the submission does.
pub fn fits_v1(submission: &v2::Submission) -> bool {
    let request = submission.request.as_ref();
    request.is_none_or(|request| {
        let has_counters = matches!(
            &request.action,
            Some(v2::request::Action::Registration(registration)) if registration.counters.is_some()
        );
        !has_counters
            && request.relation.is_none()
            && request.policy.iter().all(|header| header.second.is_none())
    })
}

#[cfg(test)]
mod tests {
    use prost_types::FileDescriptorSet;

    use super::*;
    use crate::compat::v1;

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
