//! `paxpay wallet invoice`.

use std::time::Duration;

use clap::{Args, Subcommand};
use paxpay_sdk::{Event, Invoice, InvoiceFilter, InvoiceTerms, Network, Result, Wallet, pasted};
use serde_json::json;

use super::books::Freshness;
use crate::input::invalid;
use crate::output::with_qr_code;
use crate::output::{Output, lines, plain};
use crate::table::{DayOptions, cell, table};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make an invoice, offline, and show the request to give to the payer.
    Create {
        /// How much, such as 12.50.
        #[arg(allow_negative_numbers = true)]
        amount: String,
        /// Up to 90 bytes, which the payment will carry.
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        memo: Option<String>,
        /// The shop's order, which gets one invoice however often this is run. The payer never sees it.
        #[arg(long, value_name = "ID", allow_hyphen_values = true)]
        order_id: Option<String>,
        /// How long it may be paid, as in 90s, 15m, 2h or 30d.
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        expires: Option<Duration>,
        /// Look its payments up without reading the logs. Whoever sees the invoice can then tell which
        /// transfer paid it.
        #[arg(long)]
        direct: bool,
        /// Ask the payer for an address, without which it cannot be refunded.
        #[arg(long)]
        ask_reply_address: bool,
        /// Draw the QR code even if the output is not a terminal.
        #[arg(long)]
        qr: bool,
    },
    /// Show where an invoice stands, after looking for its payments.
    Show {
        /// The invoice's id.
        id: String,
        #[command(flatten)]
        freshness: Freshness,
    },
    /// Wait until an invoice is paid in full. If it expires or is cancelled first, the exit status is 3.
    Wait {
        /// The invoice's id.
        id: String,
        /// Wait no longer than this, as in 90s or 15m.
        #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
        longest: Option<Duration>,
    },
    /// Cancel an invoice that has had no payment, after looking for any.
    Cancel {
        /// The invoice's id.
        id: String,
        #[command(flatten)]
        freshness: Freshness,
    },
    /// List the invoices, after a sync.
    List {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        freshness: Freshness,
    },
    /// List the incoming payments and the changes of invoices in their order, after a sync.
    Events {
        /// Start after the event with this cursor.
        #[arg(long, value_name = "CURSOR", default_value_t = 0)]
        after: u64,
        /// At most this many, up to 1000.
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
        #[command(flatten)]
        freshness: Freshness,
    },
}

#[derive(Args)]
pub(super) struct Selection {
    /// Only those that are unpaid, underpaid, paid, overpaid, expired or cancelled.
    #[arg(long)]
    state: Option<String>,
    /// Only the invoice of this order.
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    order_id: Option<String>,
    #[command(flatten)]
    days: DayOptions,
    /// Only the latest so many, up to 1000.
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only those before an earlier page, which has printed this cursor.
    #[arg(long, value_name = "CURSOR")]
    before: Option<u64>,
}

impl Selection {
    async fn list(self, wallet: &Wallet, freshness: Freshness) -> Result<Output> {
        let filter = InvoiceFilter {
            state: self.state.as_deref().map(str::parse).transpose()?,
            order_id: self.order_id,
            days: self.days.days()?,
        };
        freshness.sync(wallet).await?;
        let (mut pages, mut earlier) = (Vec::new(), self.before);
        while pages.is_empty() || earlier.is_some() && self.limit.is_none() {
            let page = wallet.invoice_page(&filter, earlier, self.limit.unwrap_or(1000))?;
            earlier = page.earlier;
            pages.push(page.invoices);
        }
        let invoices: Vec<_> = pages.into_iter().rev().flatten().collect();
        let rows = invoices.iter().map(|invoice| {
            [
                invoice.id.clone(),
                invoice.created.clone(),
                invoice.state.to_string(),
                invoice.amount.to_string(),
                invoice.received.to_string(),
                invoice.refunded.to_string(),
                cell(invoice.expires.as_ref()),
                cell(invoice.order_id.as_ref()),
                invoice.memo.clone(),
            ]
        });
        let headings = [
            "id", "created", "state", "amount", "received", "refunded", "expires", "order", "memo",
        ];
        let more = earlier.map(|cursor| format!("For earlier ones, add --before {cursor}"));
        let text = lines(
            [table(headings, rows, "No invoices.")]
                .into_iter()
                .chain(more),
        );
        Ok(Output::new(
            json!({"invoices": invoices, "earlier": earlier}),
            text,
        ))
    }
}

