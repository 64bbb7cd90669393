//! Encrypted records in one SQLite file: a wallet, or the issuer's or the regulator's register.
//!
//! Each record is sealed under the vault's key, and found by a keyed hash of its own key. In the
//! clear are only its kind, its state, its size and its order.

mod database;

use std::path::Path;

use argon2::{Algorithm, Argon2, Params, Version};
use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use paxpay_protocol::encryption::{seal, unseal};
use paxpay_protocol::{Bytes, Secret, decode, encode};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::files::{file_error, folder_of, sync_folder};
use crate::{ErrorKind, Result};
use database::{connect, create_schema, damaged, storage};

/// Something kept in a vault. Its name and encoding are part of the stored format.
pub(crate) trait Record: BorshSerialize + BorshDeserialize {
    const KIND: &'static str;
    type Key: BorshSerialize;

    fn key(&self) -> Self::Key;

    /// What [`Transaction::all`] can select it by.
    fn state(&self) -> u8 {
        0
    }
}

/// Declares a [`Record`]: its name, its key and, optionally, its state.
macro_rules! record {
    ($type:ty, $kind:literal, |$this:pat_param| -> $key_type:ty $key:block $(, $state:expr)?) => {
        impl $crate::vault::Record for $type {
            const KIND: &'static str = $kind;
            type Key = $key_type;

            fn key(&self) -> $key_type {
                let $this = self;
                $key
            }

            $(fn state(&self) -> u8 {
                let $this = self;
                $state
            })?
        }
    };
}
pub(crate) use record;

/// What opens a vault.
#[derive(Clone, Copy)]
pub(crate) enum Credential<'a> {
    Passphrase(&'a str),
    Key(&'a Secret),
}

/// Argon2id's inputs, stored so that they can rise later.
#[derive(BorshSerialize, BorshDeserialize)]
struct Derivation {
    salt: [u8; 32],
    memory_kib: u32,
    passes: u32,
    lanes: u32,
}

impl Derivation {
    fn key(&self, credential: Credential) -> Result<Secret> {
        let passphrase = match credential {
            Credential::Key(secret) => return Ok(secret.derive("vault", &self.salt)),
            // Keyboards differ in how they compose one and the same accent.
            Credential::Passphrase(passphrase) => {
                Zeroizing::new(passphrase.nfkc().collect::<String>())
            }
        };
        let mut key = Secret([0; 32]);
        let params = Params::new(self.memory_kib, self.passes, self.lanes, None)
            .ok()
            .filter(|_| self.memory_kib <= 4 << 20 && self.passes <= 64 && self.lanes <= 64);
        let argon2 = Argon2::new(
            Algorithm::Argon2id,
            Version::V0x13,
            params.ok_or_else(damaged)?,
        );
        // A pool of its own, or opening a wallet would wait for another's proof.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.lanes as usize)
            .build();
        pool.map_err(|cause| {
            ErrorKind::Internal.because(format!("no thread could be started: {cause}"))
        })?
        .install(|| argon2.hash_password_into(passphrase.as_bytes(), &self.salt, &mut key.0))
        .map_err(|_| damaged())?;
        Ok(key)
    }
}

pub(crate) struct Vault {
    connection: Mutex<Connection>,
    key: Secret,
}

impl Vault {
    /// Creates the file with its first records, whole or not at all, and never over another.
    pub(crate) fn create(
        path: &Path,
        credential: Credential,
        fill: impl FnOnce(&Transaction) -> Result<()>,
    ) -> Result<Self> {
        let draft = tempfile::NamedTempFile::new_in(folder_of(path)).map_err(file_error(path))?;
        let vault = Self {
            connection: Mutex::new(create_schema(draft.path())?),
            key: Secret::random(&mut rand::thread_rng()),
        };
        vault.set_credential(credential)?;
        vault.write(fill)?;
        drop(vault.connection);
        draft
            .persist_noclobber(path)
            .map_err(|failure| failure.error)
            .and_then(|_| sync_folder(folder_of(path)))
            .map_err(file_error(path))?;
        Ok(Self {
            connection: Mutex::new(connect(path)?),
            key: vault.key,
        })
    }

    pub(crate) fn open(path: &Path, credential: Credential) -> Result<Self> {
        let connection = connect(path).map_err(|error| error.at(path.display()))?;
        let lock = connection.query_row("SELECT sealed_key, derivation FROM lock", [], |row| {
            row.try_into()
        });
        let (sealed_key, derivation): (Vec<u8>, Vec<u8>) =
            lock.map_err(|cause| storage(cause).at(path.display()))?;
        let derivation: Derivation = decode(&derivation, "lock").map_err(|_| damaged())?;
        let wrong = || {
            ErrorKind::WrongPassphrase.because(format!(
                "that passphrase or key does not open {}",
                path.display()
            ))
        };
        let key =
            unseal(&derivation.key(credential)?, b"vault key", &sealed_key).ok_or_else(wrong)?;
        Ok(Self {
            connection: Mutex::new(connection),
            key: decode(&key, "vault key").map_err(|_| damaged())?,
        })
    }

    /// The register that lies beside an authority's key file, created on first use.
    pub(crate) fn beside(key_file: &Path, secret: &Secret) -> Result<Self> {
        let (path, credential) = (key_file.with_added_extension("db"), Credential::Key(secret));
        if !path.exists() {
            match Self::create(&path, credential, |_| Ok(())) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created,
            }
        }
        Self::open(&path, credential)
    }

    pub(crate) fn set_credential(&self, credential: Credential) -> Result<()> {
        let derivation = Derivation {
            salt: rand::random(),
            memory_kib: 64 << 10,
            passes: 3,
            lanes: 4,
        };
        let sealed_key = seal(
            &derivation.key(credential)?,
            &Bytes(rand::random()),
            b"vault key",
            &self.key.0,
        );
        let replace =
            "INSERT OR REPLACE INTO lock (rowid, sealed_key, derivation) VALUES (1, ?, ?)";
        self.connection
            .lock()
            .execute(replace, params![sealed_key, encode(&derivation)])
            .map(drop)
            .map_err(storage)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock();
        let transaction = Transaction {
            sql: connection
                .transaction_with_behavior(behavior)
                .map_err(storage)?,
            key: &self.key,
        };
        let outcome = work(&transaction)?;
        transaction.sql.commit().map_err(storage)?;
        Ok(outcome)
    }

    /// Reads one consistent state.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Makes all of `work` durable, or none of it.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }
}

