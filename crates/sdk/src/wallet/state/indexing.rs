//! Fills in the index for records that were stored before the wallet had that part of the index.

use paxpay_client::Result;
use paxpay_common::unix_time;
use paxpay_protocol::PlannedPayment;
use paxpay_vault::Transaction;

use super::changes::put_keys;
use super::handle::Wallet;
use super::records::Slot;
use super::transfer::{DROPPED, OPEN, POSTED, Transfer, UNPOSTED};
use crate::wallet::escrow::contracts::{CONTRACT_IDS, Funded, SETTLED, UNSETTLED};
use crate::wallet::invoices::matching::{SnapshotsTaken, take_snapshot};
use crate::wallet::invoices::paid::{InvoicesIndexed, note_invoice_payment};
use crate::wallet::ledger::statement_index::{post_transfer, put_credit};
use crate::wallet::payouts::run_index::{TwinsIndexed, note_inherited, note_twin};

/// Builds each part of the index that the wallet lacks. This call blocks.
pub(crate) fn index_older_records(wallet: &Wallet) -> Result<()> {
    wallet.vault().index_once(|store| {
        store.for_each(0, |credit| {
            put_credit(store, wallet.network().file(), &credit)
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
    wallet.vault().index_once_as(&InvoicesIndexed, |store| {
        for_each_payment(store, note_invoice_payment)
    })?;
    wallet
        .vault()
        .index_once_as(&SnapshotsTaken(unix_time()), |store| {
            store.for_each(0, |invoice| take_snapshot(store, &invoice))
        })?;
    wallet
        .vault()
        .index_once_as(&TwinsIndexed, |store| for_each_payment(store, note_twin))
}

/// Passes each payment of each transfer to `note`, except those of dropped transfers.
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
