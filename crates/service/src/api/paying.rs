//! The calls that move money, or ask for that: payments and refunds.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use paxpay_sdk::{ErrorKind, Payment, Result, Sent, Status, Wallet, pasted};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::{Caller, Payer, Reader, Seller};
use super::reply::{Dated, Reply, reply};
use crate::failure::{Answer, Body, ErrorBody, IdempotencyKey, WholeId};
use crate::keys::{Scope, StoredKey};
use crate::refunds::requests::{RefundState, RefundView, RequestId};
use crate::shop::Shop;

/// Runs `work` to its end even if the caller hangs up, so that no charge is left without its payment.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work)
        .await
        .map_err(|cause| ErrorKind::Internal.because(cause.to_string()))?
}

/// Counts `units` against the key's cap, and then pays. After an error the charge stays only if `status_now`
/// finds that the payment has been begun.
async fn within_cap(
    shop: &Arc<Shop>,
    key: &StoredKey,
    units: u64,
    pay: impl Future<Output = Result<Sent>>,
    status_now: impl FnOnce(&Wallet) -> Result<Option<Status>> + Send + 'static,
) -> Result<Sent> {
    let key = key.clone();
    let charge = shop
        .blocking(move |shop| shop.file.charge(&key, units))
        .await?;
    let outcome = pay.await;
    let is_paid = outcome
        .as_ref()
        .ok()
        .map(|sent| !sent.replay && sent.status != Status::Dropped);
    let release_if_unpaid = move |shop: &Shop| match is_paid {
        Some(true) => Ok(()),
        None if status_now(shop.wallet())?.is_some() => Ok(()),
        _ => shop.file.release(charge),
    };
    shop.blocking(release_if_unpaid).await.and(outcome)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewPayment {
    /// An address, or a `paxpay:` request.
    to: String,
    /// A decimal string. It may be left out if the request names an amount.
    amount: Option<String>,
    /// Up to 128 bytes, unless the request has a memo.
    memo: Option<String>,
    /// Whether to tell the payee this wallet's address, so that the payee can refund.
    #[serde(default)]
    reply_address: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Payment)]
pub(super) struct PaymentView {
    /// The transfer that carries the payment.
    id: String,
    /// `confirmed`, `pending`, `held` or `dropped`. A pending payment finishes by itself, and repeating the
    /// call shows where it stands.
    status: String,
    /// Why it is not confirmed.
    reason: Option<String>,
    to: Option<String>,
    amount: String,
    memo: String,
    /// Whether an earlier call with this Idempotency-Key made the payment.
    replay: bool,
}

async fn pay(shop: Arc<Shop>, key: StoredKey, payment: Payment, name: String) -> Result<Sent> {
    let (_turn, wallet) = (shop.paying.lock().await, shop.wallet());
    let plan = wallet.plan(payment.key(&name)).await?;
    if plan.earlier().is_some() {
        return wallet.execute(plan).await;
    }
    let units = wallet.network().currency().positive_units(plan.amount())?;
    let status_now = move |wallet: &Wallet| wallet.status_of_key(&name);
    within_cap(&shop, &key, units, wallet.execute(plan), status_now).await
}

