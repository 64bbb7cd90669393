//! Turns RocksDB's failures into store errors, which begin with the cause and may end with the
//! operator's next step. [`Database`] wraps an open database, and remembers any damage found in it.

use std::fmt::Display;
use std::io;
use std::sync::OnceLock;

use paxpay_validator::StoreError;
use rocksdb::{DB, ErrorKind};

use crate::stores::common::{DAMAGED, DISK_FULL};

pub(super) fn damaged(detail: impl Display) -> StoreError {
    StoreError(format!(
        "{DAMAGED}: {detail}. Stop the validator, and run `paxpay-validator recover`"
    ))
}

pub(super) fn is_damage(error: &StoreError) -> bool {
    error.summary() == DAMAGED
}

pub(super) fn in_use() -> StoreError {
    StoreError(
        "it is in use: a running validator or another command holds its lock. Stop that first"
            .into(),
    )
}

fn disk_full(detail: impl Display) -> StoreError {
    StoreError(format!(
        "{DISK_FULL}: {detail}. Make room, and restart the validator"
    ))
}

fn disk_failed(detail: impl Display) -> StoreError {
    StoreError(format!("its files cannot be read or written: {detail}"))
}

pub(super) fn file_error(cause: io::Error) -> StoreError {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            disk_full(cause)
        }
        _ => disk_failed(cause),
    }
}

/// RocksDB gives the operating system's error only as text.
pub(super) fn rocks_error(error: rocksdb::Error) -> StoreError {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.as_ref().contains(phrase));
    match error.kind() {
        // `NotSupported` comes from a flipped bit in a version number, and `InvalidArgument` from a
        // missing `CURRENT` file.
        ErrorKind::Corruption | ErrorKind::NotSupported | ErrorKind::InvalidArgument => {
            damaged(error)
        }
        _ if says(&["No such file or directory"]) => damaged(error),
        _ if says(&["While lock file", "lock hold by current process"]) => in_use(),
        _ if says(&["No space left", "quota exceeded", "File too large"]) => disk_full(error),
        _ => disk_failed(error),
    }
}

pub(super) struct Database {
    pub(super) db: DB,
    /// The first damage that was found. Nothing is written after that.
    pub(super) damage: OnceLock<StoreError>,
}

impl Database {
    /// Converts the outcome of a call to RocksDB, and remembers a failure that shows damage.
    pub(super) fn checked<T>(&self, outcome: Result<T, rocksdb::Error>) -> Result<T, StoreError> {
        outcome.map_err(rocks_error).inspect_err(|error| {
            if is_damage(error) {
                self.damage.get_or_init(|| error.clone());
            }
        })
    }
}
