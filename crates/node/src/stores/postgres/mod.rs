//! The store in PostgreSQL, which any number of replicas of one validator share.
//!
//! An update is one transaction under the lock of one row, which is called the *turn*. Log
//! positions are therefore given out in the order of commits, and no reader can pass an entry that
//! is still to commit.
//!
//! A commit can become visible before a synchronous standby has it: if its wait is cancelled, or
//! the primary restarts. An answer read from that commit would be forgotten in a failover. So every
//! update raises a count of commits. A read that sees a count beyond the last one known to be safe
//! commits a write of its own before it returns. The standby gets commits in order, so it then has
//! everything that the read saw.

mod errors;
mod leases;
mod set_aside;
mod tls;
mod transactions;
mod url;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use paxpay_validator::{
    Changes, Key, MemoryStore, Reader, SharedLeases, Store, StoreError, StoreState, Table, Visitor,
};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{Client, GenericClient, Transaction};
use r2d2_postgres::{PostgresConnectionManager, r2d2};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Access;
use errors::{UNREACHABLE, failed, failed_as, failed_to_connect};
use leases::Leases;
use transactions::{in_turn, out_of_turn};

const CONNECTIONS: u32 = 16;
const CONNECTION_PATIENCE: Duration = Duration::from_secs(10);
/// The record in [`Table::Meta`] that counts the updates.
const COMMITS_KEY: &[u8] = b"commits";

const RECORDS_SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS paxpay_records (key bytea PRIMARY KEY, value bytea NOT NULL);
    ALTER TABLE paxpay_records ALTER value SET STORAGE EXTERNAL";

const TURN_SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS paxpay_turn (only_row boolean PRIMARY KEY CHECK (only_row));
    INSERT INTO paxpay_turn VALUES (true) ON CONFLICT DO NOTHING";

const READ: &str = "SELECT key, value FROM paxpay_records WHERE key = ANY($1)";

const WRITE: &str = "
    WITH changes AS (SELECT * FROM unnest($1, $2) AS changes (key, value)),
         deleted AS (DELETE FROM paxpay_records WHERE key IN (SELECT key FROM changes WHERE value \
                     IS NULL))
    INSERT INTO paxpay_records SELECT * FROM changes WHERE value IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET value = excluded.value";

/// A write that leaves nothing behind, made because only a transaction that has written waits for
/// the standby. The key holds the backend's process id, so no two sessions write the same row.
const WRITE_NOTHING: &str = r"
    INSERT INTO paxpay_records VALUES ('\x00'::bytea || int4send(pg_backend_pid()), '');
    DELETE FROM paxpay_records WHERE key = '\x00'::bytea || int4send(pg_backend_pid())";

type Manager = PostgresConnectionManager<MakeRustlsConnect>;
type Values = Vec<Option<Vec<u8>>>;

fn rolled_back() -> StoreError {
    let advice = "stop every replica, and run `paxpay-validator recover`";
    StoreError(format!(
        "PostgreSQL has lost commits that it had confirmed: {advice}"
    ))
}

/// Creates the store's tables, under an advisory lock that keeps two replicas from doing so at
/// once.
fn create_tables(client: &mut Client) -> Result<(), StoreError> {
    let lock = "SELECT pg_advisory_xact_lock(7401)";
    let statements = format!("BEGIN; {lock}; {RECORDS_SCHEMA}; {TURN_SCHEMA}; COMMIT");
    client.batch_execute(&statements).map_err(failed)
}

/// The changes that keep a store from signing until it is recovered.
fn recovery_mark() -> Result<Changes, StoreError> {
    let (scratch, mut changes) = (MemoryStore::default(), Changes::new());
    StoreState::demand_recovery(&scratch)?;
    scratch.for_each(&mut |key, value| {
        changes.insert(key, Some(value));
        Ok(())
    })?;
    Ok(changes)
}

