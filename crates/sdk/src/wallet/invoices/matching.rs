//! What changes an invoice: a payment that names it, a refund of one, and a scan after its expiry. Each
//! change is stored as an event, in the transaction that causes it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::{InvoiceId, Status, unix_time};
use paxpay_protocol::{Bytes, digest, encode};
use paxpay_vault::{Index, Shelf, Transaction, Vault, damaged, record};

use super::record::{
    HeldOpen, Issued, ScannedAfter, invoice_named_in, payments_of, scanned_after, without_payments,
};
use super::states::{EventKind, InvoiceState};
use crate::wallet::ledger::refunded::{Counting, Refunded, credits_from, refunded_of};
use crate::wallet::state::{Credit, Transfer};

/// Where an invoice stood at one moment. Only final refunds count.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Snapshot {
    pub(super) id: InvoiceId,
    pub(super) state: InvoiceState,
    pub(super) received: u128,
    pub(super) refunded: u128,
}
// The stored one is the latest, from which the next change is told.
record!(Snapshot, "invoice snapshot", 1, |this| -> InvoiceId {
    this.id
});

/// One change of an invoice.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct InvoiceChange {
    pub(super) kind: EventKind,
    pub(super) after: Snapshot,
    pub(super) time: u64,
}
record!(InvoiceChange, "invoice change", 1, |this| -> Bytes<32> {
    this.id()
});

impl InvoiceChange {
    /// A backup that finds the change again must give it the same id, whatever it has found before.
    pub(super) fn id(&self) -> Bytes<32> {
        let Snapshot {
            id,
            received,
            refunded,
            ..
        } = self.after;
        let total = if self.kind == EventKind::InvoiceRefunded {
            refunded
        } else {
            received
        };
        digest("invoice change", &(id, self.kind, total))
    }
}

/// When every invoice got a [`Snapshot`]. An expiry before this time is no event, so that an upgraded wallet
/// does not announce those of years past.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct SnapshotsTaken(pub(crate) u64);
record!(SnapshotsTaken, "invoice snapshots taken", 1, |_| -> () {});

/// The invoices in one state. Each key is an invoice's place, and then its id.
pub(super) fn in_state(state: InvoiceState) -> Shelf {
    Shelf::of("invoices in state", &state)
}

/// Gives an invoice its first snapshot, which is no event.
pub(crate) fn take_snapshot(store: &Transaction, invoice: &Issued) -> Result<()> {
    renew_snapshot(store, invoice).map(drop)
}

/// Brings the invoice's snapshot up to date, and returns the one before and the new one.
fn renew_snapshot(store: &Transaction, invoice: &Issued) -> Result<(Option<Snapshot>, Snapshot)> {
    let refunded = |credit| refunded_of(store, &credit, Counting::Final);
    let after = Snapshot {
        id: invoice.id,
        state: invoice.current_state(store)?,
        received: invoice.received,
        refunded: invoice
            .payments(store)?
            .into_iter()
            .map(refunded)
            .sum::<Result<_>>()?,
    };
    let before = store.get::<Snapshot>(&invoice.id)?;
    if before != Some(after) {
        let key = [
            store.place_of::<Issued>(&invoice.id)?.to_be_bytes(),
            invoice.id.0,
        ]
        .concat();
        before
            .iter()
            .try_for_each(|before| Index(store).remove(in_state(before.state), &key))?;
        Index(store).put(in_state(after.state), &key, 0)?;
        store.put(&after)?;
    }
    Ok((before, after))
}

/// Stores an event for whatever has changed about the invoice since its last snapshot.
pub(super) fn note_change(store: &Transaction, invoice: &Issued) -> Result<()> {
    let (before, after) = renew_snapshot(store, invoice)?;
    let has_moved = before
        .is_none_or(|before| (before.state, before.received) != (after.state, after.received));
    let is_news = match after.state {
        InvoiceState::Unpaid => false,
        InvoiceState::Expired => {
            invoice.expires >= store.get(&())?.map(|SnapshotsTaken(time)| time)
        }
        _ => true,
    };
    let kinds = [
        (has_moved && is_news).then_some(EventKind::Invoice(after.state)),
        (after.refunded > before.map_or(0, |before| before.refunded))
            .then_some(EventKind::InvoiceRefunded),
    ];
    for kind in kinds.into_iter().flatten() {
        store.put_new(&InvoiceChange {
            kind,
            after,
            time: unix_time(),
        })?;
    }
    Ok(())
}

