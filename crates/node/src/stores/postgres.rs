//! The store in PostgreSQL, which any number of replicas of one validator share.
//!
//! An update is one transaction under one row's lock. Log positions are therefore given out in the
//! order of commits, and no reader can pass an entry that is still to commit.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_validator::{Changes, Key, Reader, Store, StoreError, Table, Visitor};
use postgres::config::{Host, SslMode};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{GenericClient, Transaction};
use r2d2_postgres::{PostgresConnectionManager, r2d2};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::Access;

const CONNECTIONS: u32 = 16;
const TIMEOUT: Duration = Duration::from_secs(10);

/// The advisory lock keeps two replicas from creating the tables at once.
const SCHEMA: &str = "
    BEGIN;
    SELECT pg_advisory_xact_lock(7401);
    CREATE TABLE IF NOT EXISTS paxpay_records (key bytea PRIMARY KEY, value bytea NOT NULL);
    ALTER TABLE paxpay_records ALTER value SET STORAGE EXTERNAL;
    CREATE TABLE IF NOT EXISTS paxpay_turn (only_row boolean PRIMARY KEY CHECK (only_row));
    INSERT INTO paxpay_turn VALUES (true) ON CONFLICT DO NOTHING;
    COMMIT";

/// Takes the turn to write, and names whatever would let a commit be lost. Settings can change
/// while a server runs, so every update asks.
const TAKE_TURN: &str = "
    SELECT CASE
        WHEN current_setting('fsync') = 'off' THEN 'fsync is off'
        WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit is off'
        WHEN current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') IN ('local', 'remote_write')
            THEN 'synchronous_commit does not wait for the standby''s disk'
        WHEN (SELECT relpersistence FROM pg_class WHERE oid = 'paxpay_records'::regclass) <> 'p' THEN 'paxpay_records is unlogged'
    END FROM paxpay_turn FOR UPDATE";

const WRITE: &str = "
    WITH changes AS (SELECT * FROM unnest($1, $2) AS changes (key, value)),
         deleted AS (DELETE FROM paxpay_records WHERE key IN (SELECT key FROM changes WHERE value IS NULL))
    INSERT INTO paxpay_records SELECT * FROM changes WHERE value IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET value = excluded.value";

pub(super) struct PostgresStore(r2d2::Pool<PostgresConnectionManager<MakeRustlsConnect>>);

fn failed(error: impl std::error::Error) -> StoreError {
    StoreError(
        error
            .source()
            .map_or_else(|| format!("PostgreSQL: {error}"), |cause| format!("PostgreSQL: {error}: {cause}")),
    )
}

#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
fn connector(authority: Option<&Path>) -> crate::Result<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = authority {
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(crate::config::read(path)?.as_bytes()).map_while(Result::ok),
        );
        if roots.is_empty() {
            return Err(format!("{} holds no certificate", path.display()).into());
        }
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Ok(MakeRustlsConnect::new(
        builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth(),
    ))
}

fn settings(url: &str, has_authority: bool) -> crate::Result<postgres::Config> {
    let mut settings: postgres::Config = url.parse().map_err(failed)?;
    let is_local = |host: &Host| !matches!(host, Host::Tcp(name) if name != "localhost" && !name.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback()));
    if !has_authority
        && settings.get_ssl_mode() != SslMode::Disable
        && (settings.get_ssl_mode() == SslMode::Require || !settings.get_hosts().iter().all(is_local))
    {
        return Err("set `postgres_ca` to reach PostgreSQL over TLS or, on a network that you trust, add sslmode=disable".into());
    }
    if let Ok(password) = std::env::var("PAXPAY_POSTGRES_PASSWORD") {
        settings.password(zeroize::Zeroizing::new(password).as_bytes());
    }
    // A replica that freezes in its turn must not stop the others.
    let options = format!(
        "{} -c idle_in_transaction_session_timeout=10s -c lock_timeout=30s",
        settings.get_options().unwrap_or_default()
    );
    settings.ssl_mode(if has_authority { SslMode::Require } else { SslMode::Disable }).options(&options);
    settings
        .connect_timeout(TIMEOUT)
        .tcp_user_timeout(3 * TIMEOUT)
        .keepalives_idle(TIMEOUT)
        .application_name("paxpay-validator");
    Ok(settings)
}

