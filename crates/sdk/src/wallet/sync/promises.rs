//! Promises: payments to this wallet that some validators have signed, but not yet a quorum.
//!
//! A payer can abandon a transfer that only a few validators have signed. Its promise then lapses,
//! and is no longer shown as pending. The promise is kept all the same, because its shares may
//! still make a coin, and the scan has passed the entries that they came from.

use std::collections::{BTreeSet, HashMap, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Result, Shares};
use paxpay_common::Stamps;
use paxpay_protocol::{Bytes, Era, Id, MAX_VALIDATORS, Note, Rho, digest};
use paxpay_vault::{Record, Transaction, Vault, record};

use super::loose_ends::evict;
use crate::wallet::ledger::history_index::{Line, add_line};
use crate::wallet::state::{Credit, OwnedCoin, Slot, Transfer};

/// The states by which promises are selected.
const PENDING: u8 = 0;
const LAPSED: u8 = 1;
/// The first of the states for lapsed promises that only one validator has signed. Each member of a
/// committee has its own such state: see `lapsed_of`.
const LAPSED_OF_FIRST: u8 = 2;

/// A promise lapses after a week, or once there are this many newer ones.
const LIFE_SECONDS: u64 = 7 * 24 * 3600;
const MOST_PENDING: usize = 256;
/// A faulty validator can make up promises without end, so only this many lapsed ones are kept of
/// those that it alone has signed. A rescan finds any that were real.
const MOST_OF_ONE_SIGNER: u32 = 4096;

/// Identifies a promise by its slot and the hash of its note. A signature does not cover the memo,
/// so shares count together only if they came with the same note.
pub(crate) type PromiseKey = (Slot, Bytes<32>);

pub(crate) fn key_of(slot: Slot, note: &Note) -> PromiseKey {
    (slot, digest("promised note", note))
}

/// The state of the lapsed promises that only this validator has signed. No two members of one
/// committee get the same state.
fn lapsed_of(seat: u16) -> u8 {
    LAPSED_OF_FIRST + (usize::from(seat) % MAX_VALIDATORS) as u8
}

/// A note whose coin some validator has signed, but no quorum.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Promise {
    pub(crate) slot: Slot,
    pub(crate) note: Note,
    pub(crate) shares: Shares,
    pub(crate) stamps: Stamps,
    /// When this wallet first saw the promise, or `None` once it has lapsed.
    pub(crate) pending_since: Option<u64>,
}
record!(
    Promise,
    "promise",
    2,
    |this| -> PromiseKey { key_of(this.slot, &this.note) },
    this.selector()
);

impl Promise {
    pub(crate) fn new(slot: Slot, note: Note, shares: Shares, now: u64) -> Self {
        Self {
            slot,
            note,
            shares,
            stamps: Stamps::default(),
            pending_since: Some(now),
        }
    }

    /// Whether the promise is of money for this wallet, and not of a coin in escrow or a mere
    /// notice from the issuer.
    fn is_payment(&self) -> bool {
        !self.note.is_escrow() && self.note.value > 0
    }

    fn selector(&self) -> u8 {
        match (self.pending_since, self.shares.sole_signer()) {
            (Some(_), _) => PENDING,
            (None, None) => LAPSED,
            (None, Some(seat)) => lapsed_of(seat),
        }
    }
}

/// Stores a promise. A pending one gets its line of the history now, so that in a restore a payment
/// stands before the one that spent it, whichever log is read faster.
pub(crate) fn put_promise(store: &Transaction, promise: &Promise) -> Result<()> {
    if promise.pending_since.is_some() && promise.is_payment() {
        add_line(store, Line::Received(promise.slot))?;
    }
    store.put(promise)
}

/// The pending promises of payments that nothing has credited, oldest first.
fn uncredited(store: &Transaction) -> Result<Vec<Promise>> {
    let mut uncredited = Vec::new();
    for promise in store.all::<Promise>(PENDING)? {
        if promise.is_payment() && store.get::<Credit>(&promise.slot)?.is_none() {
            uncredited.push(promise);
        }
    }
    Ok(uncredited)
}

