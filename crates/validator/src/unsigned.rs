//! Valid requests that this validator has found in others' logs, and has not signed.
//!
//! A store can only look keys up, so they are also kept in a list without gaps. Taking one out moves
//! the last one into its place.

use std::collections::BTreeMap;
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::Id;
use paxpay_protocol::live::{Era, LockKey, Request};

use crate::ledger::{Ledger, named_key, numbered_key};
use crate::store::{StoreError, Table};

const COUNT_KEY: &[u8] = b"unsigned count";

fn key_of_record(id: &Id) -> Vec<u8> {
    named_key("unsigned request", id)
}

fn key_of_place(id: &Id) -> Vec<u8> {
    named_key("unsigned place", id)
}

fn key_of_slot(place: u64) -> Vec<u8> {
    numbered_key("unsigned slot", place)
}

/// What one log of the former committee says of a request.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Sighting {
    /// Which of the request's forms it holds.
    form: usize,
    has_signed: bool,
    time: Option<u64>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Unsigned {
    /// Valid requests with one id, which may have been proved anew. There is at least one, and at most
    /// one more for each log.
    forms: Vec<Request>,
    /// By seat. A recovery leaves none.
    sightings: BTreeMap<u16, Sighting>,
    /// Whether a whole certificate of the former committee has been seen.
    pub(crate) has_certificate: bool,
}

impl Unsigned {
    pub(crate) fn of(request: Request) -> Self {
        Self {
            forms: vec![request],
            sightings: BTreeMap::new(),
            has_certificate: false,
        }
    }

    pub(crate) fn forms(&self) -> &[Request] {
        &self.forms
    }

    pub(crate) fn lock_keys(&self) -> Vec<LockKey> {
        self.forms[0].body.action.lock_keys()
    }

    /// Notes an entry of the log of `seat`. That log's first signed entry for the id is what counts.
    pub(crate) fn sight(
        &mut self,
        seat: u16,
        request: &Request,
        has_signed: bool,
        time: Option<u64>,
    ) {
        if self
            .sightings
            .get(&seat)
            .is_some_and(|earlier| earlier.has_signed || !has_signed)
        {
            return;
        }
        let form = self
            .forms
            .iter()
            .position(|form| form == request)
            .unwrap_or_else(|| {
                self.forms.push(request.clone());
                self.forms.len() - 1
            });
        self.sightings.insert(
            seat,
            Sighting {
                form,
                has_signed,
                time,
            },
        );
    }

    pub(crate) fn holders_among(&self, seats: &[u16]) -> usize {
        seats
            .iter()
            .filter(|seat| self.sightings.contains_key(seat))
            .count()
    }

    fn signed(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings
            .values()
            .filter(|sighting| sighting.has_signed)
    }

    pub(crate) fn is_signed_by_quorum(&self, former: Era) -> bool {
        self.signed().count() >= former.quorum()
    }

    /// A form whose blinded coins some honest member has signed. Signing those again creates nothing,
    /// even if the keys that proved them have leaked since.
    pub(crate) fn vouched_form(&self, former: Era) -> Option<&Request> {
        let is_vouched = |form: &&Request| {
            let agrees = |sighting: &&Sighting| self.forms[sighting.form].blinded == form.blinded;
            self.signed().filter(agrees).count() > former.tolerance()
        };
        self.forms.iter().find(is_vouched)
    }

    /// When the former committee accepted it, if a quorum says. And a time that is no earlier than that,
    /// if anyone says.
    pub(crate) fn times(&self, former: Era) -> (Option<u64>, Option<u64>) {
        let mut stamps: Vec<_> = self.signed().filter_map(|sighting| sighting.time).collect();
        stamps.sort_unstable();
        let median = (stamps.len() >= former.quorum()).then(|| stamps[stamps.len() / 2]);
        (median, median.or(stamps.last().copied()))
    }
}

impl Ledger<'_> {
    pub(crate) fn fetch_unsigned<'i>(
        &mut self,
        ids: impl Iterator<Item = &'i Id>,
    ) -> Result<(), StoreError> {
        let keys = ids.flat_map(|id| [key_of_record(id), key_of_place(id)]);
        self.fetch(keys.map(|key| (Table::Meta, key)).collect())
    }

    pub(crate) fn unsigned(&self, id: &Id) -> Result<Option<Unsigned>, StoreError> {
        self.get(Table::Meta, &key_of_record(id))
    }

    pub(crate) fn unsigned_count(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, COUNT_KEY)?.unwrap_or(0))
    }

    /// The ids at these places of the list, as far as it goes.
    pub(crate) fn unsigned_ids(&self, places: Range<u64>) -> Result<Vec<Id>, StoreError> {
        let ids = places.map(|place| self.get(Table::Meta, &key_of_slot(place)));
        ids.filter_map(Result::transpose).collect()
    }

    pub(crate) fn all_unsigned_ids(&self) -> Result<Vec<Id>, StoreError> {
        self.unsigned_ids(0..self.unsigned_count()?)
    }

    fn put_in_place(&mut self, id: &Id, place: u64) {
        self.put(Table::Meta, &key_of_slot(place), id);
        self.put(Table::Meta, &key_of_place(id), &place);
    }

    pub(crate) fn put_unsigned(&mut self, id: &Id, unsigned: &Unsigned) -> Result<(), StoreError> {
        if self.raw(Table::Meta, &key_of_place(id))?.is_none() {
            let count = self.unsigned_count()?;
            self.put_in_place(id, count);
            self.put(Table::Meta, COUNT_KEY, &(count + 1));
        }
        self.put(Table::Meta, &key_of_record(id), unsigned);
        Ok(())
    }

    pub(crate) fn forget_unsigned(&mut self, id: &Id) -> Result<(), StoreError> {
        let Some(place) = self.get(Table::Meta, &key_of_place(id))? else {
            return Ok(());
        };
        let last = self.unsigned_count()?.saturating_sub(1);
        if let Some(moved) = self.get(Table::Meta, &key_of_slot(last))? {
            self.put_in_place(&moved, place);
        }
        self.put(Table::Meta, COUNT_KEY, &last);
        for key in [key_of_slot(last), key_of_place(id), key_of_record(id)] {
            self.delete(Table::Meta, &key);
        }
        Ok(())
    }
}