pub(crate) struct Transaction<'a> {
    sql: rusqlite::Transaction<'a>,
    key: &'a Secret,
}

impl Transaction<'_> {
    fn tag<R: Record>(&self, key: &R::Key) -> [u8; 32] {
        self.key.tag("record tag", &(R::KIND, key)).0
    }

    fn sealing_key<R: Record>(&self) -> Secret {
        self.key.derive("record key", &R::KIND)
    }

    fn unseal<R: Record>(&self, tag: &[u8], sealed: &[u8]) -> Result<R> {
        decode(
            &unseal(&self.sealing_key::<R>(), tag, sealed).ok_or_else(damaged)?,
            "record",
        )
        .map_err(|_| damaged())
    }

    pub(crate) fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>> {
        let tag = self.tag::<R>(key);
        let mut select = self
            .sql
            .prepare_cached("SELECT sealed FROM records WHERE tag = ?")
            .map_err(storage)?;
        let sealed: Option<Vec<u8>> = select
            .query_row([tag], |row| row.get(0))
            .optional()
            .map_err(storage)?;
        sealed.map(|sealed| self.unseal(&tag, &sealed)).transpose()
    }

    /// Inserts or replaces. A replaced record keeps its place in the order.
    pub(crate) fn put<R: Record>(&self, record: &R) -> Result<()> {
        let tag = self.tag::<R>(&record.key());
        let sealed = seal(
            &self.sealing_key::<R>(),
            &Bytes(rand::random()),
            &tag,
            &Zeroizing::new(encode(record)),
        );
        let upsert = "INSERT INTO records (kind, tag, state, sealed) VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (tag) DO UPDATE SET state = ?3, sealed = ?4";
        self.sql
            .prepare_cached(upsert)
            .and_then(|mut upsert| upsert.execute(params![R::KIND, tag, record.state(), sealed]))
            .map(drop)
            .map_err(storage)
    }

    /// Inserts unless the key is taken, and says whether it did.
    pub(crate) fn put_new<R: Record>(&self, record: &R) -> Result<bool> {
        let is_new = self.get::<R>(&record.key())?.is_none();
        if is_new {
            self.put(record)?;
        }
        Ok(is_new)
    }

    pub(crate) fn delete<R: Record>(&self, key: &R::Key) -> Result<()> {
        self.sql
            .execute("DELETE FROM records WHERE tag = ?", [self.tag::<R>(key)])
            .map(drop)
            .map_err(storage)
    }

    /// The place of the newest record of any kind.
    pub(crate) fn last_place(&self) -> Result<u64> {
        let place = self.sql.query_row(
            "SELECT coalesce(max(sequence), 0) FROM records",
            [],
            |row| row.get(0),
        );
        place.map(i64::unsigned_abs).map_err(storage)
    }

    /// The place of a record that exists.
    pub(crate) fn place_of<R: Record>(&self, key: &R::Key) -> Result<u64> {
        let place = self.sql.query_row(
            "SELECT sequence FROM records WHERE tag = ?",
            [self.tag::<R>(key)],
            |row| row.get(0),
        );
        place.map(i64::unsigned_abs).map_err(storage)
    }

    /// Up to `limit` records in `state`, from after the place `after` on, each with its place.
    pub(crate) fn page<R: Record>(
        &self,
        state: u8,
        after: u64,
        limit: u32,
    ) -> Result<Vec<(u64, R)>> {
        let select = "SELECT sequence, tag, sealed FROM records WHERE kind = ? AND state = ? AND \
                      sequence > ? ORDER BY sequence LIMIT ?";
        let mut select = self.sql.prepare_cached(select).map_err(storage)?;
        let arguments = params![
            R::KIND,
            state,
            i64::try_from(after).unwrap_or(i64::MAX),
            limit
        ];
        let rows = select
            .query_map(arguments, |row| <(i64, Vec<u8>, Vec<u8>)>::try_from(row))
            .map_err(storage)?;
        rows.map(|row| {
            row.map_err(storage)
                .and_then(|(place, tag, sealed)| Ok((place as u64, self.unseal(&tag, &sealed)?)))
        })
        .collect()
    }

    /// The newest record in `state`.
    pub(crate) fn last<R: Record>(&self, state: u8) -> Result<Option<R>> {
        let select = "SELECT coalesce(max(sequence), 1) FROM records WHERE kind = ? AND state = ?";
        let place: i64 = self
            .sql
            .query_row(select, params![R::KIND, state], |row| row.get(0))
            .map_err(storage)?;
        Ok(self
            .page(state, place.unsigned_abs().saturating_sub(1), 1)?
            .pop()
            .map(|(_, record)| record))
    }

    /// Every record in `state`, oldest first.
    pub(crate) fn all<R: Record>(&self, state: u8) -> Result<Vec<R>> {
        Ok(self
            .page(state, 0, u32::MAX)?
            .into_iter()
            .map(|(_, record)| record)
            .collect())
    }
}
