//! Keeps the wallet's index up to date: the lines of its statement, the ids of its transfers, and
//! the refunds, invoices and payout rows that its payments belong to.
//!
//! The whole index follows from credits and transfers, so a restore builds the same one. Indexing
//! the same thing twice changes nothing.

use paxpay_client::Result;
use paxpay_common::{Posting, Status, post};
use paxpay_protocol::CheckedNetwork;
use paxpay_vault::{Ids, Shelf, Transaction};

use super::history_index::Line;
use super::refunded::note_refund;
use super::sent_times::time_of;
use crate::wallet::invoices::paid::note_invoice_payment;
use crate::wallet::payouts::run_index::{is_row, note_inherited, note_twin};
use crate::wallet::state::{Credit, Transfer};

/// The ids of the wallet's own requests, and of the requests that paid it.
pub(crate) const TRANSFER_IDS: Ids<32> = Ids("transfer");

pub(crate) fn redemption_lines() -> Shelf {
    Shelf::of("redemptions", &())
}

/// Stores a credit and its line of the statement. If the credit's time has changed, the line moves.
pub(crate) fn put_credit(
    store: &Transaction,
    file: &CheckedNetwork,
    credit: &Credit,
) -> Result<()> {
    store.put(credit)?;
    TRANSFER_IDS.add(store, &credit.slot.0)?;
    let posting = Posting {
        time: credit.stamps.time(file).unwrap_or(credit.first_seen),
        change: credit.note.value.into(),
        ..Posting::default()
    };
    post(store, &Line::Received(credit.slot), posting)
}

/// Adds a transfer to the index and, once it is confirmed, its payments to the statement. This has
/// nothing to do with posting a certificate to the validators.
pub(crate) fn post_transfer(store: &Transaction, transfer: &Transfer) -> Result<()> {
    TRANSFER_IDS.add(store, &transfer.id)?;
    for (output, payment) in (0..).zip(transfer.payments()) {
        let slot = (transfer.id, output);
        note_refund(store, slot, payment)?;
        note_invoice_payment(store, slot, payment)?;
        if !transfer.consented || is_row(store, payment)? {
            note_twin(store, slot, payment)?;
        }
        if !transfer.consented {
            note_inherited(store, slot, payment)?;
        }
        if transfer.status() == Status::Confirmed {
            let posting = Posting {
                time: time_of(store, transfer)?.0,
                // Within one second, what came in stands before what it may have funded.
                rank: 1,
                change: -i128::from(payment.amount),
                shelves: Vec::from_iter(payment.is_redemption().then(redemption_lines)),
            };
            post(store, &Line::Sent(slot), posting)?;
        }
    }
    Ok(())
}
