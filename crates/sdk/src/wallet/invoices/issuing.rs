//! Making invoices, and saying where they stand.

use std::time::Duration;

use paxpay_client::{Amount, ErrorKind, Result, require};
use paxpay_common::{
    DAY_SECONDS, InvoiceMark, MAX_INVOICE_MEMO_BYTES, PaymentRequest, check_key, check_text,
    discreet_debug, timestamp, unix_time,
};
use paxpay_protocol::Bytes;
use paxpay_vault::{Index, Transaction, damaged};
use serde::Serialize;

use super::matching::{Snapshot, note_change};
use super::record::{
    Cancelled, INVOICE_IDS, InvoiceOfOrder, Issued, OrderOfInvoice, without_payments,
};
use super::states::InvoiceState;
use crate::wallet::ledger::refunded::{Counting, refunded_of};
use crate::wallet::state::Wallet;
use crate::wallet::sync::inbox::{Inbox, Incoming};

const LONGEST_LIFE_SECONDS: u64 = 3660 * DAY_SECONDS;

/// An invoice to be made.
#[derive(Clone)]
pub struct InvoiceTerms {
    amount: Amount,
    memo: String,
    life: Option<Duration>,
    is_direct: bool,
    asks_reply_address: bool,
    order_id: Option<String>,
}
discreet_debug!(InvoiceTerms, life, is_direct);

impl InvoiceTerms {
    /// The terms of an invoice for `amount`, with no expiry.
    pub fn new(amount: Amount) -> Self {
        Self {
            amount,
            memo: String::new(),
            life: None,
            is_direct: false,
            asks_reply_address: false,
            order_id: None,
        }
    }

    /// Names the shop's order, in up to 256 bytes that the payer never sees. A wallet makes one invoice
    /// for each order. Asking again gives that invoice, or fails with
    /// [`KeyConflict`](crate::ErrorKind::KeyConflict) if the terms differ.
    #[must_use]
    pub fn order_id(mut self, order_id: impl Into<String>) -> Self {
        self.order_id = Some(order_id.into());
        self
    }

    /// Sets the invoice's text, of up to 90 bytes. A payment's memo is this text followed by the
    /// invoice's id.
    #[must_use]
    pub fn memo(mut self, memo: impl Into<String>) -> Self {
        self.memo = memo.into();
        self
    }

    /// Sets how long the invoice may be paid, from a second to ten years.
    #[must_use]
    pub fn expires_in(mut self, life: Duration) -> Self {
        self.life = Some(life);
        self
    }

    /// Sets whether the invoice's payments are looked up without reading the logs. Whoever sees
    /// such an invoice can tell which transfer paid it.
    #[must_use]
    pub fn direct(self, is_direct: bool) -> Self {
        Self { is_direct, ..self }
    }

    /// Sets whether to ask the payer for a reply address, without which a payment cannot be
    /// refunded.
    #[must_use]
    pub fn ask_reply_address(mut self, ask: bool) -> Self {
        self.asks_reply_address = ask;
        self
    }
}

/// An invoice, as of the wallet's last sync.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Invoice {
    /// The invoice's id: sixteen random hexadecimal digits.
    pub id: String,
    /// The shop's order, if the terms named one.
    pub order_id: Option<String>,
    /// The `paxpay:` request to give to the payer.
    pub uri: String,
    /// How far the invoice has been paid.
    pub state: InvoiceState,
    /// The amount that the invoice asks for.
    pub amount: Amount,
    /// The sum of the invoice's payments.
    pub received: Amount,
    /// What is missing of the amount.
    pub due: Amount,
    /// While the invoice is underpaid, the request for what is missing.
    pub due_uri: Option<String>,
    /// How much of those payments has been refunded, or is being refunded.
    pub refunded: Amount,
    /// The invoice's text, without the id that a payment's memo adds to it.
    pub memo: String,
    /// When the invoice was made, in RFC 3339.
    pub created: String,
    /// When the invoice expires, in RFC 3339, if it does.
    pub expires: Option<String>,
    /// Whether the invoice's payments are looked up without reading the logs.
    pub direct: bool,
    /// Whether any payment was made after the invoice had expired, or came in after it was cancelled.
    pub late: bool,
    /// The invoice's payments, oldest first.
    pub payments: Vec<Incoming>,
}
discreet_debug!(Invoice, state);

impl Invoice {
    /// Whether at least the invoice's amount has come in.
    pub fn is_covered(&self) -> bool {
        matches!(self.state, InvoiceState::Paid | InvoiceState::Overpaid)
    }
}

/// Makes and reports on a wallet's invoices. Methods that use the vault block.
pub(crate) struct Invoices<'a>(pub(crate) &'a Wallet);

