//! The SQLite file under a vault: its schema, its settings, and its failures in plain words.

use std::path::Path;
use std::time::Duration;

use paxpay_client::{Error, ErrorKind, Result, WAITING};
use rusqlite::{Connection, ErrorCode, OpenFlags};

/// The SQL that leads to each format from the one before, starting with format 1. Only ever append
/// to this list. A format that changes only the encoding of records has an empty entry.
pub(super) const SCHEMA: &[&str] = &[
    "CREATE TABLE lock (sealed_key BLOB NOT NULL, derivation BLOB NOT NULL) STRICT;
     CREATE TABLE records (
         sequence INTEGER PRIMARY KEY AUTOINCREMENT,
         kind TEXT NOT NULL,
         tag BLOB NOT NULL UNIQUE,
         state INTEGER NOT NULL,
         sealed BLOB NOT NULL
     ) STRICT;
     CREATE INDEX records_by_state ON records (kind, state, sequence);",
    // A process that wrote format 1 may still have the file open, and never looks at its format
    // again. Renaming the column makes that process fail, before it can misread or write a record.
    "ALTER TABLE records ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
     ALTER TABLE records RENAME COLUMN sealed TO contents;",
    "",
];

/// The newest format, to which every vault is upgraded. A file keeps its format in SQLite's
/// `user_version`.
pub(super) const FORMAT: u32 = SCHEMA.len() as u32;

const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// The user is told about a locked database after one second. The wait ends after `MOST_PAUSES`,
/// which make a minute.
const PAUSES_BEFORE_NOTICE: i32 = 100;
const MOST_PAUSES: i32 = 6000;

/// The error for a record that fails to decrypt or to decode, or that must exist and does not.
pub fn damaged() -> Error {
    ErrorKind::Storage.because(
        "the database is damaged. Restore a wallet from its phrase into a new folder, or put back \
         a register's backup",
    ).marked_as_damage()
}

pub(super) fn locked() -> Error {
    ErrorKind::Storage.because(
        "another process keeps the database locked. Resume or end that process, and try again",
    )
}

/// Turns an SQLite failure into an error that says what to do. SQLite's own message is left out,
/// because it names no next step and may quote the schema.
pub(super) fn storage(cause: rusqlite::Error) -> Error {
    ErrorKind::Storage.because(match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            "the disk is full, so the database cannot be written. Make room, and try again"
        }
        Some(ErrorCode::SystemIoFailure) => {
            "the database cannot be read or written: its disk is failing or full, or a quota or a \
             limit on file sizes is reached. Mend that, and try again"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "the database is read-only. Make it and its folder writable, and try again"
        }
        Some(ErrorCode::CannotOpen) => {
            "the database or its journal cannot be opened. Check the permissions of the file and \
             its folder, the room on the disk, and `ulimit -n`"
        }
        Some(
            ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::FileLockingProtocolFailed,
        ) => return locked(),
        Some(ErrorCode::OutOfMemory) => {
            "there is not enough memory for the database. Free some, and try again"
        }
        Some(ErrorCode::TooBig) => "a record is too large for the database",
        // Our statements are fixed, so any other failure means that the file is not as we left it.
        _ => return damaged(),
    })
}

/// SQLite's busy handler: pauses, and returns whether to try for the lock again.
fn wait_while_busy(pauses: i32) -> bool {
    if pauses == PAUSES_BEFORE_NOTICE {
        tracing::warn!(
            target: WAITING,
            "waiting for up to a minute for another process, which has the database locked"
        );
    }
    std::thread::sleep(BUSY_PAUSE);
    pauses < MOST_PAUSES
}

/// Reads the file's format, and fails if it is newer than `FORMAT`.
pub(super) fn format_of(connection: &Connection) -> Result<u32> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0));
    match version.map_err(storage)? {
        version @ ..=FORMAT => Ok(version),
        version => Err(paxpay_protocol::Error::UnknownVersion {
            what: "database",
            version,
        }
        .into()),
    }
}

/// Opens a file that exists, and changes nothing in it.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(storage)?;
    connection
        .busy_handler(Some(wait_while_busy))
        .map_err(storage)?;
    format_of(&connection)?;
    // SQLite's default, a rollback journal, keeps the database in one file that people can copy.
    let durability = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON";
    connection.execute_batch(durability).map_err(storage)?;
    Ok(connection)
}