/// The memos of the payments that an honest member of `era` has signed, and that nothing has credited. Such a
/// payment may be final, with its other shares in logs that could not be read.
pub(crate) fn memos_under_way(store: &Transaction, era: Era) -> Result<Vec<String>> {
    let promises = uncredited(store)?.into_iter();
    let likely = promises.filter(|promise| promise.shares.count_in(era) > era.tolerance());
    Ok(likely.map(|promise| promise.note.memo).collect())
}

/// The notes of the pending promises whose coins are in escrow.
pub(crate) fn promised_escrows(store: &Transaction) -> Result<Vec<Note>> {
    let notes = store
        .all::<Promise>(PENDING)?
        .into_iter()
        .map(|promise| promise.note);
    Ok(notes.filter(Note::is_escrow).collect())
}

/// Whether any promise is pending.
pub(crate) fn has_promises(store: &Transaction) -> Result<bool> {
    Ok(store.last::<Promise>(PENDING)?.is_some())
}

/// Whether a member of `era` has signed a payment for which the logs have not shown a quorum of
/// shares. The other members may have signed it too, without this wallet seeing it.
pub(crate) fn may_be_final(store: &Transaction, era: Era) -> Result<bool> {
    for state in [PENDING, LAPSED]
        .into_iter()
        .chain(era.seats().map(lapsed_of))
    {
        for promise in store.all::<Promise>(state)? {
            let credit = store.get::<Credit>(&promise.slot)?;
            if promise.shares.count_in(era) > 0 && !credit.is_some_and(|credit| credit.in_logs) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The value of the pending promises that no token has credited. Each slot counts once. The
/// wallet's own claims are left out, since they count with their contracts.
pub(crate) fn promised(store: &Transaction, own_claims: &HashSet<Id>) -> Result<u128> {
    let mut values = HashMap::new();
    for Promise { slot, note, .. } in uncredited(store)? {
        let is_own_claim = own_claims.contains(&slot.0)
            || store
                .get::<Transfer>(&slot.0)?
                .is_some_and(|own| own.is_claim());
        if !is_own_claim {
            values.insert(slot, u128::from(note.value));
        }
    }
    Ok(values.values().sum())
}

/// The `rho` of each coin that is only promised.
pub(crate) fn promised_rhos(store: &Transaction) -> Result<Vec<Rho>> {
    let mut rhos = Vec::new();
    for Promise { note, .. } in uncredited(store)? {
        if store.get::<OwnedCoin>(&note.rho)?.is_none() {
            rhos.push(note.rho);
        }
    }
    Ok(rhos)
}

fn overdue(store: &Transaction, now: u64) -> Result<Vec<Promise>> {
    let mut pending = store.all::<Promise>(PENDING)?;
    let newest = pending.split_off(pending.len().saturating_sub(MOST_PENDING));
    let is_old = |since: u64| now.saturating_sub(since) >= LIFE_SECONDS;
    let has_aged = |promise: &Promise| promise.pending_since.is_some_and(is_old);
    pending.extend(newest.into_iter().filter(has_aged));
    Ok(pending)
}

/// Lets the promises lapse that are too old or too many. It writes only if there are any.
pub(crate) fn lapse_promises(vault: &Vault, now: u64) -> Result<()> {
    if vault.read(|store| overdue(store, now))?.is_empty() {
        return Ok(());
    }
    vault.write(|store| {
        let mut states = BTreeSet::new();
        for mut promise in overdue(store, now)? {
            if store.get::<Credit>(&promise.slot)?.is_none() {
                store.delete::<Line>(&Line::Received(promise.slot))?;
            }
            promise.pending_since = None;
            states.insert(promise.state());
            store.put(&promise)?;
        }
        for state in states.range(LAPSED_OF_FIRST..) {
            evict::<Promise>(store, *state, MOST_OF_ONE_SIGNER)?;
        }
        Ok(())
    })
}
