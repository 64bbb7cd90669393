//! Reading the validator's own log, and remembering how far it has read those of its peers.

use paxpay_protocol::Id;
use paxpay_protocol::live::{Cursor, LogPage};

use crate::ledger;
use crate::store::StoreError;
use crate::validator::Validator;

/// A log page ends with the entry that takes it past this size.
const PAGE_BYTES: usize = 1 << 20;

impl Validator {
    /// Whether it has accepted each of these requests.
    pub fn has_accepted(&self, ids: &[Id]) -> Result<Vec<bool>, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_positions(ids)?;
        ids.iter()
            .map(|id| Ok(ledger.position_of(id)?.is_some()))
            .collect()
    }

    /// The end of its log.
    pub fn log_end(&self) -> Result<Cursor, StoreError> {
        Ok(Cursor {
            incarnation: self.identity.incarnation,
            position: self.ledger().log_length()?,
        })
    }

    /// The entries after `cursor`, or from the start if the cursor belongs to another log.
    #[doc(hidden)]
    pub fn log_page(&self, cursor: Cursor) -> Result<LogPage, StoreError> {
        self.log_page_until(cursor, u64::MAX)
    }

    /// Like [`Validator::log_page`], without the entries from the position `until` on.
    #[doc(hidden)]
    pub fn log_page_until(&self, cursor: Cursor, until: u64) -> Result<LogPage, StoreError> {
        let (mut ledger, incarnation) = (self.ledger(), self.identity.incarnation);
        let length = ledger.log_length()?;
        let is_ours = cursor.incarnation == incarnation && cursor.position <= length;
        let mut position = if is_ours { cursor.position } else { 0 };
        let end = length
            .min(until)
            .min(position + LogPage::MAX_ENTRIES as u64);
        ledger.fetch_entries(position..end)?;

        let (mut entries, mut bytes) = (Vec::new(), 0);
        while position < end && bytes < PAGE_BYTES {
            let (entry, size) = ledger
                .entry(position)
                .inspect_err(|error| self.store.note_bad_entry(error, position))?;
            entries.push(entry);
            position += 1;
            bytes += size;
        }
        Ok(LogPage {
            entries,
            next: Cursor {
                incarnation,
                position,
            },
            more: position < length,
            policy_epoch: self.policy_in(&self.ledger())?.terms.epoch,
            network_version: self.network().config().version,
        })
    }

    /// What was last saved with [`Validator::save_peer_state`].
    pub fn peer_state(&self, peer: u16) -> Result<Option<Vec<u8>>, StoreError> {
        self.ledger().peer_state(peer)
    }

    /// Remembers how far a peer's log has been followed.
    pub fn save_peer_state(&self, peer: u16, state: &[u8]) -> Result<(), StoreError> {
        ledger::update(&*self.store, |ledger| {
            ledger.set_peer_state(peer, state);
            Ok(())
        })
    }
}
