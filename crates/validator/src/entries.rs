//! The log in the store, and the indexes that find its entries by id and by context.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{
    Answer, Bytes, Certificate, Id, LogEntry, Request, Search, StampedEntry, Submission, digest,
};

use crate::ledger::{LENGTH_KEY, Ledger, context_key, decode_stored, key_of_context, named_key};
use crate::stored_entry::StoredEntry;
use crate::{Key, StoreError, Table};

fn key_of_position(position: u64) -> Key {
    (Table::Log, position.to_be_bytes().to_vec())
}

/// The key prefix of the index that finds an unsigned entry by its id.
pub(crate) const UNSIGNED_ENTRY: &str = "unsigned entry";

fn key_of_unsigned_entry(id: &Id) -> Vec<u8> {
    named_key(UNSIGNED_ENTRY, id)
}

/// The hash of a request's blinded coins. The id does not cover them, so they have to be compared
/// separately.
pub(crate) fn hash_of_coins(request: &Request) -> Bytes<32> {
    digest("blinded coins", &request.blinded)
}

/// What the store remembers of a request whose entry has moved to the archive. In the index by id,
/// it is stored right after the request's position.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Stub {
    /// The hash of the blinded coins that were signed.
    blinded: Bytes<32>,
    /// The bit flags that are defined below. A store of format 2 has only the first, as a boolean.
    flags: u8,
}

impl Stub {
    const LOGS_CERTIFICATE: u8 = 1;
    const HAS_ARCHIVED_CERTIFICATE: u8 = 2;

    pub(crate) fn of(submission: &Submission) -> Self {
        let logs_certificate = submission.certificate.is_some();
        Self {
            blinded: hash_of_coins(&submission.request),
            flags: u8::from(logs_certificate) * Self::LOGS_CERTIFICATE,
        }
    }

    pub(crate) fn has_coins_of(&self, request: &Request) -> bool {
        self.blinded == hash_of_coins(request)
    }

    /// Whether the archived entry holds a certificate.
    pub(crate) fn logs_certificate(&self) -> bool {
        self.flags & Self::LOGS_CERTIFICATE != 0
    }

    /// Whether the request's certificate has been archived too, in the segment of certificates that
    /// covers the entry's position.
    pub(crate) fn has_archived_certificate(&self) -> bool {
        self.flags & Self::HAS_ARCHIVED_CERTIFICATE != 0
    }

    pub(crate) fn with_archived_certificate(self) -> Self {
        let flags = self.flags | Self::HAS_ARCHIVED_CERTIFICATE;
        Self { flags, ..self }
    }
}

