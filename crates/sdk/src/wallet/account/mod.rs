//! account

pub(crate) mod audits;
pub(crate) mod contacts;
pub(crate) mod opening;
pub(crate) mod phrase;
pub(crate) mod reopening;
