//! The store's format, and the [`Ledger`] through which the validator reads and writes typed
//! records. Other modules add the ledger's methods for their own records.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{
    Body, Bytes, Circuit, Error, HeldList, Id, LIST_PAGE_ENTRIES, List, LockKey, PlacedList,
    PolicyHeader, Request, Shape, decode, encode,
};

use crate::{Changes, Key, OpenError, Reader, Store, StoreError, StoreState, Table};

/// The current format of a store. A store of an earlier format is read as it is, and
/// [`Ledger::raise_format`] moves it on to this one.
pub(crate) const FORMAT: u32 = 3;
pub(crate) const FORMAT_KEY: &[u8] = b"format";
pub(crate) const STANDING_KEY: &[u8] = b"standing";
const NETWORK_KEY: &[u8] = b"network file";
const NETWORK_VERSION_KEY: &[u8] = b"network version";
const IDENTITY_KEY: &[u8] = b"identity";
pub(crate) const LENGTH_KEY: &[u8] = b"log length";
const POLICY_KEY: &[u8] = b"policy";
pub(crate) const HANDOVER_KEY: &[u8] = b"handover";
pub(crate) const SEALED_KEY: &[u8] = b"sealed";
const PROBE_KEY: &[u8] = b"probe";

/// The key prefix of the index that finds standard transfers by their context.
pub(crate) const CONTEXT: &str = "context";

pub(crate) fn numbered_key(name: &str, number: impl std::fmt::Display) -> Vec<u8> {
    format!("{name} {number}").into_bytes()
}

pub(crate) fn named_key(name: &str, subject: &Bytes<32>) -> Vec<u8> {
    [name.as_bytes(), b" ", &subject.0].concat()
}

pub(crate) fn key_of_context(context: &Bytes<32>) -> Vec<u8> {
    named_key(CONTEXT, context)
}

/// The request's key in the index by context, if the request could be a direct payment.
pub(crate) fn context_key(body: &Body) -> Option<Vec<u8>> {
    let is_standard = body.action.circuit() == Circuit::Transfer(Shape::Standard);
    is_standard.then(|| key_of_context(&body.context))
}

/// The locks of a request that a recovery or a handover has found in another validator's log. This
/// has nothing to do with a claim on an escrow.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct LockRecord {
    pub(crate) keys: Vec<LockKey>,
    pub(crate) certified: bool,
}

/// Whose store this is.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Identity {
    pub(crate) network: Id,
    /// The validator's seat.
    pub(crate) index: u16,
    /// Identifies this version of the log. It changes when the log is rebuilt, which tells readers
    /// that their cursors no longer apply.
    pub(crate) incarnation: u64,
}

/// A typed view of a store. Writes gather in memory, where later reads see them, and reach the
/// store only if the ledger was made by [`update`].
pub(crate) struct Ledger<'a> {
    reader: &'a dyn Reader,
    /// Values that were read ahead in bulk, to spare round trips to the store.
    fetched: Changes,
    changes: Changes,
}

/// Runs `work` as one atomic, durable update.
pub(crate) fn update<T>(
    store: &dyn Store,
    mut work: impl FnMut(&mut Ledger) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let mut outcome = None;
    store.update(&mut |reader| {
        let mut ledger = Ledger::over(reader);
        outcome = Some(work(&mut ledger)?);
        Ok(ledger.changes)
    })?;
    outcome.ok_or_else(|| StoreError("it skipped an update".into()))
}

/// Like [`update`], for work that usually changes nothing. The work is first tried outside any
/// update, so that it need not wait for other writers, and runs again only if it made changes.
pub(crate) fn update_if_needed<T>(
    store: &dyn Store,
    mut work: impl FnMut(&mut Ledger) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let mut trial = Ledger::over(store);
    let outcome = work(&mut trial)?;
    if !trial.has_changes() {
        return Ok(outcome);
    }
    update(store, work)
}

pub(crate) fn decode_stored<T: BorshDeserialize>(bytes: &[u8]) -> Result<T, StoreError> {
    decode(bytes, "stored value").map_err(|cause| StoreError(cause.to_string()))
}