fn list_events(events: &[Event]) -> Output {
    let rows = events.iter().map(|event| {
        let paid = event.payment.as_ref();
        let invoice = event.invoice.as_ref().map(|invoice| &invoice.id);
        [
            event.cursor.to_string(),
            event.time.clone(),
            event.kind.to_string(),
            cell(invoice.or(paid.and_then(|payment| payment.invoice.as_ref()))),
            cell(paid.map(|payment| payment.amount)),
        ]
    });
    let text = table(
        ["cursor", "time", "type", "invoice", "amount"],
        rows,
        "No events.",
    );
    Output::new(json!({"events": events}), text)
}

/// Parses a duration, and refuses the unit `M`. It stands for months, and whoever types it more
/// likely means minutes.
fn duration(text: &str) -> Result<Duration> {
    if text
        .split(|c: char| !c.is_alphabetic())
        .any(|unit| unit == "M")
    {
        return Err(invalid(
            "`M` is ambiguous; write `m` for minutes, or `months`",
        ));
    }
    humantime::parse_duration(text).map_err(|cause| invalid(cause.to_string()))
}

fn describe(invoice: &Invoice, network: &Network) -> String {
    let Invoice {
        id,
        state,
        amount,
        received,
        refunded,
        ..
    } = invoice;
    let (asset, late) = (network.asset(), if invoice.late { ", late" } else { "" });
    let facts = [
        Some(format!(
            "Invoice {id}: {state}{late}. {received} of {amount} {asset} has come in."
        )),
        (!refunded.is_zero()).then(|| format!("refunded: {refunded} {asset}")),
        invoice
            .order_id
            .as_ref()
            .map(|order| format!("order: {}", plain(order))),
        (!invoice.memo.is_empty()).then(|| format!("memo: {}", plain(&invoice.memo))),
        invoice
            .expires
            .as_ref()
            .map(|time| format!("expires: {time}")),
    ];
    let rows = invoice.payments.iter().map(|payment| {
        let refundable = if payment.reply_to.is_some() {
            "yes"
        } else {
            "no"
        };
        [
            payment.id.to_string(),
            payment.output.to_string(),
            payment.amount.to_string(),
            refundable.into(),
        ]
    });
    let payments = table(
        ["payment", "output", "amount", "reply address"],
        rows,
        &invoice.uri,
    );
    lines(facts.into_iter().flatten().chain([payments]))
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet) -> Result<Output> {
        let network = wallet.network();
        Ok(match self {
            Self::Create {
                amount,
                memo,
                order_id,
                expires,
                direct,
                ask_reply_address,
                qr,
            } => {
                let terms = InvoiceTerms::new(pasted::amount(&amount, network)?)
                    .memo(memo.unwrap_or_default());
                let terms = expires.into_iter().fold(terms, InvoiceTerms::expires_in);
                let terms = order_id.into_iter().fold(terms, InvoiceTerms::order_id);
                let invoice = wallet
                    .create_invoice(terms.direct(direct).ask_reply_address(ask_reply_address))
                    .await?;
                Output::new(
                    &invoice,
                    format!(
                        "Invoice {}\n{}",
                        invoice.id,
                        with_qr_code(&invoice.uri, qr)?
                    ),
                )
            }
            Self::Show { id, freshness } => {
                let invoice = if freshness.offline {
                    wallet.invoice(&id)
                } else {
                    wallet.check_invoice(&id).await.map_err(Freshness::advice)
                }?;
                Output::new(&invoice, describe(&invoice, network))
            }
            Self::Wait { id, longest } => {
                let invoice = wallet.wait_for_invoice(&id, longest).await?;
                Output::new(&invoice, describe(&invoice, network))
                    .unfinished_if(!invoice.is_covered())
            }
            Self::Cancel { id, freshness } => {
                if !freshness.offline {
                    wallet.check_invoice(&id).await.map_err(Freshness::advice)?;
                }
                let invoice = wallet.cancel_invoice(&id).await?;
                Output::new(&invoice, describe(&invoice, network))
            }
            Self::List {
                selection,
                freshness,
            } => selection.list(wallet, freshness).await?,
            Self::Events {
                after,
                limit,
                freshness,
            } => {
                freshness.sync(wallet).await?;
                list_events(&wallet.activity_page(after, limit)?)
            }
        })
    }
}