impl Ledger<'_> {
    pub(crate) fn log_length(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, LENGTH_KEY)?.unwrap_or(0))
    }

    pub(crate) fn fetch_positions(&mut self, ids: &[Id]) -> Result<(), StoreError> {
        let key_of = |id: &Id| (Table::Requests, id.0.to_vec());
        self.fetch(ids.iter().map(key_of).collect())
    }

    /// Reads ahead the entries at these positions, and the earlier entries that any late
    /// certificates among them point at.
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

    /// The entry at `position` in its stored form, and its size in bytes.
    pub(crate) fn stored(&self, position: u64) -> Result<(StoredEntry, usize), StoreError> {
        let bytes = self.raw(Table::Log, &position.to_be_bytes())?;
        let bytes = bytes.ok_or_else(|| StoreError(format!("log entry {position} is missing")))?;
        Ok((decode_stored(&bytes)?, bytes.len()))
    }

    /// The entry as readers see it, and its size in bytes. A certificate that was logged after its
    /// request is joined with that request, and gets the request's time.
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
        let no_request = || StoreError(format!("log entry {position} has no request"));
        let mut stamped = stored.into_stamped().ok_or_else(no_request)?;
        let certificate = &mut stamped.entry.submission.certificate;
        *certificate = late_certificate.or(certificate.take());
        Ok((stamped, size))
    }

    /// Looks a signed request up in the index by id. Returns its latest position, and its stub if
    /// that position is archived.
    fn filed(&self, id: &Id) -> Result<Option<(u64, Option<Stub>)>, StoreError> {
        let Some(bytes) = self.raw(Table::Requests, &id.0)? else {
            return Ok(None);
        };
        let (position, stub) = bytes.split_at(size_of::<u64>().min(bytes.len()));
        let stub = (!stub.is_empty()).then(|| decode_stored(stub));
        Ok(Some((decode_stored(position)?, stub.transpose()?)))
    }

    /// The latest position of a request that this validator has signed.
    pub(crate) fn position_of(&self, id: &Id) -> Result<Option<u64>, StoreError> {
        Ok(self.filed(id)?.map(|(position, _)| position))
    }

    pub(crate) fn stub_of(&self, id: &Id) -> Result<Option<Stub>, StoreError> {
        Ok(self.filed(id)?.and_then(|(_, stub)| stub))
    }

    /// Records the stub of a request that is being archived. Does nothing unless the index by id
    /// has the request.
    pub(crate) fn set_stub(&mut self, id: &Id, stub: Stub) -> Result<(), StoreError> {
        if let Some(position) = self.position_of(id)? {
            self.put(Table::Requests, &id.0, &(position, stub));
        }
        Ok(())
    }

    /// The entry of a signed request, unless it is archived.
    pub(crate) fn entry_of(&self, id: &Id) -> Result<Option<LogEntry>, StoreError> {
        match self.filed(id)? {
            Some((position, None)) => Ok(Some(self.entry(position)?.0.entry)),
            _ => Ok(None),
        }
    }

    /// The positions of the entries that a search finds.
    pub(crate) fn positions_for(&self, search: Search) -> Result<Vec<u64>, StoreError> {
        Ok(match search {
            Search::Id(id) => match self.position_of(&id)? {
                Some(position) => vec![position],
                None => Vec::from_iter(self.get(Table::Meta, &key_of_unsigned_entry(&id))?),
            },
            Search::Context(context) => {
                let positions = self.get(Table::Meta, &key_of_context(&context))?;
                positions.unwrap_or_default()
            }
        })
    }

    /// Appends an entry without indexing it, and returns its position.
    fn append(&mut self, stored: &StoredEntry) -> Result<u64, StoreError> {
        self.raise_format()?;
        let position = self.log_length()?;
        self.put(Table::Log, &position.to_be_bytes(), stored);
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
        self.log_indexed(id, index_key, &StoredEntry::Accepted { time, entry })
    }

    /// Logs an archived request a second time, with the certificate that has come for it.
    pub(crate) fn log_again(
        &mut self,
        id: &Id,
        entry: LogEntry,
        now: u64,
    ) -> Result<(), StoreError> {
        self.log_indexed(
            id,
            None,
            &StoredEntry::Dated {
                order: Some(now),
                accepted: None,
                entry,
            },
        )
    }

    /// Logs a request that an earlier committee has accepted. `order` is the time by which a search
    /// of this log places the entry.
    pub(crate) fn log_inherited(
        &mut self,
        id: &Id,
        stamped: StampedEntry,
        order: Option<u64>,
    ) -> Result<(), StoreError> {
        let StampedEntry {
            entry,
            time: accepted,
        } = stamped;
        let index_key = context_key(&entry.submission.request.body);
        self.log_indexed(
            id,
            index_key,
            &StoredEntry::Dated {
                order,
                accepted,
                entry,
            },
        )
    }

    /// Logs a request that holds locks here but has not been signed, so that whoever recovers or
    /// inherits from this log learns of those locks. The request does not count as accepted, so it
    /// goes into an index of its own.
    pub(crate) fn log_unsigned(
        &mut self,
        id: &Id,
        request: Request,
        now: u64,
    ) -> Result<(), StoreError> {
        let entry = LogEntry {
            submission: Submission {
                request,
                certificate: None,
            },
            answer: Answer::UNSIGNED,
        };
        let position = self.append(&StoredEntry::Dated {
            order: Some(now),
            accepted: None,
            entry,
        })?;
        self.put(Table::Meta, &key_of_unsigned_entry(id), &position);
        Ok(())
    }

    /// Appends an entry and records it in the index by id. With an `index_key` it also joins the
    /// index by context, unless that context has as many entries as a search returns.
    fn log_indexed(
        &mut self,
        id: &Id,
        index_key: Option<Vec<u8>>,
        stored: &StoredEntry,
    ) -> Result<(), StoreError> {
        let position = self.append(stored)?;
        self.put(Table::Requests, &id.0, &position);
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
        self.log_indexed(id, None, &stored)
    }
}
