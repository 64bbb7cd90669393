//! The reservations that a validator's replicas share.
//!
//! Their table is unlogged, so a write to it waits for neither a disk nor a standby. Nor does it
//! take the lock that the store's updates take. A crash or a failover empties the table, which is
//! harmless, since reservations are only advice.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use paxpay_protocol::Bytes;
use paxpay_validator::{SharedLeases, StoreError};
use postgres::Client;
use postgres::types::Type;
use r2d2_postgres::r2d2::{ManageConnection, Pool, PooledConnection};

use super::errors::{UNREACHABLE, failed, failed_as};

const TABLE: &str = "CREATE UNLOGGED TABLE IF NOT EXISTS paxpay_reservations \
                     (key bytea PRIMARY KEY, nonce bytea NOT NULL, ends timestamptz NOT NULL)";

/// Asks whether this role may use the table. The answer is null if there is no table.
const MAY_USE: &str = "
    SELECT bool_and(has_table_privilege(to_regclass('paxpay_reservations'), privilege))
    FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege";

/// Leases each key that is free, has expired or is this nonce's already, and returns a row for each
/// key that it leased.
const TAKE: &str = "
    INSERT INTO paxpay_reservations AS held
    SELECT unnest($1), $2, now() + make_interval(secs => $3)
    ON CONFLICT (key) DO UPDATE SET nonce = excluded.nonce, ends = excluded.ends
        WHERE held.nonce = excluded.nonce OR held.ends <= now()
    RETURNING 1";

const GIVE_BACK: &str = "DELETE FROM paxpay_reservations WHERE key = ANY($1) AND nonce = $2";

const FORGET_ENDED: &str = "
    DELETE FROM paxpay_reservations WHERE key IN
        (SELECT key FROM paxpay_reservations WHERE ends <= now() FOR UPDATE SKIP LOCKED)";

/// Creates the table unless it exists. Without it, two copies of a wallet that pay at once through
/// different replicas could lock their coins, so a role that cannot make or use it is refused.
fn prepare(client: &mut Client) -> Result<(), StoreError> {
    let may_use = client.query_typed_one(MAY_USE, &[]);
    let grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON paxpay_reservations TO this role";
    match may_use.and_then(|row| row.try_get(0)).map_err(failed)? {
        Some(true) => Ok(()),
        Some(false) => Err(StoreError(format!(
            "its role may not use the table paxpay_reservations: have the table's owner run {grant}"
        ))),
        // The advisory lock keeps two replicas from creating the table at once.
        None => client
            .batch_execute(&format!("SELECT pg_advisory_xact_lock(7401); {TABLE}"))
            .map_err(|error| {
                StoreError(format!(
                    "it cannot make the table paxpay_reservations: {}. Have the database's owner run \
                     {TABLE}; {grant}",
                    failed(error).0
                ))
            }),
    }
}

/// Sorts the keys and drops repeats. One statement may touch each row only once, and rows that are
/// locked in order cannot deadlock.
fn distinct_in_order(keys: &[Bytes<32>]) -> Vec<&[u8]> {
    let keys: BTreeSet<_> = keys.iter().map(|key| &key.0[..]).collect();
    keys.into_iter().collect()
}

pub(super) struct Leases<M: ManageConnection> {
    pool: Pool<M>,
    /// When this replica last deleted the reservations that had ended.
    swept: Mutex<Instant>,
}

impl<M: ManageConnection<Connection = Client>> Leases<M> {
    pub(super) fn open(client: &mut Client, pool: Pool<M>) -> Result<Self, StoreError> {
        let swept = Mutex::new(Instant::now());
        prepare(client).map(|()| Self { pool, swept })
    }

    fn connection(&self) -> Result<PooledConnection<M>, StoreError> {
        let connection = self.pool.get();
        connection.map_err(|error| failed_as(UNREACHABLE, &error))
    }

    /// Whether to delete the ended reservations now, which is due at most once in each `period`.
    fn is_sweep_due(&self, period: Duration) -> bool {
        let mut swept = self.swept.lock();
        let is_due = swept.elapsed() >= period;
        if is_due {
            *swept = Instant::now();
        }
        is_due
    }
}

impl<M: ManageConnection<Connection = Client>> SharedLeases for Leases<M> {
    fn take(
        &self,
        keys: &[Bytes<32>],
        nonce: &Bytes<16>,
        lease: Duration,
    ) -> Result<bool, StoreError> {
        let (mut client, keys) = (self.connection()?, distinct_in_order(keys));
        if self.is_sweep_due(lease) {
            client.query_typed(FORGET_ENDED, &[]).map_err(failed)?;
        }
        let (nonce, seconds) = (&nonce.0[..], lease.as_secs_f64());
        let arguments = [
            (&keys as _, Type::BYTEA_ARRAY),
            (&nonce as _, Type::BYTEA),
            (&seconds as _, Type::FLOAT8),
        ];
        let taken = client.query_typed(TAKE, &arguments).map_err(failed)?;
        Ok(taken.len() == keys.len())
    }

    fn give_back(&self, keys: &[Bytes<32>], nonce: &Bytes<16>) -> Result<(), StoreError> {
        let (keys, nonce) = (distinct_in_order(keys), &nonce.0[..]);
        let arguments = [(&keys as _, Type::BYTEA_ARRAY), (&nonce as _, Type::BYTEA)];
        let given_back = self.connection()?.query_typed(GIVE_BACK, &arguments);
        given_back.map(drop).map_err(failed)
    }
}
