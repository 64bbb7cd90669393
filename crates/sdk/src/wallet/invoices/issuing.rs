//! Making invoices, and saying where they stand.

use std::str::FromStr;
use std::time::Duration;

use paxpay_client::{Amount, Error, ErrorKind, Result, invalid, quoted, require};
use paxpay_common::{
    DAY_SECONDS, InvoiceMark, MAX_INVOICE_MEMO_BYTES, PaymentRequest, check_text, discreet_debug,
    timestamp, unix_time,
};
use paxpay_protocol::Bytes;
use paxpay_vault::Transaction;
use serde::Serialize;

use super::matching::{Cover, INVOICE_IDS, Issued, invoices_with, scanned_after};
use crate::wallet::ledger::refunded::refunds;
use crate::wallet::state::{Credit, Wallet};
use crate::wallet::sync::inbox::{Inbox, Incoming, credits_from};

const LONGEST_LIFE_SECONDS: u64 = 3660 * DAY_SECONDS;

/// An invoice to be made.
#[derive(Clone)]
pub struct InvoiceTerms {
    amount: Amount,
    memo: String,
    life: Option<Duration>,
    is_direct: bool,
    asks_reply_address: bool,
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
        }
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

/// Where an invoice stands. Refunds do not change that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InvoiceState {
    /// Nothing has come in yet.
    Unpaid,
    /// Less has come in than the invoice asks for, whether or not it has expired.
    Underpaid,
    /// Exactly the invoice's amount has come in.
    Paid,
    /// More than the invoice's amount has come in, as when two people have paid it.
    Overpaid,
    /// A sync that began after the invoice expired has found no payment. A payment that arrives
    /// later is still counted.
    Expired,
}

impl FromStr for InvoiceState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut states = [
            Self::Unpaid,
            Self::Underpaid,
            Self::Paid,
            Self::Overpaid,
            Self::Expired,
        ]
        .into_iter();
        states
            .find(|state| text.trim().eq_ignore_ascii_case(&state.to_string()))
            .ok_or_else(|| {
                invalid(format!(
                    "an invoice is unpaid, underpaid, paid, overpaid or expired, not {}",
                    quoted(text)
                ))
            })
    }
}

/// An invoice, as of the wallet's last sync.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Invoice {
    /// The invoice's id: sixteen random hexadecimal digits.
    pub id: String,
    /// The `paxpay:` request to give to the payer.
    pub uri: String,
    /// How far the invoice has been paid.
    pub state: InvoiceState,
    /// The amount that the invoice asks for.
    pub amount: Amount,
    /// The sum of the invoice's payments.
    pub received: Amount,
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
    /// Whether any payment was made after the invoice had expired.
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

/// How much of one received payment has been refunded. A refund that names a whole transfer is
/// spread over the transfer's payments in order, each up to its amount.
fn refunded_of(store: &Transaction, credit: &Credit) -> Result<u128> {
    let Some(payer) = credit.note.reply_to else {
        return Ok(0);
    };
    let refunds = refunds(store, credit.slot.0, payer)?;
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

/// Makes and reports on a wallet's invoices. Methods that use the vault block.
pub(crate) struct Invoices<'a>(pub(crate) &'a Wallet);

impl Invoices<'_> {
    pub(crate) fn request(&self, issued: &Issued) -> Result<PaymentRequest> {
        let memo = InvoiceMark {
            id: issued.id,
            is_further: false,
        }
        .after(&issued.memo);
        let amount = self.0.network().currency().amount(issued.amount);
        let request = PaymentRequest::new(self.0.address(), Some(amount), Some(memo))?;
        Ok(request.for_invoice(issued.tag, issued.expires, issued.asks_reply_address))
    }

    fn report(&self, store: &Transaction, issued: Issued) -> Result<Invoice> {
        let (file, currency) = (self.0.network().file(), self.0.network().currency());
        let is_past = |time: u64| issued.expires.is_some_and(|expires| expires <= time);
        let (mut refunded, mut late, mut payments) = (0, false, Vec::new());
        for credit in issued.payments(store)? {
            refunded += refunded_of(store, &credit)?;
            late |= is_past(credit.stamps.time(file).unwrap_or(credit.first_seen));
            payments.push(Inbox(self.0).incoming(store, credit)?);
        }
        payments.sort_by_key(|payment| payment.cursor);
        Ok(Invoice {
            id: issued.id.to_string(),
            uri: self.request(&issued)?.to_string(),
            state: match issued.cover() {
                Cover::None if issued.has_lapsed(store)? => InvoiceState::Expired,
                Cover::None => InvoiceState::Unpaid,
                Cover::Part => InvoiceState::Underpaid,
                Cover::Whole => InvoiceState::Paid,
                Cover::More => InvoiceState::Overpaid,
            },
            amount: currency.amount(issued.amount),
            received: currency.amount(issued.received),
            refunded: currency.amount(refunded),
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
        let life = terms.life.map(|life| life.as_secs());
        let is_sensible = life.is_none_or(|life| (1..=LONGEST_LIFE_SECONDS).contains(&life));
        require(
            is_sensible,
            "an invoice expires after a second at least, and ten years at most",
        )?;
        let created = unix_time();
        let issued = Issued {
            id: Bytes(rand::random()),
            amount: self.0.network().currency().positive_units(terms.amount)?,
            memo: terms.memo,
            created,
            expires: life.map(|life| created + life),
            tag: terms.is_direct.then(|| Bytes(rand::random())),
            asks_reply_address: terms.asks_reply_address,
            received: 0,
        };
        self.0
            .vault()
            .write(|store| issued.save(store).and_then(|()| self.report(store, issued)))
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

    pub(crate) fn list(&self, state: Option<InvoiceState>) -> Result<Vec<Invoice>> {
        let next_second = unix_time() + 1;
        self.0.vault().read(|store| {
            let chosen = match state {
                None => store.all(0),
                Some(InvoiceState::Unpaid) => {
                    invoices_with(store, Cover::None, scanned_after(store)? + 1, None)
                }
                Some(InvoiceState::Expired) => {
                    invoices_with(store, Cover::None, 0, Some(next_second))
                }
                Some(InvoiceState::Underpaid) => invoices_with(store, Cover::Part, 0, None),
                Some(InvoiceState::Paid) => invoices_with(store, Cover::Whole, 0, None),
                Some(InvoiceState::Overpaid) => invoices_with(store, Cover::More, 0, None),
            };
            let reports = chosen?.into_iter().map(|issued| self.report(store, issued));
            let mut invoices = reports.collect::<Result<Vec<_>>>()?;
            invoices.retain(|invoice| state.is_none_or(|state| state == invoice.state));
            Ok(invoices)
        })
    }
}
