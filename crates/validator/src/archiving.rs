//! Moves the oldest log entries and their certificates to the archive, and reads them back.

use std::collections::BTreeMap;
use std::sync::Arc;

use paxpay_protocol::{Certificate, Id, Search, StampedEntry};

use crate::entries::Stub;
use crate::ledger;
use crate::ledger::Ledger;
use crate::segments::{Archive, SEGMENT_ENTRIES, Segment, SegmentFault, Segments};
use crate::store::{StoreError, Table};
use crate::stored_entry::StoredEntry;
use crate::validator::Validator;

/// Once the log has grown this many entries past a segment, the segment's certificates may be
/// archived even though some are missing.
const CERTIFICATE_PATIENCE: u64 = 16 * SEGMENT_ENTRIES;

/// Prepares for the entry at `position` to leave the store. If that is the request's latest entry,
/// a [`Stub`] keeps what the validator's step still needs to know of it.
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
        // The later entry is a certificate that only points at the entry being archived, so it is
        // rewritten with its own copy of the request.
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

impl Validator {
    /// Gives the validator an archive for its older log entries. At least the latest `kept_entries`
    /// stay in the store.
    #[must_use]
    pub fn with_archive(mut self, archive: Arc<dyn Archive>, kept_entries: u64) -> Self {
        self.archive = Some((Segments::new(archive), kept_entries));
        self
    }

    /// Whether the validator has been given an archive.
    pub fn has_archive(&self) -> bool {
        self.archive.is_some()
    }

    /// How many entries, from the start of the log, are in the archive.
    pub fn archived_length(&self) -> Result<u64, StoreError> {
        Ok(self.ledger().segment_count()? * SEGMENT_ENTRIES)
    }

    /// Whether the entry at `position` has to be read from the archive.
    pub fn is_archived(&self, position: u64) -> Result<bool, StoreError> {
        Ok(self.has_archive() && position < self.archived_length()?)
    }

    /// Whether [`Validator::find_entries`] would have to read the archive for this search.
    pub fn finds_in_archive(&self, search: Search) -> Result<bool, StoreError> {
        if !self.has_archive() {
            return Ok(false);
        }
        let oldest = self.ledger().positions_for(search)?.into_iter().min();
        oldest.map_or(Ok(false), |position| self.is_archived(position))
    }

    /// Archives the next segment of entries if one is due, and returns whether one was. A segment
    /// is due only after [`Validator::digest_log`] has hashed it, so that sealing never needs the
    /// archive.
    pub fn archive_segment(&self) -> Result<bool, StoreError> {
        let Some((segments, kept_entries)) = &self.archive else {
            return Ok(false);
        };
        let mut before = self.ledger();
        let number = before.segment_count()?;
        let positions = Segment::Entries(number).positions();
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
        let pointer = segments.upload_entries(number, &entries, latest_time)?;

        let ids = self.ids_of(&entries);
        ledger::update(&*self.store, |ledger| {
            // Another replica may have archived the same segment.
            if ledger.segment_count()? == number {
                ledger.fetch_positions(&ids)?;
                for ((position, id), stamped) in positions.clone().zip(&ids).zip(&entries) {
                    leave_stub(ledger, id, position, stamped)?;
                    ledger.delete(Table::Log, &position.to_be_bytes());
                }
                ledger.add_segment(Segment::Entries(number), &pointer);
            }
            Ok(true)
        })
    }

    /// Archives the certificates of the next archived segment if they are due, and returns whether
    /// they were.
    ///
    /// They are due once the validator has them all. It gives up on missing ones only if the log
    /// has grown far past the segment, and it `is_caught_up` with its peers' logs.
    pub fn archive_certificates(&self, is_caught_up: bool) -> Result<bool, StoreError> {
        let mut before = self.ledger();
        let number = before.certificate_segment_count()?;
        // A lone validator's receipt is a certificate by itself.
        if self.era.quorum() == 1 || !self.has_archive() || number >= before.segment_count()? {
            return Ok(false);
        }
        let (segments, segment) = (self.segments()?, Segment::Certificates(number));
        let ids = self.ids_of(&segments.entries(&before, number)?);
        before.fetch_certificates(&ids)?;
        let (mut certificates, mut is_complete) = (BTreeMap::new(), true);
        for (position, id) in segment.positions().zip(&ids) {
            // A request that is logged twice has its certificate archived with its later entry.
            if before.position_of(id)? == Some(position) {
                match before.certificate(id)? {
                    Some(certificate) => drop(certificates.insert(*id, certificate)),
                    None => is_complete = false,
                }
            }
        }
        let is_overdue = before.log_length()? >= segment.positions().end + CERTIFICATE_PATIENCE;
        if !(is_complete || is_caught_up && is_overdue) {
            return Ok(false);
        }
        let pointer = segments.upload_certificates(number, &certificates)?;
        ledger::update(&*self.store, |ledger| {
            // Another replica may have archived the same certificates.
            if ledger.certificate_segment_count()? == number {
                ledger.fetch_positions(&ids)?;
                for id in certificates.keys() {
                    let is_here = |position| segment.positions().contains(&position);
                    if let Some(stub) = ledger.stub_of(id)?
                        && ledger.position_of(id)?.is_some_and(is_here)
                    {
                        ledger.set_stub(id, stub.with_archived_certificate())?;
                        ledger.delete(Table::Certificates, &id.0);
                    }
                }
                ledger.add_segment(segment, &pointer);
                ledger.raise_format()?;
            }
            Ok(true)
        })
    }

    /// Every segment that the validator has moved to its archive.
    pub fn archived_segments(&self) -> Result<Vec<Segment>, StoreError> {
        Segments::all_in(&*self.store)
    }

    /// Checks that the archive holds the segment undamaged, and updates
    /// [`Validator::archive_holes`] with the result.
    pub fn check_segment(&self, segment: Segment) -> Result<(), SegmentFault> {
        self.segments()?.check(&*self.store, segment)
    }

    /// The segments whose last read has failed. This waits for neither the store nor the archive.
    pub fn archive_holes(&self) -> Vec<Segment> {
        self.segments().map(Segments::holes).unwrap_or_default()
    }
}

impl Validator {
    pub(crate) fn segments(&self) -> Result<&Segments, StoreError> {
        let segments = self.archive.as_ref().map(|(segments, _)| segments);
        segments.ok_or_else(|| StoreError("its archive is not configured".into()))
    }

    fn ids_of(&self, entries: &[StampedEntry]) -> Vec<Id> {
        let bodies = entries
            .iter()
            .map(|stamped| &stamped.entry.submission.request.body);
        bodies.map(|body| body.id(self.network().id())).collect()
    }

    /// The entry at `position`, or `None` if that position has not been archived.
    pub(crate) fn archived_entry(&self, position: u64) -> Result<Option<StampedEntry>, StoreError> {
        let (ledger, number) = (self.ledger(), position / SEGMENT_ENTRIES);
        let cached = self
            .archive
            .as_ref()
            .and_then(|(segments, _)| segments.cached(number));
        let entries = match cached {
            Some(entries) => entries,
            None if ledger.segment_of(position)?.is_none() => return Ok(None),
            None => self.segments()?.entries(&ledger, number)?,
        };
        Ok(entries.get((position % SEGMENT_ENTRIES) as usize).cloned())
    }

    pub(crate) fn archived_certificates(
        &self,
        segment: Segment,
    ) -> Result<BTreeMap<Id, Certificate>, StoreError> {
        self.segments()?.certificates(&self.ledger(), segment)
    }
}
