//! The [`Record`] trait, which says what a vault can hold, and the [`Transaction`] in which records
//! are read and written.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::encryption::{seal, unseal};
use paxpay_protocol::{Bytes, Secret, decode, encode};
use rusqlite::{OptionalExtension, Params, params};
use zeroize::Zeroizing;

use crate::database::{damaged, storage};

/// How many records a walk over a whole kind holds in memory at once.
const BATCH: u32 = 256;

/// A record's place, its tag, and its sealed contents.
type Row = (i64, Vec<u8>, Vec<u8>);

/// One consistent view of a vault. Its writes become durable together, or not at all.
pub struct Transaction<'a> {
    pub(super) sql: rusqlite::Transaction<'a>,
    pub(super) key: &'a Secret,
}

/// The associated data that a record's seal authenticates. It keeps anyone from swapping two
/// records in the file, or having a record read as another version.
fn context_of<R: Record>(tag: &[u8]) -> Vec<u8> {
    match R::VERSION {
        1 => tag.to_vec(),
        later => [tag, &[later]].concat(),
    }
}

/// Converts a row's sequence number, which SQLite keeps as a signed integer, into a place.
fn as_place(number: i64) -> u64 {
    number.unsigned_abs()
}

impl Transaction<'_> {
    /// The keyed hash by which a record is found, so that its key is not stored in the clear.
    fn tag<R: Record>(&self, key: &R::Key) -> [u8; 32] {
        self.key.tag("record tag", &(R::KIND, key)).0
    }

    fn sealing_key<R: Record>(&self) -> Secret {
        self.key.derive("record key", &R::KIND)
    }

    fn unseal<R: Record>(&self, tag: &[u8], sealed: &[u8]) -> Result<R> {
        let plaintext = unseal(&self.sealing_key::<R>(), &context_of::<R>(tag), sealed);
        decode(&plaintext.ok_or_else(damaged)?, "record").map_err(|_| damaged())
    }

    fn number(&self, select: &str, arguments: impl Params) -> Result<u64> {
        let number = self.sql.query_row(select, arguments, |row| row.get(0));
        number.map(as_place).map_err(storage)
    }

    fn rows(&self, select: &str, arguments: impl Params) -> Result<Vec<Row>> {
        let mut select = self.sql.prepare_cached(select).map_err(storage)?;
        let rows = select
            .query_map(arguments, |row| row.try_into())
            .map_err(storage)?;
        rows.map(|row| row.map_err(storage)).collect()
    }

    /// The records that `select` finds, each with its place.
    fn select<R: Record>(&self, select: &str, arguments: impl Params) -> Result<Vec<(u64, R)>> {
        let mut records = Vec::new();
        for (place, tag, sealed) in self.rows(select, arguments)? {
            records.push((as_place(place), self.unseal(&tag, &sealed)?));
        }
        Ok(records)
    }

    /// The record with this key, if there is one.
    pub fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>> {
        let tag = self.tag::<R>(key);
        let select = "SELECT contents FROM records WHERE tag = ?";
        let mut select = self.sql.prepare_cached(select).map_err(storage)?;
        let sealed: Option<Vec<u8>> = select
            .query_row([tag], |row| row.get(0))
            .optional()
            .map_err(storage)?;
        sealed.map(|sealed| self.unseal(&tag, &sealed)).transpose()
    }

    /// Inserts a record, or replaces the one with the same key. A replaced record keeps its place.
    pub fn put<R: Record>(&self, record: &R) -> Result<()> {
        let (tag, plaintext) = (self.tag::<R>(&record.key()), Zeroizing::new(encode(record)));
        let nonce = Bytes(rand::random());
        let sealed = seal(
            &self.sealing_key::<R>(),
            &nonce,
            &context_of::<R>(&tag),
            &plaintext,
        );
        let upsert = "INSERT INTO records (kind, tag, version, state, contents)
                      VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT (tag) DO UPDATE SET version = ?3, state = ?4, contents = ?5";
        let mut upsert = self.sql.prepare_cached(upsert).map_err(storage)?;
        let values = params![R::KIND, tag, R::VERSION, record.state(), sealed];
        upsert.execute(values).map(drop).map_err(storage)
    }

    /// Inserts a record unless one with its key exists, and returns whether it was inserted.
    pub fn put_new<R: Record>(&self, record: &R) -> Result<bool> {
        let is_new = self.get::<R>(&record.key())?.is_none();
        if is_new {
            self.put(record)?;
        }
        Ok(is_new)
    }

    /// Deletes the record with this key, if there is one.
    pub fn delete<R: Record>(&self, key: &R::Key) -> Result<()> {
        let delete = "DELETE FROM records WHERE tag = ?";
        self.sql
            .execute(delete, [self.tag::<R>(key)])
            .map(drop)
            .map_err(storage)
    }

    /// Deletes the records in `state`, except the newest `count`, and returns whether any was
    /// deleted.
    pub fn keep_newest<R: Record>(&self, state: u8, count: u32) -> Result<bool> {
        let delete = "DELETE FROM records WHERE sequence IN (
                          SELECT sequence FROM records WHERE kind = ? AND state = ?
                          ORDER BY sequence DESC LIMIT -1 OFFSET ?)";
        let deleted = self.sql.execute(delete, params![R::KIND, state, count]);
        deleted.map(|rows| rows > 0).map_err(storage)
    }

    /// The place of the newest record of any kind.
    pub fn last_place(&self) -> Result<u64> {
        self.number("SELECT coalesce(max(sequence), 0) FROM records", [])
    }

    /// The place of the record with this key, which must exist.
    pub fn place_of<R: Record>(&self, key: &R::Key) -> Result<u64> {
        self.number(
            "SELECT sequence FROM records WHERE tag = ?",
            [self.tag::<R>(key)],
        )
    }

    /// Up to `limit` records in `state` whose places come after `after`, oldest first, each with
    /// its place.
    pub fn page<R: Record>(&self, state: u8, after: u64, limit: u32) -> Result<Vec<(u64, R)>> {
        let select = "SELECT sequence, tag, contents FROM records
                      WHERE kind = ? AND state = ? AND sequence > ? ORDER BY sequence LIMIT ?";
        let after = i64::try_from(after).unwrap_or(i64::MAX);
        self.select(select, params![R::KIND, state, after, limit])
    }

    /// Like [`Transaction::page`], but for the records whose places come before `before`, newest
    /// first.
    pub fn page_back<R: Record>(
        &self,
        state: u8,
        before: u64,
        limit: u32,
    ) -> Result<Vec<(u64, R)>> {
        let select = "SELECT sequence, tag, contents FROM records
                      WHERE kind = ? AND state = ? AND sequence < ?
                      ORDER BY sequence DESC LIMIT ?";
        let before = i64::try_from(before).unwrap_or(i64::MAX);
        self.select(select, params![R::KIND, state, before, limit])
    }

    /// The newest record in `state`.
    pub fn last<R: Record>(&self, state: u8) -> Result<Option<R>> {
        let newest = self.page_back(state, u64::MAX, 1)?.pop();
        Ok(newest.map(|(_, record)| record))
    }

    /// Every record in `state`, oldest first.
    pub fn all<R: Record>(&self, state: u8) -> Result<Vec<R>> {
        let records = self.page(state, 0, u32::MAX)?.into_iter();
        Ok(records.map(|(_, record)| record).collect())
    }

    /// Passes every record in `state` to `visit`, oldest first, and holds only a few in memory at a
    /// time.
    pub fn for_each<R: Record>(
        &self,
        state: u8,
        mut visit: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let mut after = 0;
        loop {
            let page = self.page(state, after, BATCH)?;
            if page.is_empty() {
                return Ok(());
            }
            for (place, record) in page {
                after = place;
                visit(record)?;
            }
        }
    }

    /// Replaces each record of an old version by what `convert` makes of it. A record keeps its
    /// place, unless its key changes.
    ///
    /// A damaged record is left as it is. It still fails whatever reads it, and does not keep the
    /// owner from the rest of the vault, such as a wallet's phrase.
    pub fn rewrite<Old, New>(&self, convert: impl Fn(Old) -> New) -> Result<()>
    where
        Old: Record,
        New: Record,
    {
        // The plus keeps SQLite from using the index on `kind`. It then scans on from `after`, and
        // does not sort the whole kind for each batch.
        let select = "SELECT sequence, tag, contents FROM records
                      WHERE +kind = ? AND version = ? AND sequence > ? ORDER BY sequence LIMIT ?";
        let mut after = 0;
        loop {
            let batch = self.rows(select, params![Old::KIND, Old::VERSION, after, BATCH])?;
            if batch.is_empty() {
                return Ok(());
            }
            for (place, tag, sealed) in batch {
                after = place;
                if let Ok(old) = self.unseal::<Old>(&tag, &sealed) {
                    let (old_key, new) = (old.key(), convert(old));
                    self.put(&new)?;
                    if tag != self.tag::<New>(&new.key()) {
                        self.delete::<Old>(&old_key)?;
                    }
                }
            }
        }
    }
}

/// Something kept in a vault. Its kind, its key and its encoding are part of the stored format.
pub trait Record: BorshSerialize + BorshDeserialize {
    /// Names the records of this type in the file.
    const KIND: &'static str;
    /// The version of the record's encoding. Raise it whenever the encoding changes, and add an
    /// [`Upgrade`](crate::Upgrade) that rewrites the stored records.
    const VERSION: u8;
    /// What tells the records of this kind apart.
    type Key: BorshSerialize;

    /// The key that this record is found by.
    fn key(&self) -> Self::Key;

    /// A number that records of this kind can be selected by without being decrypted.
    fn state(&self) -> u8 {
        0
    }
}

/// Declares a [`Record`]: its kind, its version, its key and, optionally, its state.
#[macro_export]
macro_rules! record {
    (
        $type:ty, $kind:literal, $version:literal,
        |$this:pat_param| -> $key_type:ty $key:block $(, $state:expr)?
    ) => {
        impl $crate::Record for $type {
            const KIND: &'static str = $kind;
            const VERSION: u8 = $version;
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