impl<'a> Ledger<'a> {
    pub(crate) fn over(reader: &'a dyn Reader) -> Self {
        Self {
            reader,
            fetched: Changes::new(),
            changes: Changes::new(),
        }
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Reads these keys ahead with one call to the store. Later reads of them use the fetched
    /// values.
    pub(crate) fn fetch(&mut self, keys: Vec<Key>) -> Result<(), StoreError> {
        let values = self.reader.get_many(&keys)?;
        self.fetched.extend(keys.into_iter().zip(values));
        Ok(())
    }

    /// Reads ahead the records needed to decide on these requests. The policy is read before the
    /// locks, so that a refusal for an old policy promises that no lock is held.
    pub(crate) fn fetch_for<'r>(
        &mut self,
        requests: impl Iterator<Item = (&'r Id, &'r Request)>,
    ) -> Result<(), StoreError> {
        let settings = [
            POLICY_KEY,
            STANDING_KEY,
            HANDOVER_KEY,
            SEALED_KEY,
            LENGTH_KEY,
            FORMAT_KEY,
        ];
        let mut keys = Vec::from(settings.map(|key| (Table::Meta, key.to_vec())));
        for (id, request) in requests {
            keys.push((Table::Requests, id.0.to_vec()));
            keys.push((Table::Certificates, id.0.to_vec()));
            let locks = request.body.action.lock_keys();
            keys.extend(locks.iter().map(|key| (Table::Locks, key.0.to_vec())));
            keys.extend(context_key(&request.body).map(|key| (Table::Meta, key)));
        }
        self.fetch(keys)
    }

    pub(crate) fn raw(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        let whole = (table, key.to_vec());
        self.changes
            .get(&whole)
            .or_else(|| self.fetched.get(&whole))
            .map_or_else(|| self.reader.get(table, key), |known| Ok(known.clone()))
    }

    pub(crate) fn get<T: BorshDeserialize>(
        &self,
        table: Table,
        key: &[u8],
    ) -> Result<Option<T>, StoreError> {
        self.raw(table, key)?
            .map(|bytes| decode_stored(&bytes))
            .transpose()
    }

    pub(crate) fn put(&mut self, table: Table, key: &[u8], value: &(impl BorshSerialize + ?Sized)) {
        self.changes
            .insert((table, key.to_vec()), Some(encode(value)));
    }

    pub(crate) fn delete(&mut self, table: Table, key: &[u8]) {
        self.changes.insert((table, key.to_vec()), None);
    }

    /// Writes a record of [`Table::Meta`], or deletes it if `value` is `None`.
    pub(crate) fn put_or_delete(
        &mut self,
        key: Vec<u8>,
        value: Option<&(impl BorshSerialize + ?Sized)>,
    ) {
        self.changes.insert((Table::Meta, key), value.map(encode));
    }

    /// Writes the first records of an empty store. If the store is not empty, this changes nothing
    /// and returns false.
    pub(crate) fn initialise(
        &mut self,
        identity: Option<&Identity>,
        standing: StoreState,
    ) -> Result<bool, StoreError> {
        let empty = self.raw(Table::Meta, FORMAT_KEY)?.is_none();
        if empty {
            self.put(Table::Meta, FORMAT_KEY, &FORMAT);
            self.set_standing(standing);
            identity
                .iter()
                .for_each(|identity| self.set_identity(identity));
        }
        Ok(empty)
    }

    /// Marks the store as being of the current [`FORMAT`], so that a program which knows only
    /// earlier formats refuses it. Every write of something that those formats lack must call this.
    pub(crate) fn raise_format(&mut self) -> Result<(), StoreError> {
        if self.get(Table::Meta, FORMAT_KEY)? < Some(FORMAT) {
            self.put(Table::Meta, FORMAT_KEY, &FORMAT);
        }
        Ok(())
    }

    pub(crate) fn set_identity(&mut self, identity: &Identity) {
        self.put(Table::Meta, IDENTITY_KEY, identity);
    }

    pub(crate) fn identity(&self) -> Result<Identity, OpenError> {
        match self.get(Table::Meta, FORMAT_KEY)? {
            None => Err(OpenError::Uninitialised),
            Some(1..=FORMAT) => self
                .get(Table::Meta, IDENTITY_KEY)?
                .ok_or(OpenError::NotSigning(StoreState::Incomplete)),
            Some(version) => Err(Error::UnknownVersion {
                what: "validator store",
                version,
            }
            .into()),
        }
    }

