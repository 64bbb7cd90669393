//! What a validator remembers of each peer: how far it has read that peer's log, and the peer's
//! latest head.

use borsh::BorshDeserialize;
use paxpay_protocol::{Cursor, Error, Head};

use crate::errors::Failure;
use crate::ledger;
use crate::ledger::{Ledger, numbered_key};
use crate::store::{StoreError, Table};
use crate::validator::Validator;

fn key_of_cursor(peer: u16) -> Vec<u8> {
    numbered_key("peer cursor", peer)
}

/// Where a store of format 1 or 2 keeps its cursor in the peer's log, followed by a few receipts.
fn key_of_earlier_state(peer: u16) -> Vec<u8> {
    numbered_key("peer", peer)
}

fn key_of_head(peer: u16) -> Vec<u8> {
    numbered_key("peer head", peer)
}

impl Ledger<'_> {
    fn peer_cursor(&self, peer: u16) -> Result<Cursor, StoreError> {
        Ok(self
            .get(Table::Meta, &key_of_cursor(peer))?
            .unwrap_or_default())
    }

    /// How far the validator has taken in the requests of the peer's log.
    ///
    /// A store upgraded from format 1 or 2 reads each log again, for the receipts that it did not
    /// keep. It already has the requests up to its earlier cursor, so that cursor counts until the
    /// new one passes it.
    fn followed(&self, peer: u16) -> Result<Cursor, StoreError> {
        let state: Option<Vec<u8>> = self.get(Table::Meta, &key_of_earlier_state(peer))?;
        let earlier = state.and_then(|state| Cursor::deserialize(&mut &state[..]).ok());
        let cursor = self.peer_cursor(peer)?;
        let is_further = |earlier: &Cursor| {
            cursor == Cursor::default()
                || earlier.incarnation == cursor.incarnation && earlier.position > cursor.position
        };
        Ok(earlier.filter(is_further).unwrap_or(cursor))
    }

    pub(crate) fn set_peer_cursor(&mut self, peer: u16, cursor: Cursor) -> Result<(), StoreError> {
        self.put(Table::Meta, &key_of_cursor(peer), &cursor);
        self.raise_format()
    }

    fn peer_head(&self, peer: u16) -> Result<Option<Head>, StoreError> {
        self.get(Table::Meta, &key_of_head(peer))
    }
}

impl Validator {
    /// How far the validator has collected the receipts in the peer's log.
    pub fn peer_cursor(&self, peer: u16) -> Result<Cursor, StoreError> {
        self.ledger().peer_cursor(peer)
    }

    /// How far the validator has taken in the requests of each member's log, in the order of its
    /// committee.
    pub fn followed(&self) -> Result<Vec<Cursor>, StoreError> {
        let mut ledger = self.ledger();
        let keys = self
            .era
            .seats()
            .flat_map(|peer| [key_of_cursor(peer), key_of_earlier_state(peer)]);
        ledger.fetch(keys.map(|key| (Table::Meta, key)).collect())?;
        self.era.seats().map(|peer| ledger.followed(peer)).collect()
    }

    /// The latest head of this peer that the validator has stored.
    pub fn peer_head(&self, peer: u16) -> Result<Option<Head>, StoreError> {
        self.ledger().peer_head(peer)
    }

    /// Stores the `head` that `peer` gave after it was `shown` the stored one, if the new head is
    /// later. A stored head is replaced only after the peer has seen it, since it may be the only
    /// proof of a rollback.
    pub fn keep_peer_head(
        &self,
        peer: u16,
        shown: Option<Head>,
        head: Head,
    ) -> Result<(), Failure> {
        if shown.is_some_and(|shown| shown.extent >= head.extent) {
            return Ok(());
        }
        Error::unless(
            head.is_of(peer, self.network()),
            "head",
            "its validator has not signed it",
        )?;
        Ok(ledger::update(&*self.store, |ledger| {
            if ledger.peer_head(peer)? == shown {
                ledger.put(Table::Meta, &key_of_head(peer), &head);
            }
            Ok(())
        })?)
    }
}
