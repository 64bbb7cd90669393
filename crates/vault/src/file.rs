//! Creates, unlocks and upgrades a vault, and runs transactions on it.
//!
//! Records are encrypted, so a vault of an earlier format can be upgraded only after it has been
//! unlocked. The upgrade is one transaction: a crash leaves either the old format or the new one.

use std::path::Path;

use parking_lot::Mutex;
use paxpay_client::{ErrorKind, Result, file_error, folder_of, private_draft, sync_folder};
use paxpay_protocol::encryption::{seal, unseal};
use paxpay_protocol::{Bytes, Secret, decode, encode};
use rusqlite::{Connection, TransactionBehavior, params};

use crate::credential::{Credential, Derivation};
use crate::database::{FORMAT, SCHEMA, connect, damaged, format_of, storage};
use crate::index::Indexed;
use crate::transaction::{Record, Transaction};

/// The context under which the vault's key is sealed.
const KEY_CONTEXT: &[u8] = b"vault key";

/// An unlocked vault.
pub struct Vault {
    connection: Mutex<Connection>,
    key: Secret,
}

/// Reads the vault's sealed key, and the parameters for deriving the key that unseals it.
fn read_lock(connection: &Connection) -> Result<(Vec<u8>, Derivation)> {
    // SQLite takes a file that has been emptied for a new database.
    if format_of(connection)? == 0 {
        return Err(damaged());
    }
    let select = "SELECT sealed_key, derivation FROM lock";
    let (sealed_key, derivation): (Vec<u8>, Vec<u8>) = connection
        .query_row(select, [], |row| row.try_into())
        .map_err(storage)?;
    Ok((
        sealed_key,
        decode(&derivation, "lock").map_err(|_| damaged())?,
    ))
}

impl Vault {
    fn new(connection: Connection, key: Secret) -> Self {
        Self {
            connection: Mutex::new(connection),
            key,
        }
    }

    /// Creates a vault whose first records `fill` writes. The file appears complete or not at all,
    /// and never replaces an existing one.
    pub fn create(
        path: &Path,
        credential: Credential,
        fill: impl FnOnce(&Transaction) -> Result<()>,
    ) -> Result<Self> {
        let draft = private_draft(folder_of(path)).map_err(file_error(path))?;
        let vault = Self::new(
            connect(draft.path())?,
            Secret::random(&mut rand::thread_rng()),
        );
        vault.transact(TransactionBehavior::Immediate, |store| {
            upgrade(store, &[])?;
            fill(store)
        })?;
        vault.set_credential(credential)?;
        drop(vault.connection);
        draft
            .persist_noclobber(path)
            .map_err(|failure| file_error(path)(failure.error))?;
        sync_folder(folder_of(path)).map_err(file_error(path))?;
        Ok(Self::new(connect(path)?, vault.key))
    }

    /// Unlocks the file. If it has an earlier format, this then runs the `upgrades` that it lacks.
    pub fn open(path: &Path, credential: Credential, upgrades: &[Upgrade]) -> Result<Self> {
        let at_path = |error: paxpay_client::Error| error.at(path.display());
        let connection = connect(path).map_err(at_path)?;
        let (sealed_key, derivation) = read_lock(&connection).map_err(at_path)?;
        let Some(key) = unseal(&derivation.key(credential)?, KEY_CONTEXT, &sealed_key) else {
            let cause = format!("that passphrase or key does not open {}", path.display());
            return Err(ErrorKind::WrongPassphrase.because(cause));
        };
        let is_current = format_of(&connection)? == FORMAT;
        let vault = Self::new(
            connection,
            decode(&key, "vault key").map_err(|_| damaged())?,
        );
        if !is_current {
            let upgraded = vault.transact(TransactionBehavior::Immediate, |store| {
                upgrade(store, upgrades)
            });
            upgraded.map_err(|error| {
                at_path(error).so("It could not be upgraded, and was left as it is")
            })?;
        }
        Ok(vault)
    }