/// Pay
///
/// Needs the scope `pay`, and counts against the key's daily cap.
#[utoipa::path(post, path = "/v1/payments", params(("Idempotency-Key" = String, Header, description = "Up to 200 bytes. A repeat with the same key pays nothing more.")), request_body = NewPayment, responses(
    (status = OK, description = "The payment is final", body = PaymentView),
    (status = ACCEPTED, description = "The payment is not final", body = PaymentView),
    (status = "default", description = "An error", body = ErrorBody),
))]
pub(super) async fn create_payment(
    State(shop): State<Arc<Shop>>,
    Caller(key): Payer,
    IdempotencyKey(name): IdempotencyKey,
    Body(new): Body<NewPayment>,
) -> Answer<(StatusCode, Json<PaymentView>)> {
    let amount = new.amount.as_deref().map(str::parse).transpose()?;
    let payment = pasted::request(&new.to, shop.wallet().network())?.payment(amount)?;
    if new.memo.is_some() && !payment.memo.is_empty() {
        return Err(ErrorKind::InvalidInput
            .because("the request has a memo of its own")
            .into());
    }
    let payment = new
        .memo
        .into_iter()
        .fold(payment.reply_address(new.reply_address), Payment::memo);
    // All API keys share one set of idempotency keys, so that a retry under a new key pays nothing more.
    let sent = to_the_end(pay(shop, key, payment, format!("api {name}"))).await?;
    let status = if sent.status == Status::Confirmed {
        StatusCode::OK
    } else {
        StatusCode::ACCEPTED
    };
    let view = PaymentView {
        id: sent.id.to_string(),
        status: sent.status.to_string(),
        reason: sent.reason,
        to: sent.to.map(|address| address.to_string()),
        amount: sent.amount.to_string(),
        memo: sent.memo,
        replay: sent.replay,
    };
    Ok((status, Json(view)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRefund {
    /// A decimal string. The default is all that can still be refunded.
    amount: Option<String>,
}

async fn pay_refund(shop: Arc<Shop>, key: StoredKey, request: RequestId) -> Result<()> {
    // The request is read within the turn, since it may have been cancelled while this call waited.
    let (_turn, wallet) = (shop.paying.lock().await, shop.wallet());
    for (refund, units) in shop
        .blocking(move |shop| shop.file.refunds_due(request))
        .await?
    {
        let pay = wallet.refund_with(refund.clone());
        let status_now = move |wallet: &Wallet| Ok(wallet.review_refund(&refund)?.status);
        within_cap(&shop, &key, units, pay, status_now).await?;
    }
    Ok(())
}

/// Ask for a refund
///
/// The money goes to the payers' reply addresses. With a `pay` key it is paid at once, within the key's daily
/// cap. With an `invoices` key it waits for `paxpay wallet refunds`, on the machine with the spending key.
#[utoipa::path(post, path = "/v1/invoices/{id}/refunds", params(("id" = String, Path, description = "The whole id"), ("Idempotency-Key" = String, Header, description = "Up to 200 bytes. A repeat with the same key pays nothing more.")), request_body = NewRefund, responses(
    (status = OK, description = "The refund is paid, or was cancelled", body = Dated<RefundView>),
    (status = ACCEPTED, description = "The refund is waiting or pending", body = Dated<RefundView>),
    (status = "default", description = "An error", body = ErrorBody),
))]
pub(super) async fn create_refund(
    State(shop): State<Arc<Shop>>,
    Caller(key): Seller,
    WholeId(invoice): WholeId<8>,
    IdempotencyKey(name): IdempotencyKey,
    Body(new): Body<NewRefund>,
) -> Answer<(StatusCode, Json<Dated<RefundView>>)> {
    let amount = new.amount.as_deref().map(str::parse).transpose()?;
    let request = shop
        .blocking(move |shop| shop.file.request_refund(invoice, amount, &name))
        .await?;
    if key.scope == Scope::Pay {
        let paid = to_the_end(pay_refund(shop.clone(), key, request)).await;
        paid.map_err(|error| error.so("The refund waits: repeat this call, or cancel it"))?;
    }
    let view = shop
        .blocking(move |shop| shop.file.refund_view(request))
        .await?;
    let is_open = matches!(view.state, RefundState::Waiting | RefundState::Pending);
    let status = if is_open {
        StatusCode::ACCEPTED
    } else {
        StatusCode::OK
    };
    Ok((status, reply(&shop, |_| Ok(view)).await?))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Refunds {
    /// The refunds, oldest first.
    refunds: Vec<RefundView>,
}

/// List an invoice's refunds
#[utoipa::path(get, path = "/v1/invoices/{id}/refunds", params(("id" = String, Path, description = "The whole id")), responses((status = OK, description = "The refunds", body = Dated<Refunds>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn list_refunds(
    State(shop): State<Arc<Shop>>,
    _: Reader,
    WholeId(invoice): WholeId<8>,
) -> Reply<Refunds> {
    reply(&shop, move |shop| {
        Ok(Refunds {
            refunds: shop.file.refunds_of(invoice)?,
        })
    })
    .await
}

/// List the refunds that are waiting or pending
#[utoipa::path(get, path = "/v1/refunds", responses((status = OK, description = "The refunds", body = Dated<Refunds>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn list_open_refunds(State(shop): State<Arc<Shop>>, _: Reader) -> Reply<Refunds> {
    reply(&shop, |shop| {
        Ok(Refunds {
            refunds: shop.file.open_refunds()?,
        })
    })
    .await
}

/// Cancel a waiting refund
///
/// Needs the scope `invoices`. If the other machine has fetched the refund already, it may still be paid.
#[utoipa::path(post, path = "/v1/refunds/{id}/cancel", params(("id" = String, Path, description = "The whole id")), responses((status = OK, description = "The refund", body = Dated<RefundView>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn cancel_refund(
    State(shop): State<Arc<Shop>>,
    _: Seller,
    WholeId(id): WholeId<16>,
) -> Reply<RefundView> {
    let _turn = shop.paying.lock().await;
    reply(&shop, move |shop| shop.file.cancel_refund(id)).await
}