/// The values, and the number of updates that had committed when they were read.
fn read(client: &mut impl GenericClient, keys: &[Key]) -> Result<(Values, u64), StoreError> {
    let mut keys: Vec<_> = keys.iter().map(|(table, key)| table.join(key)).collect();
    keys.push(Table::Meta.join(COMMITS_KEY));
    let rows = client
        .query_typed(READ, &[(&keys, Type::BYTEA_ARRAY)])
        .map_err(failed)?;
    let found: Result<HashMap<&[u8], &[u8]>, postgres::Error> = rows
        .iter()
        .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
        .collect();
    let found = found.map_err(failed)?;
    let mut values: Values = keys
        .iter()
        .map(|key| found.get(&key[..]).map(|value| value.to_vec()))
        .collect();
    let commits = values
        .pop()
        .flatten()
        .and_then(|bytes| bytes.try_into().ok())
        .map_or(0, u64::from_le_bytes);
    Ok((values, commits))
}

fn write(transaction: &mut Transaction, changes: Changes) -> Result<(), StoreError> {
    let (keys, values): (Vec<_>, Vec<_>) = changes
        .into_iter()
        .map(|((table, key), value)| (table.join(&key), value))
        .unzip();
    let arguments = [
        (&keys as _, Type::BYTEA_ARRAY),
        (&values as _, Type::BYTEA_ARRAY),
    ];
    transaction
        .query_typed(WRITE, &arguments)
        .map(drop)
        .map_err(failed)
}

pub(super) struct PostgresStore {
    pool: r2d2::Pool<Manager>,
    /// Whether the store is open only to be read, as for a backup. Reads then need not wait for a
    /// standby, since a restored backup signs nothing until it is recovered.
    is_snapshot: bool,
    /// How many updates are known to be durable, on the standby too.
    safe_commits: AtomicU64,
    is_rolled_back: AtomicBool,
    leases: Option<Leases<Manager>>,
}

impl PostgresStore {
    /// Connects to the store, or returns `None` if its tables are missing and `access` does not
    /// create them. `authority` is the configuration's `postgres_ca`, and `folder` is where the
    /// URL's relative paths start.
    pub(super) fn open(
        url: &str,
        authority: Option<&Path>,
        folder: &Path,
        access: Access,
    ) -> crate::Result<Option<Self>> {
        let (mut config, trust) = url::read(url, authority, folder)?;
        config.notice_callback(transactions::hear_notice);
        let connector = tls::connector(trust.as_ref())?;
        let mut first = config
            .connect(connector.clone())
            .map_err(failed_to_connect)?;
        let exists: bool = first
            .query_typed_one("SELECT to_regclass('paxpay_turn') IS NOT NULL", &[])
            .and_then(|row| row.try_get(0))
            .map_err(failed)?;
        match (exists, access) {
            (false, Access::OrCreate) => create_tables(&mut first)?,
            (false, _) => return Ok(None),
            (true, _) => {}
        }
        let pool = r2d2::Pool::builder()
            .max_size(CONNECTIONS)
            .min_idle(Some(1))
            .test_on_check_out(false)
            .connection_timeout(CONNECTION_PATIENCE)
            .error_handler(Box::new(r2d2::NopErrorHandler))
            .build_unchecked(Manager::new(config, connector));
        let is_snapshot = access == Access::Snapshot;
        let mut store = Self {
            pool,
            is_snapshot,
            safe_commits: AtomicU64::new(0),
            is_rolled_back: false.into(),
            leases: None,
        };
        if !is_snapshot {
            tracing::info!(
                "making a first commit, which waits for PostgreSQL's standby if it has one"
            );
            store.update(&mut |_| Ok(Changes::new()))?;
            store.leases = Some(Leases::open(&mut first, store.pool.clone())?);
        }
        Ok(Some(store))
    }

    /// Handles a database that has lost commits which it had confirmed. It is marked as in need of
    /// a recovery, so that other replicas and later runs refuse it too. If that write fails, the
    /// server may only be a standby that is still catching up, so later calls may try again.
    fn stop_signing(&self, client: &mut Client) -> StoreError {
        self.is_rolled_back.store(true, SeqCst);
        if in_turn(client, |transaction| write(transaction, recovery_mark()?)).is_err() {
            self.is_rolled_back.store(false, SeqCst);
        }
        rolled_back()
    }

    fn connection(&self) -> Result<r2d2::PooledConnection<Manager>, StoreError> {
        if self.is_rolled_back.load(SeqCst) {
            return Err(rolled_back());
        }
        self.pool
            .get()
            .map_err(|error| failed_as(UNREACHABLE, &error))
    }
}