fn get_many(client: &mut impl GenericClient, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
    let keys: Vec<_> = keys.iter().map(|(table, key)| table.join(key)).collect();
    let rows = client
        .query_typed(
            "SELECT key, value FROM paxpay_records WHERE key = ANY($1)",
            &[(&keys, Type::BYTEA_ARRAY)],
        )
        .map_err(failed)?;
    let found = rows
        .iter()
        .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
        .collect::<Result<HashMap<&[u8], &[u8]>, postgres::Error>>()
        .map_err(failed)?;
    Ok(keys.iter().map(|key| found.get(&key[..]).map(|value| value.to_vec())).collect())
}

impl PostgresStore {
    pub(super) fn open(url: &str, authority: Option<&Path>, access: Access) -> crate::Result<Option<Self>> {
        let (settings, connector) = (settings(url, authority.is_some())?, connector(authority)?);
        let mut first = settings.connect(connector.clone()).map_err(failed)?;
        let exists: bool = first
            .query_one("SELECT to_regclass('paxpay_turn') IS NOT NULL", &[])
            .and_then(|row| row.try_get(0))
            .map_err(failed)?;
        match (exists, access) {
            (false, Access::OrCreate) => first.batch_execute(SCHEMA).map_err(failed)?,
            (false, _) => return Ok(None),
            (true, _) => {}
        }
        let pool = r2d2::Pool::builder()
            .max_size(CONNECTIONS)
            .min_idle(Some(1))
            .test_on_check_out(false)
            .connection_timeout(TIMEOUT);
        let store = Self(
            pool.error_handler(Box::new(r2d2::NopErrorHandler))
                .build_unchecked(PostgresConnectionManager::new(settings, connector)),
        );
        if access != Access::Snapshot {
            store.update(&mut |_| Ok(Changes::new()))?;
        }
        Ok(Some(store))
    }
}

impl Reader for PostgresStore {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get_many(&[(table, key.into())])?.pop().flatten())
    }

    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        get_many(&mut *self.0.get().map_err(failed)?, keys)
    }
}

struct InTurn<'a>(Mutex<Transaction<'a>>);

impl Reader for InTurn<'_> {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get_many(&[(table, key.into())])?.pop().flatten())
    }

    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        get_many(&mut *self.0.lock(), keys)
    }
}

impl Store for PostgresStore {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let mut client = self.0.get().map_err(failed)?;
        // Each read must see what was committed while this waited for its turn.
        let mut transaction = client
            .build_transaction()
            .isolation_level(postgres::IsolationLevel::ReadCommitted)
            .start()
            .map_err(failed)?;
        let turn = transaction
            .query_typed(TAKE_TURN, &[])
            .map_err(failed)?
            .pop()
            .ok_or_else(|| StoreError("paxpay_turn has lost its row".into()))?;
        if let Some(flaw) = turn.try_get::<_, Option<&str>>(0).map_err(failed)? {
            return Err(StoreError(format!("PostgreSQL does not commit durably: {flaw}")));
        }
        let reader = InTurn(Mutex::new(transaction));
        let (keys, values): (Vec<_>, Vec<_>) =
            decide(&reader)?.into_iter().map(|((table, key), value)| (table.join(&key), value)).unzip();
        let mut transaction = reader.0.into_inner();
        transaction
            .query_typed(WRITE, &[(&keys, Type::BYTEA_ARRAY), (&values, Type::BYTEA_ARRAY)])
            .map_err(failed)?;
        transaction.commit().map_err(failed)
    }

    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        let mut client = self.0.get().map_err(failed)?;
        let mut rows =
            client.query_raw("SELECT key, value FROM paxpay_records", [0i32; 0]).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            let key: &[u8] = row.try_get(0).map_err(failed)?;
            visit(Table::split(key)?, row.try_get(1).map_err(failed)?)?;
        }
        Ok(())
    }
}
