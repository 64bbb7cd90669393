//! Tracks how much of a received payment has been refunded. A refund's memo names the payment, so a
//! restored wallet has this knowledge too.

use paxpay_client::Result;
use paxpay_common::Status;
use paxpay_protocol::{Destination, Id, Payee, PlannedPayment, encode};
use paxpay_vault::{Index, Shelf, Transaction, damaged, whole_index};

use crate::wallet::state::{Slot, Transfer};

/// What a refund is for: one output of a transfer, or all that the transfer paid to this wallet.
#[derive(Clone, Copy)]
pub(crate) struct Refunded {
    pub(crate) id: Id,
    pub(crate) output: Option<u8>,
}

impl Refunded {
    pub(crate) fn memo(self) -> String {
        match self.output {
            None => format!("refund of {}", self.id),
            Some(output) => format!("refund of {} output {output}", self.id),
        }
    }

    pub(crate) fn in_memo(memo: &str) -> Option<Self> {
        let named = memo.strip_prefix("refund of ")?;
        let (id, output) = match named.split_once(" output ") {
            Some((id, output)) => (id, Some(output.parse().ok()?)),
            None => (named, None),
        };
        Some(Self {
            id: id.parse().ok()?,
            output,
        })
    }
}

/// The shelf of the refunds of transfer `id` that went to `payer`. The payer is part of the shelf's
/// name because a stranger's payment request can dictate a memo, and paying that must not count as
/// a refund to someone else.
fn refunds_of(id: Id, payer: Payee) -> Shelf {
    Shelf::of("refunds", &(id, payer))
}

pub(crate) fn note_refund(store: &Transaction, slot: Slot, payment: &PlannedPayment) -> Result<()> {
    match (Refunded::in_memo(&payment.memo), payment.to) {
        (Some(refunded), Destination::Wallet(payer)) => {
            Index(store).put(refunds_of(refunded.id, payer), &encode(&slot), 0)
        }
        _ => Ok(()),
    }
}

/// The refunds of the transfer `id` that have been made or begun, each with the output that it names.
pub(crate) fn refunds(
    store: &Transaction,
    id: Id,
    payer: Payee,
) -> Result<Vec<(Option<u8>, PlannedPayment)>> {
    let mut refunds = Vec::new();
    for (refund, output) in whole_index(store)?.all::<Slot>(refunds_of(id, payer))? {
        let transfer = store.get::<Transfer>(&refund)?.ok_or_else(damaged)?;
        let payment = transfer
            .payments()
            .get(usize::from(output))
            .ok_or_else(damaged)?;
        if transfer.status() != Status::Dropped {
            refunds.push((
                Refunded::in_memo(&payment.memo).ok_or_else(damaged)?.output,
                payment.clone(),
            ));
        }
    }
    Ok(refunds)
}