impl Reader for PostgresStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get_many(&[(table, key.into())])?.pop().flatten())
    }

    fn get_many(&self, keys: &[Key]) -> Result<Values, StoreError> {
        let (mut client, safe_before) = (self.connection()?, self.safe_commits.load(SeqCst));
        let (values, commits) = read(&mut *client, keys)?;
        if commits < safe_before {
            return Err(self.stop_signing(&mut client));
        }
        if self.is_snapshot || commits <= self.safe_commits.load(SeqCst) {
            return Ok(values);
        }
        // The keys are read again inside the writing transaction. After a failover, it may reach
        // another server than the first read did.
        let (values, commits) = out_of_turn(&mut client, |transaction| {
            let found = read(transaction, keys)?;
            transaction
                .batch_execute(WRITE_NOTHING)
                .map_err(failed)
                .map(|()| found)
        })?;
        if commits < safe_before {
            return Err(self.stop_signing(&mut client));
        }
        self.safe_commits.fetch_max(commits, SeqCst);
        Ok(values)
    }
}

/// Reads inside an update. The first read also brings the count of commits, which spares a round
/// trip.
struct InTurn<'a, 'b>(RefCell<(&'a mut Transaction<'b>, Option<u64>)>);

impl InTurn<'_, '_> {
    fn commits(self) -> Result<u64, StoreError> {
        let (transaction, commits) = self.0.into_inner();
        commits.map_or_else(|| Ok(read(transaction, &[])?.1), Ok)
    }
}

impl Reader for InTurn<'_, '_> {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get_many(&[(table, key.into())])?.pop().flatten())
    }

    fn get_many(&self, keys: &[Key]) -> Result<Values, StoreError> {
        let mut state = self.0.borrow_mut();
        let (values, commits) = read(state.0, keys)?;
        state.1 = Some(commits);
        Ok(values)
    }
}

impl Store for PostgresStore {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let mut client = self.connection()?;
        let mut has_lost_commits = false;
        let outcome = in_turn(&mut client, |transaction| {
            let turn_began = Instant::now();
            let reader = InTurn(RefCell::new((&mut *transaction, None)));
            let mut changes = decide(&reader)?;
            let earlier = reader.commits()?;
            if earlier < self.safe_commits.load(SeqCst) {
                has_lost_commits = true;
                return Err(rolled_back());
            }
            changes.insert(
                (Table::Meta, COMMITS_KEY.into()),
                Some((earlier + 1).to_le_bytes().into()),
            );
            let records = changes.len();
            write(transaction, changes).map(|()| (earlier + 1, records, turn_began))
        });
        let (commits, records, turn_began) = outcome.map_err(|error| {
            if has_lost_commits {
                self.stop_signing(&mut client)
            } else {
                error
            }
        })?;
        // Replicas commit in turn, so this time bounds how fast all of them can go together.
        tracing::debug!(
            target: "paxpay::commit",
            records,
            micros = turn_began.elapsed().as_micros() as u64
        );
        self.safe_commits.fetch_max(commits, SeqCst);
        Ok(())
    }

    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        let mut client = self.connection()?;
        let all_but_the_count = "SELECT key, value FROM paxpay_records WHERE key <> $1";
        let mut rows = client
            .query_typed_raw(
                all_but_the_count,
                [(Table::Meta.join(COMMITS_KEY), Type::BYTEA)],
            )
            .map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            let key: &[u8] = row.try_get(0).map_err(failed)?;
            visit(Table::split(key)?, row.try_get(1).map_err(failed)?)?;
        }
        Ok(())
    }

    fn shared_leases(&self) -> Option<&dyn SharedLeases> {
        self.leases.as_ref().map(|leases| leases as _)
    }

    fn size(&self) -> Result<Option<u64>, StoreError> {
        let row = self
            .connection()?
            .query_typed_one("SELECT pg_total_relation_size('paxpay_records')", &[]);
        row.and_then(|row| row.try_get(0))
            .map(|bytes: i64| Some(bytes.unsigned_abs()))
            .map_err(failed)
    }
}
