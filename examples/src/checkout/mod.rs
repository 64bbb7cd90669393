//! A checkout on axum. It issues payment requests, follows the wallet's events, and refunds.
//!
//! | request | answer |
//! | --- | --- |
//! | `POST /orders` with `{"amount": "12.50"}` | a new order, with the `paxpay:` URI to pay |
//! | `GET /orders/ID` | the order: `open`, `paid` or `refunded` |
//! | `POST /orders/ID/refund` | the order, after paying it back to the payer's reply address |

mod orders;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::StreamExt;
use paxpay_sdk::{ErrorKind, Status, Wallet};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;

use orders::{Order, Orders};

/// Whatever went wrong.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A wallet, and the orders that are paid into it.
#[derive(Clone)]
pub struct Shop {
    wallet: Wallet,
    orders: Arc<Orders>,
}

impl Shop {
    /// Keeps the orders in the wallet's folder, because event cursors belong to that folder.
    pub fn open(wallet: Wallet) -> Result<Self, Failure> {
        Ok(Self {
            orders: Arc::new(Orders::open(&wallet.folder().join("orders.db"))?),
            wallet,
        })
    }

    /// Serves and follows payments until either fails.
    pub async fn run(self, listener: TcpListener) -> Result<(), Failure> {
        let routes = Router::new()
            .route("/orders", post(create))
            .route("/orders/{id}", get(show))
            .route("/orders/{id}/refund", post(refund))
            .with_state(self.clone());
        let serving = async { Ok(axum::serve(listener, routes).await?) };
        tokio::try_join!(serving, self.follow_payments()).map(drop)
    }

    async fn follow_payments(&self) -> Result<(), Failure> {
        let mut events = self.wallet.events(self.orders.cursor()?);
        while let Some(event) = events.next().await {
            match event {
                Ok(payment) => self.orders.record(&payment)?,
                // The stream goes on after an outage, and misses nothing.
                Err(error) => eprintln!("still waiting for payments: {error:?}"),
            }
        }
        Ok(())
    }

    fn order(&self, id: &str) -> Result<Order, Failure> {
        Ok(self
            .orders
            .get(id)?
            .ok_or_else(|| ErrorKind::NotFound.because("there is no such order"))?)
    }
}

#[derive(Deserialize)]
struct NewOrder {
    amount: String,
}

async fn create(
    State(shop): State<Shop>,
    Json(order): Json<NewOrder>,
) -> Result<Json<Order>, Refusal> {
    let amount = order.amount.parse()?;
    // The memo is how a payment finds its order, and nobody can guess the order's path.
    let id = format!("order-{:032x}", rand::random::<u128>());
    let request = shop.wallet.request(Some(amount), Some(id.clone()))?;
    shop.orders.add(&id, amount, &request.to_string())?;
    show(State(shop), Path(id)).await
}

async fn show(State(shop): State<Shop>, Path(id): Path<String>) -> Result<Json<Order>, Refusal> {
    shop.order(&id).map(Json).map_err(Refusal)
}

async fn refund(State(shop): State<Shop>, Path(id): Path<String>) -> Result<Json<Order>, Refusal> {
    let order = shop.order(&id).map_err(Refusal)?;
    let payment = order
        .payment
        .ok_or_else(|| ErrorKind::InvalidInput.because("the order is not paid"))?;
    // The wallet refunds a transfer at most once, so this request may be repeated.
    let sent = shop
        .wallet
        .refund(payment.parse()?, Some(order.amount.parse()?))
        .await?;
    if sent.status != Status::Confirmed {
        return Err(ErrorKind::Unavailable
            .because(format!("the refund is {}; ask again", sent.status))
            .into());
    }
    shop.orders.mark_refunded(&id)?;
    show(State(shop), Path(id)).await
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
