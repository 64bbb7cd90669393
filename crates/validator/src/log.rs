//! Reading the validator's own log.

use paxpay_protocol::{Cursor, Id, LogPage, Search, StampedEntry};

use crate::ledger::Ledger;
use crate::store::StoreError;
use crate::validator::Validator;

/// A log page ends with the entry that takes it past this size.
const PAGE_BYTES: usize = 1 << 20;

impl Validator {
    /// Whether the validator has signed each of these requests.
    pub fn has_accepted(&self, ids: &[Id]) -> Result<Vec<bool>, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_positions(ids)?;
        ids.iter()
            .map(|id| Ok(ledger.position_of(id)?.is_some()))
            .collect()
    }

    /// The cursor just past the last entry of the validator's log.
    pub fn log_end(&self) -> Result<Cursor, StoreError> {
        Ok(Cursor {
            incarnation: self.identity.incarnation,
            position: self.ledger().log_length()?,
        })
    }

    /// One page of the entries after `cursor`. The page begins at the log's start if the cursor is
    /// of another incarnation, or lies past the end.
    pub fn log_page(&self, cursor: Cursor) -> Result<LogPage, StoreError> {
        Ok(self.stamped_page(cursor, u64::MAX)?.0)
    }

    /// Like [`Validator::log_page`], with each entry's time, and without the entries from the
    /// position `until` on.
    pub fn stamped_page(
        &self,
        cursor: Cursor,
        until: u64,
    ) -> Result<(LogPage, Vec<Option<u64>>), StoreError> {
        let (mut ledger, incarnation) = (self.ledger(), self.identity.incarnation);
        let length = ledger.log_length()?;
        let is_ours = cursor.incarnation == incarnation && cursor.position <= length;
        let mut position = if is_ours { cursor.position } else { 0 };
        let end = length
            .min(until)
            .min(position + LogPage::MAX_ENTRIES as u64);
        ledger.fetch_entries(position..end)?;

        let (mut entries, mut times, mut bytes) = (Vec::new(), Vec::new(), 0);
        while position < end && bytes < PAGE_BYTES {
            let (stamped, size) = self.read_entry(&ledger, position)?;
            entries.push(stamped.entry);
            times.push(stamped.time);
            position += 1;
            bytes += size;
        }
        let page = LogPage {
            entries,
            next: Cursor {
                incarnation,
                position,
            },
            more: position < length,
            policy_epoch: self.policy_in(&self.ledger())?.terms.epoch,
            network_version: self.network().config().version,
        };
        Ok((page, times))
    }

    /// The entry at `position`, from the store or the archive, and its size in bytes.
    pub(crate) fn read_entry(
        &self,
        ledger: &Ledger,
        position: u64,
    ) -> Result<(StampedEntry, usize), StoreError> {
        if let Ok(found) = ledger.entry(position) {
            return Ok(found);
        }
        if let Some(stamped) = self.archived_entry(position)? {
            let size = borsh::object_length(&stamped.entry).unwrap_or_default();
            return Ok((stamped, size));
        }
        // The entry may be a late certificate whose request was archived after `ledger` read ahead.
        // Archiving rewrites such an entry, so a fresh read finds it whole.
        self.ledger()
            .entry(position)
            .inspect_err(|error| self.store.note_bad_entry(error, position))
    }

    /// The id of the request at any position of the log.
    pub(crate) fn id_at(&self, ledger: &Ledger, position: u64) -> Result<Id, StoreError> {
        let request = self
            .read_entry(ledger, position)?
            .0
            .entry
            .submission
            .request;
        Ok(request.body.id(self.network().id()))
    }

    /// The entries that a search finds.
    pub fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, StoreError> {
        let ledger = self.ledger();
        let entry_at = |position| Ok(self.read_entry(&ledger, position)?.0);
        let positions = ledger.positions_for(search)?;
        positions.into_iter().map(entry_at).collect()
    }

    /// A cursor before every entry that was logged from `time` on, in Unix seconds. This assumes
    /// that the validator's clock never went back.
    pub fn cursor_at(&self, time: u64) -> Result<Cursor, StoreError> {
        let (ledger, end) = (self.ledger(), self.log_end()?);
        let (mut low, mut high, mut position) = (0, end.position, 0);
        while low < high {
            let middle = low.midpoint(high);
            // An archived entry goes by the latest time in its segment, so the archive is not read.
            let logged_at = match ledger.stored(middle) {
                Ok((stored, _)) => stored.time(),
                Err(missing) => ledger.segment_of(middle)?.ok_or(missing)?.latest_time,
            };
            match logged_at {
                Some(stamp) if stamp >= time => high = middle,
                Some(_) => (low, position) = (middle + 1, middle + 1),
                // Entries without a time come first, and may be of any day. They are passed only
                // if a stamped entry after them is too old as well.
                None => low = middle + 1,
            }
        }
        Ok(Cursor { position, ..end })
    }
}
