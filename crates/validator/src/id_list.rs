//! A set of ids that can be iterated, in a store that can only look keys up.
//!
//! The ids are kept in a list without gaps. Taking one out moves the last one into its place.

use std::ops::Range;

use paxpay_protocol::Id;

use crate::ledger::{Ledger, named_key, numbered_key};
use crate::store::{StoreError, Table};

/// A handle to one stored set of ids. The name begins each of the set's keys, and is part of the
/// stored format.
#[derive(Clone, Copy)]
pub(crate) struct IdList(pub(crate) &'static str);

impl IdList {
    fn key_of_count(self) -> Vec<u8> {
        format!("{} count", self.0).into_bytes()
    }

    /// The key whose value is this id's index in the list.
    fn key_of_place(self, id: &Id) -> Vec<u8> {
        named_key(&format!("{} place", self.0), id)
    }

    /// The key whose value is the id at this index of the list.
    fn key_of_slot(self, place: u64) -> Vec<u8> {
        numbered_key(&format!("{} slot", self.0), place)
    }

    /// Reads ahead the records that adding or removing these ids needs.
    pub(crate) fn fetch(self, ledger: &mut Ledger, ids: &[Id]) -> Result<(), StoreError> {
        let count = self.count(ledger)?;
        let last_slots = count.saturating_sub(ids.len() as u64)..count;
        let keys = (ids.iter().map(|id| self.key_of_place(id)))
            .chain(last_slots.map(|place| self.key_of_slot(place)))
            .chain([self.key_of_count()]);
        ledger.fetch(keys.map(|key| (Table::Meta, key)).collect())
    }

    pub(crate) fn count(self, ledger: &Ledger) -> Result<u64, StoreError> {
        Ok(ledger.get(Table::Meta, &self.key_of_count())?.unwrap_or(0))
    }

    /// The ids at these places, as far as the list goes.
    pub(crate) fn ids(
        self,
        ledger: &mut Ledger,
        places: Range<u64>,
    ) -> Result<Vec<Id>, StoreError> {
        let keys: Vec<_> = places.map(|place| self.key_of_slot(place)).collect();
        ledger.fetch(keys.iter().map(|key| (Table::Meta, key.clone())).collect())?;
        let ids = keys.iter().map(|key| ledger.get(Table::Meta, key));
        ids.filter_map(Result::transpose).collect()
    }

    pub(crate) fn all(self, ledger: &mut Ledger) -> Result<Vec<Id>, StoreError> {
        let count = self.count(ledger)?;
        self.ids(ledger, 0..count)
    }

    fn put_in_place(self, ledger: &mut Ledger, id: &Id, place: u64) {
        ledger.put(Table::Meta, &self.key_of_slot(place), id);
        ledger.put(Table::Meta, &self.key_of_place(id), &place);
    }

    pub(crate) fn insert(self, ledger: &mut Ledger, id: &Id) -> Result<(), StoreError> {
        if ledger.raw(Table::Meta, &self.key_of_place(id))?.is_none() {
            let count = self.count(ledger)?;
            self.put_in_place(ledger, id, count);
            ledger.put(Table::Meta, &self.key_of_count(), &(count + 1));
        }
        Ok(())
    }

    /// Removes the id, and returns whether it was in the set.
    pub(crate) fn remove(self, ledger: &mut Ledger, id: &Id) -> Result<bool, StoreError> {
        let Some(place) = ledger.get(Table::Meta, &self.key_of_place(id))? else {
            return Ok(false);
        };
        let last = self.count(ledger)?.saturating_sub(1);
        if let Some(moved) = ledger.get(Table::Meta, &self.key_of_slot(last))? {
            self.put_in_place(ledger, &moved, place);
        }
        ledger.put(Table::Meta, &self.key_of_count(), &last);
        ledger.delete(Table::Meta, &self.key_of_slot(last));
        ledger.delete(Table::Meta, &self.key_of_place(id));
        Ok(true)
    }
}
