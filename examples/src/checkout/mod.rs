//! A checkout on axum. Each order is an invoice, so the wallet keeps all the books.
//!
//! | request | answer |
//! | --- | --- |
//! | `POST /orders` with `{"amount": "12.50"}` | a new order, with the `paxpay:` URI to pay |
//! | `GET /orders/ID` | the order: `open`, `paid` or `refunded`, with its invoice's `state` |
//! | `POST /orders/ID/refund` | the order, after paying back all that is left of it |
//! | `POST /orders/ID/refunds/KEY` with `{"amount": "2.00"}` | the order, after paying back so much |
//! | `GET /statement/FROM/TO` | the shop's statement for those days, as CSV |
//!
//! A real shop lets only its staff reach the last three.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::StreamExt;
use paxpay_sdk::{Days, ErrorKind, Id, Incoming, Invoice, InvoiceTerms, Refund, Status, Wallet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;

const TIME_TO_PAY: Duration = Duration::from_secs(15 * 60);

/// Whatever went wrong.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A wallet, and the orders that are paid into it.
#[derive(Clone)]
pub struct Shop {
    wallet: Wallet,
}

#[derive(Serialize)]
struct Order {
    status: &'static str,
    /// The first transfer that paid it.
    payment: Option<Id>,
    #[serde(flatten)]
    invoice: Invoice,
}

impl Order {
    fn of(mut invoice: Invoice) -> Json<Self> {
        let status = match invoice.is_covered() {
            _ if !invoice.refunded.is_zero() && invoice.refunded == invoice.received => "refunded",
            true => "paid",
            false => "open",
        };
        // Anyone who has the invoice can ask for the order, and must not learn the payers' addresses.
        let payment = invoice.payments.drain(..).next().map(|payment| payment.id);
        Json(Self {
            status,
            payment,
            invoice,
        })
    }
}

impl Shop {
    /// The orders are the wallet's invoices.
    pub fn open(wallet: Wallet) -> Result<Self, Failure> {
        Ok(Self { wallet })
    }

    /// Serves and follows payments until serving fails.
    pub async fn run(self, listener: TcpListener) -> Result<(), Failure> {
        let routes = Router::new()
            .route("/orders", post(create))
            .route("/orders/{id}", get(show))
            .route("/orders/{id}/refund", post(refund_all))
            .route("/orders/{id}/refunds/{key}", post(refund_part))
            .route("/statement/{from}/{to}", get(statement))
            .with_state(self.clone());
        tokio::select! {
            served = axum::serve(listener, routes).into_future() => Ok(served?),
            () = self.follow_payments() => Ok(()),
        }
    }

    /// The wallet matches each payment to its invoice. A shop that ships on an event would save the
    /// event's cursor with the shipment, and start from there.
    async fn follow_payments(&self) {
        let mut events = self.wallet.events(0);
        while let Some(event) = events.next().await {
            // The stream goes on after an outage, and misses nothing.
            if let Err(error) = event {
                eprintln!("still waiting for payments: {error:?}");
            }
        }
    }

    /// The wallet also takes the first digits of an id, which strangers could guess.
    fn invoice(&self, id: &str) -> Result<Invoice, Refusal> {
        let invoice = self
            .wallet
            .invoice(id)
            .ok()
            .filter(|invoice| invoice.id == id);
        Ok(invoice.ok_or_else(|| ErrorKind::NotFound.because("there is no such order"))?)
    }

    fn payments(&self, id: &str) -> Result<Vec<Incoming>, Refusal> {
        let payments = Some(self.invoice(id)?.payments).filter(|payments| !payments.is_empty());
        Ok(payments.ok_or_else(|| ErrorKind::InvalidInput.because("the order is not paid"))?)
    }

    /// Each key refunds once, so a request may be repeated.
    async fn pay_back(&self, refund: Refund) -> Result<(), Refusal> {
        match self.wallet.refund_with(refund).await?.status {
            Status::Confirmed => Ok(()),
            status => Err(ErrorKind::Unavailable
                .because(format!("the refund is {status}; ask again"))
                .into()),
        }
    }
}

#[derive(Deserialize)]
struct Sum {
    amount: String,
}

async fn create(State(shop): State<Shop>, Json(sum): Json<Sum>) -> Result<Json<Order>, Refusal> {
    let terms = InvoiceTerms::new(sum.amount.parse()?)
        .expires_in(TIME_TO_PAY)
        .ask_reply_address(true);
    Ok(Order::of(shop.wallet.create_invoice(terms).await?))
}

async fn show(State(shop): State<Shop>, Path(id): Path<String>) -> Result<Json<Order>, Refusal> {
    shop.invoice(&id).map(Order::of)
}

async fn refund_all(
    State(shop): State<Shop>,
    Path(id): Path<String>,
) -> Result<Json<Order>, Refusal> {
    for payment in shop.payments(&id)? {
        shop.pay_back(Refund::of(payment.id).output(payment.output))
            .await?;
    }
    shop.invoice(&id).map(Order::of)
}

async fn refund_part(
    State(shop): State<Shop>,
    Path((id, key)): Path<(String, String)>,
    Json(sum): Json<Sum>,
) -> Result<Json<Order>, Refusal> {
    let first = shop.payments(&id)?.swap_remove(0);
    shop.pay_back(
        Refund::of(first.id)
            .output(first.output)
            .amount(sum.amount.parse()?)
            .key(key),
    )
    .await?;
    shop.invoice(&id).map(Order::of)
}

async fn statement(
    State(shop): State<Shop>,
    Path((from, to)): Path<(String, String)>,
) -> Result<String, Refusal> {
    let days = Days::new(Some(from.parse()?), Some(to.parse()?))?;
    Ok(shop.wallet.statement(days)?.to_csv()?)
}

struct Refusal(Failure);

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, message) = match self.0.downcast_ref().map(paxpay_sdk::Error::kind) {
            Some(ErrorKind::InvalidInput) => (StatusCode::BAD_REQUEST, self.0.to_string()),
            Some(ErrorKind::NotFound) => (StatusCode::NOT_FOUND, self.0.to_string()),
            Some(ErrorKind::Unavailable) => (StatusCode::SERVICE_UNAVAILABLE, self.0.to_string()),
            // Other messages may name the shop's balance or its files.
            kind => (
                StatusCode::INTERNAL_SERVER_ERROR,
                kind.unwrap_or(ErrorKind::Storage).code().into(),
            ),
        };
        (status, Json(json!({"error": message}))).into_response()
    }
}
