//! Turns PostgreSQL's failures into a `StoreError`, with a summary in front that callers may be
//! told.

use paxpay_validator::StoreError;
use postgres::error::SqlState;

use crate::failure::BY_HAND;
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

/// Like [`failed`], but names the password's environment variable if the server has asked for a
/// password and there is none.
pub(super) fn failed_to_connect(error: postgres::Error) -> StoreError {
    let StoreError(cause) = failed(error);
    // The `postgres` crate tells this failure from the others only by its text.
    if cause.ends_with("password missing") {
        return StoreError(format!("{cause}; set PAXPAY_POSTGRES_PASSWORD. {BY_HAND}"));
    }
    StoreError(cause)
}
