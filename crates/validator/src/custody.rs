//! Backing up, restoring and migrating a store, and the [`StoreState`] that each leaves it in.
//!
//! A store that lacks a lock which its validator has answered for could sign a coin's second spend.
//! So a restored backup signs nothing until it has been recovered, and a store that was migrated
//! from never signs again.
//!
//! A backup consists of a header, each record as two length-prefixed byte strings (key and value),
//! an empty key that marks the end, and the BLAKE3 hash of all that.

use std::io::{Read, Write};

use paxpay_protocol::{Error, decode, encode};

use crate::ledger::{FORMAT, FORMAT_KEY, Ledger, STANDING_KEY};
use crate::{Changes, Key, OpenError, Store, StoreError, StoreState, Table, Visitor, ledger};

/// An import writes its records to the store whenever this many bytes have gathered.
const WRITE_BYTES: usize = 4 << 20;

impl StoreState {
    /// Reads the state of a store, which must have been initialised.
    pub fn of(store: &dyn Store) -> Result<Self, OpenError> {
        let ledger = Ledger::over(store);
        ledger.identity()?;
        Ok(ledger.standing()?)
    }

    /// Keeps a store from signing until it is recovered.
    pub fn demand_recovery(store: &dyn Store) -> Result<(), StoreError> {
        Self::Recovering.write(store)
    }

    pub(crate) fn write(self, store: &dyn Store) -> Result<(), StoreError> {
        ledger::update(store, |ledger| {
            ledger.set_standing(self);
            Ok(())
        })
    }
}

/// Fills an empty store with the records of another.
pub struct Import<'a> {
    store: &'a dyn Store,
    unwritten: Changes,
    bytes: usize,
}

impl<'a> Import<'a> {
    /// Begins an import into an empty store. The store is marked as [`StoreState::Incomplete`], so
    /// that it cannot sign if the import is interrupted.
    pub fn begin(store: &'a dyn Store) -> Result<Self, OpenError> {
        let was_empty = ledger::update(store, |ledger| {
            ledger.initialise(None, StoreState::Incomplete)
        })?;
        was_empty
            .then_some(Self {
                store,
                unwritten: Changes::new(),
                bytes: 0,
            })
            .ok_or(OpenError::AlreadyInitialised)
    }

    /// Adds one record. The record of the source's [`StoreState`] is skipped, so that a copy does
    /// not take over the right to sign.
    pub fn push(&mut self, key: Key, value: Vec<u8>) -> Result<(), StoreError> {
        match (key.0, &key.1[..]) {
            (Table::Meta, STANDING_KEY) => return Ok(()),
            (Table::Meta, FORMAT_KEY) => {
                let version = decode(&value, "format").unwrap_or(u32::MAX);
                if !(1..=FORMAT).contains(&version) {
                    return Err(StoreError(
                        Error::UnknownVersion {
                            what: "validator store",
                            version,
                        }
                        .to_string(),
                    ));
                }
            }
            _ => {}
        }
        self.bytes += key.1.len() + value.len();
        self.unwritten.insert(key, Some(value));
        if self.bytes < WRITE_BYTES {
            Ok(())
        } else {
            self.flush()
        }
    }

    fn flush(&mut self) -> Result<(), StoreError> {
        self.bytes = 0;
        self.store
            .update(&mut |_| Ok(std::mem::take(&mut self.unwritten)))
    }

    /// Writes the remaining records, and marks the store as needing a recovery before it may sign.
    pub fn finish(mut self) -> Result<(), StoreError> {
        self.flush()
            .and_then(|()| StoreState::demand_recovery(self.store))
    }
}

/// Moves a store that no validator is running on into an empty one, which signs in its place.
pub fn migrate(from: &dyn Store, into: &dyn Store) -> Result<(), OpenError> {
    let standing = StoreState::of(from)?;
    if standing != StoreState::Signing {
        return Err(OpenError::NotSigning(standing));
    }
    let mut import = Import::begin(into)?;
    from.for_each(&mut |key, value| import.push(key, value))?;
    // In this order, a crash leaves at most one of the two stores able to sign.
    import.finish()?;
    StoreState::Moved.write(from)?;
    Ok(StoreState::Signing.write(into)?)
}

const HEADER: &[u8] = b"paxpay-backup-1\n";
const MAX_FIELD_BYTES: usize = 16 << 20;

/// Writes a snapshot of `store`, and returns its number of records.
pub fn write_backup(store: &dyn Store, file: &mut dyn Write) -> Result<u64, StoreError> {
    let failed = |cause| StoreError(format!("the backup cannot be written: {cause}"));
    let (mut hasher, mut records) = (blake3::Hasher::new(), 0);
    let mut put = |bytes: &[u8]| {
        hasher
            .write_all(bytes)
            .and_then(|()| file.write_all(bytes))
            .map_err(failed)
    };
    put(HEADER)?;
    store.for_each(&mut |(table, key), value| {
        records += 1;
        put(&encode(&(table.join(&key), value)))
    })?;
    put(&[0; 4])?;
    file.write_all(hasher.finalize().as_bytes())
        .and_then(|()| file.flush())
        .map_err(failed)?;
    Ok(records)
}

/// Passes each record of a backup to `visit`. The checksum comes last, so the records are known to
/// be undamaged only once this has returned `Ok`.
pub fn read_backup(file: &mut dyn Read, visit: Visitor) -> Result<(), StoreError> {
    let damaged = || StoreError("the backup is damaged or cut short".into());
    let mut hasher = blake3::Hasher::new();
    let mut take = |length: usize| {
        let mut bytes = vec![0; length.min(MAX_FIELD_BYTES)];
        let whole = length <= MAX_FIELD_BYTES && file.read_exact(&mut bytes).is_ok();
        hasher.update(&bytes);
        whole.then_some(bytes).ok_or_else(damaged)
    };
    if take(HEADER.len())? != HEADER {
        return Err(StoreError(
            "the file is no backup, or needs a newer release of PaxPay".into(),
        ));
    }
    let mut field = || {
        let length: u32 = decode(&take(4)?, "length").map_err(|_| damaged())?;
        take(length as usize)
    };
    while let Some(key) = Some(field()?).filter(|key| !key.is_empty()) {
        visit(Table::split(&key).map_err(|_| damaged())?, field()?)?;
    }
    let mut sum = Vec::new();
    let whole = file.take(33).read_to_end(&mut sum).is_ok() && sum == hasher.finalize().as_bytes();
    whole.then_some(()).ok_or_else(damaged)
}
