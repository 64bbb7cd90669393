//! Tracks what a wallet has paid on other people's invoices, so that it does not pay one twice. A
//! payment's memo names its invoice, so a restored wallet has this knowledge too.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_common::{InvoiceMark, Status};
use paxpay_protocol::{PlannedPayment, encode};
use paxpay_vault::{Index, Shelf, Transaction, damaged, record, whole_index};

use crate::wallet::state::{Slot, Transfer};

/// Present once every stored payment of an invoice is in the index.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct InvoicesIndexed;
record!(InvoicesIndexed, "invoice payments indexed", 1, |_| -> () {});

/// If the payment is for an invoice, returns its mark and the shelf that lists all payments to that
/// invoice.
fn invoice_of(payment: &PlannedPayment) -> Option<(InvoiceMark, Shelf)> {
    let mark = InvoiceMark::of(&payment.memo).filter(|_| !payment.is_redemption())?;
    Some((mark, Shelf::of("paid on invoice", &(payment.to, mark.id))))
}

pub(crate) fn note_invoice_payment(
    store: &Transaction,
    slot: Slot,
    payment: &PlannedPayment,
) -> Result<()> {
    invoice_of(payment).map_or(Ok(()), |(_, shelf)| {
        Index(store).put(shelf, &encode(&slot), 0)
    })
}

/// What this wallet has paid or begun to pay on the invoice of a shelf, and one of those transfers.
fn paid_on(store: &Transaction, shelf: Shelf) -> Result<(u128, Option<Transfer>)> {
    let (mut paid, mut example) = (0, None);
    for (id, output) in whole_index(store)?.all::<Slot>(shelf)? {
        let transfer = store.get::<Transfer>(&id)?.ok_or_else(damaged)?;
        if transfer.status() != Status::Dropped {
            paid += u128::from(
                transfer
                    .payments()
                    .get(usize::from(output))
                    .ok_or_else(damaged)?
                    .amount,
            );
            example = Some(transfer);
        }
    }
    Ok((paid, example))
}

/// Reduces the payment of a whole invoice to what is still owed, if this wallet has paid a part.
///
/// `repeated` is the earlier payment with the same idempotency key, if any. If that one paid the
/// rest of the invoice, the result has its amount, so that it is recognised as a repeat.
pub(crate) fn rest_of_invoice(
    store: &Transaction,
    whole: PlannedPayment,
    repeated: Option<(Transfer, u8)>,
) -> Result<PlannedPayment> {
    let (Some((mark, shelf)), Some((text, _))) =
        (invoice_of(&whole), InvoiceMark::split(&whole.memo))
    else {
        return Ok(whole);
    };
    // The payee has worked the rest out already, whoever paid the other parts.
    if mark.is_further {
        return Ok(whole);
    }
    let memo = InvoiceMark {
        is_further: true,
        ..mark
    }
    .after(text);
    let amount = match repeated {
        Some((transfer, output)) => {
            let made = transfer.payments().get(usize::from(output));
            made.filter(|made| made.memo == memo)
                .map_or(0, |made| made.amount)
        }
        None => u128::from(whole.amount).saturating_sub(paid_on(store, shelf)?.0) as u64,
    };
    if amount == 0 || amount == whole.amount {
        return Ok(whole);
    }
    Ok(PlannedPayment {
        amount,
        memo,
        rest_of: Some(whole.amount),
        ..whole
    })
}

/// Fails if one of the payments would pay more on an invoice than its payer meant to.
pub(crate) fn expect_invoices_unpaid(
    store: &Transaction,
    payments: &[PlannedPayment],
) -> Result<()> {
    let mut shelves = Vec::new();
    for payment in payments {
        let Some((mark, shelf)) = invoice_of(payment) else {
            continue;
        };
        let asked = match payment.rest_of {
            None if mark.is_further => continue,
            asked => asked.unwrap_or(payment.amount),
        };
        let cause = match paid_on(store, shelf)? {
            (paid, Some(earlier)) if paid + u128::from(payment.amount) > asked.into() => format!(
                "that invoice was paid before, in transfer {}, which is {}",
                earlier.id,
                earlier.status()
            ),
            _ if shelves.contains(&shelf) => "two of the payments are for one invoice".into(),
            _ => {
                shelves.push(shelf);
                continue;
            }
        };
        return Err(ErrorKind::AlreadyExists.because(format!(
            "{cause}. To pay more on purpose, give the amount and say so (--again)"
        )));
    }
    Ok(())
}
