//! How a store's standing changes, and how its contents move to another store.
//!
//! A store that lacks a lock which its validator has answered for could sign a coin's second spend.
//! So a copy never signs until it has been recovered, and a store that was moved never again.

use paxpay_protocol::{Error, decode};

use crate::ledger::{self, FORMAT, FORMAT_KEY, Ledger, STANDING_KEY};
use crate::{Changes, Key, OpenError, Store, StoreError, StoreState, Table};

const WRITE_BYTES: usize = 4 << 20;

impl StoreState {
    /// The standing of an initialised store.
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
    /// Claims the empty store.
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

    /// Takes one record.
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

    /// Ends the import of a backup, which then needs to be recovered.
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
    // In this order, a crash leaves at most one of the two able to sign.
    import.finish()?;
    StoreState::Moved.write(from)?;
    Ok(StoreState::Signing.write(into)?)
}