    /// Opens the register that an authority keeps beside its key file, and creates it on first use.
    /// The register's path is the key file's with `.db` appended.
    pub fn beside(key_file: &Path, secret: &Secret, upgrades: &[Upgrade]) -> Result<Self> {
        let (path, credential) = (key_file.with_added_extension("db"), Credential::Key(secret));
        if !path.exists() {
            match Self::create(&path, credential, |_| Ok(())) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created,
            }
        }
        Self::open(&path, credential, upgrades)
    }

    /// Seals the vault's key under another credential. The records stay as they are.
    pub fn set_credential(&self, credential: Credential) -> Result<()> {
        let derivation = Derivation::fresh();
        let nonce = Bytes(rand::random());
        let sealed_key = seal(
            &derivation.key(credential)?,
            &nonce,
            KEY_CONTEXT,
            &self.key.0,
        );
        let replace =
            "INSERT OR REPLACE INTO lock (rowid, sealed_key, derivation) VALUES (1, ?, ?)";
        self.write(|store| {
            let replaced = store
                .sql
                .execute(replace, params![sealed_key, encode(&derivation)]);
            replaced.map(drop).map_err(storage)
        })
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        tracing::trace!(target: "paxpay::vault", "a transaction begins");
        let mut connection = self.connection.lock();
        let sql = connection
            .transaction_with_behavior(behavior)
            .map_err(storage)?;
        // A newer program may have upgraded the file since this one opened it.
        format_of(&sql)?;
        let transaction = Transaction {
            sql,
            key: &self.key,
        };
        let outcome = work(&transaction)?;
        transaction.sql.commit().map_err(storage)?;
        Ok(outcome)
    }

    /// Runs `work` in a transaction that sees one consistent state of the vault.
    pub fn read<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Calls `fill` to index the existing records, unless the vault has an index already.
    ///
    /// If `fill` meets a damaged record, this succeeds and leaves the vault without an index,
    /// because one such record must not keep the owner from the rest of the vault.
    pub fn index_once(&self, fill: impl FnOnce(&Transaction) -> Result<()>) -> Result<()> {
        self.index_once_as(&Indexed, fill)
    }

    /// Like [`Vault::index_once`], for one part of the index. The record `done` is stored together
    /// with that part, and shows that it has been filled.
    pub fn index_once_as<R: Record<Key = ()>>(
        &self,
        done: &R,
        fill: impl FnOnce(&Transaction) -> Result<()>,
    ) -> Result<()> {
        if self.read(|store| store.get::<R>(&()))?.is_some() {
            return Ok(());
        }
        match self.write(|store| {
            if store.put_new(done)? {
                fill(store)
            } else {
                Ok(())
            }
        }) {
            Err(error) if error.is_damage() => Ok(()),
            outcome => outcome,
        }
    }

    /// Does `work` as [`Vault::write`] does, and then undoes it.
    pub fn rehearse<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.write(|store| {
            store
                .sql
                .execute_batch("SAVEPOINT rehearsal")
                .map_err(storage)?;
            let outcome = work(store)?;
            store
                .sql
                .execute_batch("ROLLBACK TO rehearsal")
                .map_err(storage)?;
            Ok(outcome)
        })
    }

    /// Runs `work` in a transaction whose writes become durable together. If `work` fails, none of
    /// them is kept.
    pub fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }
}

/// Rewrites the records whose encoding changed with one format.
pub struct Upgrade {
    /// The first format that has the new encoding.
    pub format: u32,
    /// Rewrites the records of the format before.
    pub rewrite: fn(&Transaction) -> Result<()>,
}

/// Brings the schema and the records up to the newest format. `upgrades` must be in the order of
/// their formats.
pub(super) fn upgrade(store: &Transaction, upgrades: &[Upgrade]) -> Result<()> {
    // The format is read again, since another process may have had the write lock first.
    let found = format_of(&store.sql)?;
    for statements in &SCHEMA[found as usize..] {
        store.sql.execute_batch(statements).map_err(storage)?;
    }
    for upgrade in upgrades.iter().filter(|upgrade| upgrade.format > found) {
        (upgrade.rewrite)(store)?;
    }
    store
        .sql
        .pragma_update(None, "user_version", FORMAT)
        .map_err(storage)
}
