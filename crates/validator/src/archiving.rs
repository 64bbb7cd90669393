//! Moving the oldest entries of the log from the store to the archive, and reading them there.

use std::sync::Arc;

use paxpay_protocol::Id;
use paxpay_protocol::live::{Search, StampedEntry};

use crate::entries::Stub;
use crate::ledger::{self, Ledger};
use crate::segments::{Archive, SEGMENT_ENTRIES, Segments};
use crate::store::{StoreError, Table};
use crate::stored_entry::StoredEntry;
use crate::validator::Validator;

/// Leaves in the store all that the validator's step needs of the entry that was at `position`.
fn leave_stub(
    ledger: &mut Ledger,
    id: &Id,
    position: u64,
    stamped: &StampedEntry,
) -> Result<(), StoreError> {
    match ledger.position_of(id)? {
        Some(latest) if latest == position => {
            ledger.set_stub(id, Stub::of(&stamped.entry.submission))
        }
        // A late certificate points at its request, and so gets a copy of it.
        Some(latest) if latest > position => {
            let order = ledger.stored(latest)?.0.time();
            let StampedEntry {
                entry,
                time: accepted,
            } = ledger.entry(latest)?.0;
            ledger.put(
                Table::Log,
                &latest.to_be_bytes(),
                &StoredEntry::Dated {
                    order,
                    accepted,
                    entry,
                },
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

#[doc(hidden)]
impl Validator {
    /// Gives it an archive, for all but the latest `kept_entries` of its log.
    #[must_use]
    pub fn with_archive(self, archive: Arc<dyn Archive>, kept_entries: u64) -> Self {
        Self {
            archive: Some((Segments::new(archive), kept_entries)),
            ..self
        }
    }

    /// Whether it has an archive.
    pub fn has_archive(&self) -> bool {
        self.archive.is_some()
    }

    /// How many entries, from the start of the log, are in the archive.
    pub fn archived_length(&self) -> Result<u64, StoreError> {
        Ok(self.ledger().segment_count()? * SEGMENT_ENTRIES)
    }

    /// Whether reading from `position` would take the archive.
    pub fn is_archived(&self, position: u64) -> Result<bool, StoreError> {
        Ok(self.has_archive() && position < self.archived_length()?)
    }

    /// Whether a search would take the archive.
    pub fn finds_in_archive(&self, search: Search) -> Result<bool, StoreError> {
        if !self.has_archive() {
            return Ok(false);
        }
        let oldest = self.ledger().positions_for(search)?.into_iter().min();
        oldest.map_or(Ok(false), |position| self.is_archived(position))
    }

    /// Archives the next segment if one is due, and says whether one was. Only what
    /// [`Validator::digest_log`] has hashed is due, so that sealing never needs the archive.
    pub fn archive_segment(&self) -> Result<bool, StoreError> {
        let Some((segments, kept_entries)) = &self.archive else {
            return Ok(false);
        };
        let mut before = self.ledger();
        let number = before.segment_count()?;
        let positions = number * SEGMENT_ENTRIES..(number + 1) * SEGMENT_ENTRIES;
        let old_enough = before.log_length()?.saturating_sub(*kept_entries);
        if positions.end > old_enough.min(before.log_digest()?.end.position) {
            return Ok(false);
        }
        before.fetch_entries(positions.clone())?;
        let (mut entries, mut latest_time) = (Vec::new(), None);
        for position in positions.clone() {
            latest_time = latest_time.max(before.stored(position)?.0.time());
            entries.push(self.read_entry(&before, position)?.0);
        }
        let pointer = segments.upload(&entries, latest_time)?;

        let id_of = |stamped: &StampedEntry| {
            stamped
                .entry
                .submission
                .request
                .body
                .id(self.network().id())
        };
        let ids: Vec<_> = entries.iter().map(id_of).collect();
        ledger::update(&*self.store, |ledger| {
            // Another replica may have archived the same segment.
            if ledger.segment_count()? == number {
                ledger.fetch_positions(&ids)?;
                for ((position, id), stamped) in positions.clone().zip(&ids).zip(&entries) {
                    leave_stub(ledger, id, position, stamped)?;
                    ledger.delete(Table::Log, &position.to_be_bytes());
                }
                ledger.add_segment(&pointer)?;
            }
            Ok(true)
        })
    }

    /// The entry at `position`, if that is in the archive.
    pub(crate) fn archived_entry(&self, position: u64) -> Result<Option<StampedEntry>, StoreError> {
        let segments = self.archive.as_ref().map(|(segments, _)| segments);
        if let Some(stamped) = segments.and_then(|segments| segments.cached(position)) {
            return Ok(Some(stamped));
        }
        match (self.ledger().segment_of(position)?, segments) {
            (None, _) => Ok(None),
            (Some(pointer), Some(segments)) => segments.read(&pointer, position).map(Some),
            (Some(_), None) => Err(StoreError("its archive is not configured".into())),
        }
    }
}
