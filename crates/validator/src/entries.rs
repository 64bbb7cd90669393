//! The log in the store, and the indexes that find its entries by id and by context.

use std::ops::Range;

use paxpay_protocol::Id;
use paxpay_protocol::live::{Certificate, LogEntry, Search, StampedEntry};

use crate::ledger::{
    FORMAT, FORMAT_KEY, LENGTH_KEY, Ledger, context_key, decode_stored, key_of_context,
};
use crate::stored_entry::StoredEntry;
use crate::{Key, StoreError, Table};

fn key_of_position(position: u64) -> Key {
    (Table::Log, position.to_be_bytes().to_vec())
}

impl Ledger<'_> {
    pub(crate) fn log_length(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, LENGTH_KEY)?.unwrap_or(0))
    }

    pub(crate) fn fetch_positions(&mut self, ids: &[Id]) -> Result<(), StoreError> {
        let key_of = |id: &Id| (Table::Requests, id.0.to_vec());
        self.fetch(ids.iter().map(key_of).collect())
    }

    /// Reads ahead these positions, and the requests that the certificates among them belong to.
    pub(crate) fn fetch_entries(&mut self, positions: Range<u64>) -> Result<(), StoreError> {
        self.fetch(positions.clone().map(key_of_position).collect())?;
        // A damaged entry is left for its reader to report.
        let request_of = |position| match self.stored(position) {
            Ok((StoredEntry::Certified { accepted_at, .. }, _)) => Some(accepted_at),
            _ => None,
        };
        let requests = positions.clone().filter_map(request_of);
        let earlier = requests.filter(|position| !positions.contains(position));
        let keys: Vec<_> = earlier.map(key_of_position).collect();
        if keys.is_empty() {
            return Ok(());
        }
        self.fetch(keys)
    }

    /// What the position holds, and its size in bytes.
    pub(crate) fn stored(&self, position: u64) -> Result<(StoredEntry, usize), StoreError> {
        let bytes = self.raw(Table::Log, &position.to_be_bytes())?;
        let bytes = bytes.ok_or_else(|| StoreError(format!("log entry {position} is missing")))?;
        Ok((decode_stored(&bytes)?, bytes.len()))
    }

    /// The entry as readers see it, and its size in bytes. A late certificate comes with its request,
    /// and with that request's time.
    pub(crate) fn entry(&self, position: u64) -> Result<(StampedEntry, usize), StoreError> {
        let (mut stored, mut size) = self.stored(position)?;
        let mut late_certificate = None;
        if let StoredEntry::Certified {
            accepted_at,
            certificate,
            ..
        } = stored
        {
            let (request, request_size) = self.stored(accepted_at)?;
            (stored, size, late_certificate) = (request, size + request_size, Some(certificate));
        }
        let time = stored.time();
        let (StoredEntry::Untimed(mut entry) | StoredEntry::Accepted { mut entry, .. }) = stored
        else {
            return Err(StoreError(format!("log entry {position} has no request")));
        };
        entry.submission.certificate = late_certificate.or(entry.submission.certificate);
        Ok((StampedEntry { entry, time }, size))
    }

    /// The request's latest position.
    pub(crate) fn position_of(&self, id: &Id) -> Result<Option<u64>, StoreError> {
        self.get(Table::Requests, &id.0)
    }

    pub(crate) fn entry_of(&self, id: &Id) -> Result<Option<LogEntry>, StoreError> {
        self.position_of(id)?
            .map(|position| Ok(self.entry(position)?.0.entry))
            .transpose()
    }

    /// The positions of the entries that a search finds.
    pub(crate) fn positions_for(&self, search: Search) -> Result<Vec<u64>, StoreError> {
        Ok(match search {
            Search::Id(id) => self.position_of(&id)?.into_iter().collect(),
            Search::Context(context) => {
                let positions = self.get(Table::Meta, &key_of_context(&context))?;
                positions.unwrap_or_default()
            }
        })
    }

    /// Returns the new entry's position.
    fn append(&mut self, id: &Id, stored: &StoredEntry) -> Result<u64, StoreError> {
        if self.get(Table::Meta, FORMAT_KEY)? < Some(FORMAT) {
            self.put(Table::Meta, FORMAT_KEY, &FORMAT);
        }
        let position = self.log_length()?;
        self.put(Table::Log, &position.to_be_bytes(), stored);
        self.put(Table::Requests, &id.0, &position);
        self.put(Table::Meta, LENGTH_KEY, &(position + 1));
        Ok(position)
    }

    /// Logs a request that is not in the log yet.
    pub(crate) fn log_request(
        &mut self,
        id: &Id,
        entry: LogEntry,
        time: u64,
    ) -> Result<(), StoreError> {
        let index_key = context_key(&entry.submission.request.body);
        let position = self.append(id, &StoredEntry::Accepted { time, entry })?;
        if let Some(key) = index_key {
            let mut positions: Vec<u64> = self.get(Table::Meta, &key)?.unwrap_or_default();
            if positions.len() < Search::MAX_ENTRIES {
                positions.push(position);
                self.put(Table::Meta, &key, &positions);
            }
        }
        Ok(())
    }

    /// Logs the certificate of a request that is in the log without one.
    pub(crate) fn log_certificate(
        &mut self,
        id: &Id,
        certificate: Certificate,
        time: u64,
    ) -> Result<(), StoreError> {
        let unlogged = || StoreError("a certificate's request is not in the log".into());
        let stored = StoredEntry::Certified {
            time,
            accepted_at: self.position_of(id)?.ok_or_else(unlogged)?,
            certificate,
        };
        self.append(id, &stored).map(drop)
    }
}
