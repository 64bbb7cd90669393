//! invoices

pub(crate) mod issuing;
pub(crate) mod matching;
pub(crate) mod paid;
pub(crate) mod waiting;
