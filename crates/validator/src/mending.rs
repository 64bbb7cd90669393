//! Rebuilds a lost segment of the archive from what the peers have logged, which is called mending.
//!
//! The store's indexes say which request stood at each position, and which blinded coins were
//! signed. Shares are deterministic, so signing such a request again gives the answer that was
//! lost.

use std::collections::{BTreeMap, BTreeSet};

use paxpay_protocol::{
    Answer, Bytes, Certificate, Id, LogEntry, ProofStatement, Request, Search, StampedEntry,
    Submission,
};
use rand::{CryptoRng, Rng};

use crate::entries::UNSIGNED_ENTRY;
use crate::ledger;
use crate::ledger::{CONTEXT, Identity, Ledger, decode_stored, numbered_key};
use crate::segments::{SEGMENT_ENTRIES, Segment};
use crate::store::{Store, StoreError, Table};
use crate::validator::Validator;

const MENDED: &str = "mended segment";

/// The 32 bytes that follow `name` in a key.
fn subject_in(key: &[u8], name: &str) -> Option<Bytes<32>> {
    let subject = key.strip_prefix(name.as_bytes())?.strip_prefix(b" ")?;
    subject.try_into().ok().map(Bytes)
}

impl Ledger<'_> {
    /// Whether the entry at this position is in a mended segment. Such an entry may differ from the
    /// one that an earlier head names, without there having been a rollback.
    pub(crate) fn is_mended(&self, position: u64) -> Result<bool, StoreError> {
        let key = numbered_key(MENDED, position / SEGMENT_ENTRIES);
        Ok(self.raw(Table::Meta, &key)?.is_some())
    }
}

impl Validator {
    /// The search by which to ask the peers for the request at each position of these segments.
    /// Positions that no index names any more are left out. This reads the whole store.
    pub fn searches_for(&self, segments: &[Segment]) -> Result<BTreeMap<u64, Search>, StoreError> {
        let firsts: BTreeSet<_> = segments
            .iter()
            .map(|segment| segment.positions().start)
            .collect();
        let is_wanted = |position: &u64| firsts.contains(&(position - position % SEGMENT_ENTRIES));
        let (mut by_id, mut by_context) = (Vec::new(), BTreeMap::new());
        self.store.for_each(&mut |(table, key), value| {
            let id = match table {
                Table::Requests => key[..].try_into().ok().map(Bytes),
                Table::Meta => subject_in(&key, UNSIGNED_ENTRY),
                _ => return Ok(()),
            };
            if let (Some(id), Some(position)) = (id, value.first_chunk()) {
                let position = Some(u64::from_le_bytes(*position)).filter(is_wanted);
                by_id.extend(position.map(|position| (position, Search::Id(id))));
            } else if let Some(context) = subject_in(&key, CONTEXT) {
                let positions = decode_stored::<Vec<u64>>(&value)?
                    .into_iter()
                    .filter(is_wanted);
                by_context.extend(positions.map(|position| (position, Search::Context(context))));
            }
            Ok(())
        })?;
        // An id names one request for certain, so it takes the place of a context.
        by_context.extend(by_id);
        Ok(by_context)
    }

    /// Recreates this validator's entry at `position`, from the entry that a peer has `found` for
    /// `search`. Returns `None` if the request is invalid, or is not what this validator had
    /// logged.
    pub fn own_entry_for(
        &self,
        (position, search): (u64, Search),
        found: StampedEntry,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Option<StampedEntry>, StoreError> {
        let (request, network) = (found.entry.submission.request, self.network().id());
        let id = request.body.id(network);
        if !search.matches(&request.body, network)
            || self.verify_logged(&[(&id, &request)], rng).is_err()
        {
            return Ok(None);
        }
        let latest = self.ledger().position_of(&id)?;
        let was_unsigned = matches!(search, Search::Id(_)) && latest != Some(position);
        let answer = match ProofStatement::of(&request, &id) {
            _ if was_unsigned => Answer::UNSIGNED,
            Ok(statement) if self.has_signed_coins(&id, &request)? => {
                self.sign(&id, &statement, rng)
            }
            _ => return Ok(None),
        };
        let submission = Submission {
            request,
            certificate: None,
        };
        Ok(Some(StampedEntry {
            entry: LogEntry { submission, answer },
            time: found.time,
        }))
    }

    fn has_signed_coins(&self, id: &Id, request: &Request) -> Result<bool, StoreError> {
        let ledger = self.ledger();
        let has_same_coins =
            |logged: LogEntry| logged.submission.request.blinded == request.blinded;
        Ok(ledger
            .stub_of(id)?
            .is_some_and(|stub| stub.has_coins_of(request))
            || ledger.entry_of(id)?.is_some_and(has_same_coins))
    }

    /// Replaces the segment of entries with this number by `entries`, which are keyed by position.
    /// A position that has none is filled with a copy of another entry, which readers pass over.
    ///
    /// Unless every position is known to hold the same id as before, the result counts as a
    /// different log. The log then gets `new_incarnation`, from the validator's next start on.
    pub fn mend_entries(
        &self,
        number: u64,
        entries: &BTreeMap<u64, StampedEntry>,
        new_incarnation: u64,
    ) -> Result<(), StoreError> {
        let (segment, before) = (Segment::Entries(number), self.ledger());
        let nothing = || StoreError("no peer has any request of a lost segment".into());
        let filler = entries.values().next().ok_or_else(nothing)?;
        let (mut mended, mut is_same_log) = (Vec::new(), true);
        for position in segment.positions() {
            let stamped = entries.get(&position).unwrap_or(filler);
            let id = stamped
                .entry
                .submission
                .request
                .body
                .id(self.network().id());
            is_same_log &= before.positions_for(Search::Id(id))? == [position];
            mended.push(stamped.clone());
        }
        let latest_time = before
            .pointer_to(segment)?
            .and_then(|lost| lost.latest_time);
        let pointer = self
            .segments()?
            .upload_entries(number, &mended, latest_time)?;
        ledger::update(&*self.store, |ledger| {
            ledger.set_pointer(segment, &pointer);
            if !is_same_log {
                ledger.set_identity(&Identity {
                    incarnation: new_incarnation,
                    ..self.identity
                });
                ledger.forget_log_digest();
            }
            ledger.put(Table::Meta, &numbered_key(MENDED, number), &true);
            ledger.raise_format()
        })
    }

    /// Replaces the segment of certificates with this number by the valid ones among those
    /// `offered`.
    pub fn mend_certificates(
        &self,
        number: u64,
        offered: Vec<(Id, Certificate)>,
    ) -> Result<(), StoreError> {
        let mut certificates = BTreeMap::new();
        for (id, certificate) in offered {
            if !certificates.contains_key(&id) && self.verify_certificate(&certificate, &id).is_ok()
            {
                certificates.insert(id, certificate);
            }
        }
        let pointer = self
            .segments()?
            .upload_certificates(number, &certificates)?;
        ledger::update(&*self.store, |ledger| {
            ledger.set_pointer(Segment::Certificates(number), &pointer);
            Ok(())
        })
    }
}
