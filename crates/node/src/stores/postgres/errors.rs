//! PostgreSQL's failures, as a store's.

use paxpay_validator::StoreError;
use postgres::error::SqlState;

use crate::stores::common::{DAMAGED, DISK_FULL};

pub(super) const UNREACHABLE: &str = "PostgreSQL cannot be reached";

pub(super) fn failed_as(summary: &str, error: &dyn std::error::Error) -> StoreError {
    StoreError(match error.source() {
        Some(cause) => format!("{summary}: {error}: {cause}"),
        None => format!("{summary}: {error}"),
    })
}

pub(super) fn failed(error: postgres::Error) -> StoreError {
    let summary = match error.code() {
        None => UNREACHABLE,
        Some(&SqlState::DISK_FULL) => DISK_FULL,
        Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => DAMAGED,
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "PostgreSQL is read-only",
        Some(_) => "PostgreSQL refused a statement",
    };
    failed_as(summary, &error)
}
