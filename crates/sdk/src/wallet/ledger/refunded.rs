//! Tracks how much of a received payment has been refunded. A refund's memo names the payment, so a
//! restored wallet has this knowledge too.

use paxpay_client::Result;
use paxpay_common::Status;
use paxpay_protocol::{Destination, Id, Payee, PlannedPayment, Shape, encode};
use paxpay_vault::{Index, Shelf, Transaction, damaged, whole_index};

use crate::wallet::state::{Credit, Slot, Transfer};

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

/// All that the transfer `id` paid to this wallet.
pub(crate) fn credits_from(store: &Transaction, id: Id) -> Result<Vec<Credit>> {
    let outputs = 0..Shape::Wide.recipients() as u8;
    outputs
        .filter_map(|output| store.get(&(id, output)).transpose())
        .collect()
}

/// Which refunds count.
#[derive(Clone, Copy)]
pub(crate) enum Counting {
    /// Those that have been made or begun.
    Begun,
    Final,
}

/// How much of one received payment has been refunded. A refund that names a whole transfer is
/// spread over the transfer's payments in order, each up to its amount.
pub(crate) fn refunded_of(
    store: &Transaction,
    credit: &Credit,
    counting: Counting,
) -> Result<u128> {
    let Some(payer) = credit.note.reply_to else {
        return Ok(0);
    };
    let refunds = refunds(store, credit.slot.0, payer, counting)?;
    let sum_for = |meant: Option<u8>| -> u128 {
        let named = refunds.iter().filter(|(output, _)| *output == meant);
        named.map(|(_, refund)| u128::from(refund.amount)).sum()
    };
    let mut of_the_whole = sum_for(None);
    for earlier in credits_from(store, credit.slot.0)? {
        if earlier.slot.1 < credit.slot.1 {
            let room = u128::from(earlier.note.value).saturating_sub(sum_for(Some(earlier.slot.1)));
            of_the_whole = of_the_whole.saturating_sub(room);
        }
    }
    Ok((sum_for(Some(credit.slot.1)) + of_the_whole).min(credit.note.value.into()))
}

/// The refunds of the transfer `id`, each with the output that it names.
pub(crate) fn refunds(
    store: &Transaction,
    id: Id,
    payer: Payee,
    counting: Counting,
) -> Result<Vec<(Option<u8>, PlannedPayment)>> {
    let mut refunds = Vec::new();
    for (refund, output) in whole_index(store)?.all::<Slot>(refunds_of(id, payer))? {
        let transfer = store.get::<Transfer>(&refund)?.ok_or_else(damaged)?;
        let payment = transfer
            .payments()
            .get(usize::from(output))
            .ok_or_else(damaged)?;
        let counts = match counting {
            Counting::Begun => transfer.status() != Status::Dropped,
            Counting::Final => transfer.status() == Status::Confirmed,
        };
        if counts {
            refunds.push((
                Refunded::in_memo(&payment.memo).ok_or_else(damaged)?.output,
                payment.clone(),
            ));
        }
    }
    Ok(refunds)
}
