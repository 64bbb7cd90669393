//! The calls for invoices.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use paxpay_sdk::{ErrorKind, InvoiceFilter, InvoiceTerms, Result};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::{Reader, Seller};
use super::reply::{Dated, PAGE, Reply, days, reply};
use crate::failure::{Body, ErrorBody, Parameters, WholeId};
use crate::shop::{News, Redirect, Shop};
use crate::views::Invoice;
use crate::web::web_url;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewInvoice {
    /// A decimal string, in whole units of the asset.
    #[schema(example = "12.50")]
    amount: String,
    /// Your name for the order, of up to 256 bytes. An order gets one invoice, however often it is asked for.
    order_id: Option<String>,
    /// Up to 90 bytes, which the customer sees.
    memo: Option<String>,
    /// For how many seconds it may be paid. Without this it never expires.
    expires_in: Option<u64>,
    /// Where the checkout page sends the customer afterwards.
    redirect_url: Option<String>,
    /// Whether to ask the payer for an address, without which there can be no refund. The default is true.
    ask_reply_address: Option<bool>,
}

/// Stores where the invoice's page leads. The first call that knows the invoice decides that, so a call that
/// was cut short can be repeated.
fn keep_redirect(shop: &Shop, redirect: Redirect) -> Result<()> {
    shop.file
        .vault
        .write(|store| match store.get::<Redirect>(&redirect.invoice)? {
            None => store.put(&redirect),
            Some(earlier) if earlier.url == redirect.url => Ok(()),
            Some(_) => Err(ErrorKind::KeyConflict.because(format!(
                "that order has the invoice {}, whose redirect_url differs",
                redirect.invoice
            ))),
        })
}

/// Create an invoice
///
/// Needs the scope `invoices`. The same `order_id` gives the same invoice, or 409 if its terms differ.
#[utoipa::path(post, path = "/v1/invoices", request_body = NewInvoice, responses((status = OK, description = "The invoice", body = Dated<Invoice>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn create_invoice(
    State(shop): State<Arc<Shop>>,
    _: Seller,
    Body(new): Body<NewInvoice>,
) -> Reply<Invoice> {
    let url = new
        .redirect_url
        .map(|url| web_url("redirect_url", &url).map(String::from))
        .transpose()?;
    let terms = InvoiceTerms::new(new.amount.parse()?)
        .memo(new.memo.unwrap_or_default())
        .ask_reply_address(new.ask_reply_address.unwrap_or(true));
    let terms = new
        .expires_in
        .map(Duration::from_secs)
        .into_iter()
        .fold(terms, InvoiceTerms::expires_in);
    let terms = new.order_id.into_iter().fold(terms, InvoiceTerms::order_id);
    let invoice = shop.wallet().create_invoice(terms).await?;
    reply(&shop, move |shop| {
        keep_redirect(
            shop,
            Redirect {
                invoice: invoice.id.parse()?,
                url,
            },
        )?;
        Invoice::of(invoice, shop)
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Selection {
    /// Only those in this state.
    state: Option<String>,
    /// Only the invoice of this order.
    order_id: Option<String>,
    /// Only those made on this day or later, in UTC, as in 2031-04-01.
    from: Option<String>,
    /// Only those made on this day or earlier.
    to: Option<String>,
    /// The `earlier` of a page, for the page before it.
    before: Option<u64>,
    /// From 1 to 1000. The default is 100.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct InvoicePage {
    /// The invoices, oldest first.
    invoices: Vec<Invoice>,
    /// The `before` of the page before this one, if there is any.
    earlier: Option<u64>,
}

/// List the latest invoices
#[utoipa::path(get, path = "/v1/invoices", params(Selection), responses((status = OK, description = "A page", body = Dated<InvoicePage>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn list_invoices(
    State(shop): State<Arc<Shop>>,
    _: Reader,
    Parameters(selection): Parameters<Selection>,
) -> Reply<InvoicePage> {
    let filter = InvoiceFilter {
        state: selection.state.as_deref().map(str::parse).transpose()?,
        order_id: selection.order_id,
        days: days(selection.from, selection.to)?,
    };
    reply(&shop, move |shop| {
        let page = shop.wallet().invoice_page(
            &filter,
            selection.before,
            selection.limit.unwrap_or(PAGE),
        )?;
        let invoices = page
            .invoices
            .into_iter()
            .map(|invoice| Invoice::of(invoice, shop));
        Ok(InvoicePage {
            invoices: invoices.collect::<Result<_>>()?,
            earlier: page.earlier,
        })
    })
    .await
}

/// Show an invoice
#[utoipa::path(get, path = "/v1/invoices/{id}", params(("id" = String, Path, description = "The whole id")), responses((status = OK, description = "The invoice", body = Dated<Invoice>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn show_invoice(
    State(shop): State<Arc<Shop>>,
    _: Reader,
    WholeId(id): WholeId<8>,
) -> Reply<Invoice> {
    reply(&shop, move |shop| {
        Invoice::of(shop.wallet().invoice(&id.to_string())?, shop)
    })
    .await
}

/// Cancel an invoice
///
/// Needs the scope `invoices`. An invoice that has had a payment answers 409. A payment that still comes is
/// counted, and the invoice is then `late`.
#[utoipa::path(post, path = "/v1/invoices/{id}/cancel", params(("id" = String, Path, description = "The whole id")), responses((status = OK, description = "The invoice", body = Dated<Invoice>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn cancel_invoice(
    State(shop): State<Arc<Shop>>,
    _: Seller,
    WholeId(id): WholeId<8>,
) -> Reply<Invoice> {
    let invoice = shop.wallet().cancel_invoice(&id.to_string()).await?;
    // The wallet's events tell the page too, but not during an outage.
    drop(shop.news.send(News::Invoice(invoice.id.clone())));
    reply(&shop, move |shop| Invoice::of(invoice, shop)).await
}
