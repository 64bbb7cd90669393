//! Fills the index of a wallet that an earlier release has stored.

use paxpay_client::Result;
use paxpay_protocol::PlannedPayment;
use paxpay_vault::Transaction;

use super::bookings::put_keys;
use super::books::Books;
use super::contracts::{CONTRACT_IDS, Funded, SETTLED, UNSETTLED};
use super::invoices_paid::{InvoicesIndexed, note_invoice_payment};
use super::machine::{DROPPED, OPEN, POSTED, Transfer, UNPOSTED};
use super::postings::{post_transfer, put_credit};
use super::records::Slot;
use super::run_index::{TwinsIndexed, note_inherited, note_twin};

/// It blocks.
pub(super) fn index_older_records(books: &Books) -> Result<()> {
    books.vault().index_once(|store| {
        store.for_each(0, |credit| {
            put_credit(store, books.network().file(), &credit)
        })?;
        for state in [OPEN, UNPOSTED, POSTED, DROPPED] {
            store.for_each(state, |transfer: Transfer| {
                for (output, payment) in (0..).zip(transfer.payments()) {
                    note_inherited(store, (transfer.id, output), payment)?;
                }
                post_transfer(store, &transfer)?;
                put_keys(store, &transfer)
            })?;
        }
        for state in [SETTLED, UNSETTLED] {
            store.for_each(state, |funded: Funded| CONTRACT_IDS.add(store, &funded.id))?;
        }
        Ok(())
    })?;
    books.vault().index_once_as(&InvoicesIndexed, |store| {
        for_each_payment(store, note_invoice_payment)
    })?;
    books
        .vault()
        .index_once_as(&TwinsIndexed, |store| for_each_payment(store, note_twin))
}

/// Leaves out dropped transfers.
fn for_each_payment(
    store: &Transaction,
    note: fn(&Transaction, Slot, &PlannedPayment) -> Result<()>,
) -> Result<()> {
    let note_all = |transfer: Transfer| {
        let mut slots = (0..).zip(transfer.payments());
        slots.try_for_each(|(output, payment)| note(store, (transfer.id, output), payment))
    };
    [OPEN, UNPOSTED, POSTED]
        .into_iter()
        .try_for_each(|state| store.for_each(state, note_all))
}
