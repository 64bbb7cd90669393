//! The SQLite file under a vault: its schema, its settings, and its failures in plain words.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};

use crate::files::WAITING;
use crate::{Error, ErrorKind, Result};

/// The schema's version is the number of these that have run. Only ever append.
const MIGRATIONS: &[M] = &[M::up(
    "CREATE TABLE lock (sealed_key BLOB NOT NULL, derivation BLOB NOT NULL) STRICT;
     CREATE TABLE records (
         sequence INTEGER PRIMARY KEY AUTOINCREMENT,
         kind TEXT NOT NULL,
         tag BLOB NOT NULL UNIQUE,
         state INTEGER NOT NULL,
         sealed BLOB NOT NULL
     ) STRICT;
     CREATE INDEX records_by_state ON records (kind, state, sequence);",
)];

const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// So many pauses make a second, and a minute.
const PAUSES_BEFORE_NOTICE: i32 = 100;
const MOST_PAUSES: i32 = 6000;

pub(super) fn damaged() -> Error {
    ErrorKind::Storage.because(
        "the database is damaged. Restore a wallet from its phrase into a new folder, or put back \
         a register's backup",
    )
}

/// SQLite's own text names no next step, and may quote the schema, so it is left out.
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
        ) => "another process keeps the database locked. Resume or end that process, and try again",
        Some(ErrorCode::OutOfMemory) => {
            "there is not enough memory for the database. Free some, and try again"
        }
        Some(ErrorCode::TooBig) => "a record is too large for the database",
        // Our statements are fixed, so any other failure means that the file is not as we left it.
        _ => return damaged(),
    })
}

fn wait_while_busy(pauses: i32) -> bool {
    if pauses == PAUSES_BEFORE_NOTICE {
        tracing::warn!(target: WAITING, "waiting for up to a minute for another process, which has the database locked");
    }
    std::thread::sleep(BUSY_PAUSE);
    pauses < MOST_PAUSES
}

/// The connection, and the version of its schema.
fn open(path: &Path) -> Result<(Connection, u32)> {
    let mut connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(storage)?;
    connection
        .busy_handler(Some(wait_while_busy))
        .map_err(storage)?;
    let version = connection
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .map_err(storage)?;
    if version as usize > MIGRATIONS.len() {
        return Err(paxpay_protocol::Error::UnknownVersion {
            what: "database",
            version,
        }
        .into());
    }
    // A rollback journal keeps the database in one file, which people can copy.
    connection
        .execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
        )
        .map_err(storage)?;
    Ok((connection, version))
}

fn migrated(mut connection: Connection) -> Result<Connection> {
    match Migrations::from_slice(MIGRATIONS).to_latest(&mut connection) {
        Ok(()) => Ok(connection),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(storage(err)),
        Err(_) => Err(damaged()),
    }
}

/// Makes a database of an empty file.
pub(super) fn create_schema(path: &Path) -> Result<Connection> {
    migrated(open(path)?.0)
}

pub(super) fn connect(path: &Path) -> Result<Connection> {
    match open(path)? {
        // SQLite takes a file that has been emptied for a new database.
        (_, 0) => Err(damaged()),
        (connection, version) if (version as usize) < MIGRATIONS.len() => migrated(connection),
        (connection, _) => Ok(connection),
    }
}
