//! Transactions whose commit counts only if it is durable. An update first takes the *turn*, which
//! is the lock on the only row of `paxpay_turn`, so that updates run one at a time.
//!
//! Settings are made for each transaction, and no statement is prepared, so that a pooler such as
//! PgBouncer can hand each transaction another connection.

use std::cell::Cell;
use std::time::{Duration, Instant};

use paxpay_validator::StoreError;
use postgres::error::{DbError, Severity, SqlState};
use postgres::{Client, IsolationLevel, SimpleQueryMessage, Transaction};

use super::errors::failed;

const TURN_PATIENCE: Duration = Duration::from_secs(30);

/// Sets a transaction's timeouts, and selects a description of any setting that would let a commit
/// be lost, or null. Settings can change while a server runs, so every transaction asks.
const PREPARE: &str = "
    SET LOCAL lock_timeout = '1s';
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL client_min_messages = warning;
    SELECT CASE
        WHEN current_setting('fsync') = 'off' THEN 'fsync is off'
        WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit is off'
        WHEN current_setting('synchronous_standby_names') <> ''
            AND current_setting('synchronous_commit') IN ('local', 'remote_write')
            THEN 'synchronous_commit does not wait for the standby''s disk'
        WHEN (SELECT relpersistence FROM pg_class WHERE oid = 'paxpay_records'::regclass) <> 'p'
            THEN 'paxpay_records is unlogged'
    END";

/// Ends the session that holds the turn, if its replica has sent nothing for seconds. PostgreSQL's
/// own timeouts do not run while it reads a message, so a replica that froze in the middle of one
/// would keep the turn for ever. Its transaction has not committed, so it has answered for nothing.
const EVICT: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity, paxpay_turn
    WHERE backend_xid = paxpay_turn.xmax AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - interval '4 seconds'";

thread_local! {
    /// The last warning from PostgreSQL, which [`commit`] checks. The `postgres` crate hands over a
    /// notice on the thread whose call it arrives in.
    static WARNING: Cell<Option<String>> = const { Cell::new(None) };
}

pub(super) fn hear_notice(notice: DbError) {
    if notice.parsed_severity() == Some(Severity::Warning) {
        WARNING.set(Some(notice.message().into()));
    }
}

/// Starts a transaction at `READ COMMITTED`, since each read must see what was committed while the
/// transaction waited for its turn.
fn start(client: &mut Client) -> Result<Transaction<'_>, StoreError> {
    client
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted)
        .start()
        .map_err(failed)
}

/// Reads the answer to [`PREPARE`], which has one row unless the turn's row is gone.
fn expect_durable(answer: &[SimpleQueryMessage]) -> Result<(), StoreError> {
    let row = answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    });
    let row = row.ok_or_else(|| StoreError("paxpay_turn has lost its row".into()))?;
    match row.try_get(0).map_err(failed)? {
        Some(flaw) => Err(StoreError(format!(
            "PostgreSQL does not commit durably: {flaw}"
        ))),
        None => Ok(()),
    }
}

/// Commits, and treats a warning as a failure. A commit whose wait for the standby is cancelled
/// still succeeds, with only a warning.
fn commit(transaction: Transaction) -> Result<(), StoreError> {
    WARNING.set(None);
    transaction.commit().map_err(failed)?;
    match WARNING.take() {
        Some(warning) => Err(StoreError(format!(
            "PostgreSQL's standby may lack a commit: {warning}"
        ))),
        None => Ok(()),
    }
}

/// Runs `work` in a transaction without taking the turn, and commits it durably.
pub(super) fn out_of_turn<T>(
    client: &mut Client,
    work: impl FnOnce(&mut Transaction) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let mut transaction = start(client)?;
    expect_durable(&transaction.simple_query(PREPARE).map_err(failed)?)?;
    let outcome = work(&mut transaction)?;
    commit(transaction).map(|()| outcome)
}

/// Takes the turn, runs `work` in the same transaction, and commits it durably.
pub(super) fn in_turn<T>(
    client: &mut Client,
    work: impl FnOnce(&mut Transaction) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let take_turn = format!("{PREPARE} FROM paxpay_turn FOR UPDATE");
    let started = Instant::now();
    loop {
        let mut transaction = start(client)?;
        match transaction.simple_query(&take_turn) {
            Ok(answer) => {
                expect_durable(&answer)?;
                let outcome = work(&mut transaction)?;
                return commit(transaction).map(|()| outcome);
            }
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => drop(transaction),
            Err(error) => return Err(failed(error)),
        }
        if started.elapsed() > TURN_PATIENCE {
            return Err(StoreError(
                "an earlier commit does not end, and may be waiting for a standby".into(),
            ));
        }
        if !client.query_typed(EVICT, &[]).map_err(failed)?.is_empty() {
            tracing::warn!("ended the database session of a replica that froze in its turn");
        }
    }
}
