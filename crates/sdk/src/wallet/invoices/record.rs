//! An invoice as the wallet stores it, and the state that follows from what is stored.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::{InvoiceId, InvoiceMark, unix_time};
use paxpay_protocol::Bytes;
use paxpay_vault::{Ids, Index, Shelf, Transaction, damaged, record};

use super::states::InvoiceState;
use crate::wallet::state::{Credit, Slot};

pub(crate) const INVOICE_IDS: Ids<8> = Ids("invoice");

/// The invoices that have had no payment, in the order in which they expire.
pub(super) fn without_payments() -> Shelf {
    Shelf::of("invoices", &0u8)
}

pub(super) fn payments_of(id: InvoiceId) -> Shelf {
    Shelf::of("payments of invoice", &id)
}

/// An invoice's terms. Amounts are in minor units, and times in Unix seconds.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Issued {
    pub(crate) id: InvoiceId,
    pub(crate) amount: u64,
    pub(crate) memo: String,
    pub(crate) created: u64,
    pub(crate) expires: Option<u64>,
    /// The tag of the invoice's payment request, if the invoice is direct.
    pub(crate) tag: Option<Bytes<16>>,
    pub(crate) asks_reply_address: bool,
    pub(crate) received: u128,
}
record!(Issued, "invoice", 1, |this| -> InvoiceId { this.id });

/// The invoice that was made for one of the shop's orders.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct InvoiceOfOrder {
    pub(super) order_id: String,
    pub(super) id: InvoiceId,
}
record!(InvoiceOfOrder, "invoice of order", 1, |this| -> String {
    this.order_id.clone()
});

/// The order that an invoice was made for.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct OrderOfInvoice(pub(super) InvoiceOfOrder);
record!(OrderOfInvoice, "order of invoice", 1, |this| -> InvoiceId {
    this.0.id
});

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Cancelled(pub(super) InvoiceId);
record!(Cancelled, "cancelled invoice", 1, |this| -> InvoiceId {
    this.0
});

/// The time at which a complete scan of the logs began. An invoice that had expired by then, and
/// has no payment, was not paid in time. `note_scan` decides when to update the record.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct ScannedAfter(pub(super) u64);
record!(ScannedAfter, "scanned after", 1, |_| -> () {});

/// Marks a direct invoice whose payments were looked up after it had expired. For that invoice,
/// this has the effect of `ScannedAfter`.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct LookedUpLate(pub(super) InvoiceId);
record!(LookedUpLate, "looked up late", 1, |this| -> InvoiceId {
    this.0
});

/// Marks an invoice that must not expire yet, because a payment for it may be final already.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct HeldOpen(pub(super) InvoiceId);
record!(HeldOpen, "invoice held open", 1, |this| -> InvoiceId {
    this.0
});

/// The time in `ScannedAfter`, or 0 if there is none. A time in the future came from a wrong clock,
/// and is ignored.
pub(super) fn scanned_after(store: &Transaction) -> Result<u64> {
    let time = store.get(&())?.map(|ScannedAfter(time)| time);
    Ok(time.filter(|time| *time <= unix_time()).unwrap_or(0))
}

/// The invoice of this wallet's that a memo names.
pub(crate) fn invoice_named_in(store: &Transaction, memo: &str) -> Result<Option<Issued>> {
    InvoiceMark::of(memo).map_or(Ok(None), |mark| store.get(&mark.id))
}

impl Issued {
    pub(super) fn current_state(&self, store: &Transaction) -> Result<InvoiceState> {
        Ok(match self.received {
            0 if self.is_cancelled(store)? => InvoiceState::Cancelled,
            0 if self.has_lapsed(store)? => InvoiceState::Expired,
            0 => InvoiceState::Unpaid,
            received if received < self.amount.into() => InvoiceState::Underpaid,
            received if received == u128::from(self.amount) => InvoiceState::Paid,
            _ => InvoiceState::Overpaid,
        })
    }

    pub(super) fn is_cancelled(&self, store: &Transaction) -> Result<bool> {
        Ok(store.get::<Cancelled>(&self.id)?.is_some())
    }

    /// Whether the invoice has expired, and the wallet has looked for its payments since then.
    fn has_lapsed(&self, store: &Transaction) -> Result<bool> {
        let Some(expires) = self.expires else {
            return Ok(false);
        };
        let was_looked_for = expires <= scanned_after(store)?
            || self.tag.is_some() && store.get::<LookedUpLate>(&self.id)?.is_some();
        Ok(was_looked_for && store.get::<HeldOpen>(&self.id)?.is_none())
    }

    /// The invoice's key among those [`without_payments`].
    pub(super) fn expiry_key(&self) -> Vec<u8> {
        [self.expires.unwrap_or(u64::MAX).to_be_bytes(), self.id.0].concat()
    }

    pub(super) fn payments(&self, store: &Transaction) -> Result<Vec<Credit>> {
        let slots = Index(store).all::<Slot>(payments_of(self.id))?;
        slots
            .iter()
            .map(|slot| store.get(slot)?.ok_or_else(damaged))
            .collect()
    }
}
