//! Valid requests that a recovery or a handover has found in others' logs, and that this validator
//! has not signed.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Era, Id, LockKey, Request};

use crate::id_list::IdList;
use crate::ledger::{Ledger, named_key};
use crate::store::{StoreError, Table};

/// The ids that have an [`Unsigned`] record.
pub(crate) const UNSIGNED: IdList = IdList("unsigned");

fn key_of_record(id: &Id) -> Vec<u8> {
    named_key("unsigned request", id)
}

/// What one log of the former committee says of a request.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Sighting {
    /// The index, in the request's `forms`, of the form that this log holds.
    form: usize,
    has_signed: bool,
    time: Option<u64>,
}

/// The stored record of one request that this validator has found and not signed.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Unsigned {
    /// The request's *forms*: valid requests that share its id but differ otherwise, as after
    /// proving again. There is at least one, and at most one more for each log.
    forms: Vec<Request>,
    /// What each old log says of the request, by the seat of its member. A recovery leaves this
    /// empty.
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

    /// Notes an entry of the log of `seat`. That log's first signed entry for the id is what
    /// counts.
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

    /// How many of these members have the request in their logs, signed or not.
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

    /// A form whose blinded coins some honest member has signed. Signing those again creates
    /// nothing, even if the keys that proved them have leaked since.
    pub(crate) fn vouched_form(&self, former: Era) -> Option<&Request> {
        let is_vouched = |form: &&Request| {
            let agrees = |sighting: &&Sighting| self.forms[sighting.form].blinded == form.blinded;
            self.signed().filter(agrees).count() > former.tolerance()
        };
        self.forms.iter().find(is_vouched)
    }

    /// When the former committee accepted the request, and an upper bound on that time. The first
    /// is the median of the stamps, and is known only if a quorum has stamped the request.
    ///
    /// If no more members have stamped it than may be faulty, the bound is `u64::MAX`. They could
    /// all have dated it too early, and a restore from a date would then skip it.
    pub(crate) fn times(&self, former: Era) -> (Option<u64>, Option<u64>) {
        let mut stamps: Vec<_> = self.signed().filter_map(|sighting| sighting.time).collect();
        stamps.sort_unstable();
        let median = (stamps.len() >= former.quorum()).then(|| stamps[stamps.len() / 2]);
        let latest = stamps.last().filter(|_| stamps.len() > former.tolerance());
        (median, median.or(latest.copied()).or(Some(u64::MAX)))
    }
}

impl Ledger<'_> {
    pub(crate) fn fetch_unsigned(&mut self, ids: &[Id]) -> Result<(), StoreError> {
        UNSIGNED.fetch(self, ids)?;
        let keys = ids.iter().map(|id| (Table::Meta, key_of_record(id)));
        self.fetch(keys.collect())
    }

    pub(crate) fn unsigned(&self, id: &Id) -> Result<Option<Unsigned>, StoreError> {
        self.get(Table::Meta, &key_of_record(id))
    }

    pub(crate) fn put_unsigned(&mut self, id: &Id, unsigned: &Unsigned) -> Result<(), StoreError> {
        self.put(Table::Meta, &key_of_record(id), unsigned);
        UNSIGNED.insert(self, id)
    }

    pub(crate) fn forget_unsigned(&mut self, id: &Id) -> Result<(), StoreError> {
        if UNSIGNED.remove(self, id)? {
            self.delete(Table::Meta, &key_of_record(id));
        }
        Ok(())
    }
}