    pub(crate) fn standing(&self) -> Result<StoreState, StoreError> {
        Ok(self
            .get(Table::Meta, STANDING_KEY)?
            .unwrap_or(StoreState::Incomplete))
    }

    pub(crate) fn expect_signing(&self) -> Result<(), StoreError> {
        match self.standing()? {
            StoreState::Signing => Ok(()),
            other => Err(StoreError(other.to_string())),
        }
    }

    /// Writes or deletes filler bytes, whose only purpose is to test that the store takes writes.
    pub(crate) fn set_probe(&mut self, bytes: Option<&[u8]>) {
        self.put_or_delete(PROBE_KEY.into(), bytes);
    }

    pub(crate) fn set_standing(&mut self, standing: StoreState) {
        self.put(Table::Meta, STANDING_KEY, &standing);
    }

    /// The network file that was last handed over, if its version is above `known`.
    pub(crate) fn network_after(&self, known: Option<u64>) -> Result<Option<String>, StoreError> {
        if self.get(Table::Meta, NETWORK_VERSION_KEY)? > known {
            self.get(Table::Meta, NETWORK_KEY)
        } else {
            Ok(None)
        }
    }

    pub(crate) fn advance_network(&mut self, version: u64, text: &str) -> Result<(), StoreError> {
        if self.get(Table::Meta, NETWORK_VERSION_KEY)? < Some(version) {
            self.put(Table::Meta, NETWORK_VERSION_KEY, &version);
            self.put(Table::Meta, NETWORK_KEY, text);
        }
        Ok(())
    }

    /// The lock's holder as it is stored, which may have been displaced since.
    /// [`Ledger::lock_holder`] allows for that.
    pub(crate) fn stored_lock(&self, key: &Bytes<32>) -> Result<Option<Id>, StoreError> {
        self.get(Table::Locks, &key.0)
    }

    pub(crate) fn set_lock(&mut self, key: &Bytes<32>, holder: Option<&Id>) {
        self.changes
            .insert((Table::Locks, key.0.to_vec()), holder.map(encode));
    }

    /// The requests that compete for a contested lock.
    pub(crate) fn contest(&self, key: &LockKey) -> Result<Option<Vec<Id>>, StoreError> {
        self.get(Table::Meta, &named_key("contest", key))
    }

    pub(crate) fn set_contest(&mut self, key: &LockKey, claimants: Option<&[Id]>) {
        self.put_or_delete(named_key("contest", key), claimants);
    }

    pub(crate) fn claim(&self, id: &Id) -> Result<Option<LockRecord>, StoreError> {
        self.get(Table::Meta, &named_key("claim", id))
    }

    pub(crate) fn set_claim(&mut self, id: &Id, claim: Option<&LockRecord>) {
        self.put_or_delete(named_key("claim", id), claim);
    }

    pub(crate) fn policy_header(&self) -> Result<Option<PolicyHeader>, StoreError> {
        self.get(Table::Meta, POLICY_KEY)
    }

    pub(crate) fn list_page(&self, page: u32) -> Result<List, StoreError> {
        Ok(self
            .get(Table::Meta, &numbered_key("list page", page))?
            .unwrap_or_default())
    }

    /// Stores a policy. `before` is a list that was held a moment ago, if that was a placed one.
    pub(crate) fn set_policy(
        &mut self,
        header: &PolicyHeader,
        list: &HeldList,
        before: Option<&PlacedList>,
    ) -> Result<(), StoreError> {
        let held = self.policy_header()?.map(|header| header.terms);
        self.put(Table::Meta, POLICY_KEY, header);
        self.raise_format()?;
        if held.is_some_and(|held| held.list_hash == header.terms.list_hash) {
            return Ok(());
        }
        let sorted = held.filter(|held| !held.keeps_places());
        for page in 0..sorted.map_or(0, |held| held.pages()) {
            self.delete(Table::Meta, &numbered_key("list page", page));
        }
        if let HeldList::Sorted(list) = list {
            let mut entries = list.iter();
            for number in 0..header.terms.pages() {
                let page: Vec<_> = entries.by_ref().take(LIST_PAGE_ENTRIES).collect();
                self.put(Table::Meta, &numbered_key("list page", number), &page);
            }
        }
        // Another process on this store may have replaced that list since.
        let before = before.filter(|list| held.is_some_and(|held| held.list_hash == list.hash()));
        self.set_placed_list(list.placed(), before)
    }
}