/// Counts a payment that has just been credited towards the invoice that it names.
pub(crate) fn match_to_invoice(store: &Transaction, credit: &Credit) -> Result<()> {
    let Some(mut invoice) = invoice_named_in(store, &credit.note.memo)? else {
        return Ok(());
    };
    Index(store).remove(without_payments(), &invoice.expiry_key())?;
    Index(store).put(payments_of(invoice.id), &encode(&credit.slot), 0)?;
    invoice.received += u128::from(credit.note.value);
    store.put(&invoice)?;
    note_change(store, &invoice)
}

/// Tells each invoice whose payment a final transfer refunds.
pub(crate) fn match_refunds(store: &Transaction, transfer: &Transfer) -> Result<()> {
    let payments = transfer
        .payments()
        .iter()
        .filter(|_| transfer.status() == Status::Confirmed);
    for refunded in payments.filter_map(|payment| Refunded::in_memo(&payment.memo)) {
        for credit in credits_from(store, refunded.id)? {
            let invoice = invoice_named_in(store, &credit.note.memo)?;
            invoice
                .iter()
                .try_for_each(|invoice| note_change(store, invoice))?;
        }
    }
    Ok(())
}

/// Up to `limit` of the invoices that have had no payment, and expire at these times.
fn expiring(
    store: &Transaction,
    times: RangeInclusive<u64>,
    limit: usize,
) -> Result<Vec<InvoiceId>> {
    let [from, until] = [*times.start(), times.end().saturating_add(1)].map(u64::to_be_bytes);
    let keys = Index(store).range(without_payments(), &from[..]..&until[..], limit)?;
    let id_of = |(key, _): (Vec<u8>, _)| <(u64, InvoiceId)>::try_from_slice(&key).map(|(_, id)| id);
    keys.into_iter()
        .map(|key| id_of(key).map_err(|_| damaged()))
        .collect()
}

/// Whether a scan that begins at this time would let an invoice expire.
pub(crate) fn would_expire(store: &Transaction, time: u64) -> Result<bool> {
    Ok(!expiring(store, scanned_after(store)? + 1..=time, 1)?.is_empty())
}

/// Keeps the unpaid invoices that these memos name from expiring, and lets go of all others. It writes only if
/// that is a change.
pub(crate) fn hold_open(vault: &Vault, memos: &[String]) -> Result<()> {
    let changes = |store: &Transaction| {
        let held = store.all::<HeldOpen>(0)?.into_iter();
        let (held, mut wanted): (BTreeSet<_>, _) =
            (held.map(|held| held.0).collect(), BTreeSet::new());
        for memo in memos {
            if let Some(invoice) = invoice_named_in(store, memo)?
                && invoice.current_state(store)? == InvoiceState::Unpaid
            {
                wanted.insert(invoice.id);
            }
        }
        Ok((&wanted - &held, &held - &wanted))
    };
    if vault.read(changes)? == Default::default() {
        return Ok(());
    }
    vault.write(|store| {
        let (held, released) = changes(store)?;
        held.into_iter()
            .try_for_each(|id| store.put(&HeldOpen(id)))?;
        released.iter().try_for_each(|id| {
            store.delete::<HeldOpen>(id)?;
            note_change(store, &store.get(id)?.ok_or_else(damaged)?)
        })
    })
}

/// Notes a complete scan that `began` at this time. It writes only if that lets an invoice expire, or mends
/// the time of a wrong clock.
pub(crate) fn note_scan(vault: &Vault, began: u64) -> Result<()> {
    let last = |store: &Transaction| {
        store
            .get(&())
            .map(|last| last.map_or(0, |ScannedAfter(time)| time))
    };
    if !vault.read(|store| Ok(last(store)? > unix_time() || would_expire(store, began)?))? {
        return Ok(());
    }
    vault.write(|store| {
        let last = last(store)?;
        store.put(&ScannedAfter(began))?;
        for id in expiring(store, last.min(began) + 1..=last.max(began), usize::MAX)? {
            note_change(store, &store.get(&id)?.ok_or_else(damaged)?)?;
        }
        Ok(())
    })
}
