//! Where to look for the rows of a payout's run, without reading every transfer.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::{Bytes, Destination, PlannedPayment, encode};
use paxpay_vault::{Index, Shelf, Transaction, record};

use crate::wallet::state::Slot;

/// The hash of a row's key, and the run that it was part of. The name is empty if the run had none.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct RunOfKey(pub(crate) Bytes<32>, pub(crate) String);
record!(RunOfKey, "run of key", 1, |this| -> Bytes<32> { this.0 });

impl RunOfKey {
    pub(crate) fn save(&self, store: &Transaction) -> Result<()> {
        if store.put_new(self)? && !self.1.is_empty() {
            Index(store).put(Shelf::of("run", &self.1), &self.0.0, 0)?;
        }
        Ok(())
    }
}

/// The hashes of the keys that this wallet folder has noted for a named run.
pub(crate) fn keys_of_run(store: &Transaction, name: &str) -> Result<Vec<Bytes<32>>> {
    Index(store).all(Shelf::of("run", &name))
}

/// The shelves on which an inherited payment is listed, so that an edited form of its row finds it.
/// An edited row is taken to have kept either its payee, or its amount and memo.
pub(crate) fn likenesses(payment: &PlannedPayment) -> impl Iterator<Item = Shelf> {
    let by_memo = Shelf::of("inherited with memo", &(payment.amount, &payment.memo));
    [Shelf::of("inherited to payee", &payment.to)]
        .into_iter()
        .chain((!payment.memo.is_empty()).then_some(by_memo))
}

/// Indexes an inherited payment: one that was found in the logs, or stored before the wallet had an
/// index. Its run is not known, so it may belong to any.
pub(crate) fn note_inherited(
    store: &Transaction,
    slot: Slot,
    payment: &PlannedPayment,
) -> Result<()> {
    if payment.key.is_none() || payment.is_redemption() {
        return Ok(());
    }
    likenesses(payment).try_for_each(|shelf| Index(store).put(shelf, &encode(&slot), 0))
}

/// A marker record, which is present once the [`twins`] shelves also cover the payments with keys
/// that were stored before the wallet had those shelves.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct TwinsIndexed;
record!(TwinsIndexed, "keyed payments indexed", 1, |_| -> () {});

/// Whether this folder has noted the payment as a row of a run.
pub(crate) fn is_row(store: &Transaction, payment: &PlannedPayment) -> Result<bool> {
    payment
        .key
        .map_or(Ok(false), |key| Ok(store.get::<RunOfKey>(&key)?.is_some()))
}

/// The shelf of the payments of one amount to one payee that were, or may have been, rows of a run.
pub(crate) fn twins(to: Destination, units: u64) -> Shelf {
    Shelf::of("keyed to payee", &(to, units))
}

pub(crate) fn note_twin(store: &Transaction, slot: Slot, payment: &PlannedPayment) -> Result<()> {
    if payment.key.is_none() || payment.is_redemption() {
        return Ok(());
    }
    Index(store).put(twins(payment.to, payment.amount), &encode(&slot), 0)
}