impl Invoices<'_> {
    /// The request for `units` of the invoice. A request for less than the whole is marked as a further
    /// payment, or a wallet that has paid a part would take it for a repeat.
    fn request(&self, issued: &Issued, units: u64) -> Result<String> {
        let mark = InvoiceMark {
            id: issued.id,
            is_further: units < issued.amount,
        };
        let amount = self.0.network().currency().amount(units);
        let request = PaymentRequest::new(
            self.0.address(),
            Some(amount),
            Some(mark.after(&issued.memo)),
        )?;
        Ok(request
            .for_invoice(issued.tag, issued.expires, issued.asks_reply_address)
            .to_string())
    }

    pub(super) fn report(&self, store: &Transaction, issued: Issued) -> Result<Invoice> {
        let refunded = |credit| refunded_of(store, &credit, Counting::Begun);
        let now = Snapshot {
            id: issued.id,
            state: issued.current_state(store)?,
            received: issued.received,
            refunded: issued
                .payments(store)?
                .into_iter()
                .map(refunded)
                .sum::<Result<_>>()?,
        };
        self.report_as_of(store, issued, now, u64::MAX)
    }

    /// The invoice as it was at a snapshot, with the payments before `cursor`.
    pub(super) fn report_as_of(
        &self,
        store: &Transaction,
        issued: Issued,
        then: Snapshot,
        cursor: u64,
    ) -> Result<Invoice> {
        let (file, currency) = (self.0.network().file(), self.0.network().currency());
        let is_past = |time: u64| issued.expires.is_some_and(|expires| expires <= time);
        let (mut late, mut payments) =
            (then.received > 0 && issued.is_cancelled(store)?, Vec::new());
        for credit in issued.payments(store)? {
            let time = credit.stamps.time(file).unwrap_or(credit.first_seen);
            let payment = Inbox(self.0).incoming(store, credit)?;
            if payment.cursor < cursor {
                late |= is_past(time);
                payments.push(payment);
            }
        }
        payments.sort_by_key(|payment| payment.cursor);
        let due = issued
            .amount
            .saturating_sub(then.received.try_into().unwrap_or(u64::MAX));
        let due_uri = (then.state == InvoiceState::Underpaid).then(|| self.request(&issued, due));
        Ok(Invoice {
            id: issued.id.to_string(),
            order_id: store
                .get(&issued.id)?
                .map(|OrderOfInvoice(order)| order.order_id),
            uri: self.request(&issued, issued.amount)?,
            state: then.state,
            amount: currency.amount(issued.amount),
            received: currency.amount(then.received),
            due: currency.amount(due),
            due_uri: due_uri.transpose()?,
            refunded: currency.amount(then.refunded),
            created: timestamp(issued.created),
            expires: issued.expires.map(timestamp),
            direct: issued.tag.is_some(),
            memo: issued.memo,
            late,
            payments,
        })
    }

    pub(crate) fn create(&self, terms: InvoiceTerms) -> Result<Invoice> {
        check_text("invoice's memo", &terms.memo, MAX_INVOICE_MEMO_BYTES)?;
        terms
            .order_id
            .iter()
            .try_for_each(|order_id| check_key("order id", order_id))?;
        let life = terms.life.map(|life| life.as_secs());
        let is_sensible = life.is_none_or(|life| (1..=LONGEST_LIFE_SECONDS).contains(&life));
        require(
            is_sensible,
            "an invoice expires after a second at least, and ten years at most",
        )?;
        let amount = self.0.network().currency().positive_units(terms.amount)?;
        self.0.vault().write(|store| {
            // The time is read under the lock, so that invoices are stored in the order of their times.
            let created = unix_time();
            let issued = Issued {
                id: Bytes(rand::random()),
                amount,
                memo: terms.memo,
                created,
                expires: life.map(|life| created + life),
                tag: terms.is_direct.then(|| Bytes(rand::random())),
                asks_reply_address: terms.asks_reply_address,
                received: 0,
            };
            if let Some(order_id) = terms.order_id {
                if let Some(InvoiceOfOrder { id, .. }) = store.get(&order_id)? {
                    return self.repeat(store, store.get(&id)?.ok_or_else(damaged)?, &issued);
                }
                let order = InvoiceOfOrder {
                    order_id,
                    id: issued.id,
                };
                store.put(&order)?;
                store.put(&OrderOfInvoice(order))?;
            }
            store.put(&issued)?;
            INVOICE_IDS.add(store, &issued.id)?;
            Index(store).put(without_payments(), &issued.expiry_key(), 0)?;
            note_change(store, &issued)?;
            self.report(store, issued)
        })
    }

    /// Reports an order's `earlier` invoice, if it has the terms that are `asked` for now.
    fn repeat(&self, store: &Transaction, earlier: Issued, asked: &Issued) -> Result<Invoice> {
        let terms = |issued: &Issued| {
            let life = issued.expires.map(|expires| expires - issued.created);
            (
                issued.amount,
                issued.memo.clone(),
                life,
                issued.tag.is_some(),
                issued.asks_reply_address,
            )
        };
        if terms(&earlier) != terms(asked) {
            let cause = format!(
                "that order has the invoice {}, whose terms differ",
                earlier.id
            );
            return Err(ErrorKind::KeyConflict.because(cause));
        }
        self.report(store, earlier)
    }

    pub(crate) fn cancel(&self, id: &str) -> Result<Invoice> {
        self.0.vault().write(|store| {
            let issued = Self::stored(store, id)?;
            if issued.received > 0 {
                let cause =
                    "that invoice has had a payment, so it cannot be cancelled; refund it instead";
                return Err(ErrorKind::AlreadyExists.because(cause));
            }
            store.put(&Cancelled(issued.id))?;
            Index(store).remove(without_payments(), &issued.expiry_key())?;
            note_change(store, &issued)?;
            self.report(store, issued)
        })
    }

    pub(crate) fn stored(store: &Transaction, id: &str) -> Result<Issued> {
        let unknown =
            || ErrorKind::NotFound.because("this wallet folder has made no invoice with that id");
        store
            .get(&INVOICE_IDS.find(store, id)?)?
            .ok_or_else(unknown)
    }

    pub(crate) fn show(&self, id: &str) -> Result<Invoice> {
        self.0
            .vault()
            .read(|store| self.report(store, Self::stored(store, id)?))
    }
}
