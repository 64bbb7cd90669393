//! The consents with which anyone can have the pool pay what this validator has signed.

use std::collections::{BTreeMap, BTreeSet};

use paxpay_protocol::{Answer, Consents, Id, Search};

use crate::errors::Failure;
use crate::pool::Pooled;
use crate::segments::SEGMENT_ENTRIES;
use crate::validator::Validator;

/// The most segments that one call makes the validator download.
const MAX_SEGMENTS: usize = 2;

impl Validator {
    /// The validator's view of the pool, on a pooled network.
    pub fn pool(&self) -> Option<&Pooled> {
        self.pool.as_ref()
    }

    /// The validator's consent to each of these withdrawals and refunds that it has signed, and the former
    /// committee's consents to the handover. The oldest are left out if they lie in too many segments of the archive.
    pub fn consents(&self, ids: &[Id]) -> Result<Consents, Failure> {
        let (mut consents, ledger) = (Consents::default(), self.ledger());
        let Some(pool) = self.pool() else {
            return Ok(consents);
        };
        let (mut logged, mut segments) = (BTreeMap::new(), BTreeSet::new());
        for id in ids {
            logged.extend(ledger.position_of(id)?.map(|position| (position, id)));
        }
        for (position, id) in logged.into_iter().rev() {
            segments.extend(
                ledger
                    .segment_of(position)?
                    .map(|_| position / SEGMENT_ENTRIES),
            );
            if segments.len() > MAX_SEGMENTS {
                break;
            }
            let mut entries = self
                .find_entries(Search::Id(*id))?
                .into_iter()
                .map(|stamped| stamped.entry);
            if let Some(signed) = entries.find(|entry| entry.answer != Answer::UNSIGNED) {
                let consent = pool.consent_to(*id, &signed.submission.request.body, self.era)?;
                consents
                    .to_requests
                    .extend(consent.map(|consent| (*id, consent)));
            }
        }
        consents.to_handover = ledger.handover_consents()?.into_values().collect();
        Ok(consents)
    }
}
