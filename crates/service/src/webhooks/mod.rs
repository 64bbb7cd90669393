//! Webhooks, by the Standard Webhooks specification.

pub(crate) mod outbox;
pub(crate) mod sending;
pub(crate) mod signing;
