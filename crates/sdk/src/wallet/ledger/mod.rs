//! ledger

pub(crate) mod history;
pub(crate) mod history_index;
pub(crate) mod redemptions;
pub(crate) mod refunded;
pub(crate) mod reports;
pub(crate) mod sent_times;
pub(crate) mod statement;
pub(crate) mod statement_index;
