//! Makes room in a database for a restore, and keeps what it held.

use std::time::{Duration, UNIX_EPOCH};

use paxpay_validator::StoreError;

use super::errors::failed;
use super::transactions::in_turn;
use super::{PostgresStore, RECORDS_SCHEMA, read};

/// How long the database is watched for activity. A running replica holds no lock that would reveal
/// it, but it checks its store once a second.
const WATCH: Duration = Duration::from_secs(3);

/// Asks whether another session of this role was active just now. That finds a replica whose store
/// may not sign, which only reads and so does not raise the count of commits. The interval is
/// shorter than [`WATCH`], so that this process's own earlier statements do not count.
const HAS_ACTIVE_SESSION: &str = "
    SELECT EXISTS (SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND query <> ''
            AND backend_type = 'client backend' AND pid <> pg_backend_pid()
            AND state_change > clock_timestamp() - interval '2.5 seconds')";

fn in_use() -> StoreError {
    StoreError("it is in use: a replica or another command is connected. Stop that first".into())
}

/// A store that nobody else was using just now, and that may therefore be set aside.
pub(in crate::stores) struct Unused<'a>(&'a PostgresStore);

impl PostgresStore {
    /// Watches the database for a few seconds, and fails if anyone else uses it meanwhile.
    pub(in crate::stores) fn expect_unused(&self) -> Result<Unused<'_>, StoreError> {
        let mut client = self.connection()?;
        let (_, commits_before) = read(&mut *client, &[])?;
        std::thread::sleep(WATCH);
        let is_active = client.query_typed_one(HAS_ACTIVE_SESSION, &[]);
        let is_active: bool = is_active.and_then(|row| row.try_get(0)).map_err(failed)?;
        if is_active || read(&mut *client, &[])?.1 != commits_before {
            return Err(in_use());
        }
        Ok(Unused(self))
    }
}

impl Unused<'_> {
    /// Renames the table of records, puts an empty one in its place, and returns the old table's
    /// new name. The store must then be opened again.
    ///
    /// The count of commits starts again. So a replica that was frozen during the watch finds, when
    /// it wakes, that its commits have vanished, and signs nothing more.
    pub(in crate::stores) fn set_aside(self) -> Result<String, StoreError> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let name = format!("paxpay_records_replaced_{now}");
        let replace = format!("ALTER TABLE paxpay_records RENAME TO {name}; {RECORDS_SCHEMA}");
        in_turn(&mut *self.0.connection()?, |transaction| {
            transaction.batch_execute(&replace).map_err(failed)
        })?;
        Ok(name)
    }
}
