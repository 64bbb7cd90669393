//! The JSON of invoices, payments and events, which the API and the webhooks share. The comments on the
//! fields go into the OpenAPI document.

use paxpay_sdk as sdk;
use serde::Serialize;
use utoipa::ToSchema;

use crate::shop::Shop;

/// A payer can add payments to an invoice at will, and each event repeats them.
const MAX_PAYMENTS: usize = 100;

/// A payment that has been credited for good.
#[derive(Serialize, ToSchema)]
pub(crate) struct Incoming {
    /// The transfer that made the payment.
    id: String,
    /// The payment's position in that transfer. With `id`, it identifies the payment.
    output: u8,
    #[schema(example = "12.50")]
    amount: String,
    /// The payer's text. Show it only as text.
    memo: String,
    /// Where the payer wants refunds. Without it the payment cannot be refunded.
    reply_to: Option<String>,
    /// The invoice that the payment is for.
    invoice: Option<String>,
}

impl From<sdk::Incoming> for Incoming {
    fn from(payment: sdk::Incoming) -> Self {
        Self {
            id: payment.id.to_string(),
            output: payment.output,
            amount: payment.amount.to_string(),
            memo: payment.memo,
            reply_to: payment.reply_to.map(|address| address.to_string()),
            invoice: payment.invoice,
        }
    }
}

/// An invoice. Amounts are decimal strings in whole units of the asset.
#[derive(Serialize, ToSchema)]
pub(crate) struct Invoice {
    id: String,
    order_id: Option<String>,
    /// The `paxpay:` request that a wallet pays.
    uri: String,
    /// The page to send the customer to.
    checkout_url: String,
    /// Where that page sends the customer afterwards.
    redirect_url: Option<String>,
    /// `unpaid`, `underpaid`, `paid`, `overpaid`, `expired` or `cancelled`.
    state: String,
    #[schema(example = "EUR")]
    asset: String,
    #[schema(example = "12.50")]
    amount: String,
    received: String,
    /// What is missing of the amount.
    due: String,
    /// While the invoice is underpaid, the request for what is missing.
    due_uri: Option<String>,
    refunded: String,
    memo: String,
    #[schema(format = DateTime)]
    created: String,
    #[schema(format = DateTime)]
    expires: Option<String>,
    /// Whether a payment came after the invoice had expired or was cancelled.
    late: bool,
    /// The latest 100 payments. The events have all of them.
    payments: Vec<Incoming>,
}

impl Invoice {
    /// This call blocks.
    pub(crate) fn of(invoice: sdk::Invoice, shop: &Shop) -> sdk::Result<Self> {
        let left_out = invoice.payments.len().saturating_sub(MAX_PAYMENTS);
        Ok(Self {
            checkout_url: shop.checkout_url(&invoice.id),
            redirect_url: shop.redirect_of(&invoice.id)?,
            id: invoice.id,
            order_id: invoice.order_id,
            uri: invoice.uri,
            state: invoice.state.to_string(),
            asset: shop.wallet().network().asset().into(),
            amount: invoice.amount.to_string(),
            received: invoice.received.to_string(),
            due: invoice.due.to_string(),
            due_uri: invoice.due_uri,
            refunded: invoice.refunded.to_string(),
            memo: invoice.memo,
            created: invoice.created,
            expires: invoice.expires,
            late: invoice.late,
            payments: invoice
                .payments
                .into_iter()
                .skip(left_out)
                .map(Incoming::from)
                .collect(),
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Subject {
    Invoice(Box<Invoice>),
    Payment(Incoming),
}

/// An event, which is also the body of its webhook.
#[derive(Serialize, ToSchema)]
pub(crate) struct Event {
    /// The event's id, which is also its `webhook-id`.
    pub(crate) id: String,
    /// Pass this as `after` to go on from this event.
    pub(crate) cursor: u64,
    /// `payment.received`, `invoice.refunded`, or `invoice.` and the invoice's new state.
    #[schema(example = "invoice.paid")]
    r#type: String,
    #[schema(format = DateTime)]
    timestamp: String,
    /// The payment, or the invoice as it was just after the change.
    data: Option<Subject>,
}

impl Event {
    /// This call blocks.
    pub(crate) fn of(event: sdk::Event, shop: &Shop) -> sdk::Result<Self> {
        let invoice = event
            .invoice
            .map(|invoice| Invoice::of(invoice, shop))
            .transpose()?;
        let payment = event
            .payment
            .map(|payment| Subject::Payment(payment.into()));
        Ok(Self {
            id: event.id,
            cursor: event.cursor,
            r#type: event.kind.to_string(),
            timestamp: event.time,
            data: invoice.map(Box::new).map(Subject::Invoice).or(payment),
        })
    }
}
