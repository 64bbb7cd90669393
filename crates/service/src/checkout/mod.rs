//! The checkout page. The server draws all of it, so it works without JavaScript. With JavaScript, the page
//! asks for itself again, and that request waits until there is something new to show.

mod page;

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use paxpay_sdk::{Error, ErrorKind, Result};
use qrcode::QrCode;
use qrcode::render::svg;
use serde::Deserialize;
use tokio::sync::broadcast::Receiver;

use crate::failure::{Failure, Parameters};
use crate::shop::{News, Shop};
use page::{Missing, Page};

/// Proxies end a request that is silent for 30 or 60 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// Beyond this many waiting pages, a page is answered at once. That keeps connections free for the API.
const MAX_WAITING: usize = 3000;

fn internal(cause: impl ToString) -> Error {
    ErrorKind::Internal.because(cause.to_string())
}

fn invoice_of(shop: &Shop, token: &str) -> Result<String> {
    let invoice = shop.invoice_of_page(token).map(String::from);
    invoice.ok_or_else(|| ErrorKind::NotFound.because("there is no such page"))
}

async fn load(shop: &Arc<Shop>, token: &str) -> Result<Page> {
    let (invoice, token) = (invoice_of(shop, token)?, token.to_owned());
    shop.for_page(move |shop| Page::of(shop, &invoice, &token))
        .await
}

/// Ends when the invoice's page may have changed.
async fn news_of(invoice: &str, news: &mut Receiver<News>) {
    while matches!(news.recv().await, Ok(News::Invoice(other)) if other != invoice) {}
}

/// The page, once it differs from the version that the browser has `seen`, or after a while.
async fn load_changed(shop: &Arc<Shop>, token: &str, seen: Option<String>) -> Result<Page> {
    let (invoice, mut news, mut stopping) = (
        invoice_of(shop, token)?,
        shop.news.subscribe(),
        shop.stopping.subscribe(),
    );
    let page = load(shop, token).await?;
    if seen != Some(page.version()) || shop.news.receiver_count() > MAX_WAITING {
        return Ok(page);
    }
    let until_expiry = page
        .seconds_left
        .filter(|seconds| *seconds > 0)
        .map(Duration::from_secs);
    drop(page);
    tokio::select! {
        () = news_of(&invoice, &mut news) => {}
        () = tokio::time::sleep(until_expiry.map_or(LONGEST_WAIT, |left| left.min(LONGEST_WAIT))) => {}
        _ = stopping.wait_for(|is_stopping| *is_stopping) => {}
    }
    load(shop, token).await
}

#[derive(Deserialize)]
struct Seen {
    seen: Option<String>,
}

async fn show(
    State(shop): State<Arc<Shop>>,
    Path(token): Path<String>,
    Parameters(Seen { seen }): Parameters<Seen>,
) -> Response {
    match load_changed(&shop, &token, seen)
        .await
        .and_then(|page| page.render().map_err(internal))
    {
        Ok(html) => Html(html).into_response(),
        Err(error) if error.kind() == ErrorKind::NotFound => (
            StatusCode::NOT_FOUND,
            Html(Missing.render().unwrap_or_default()),
        )
            .into_response(),
        Err(error) => Failure::from(error).into_response(),
    }
}

async fn qr_code(
    State(shop): State<Arc<Shop>>,
    Path(token): Path<String>,
) -> Result<Response, Failure> {
    let request = load(&shop, &token).await?.request().map(String::from);
    let request =
        request.ok_or_else(|| ErrorKind::NotFound.because("nothing is due on that invoice"))?;
    let draw = move |_: &Shop| {
        Ok(QrCode::new(request)
            .map_err(internal)?
            .render::<svg::Color>()
            .build())
    };
    Ok((
        [(CONTENT_TYPE, "image/svg+xml")],
        shop.for_page(draw).await?,
    )
        .into_response())
}

pub(crate) fn routes() -> Router<Arc<Shop>> {
    let asset = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/pay/{token}", get(show))
        .route("/pay/{token}/qr.svg", get(qr_code))
        .route(
            "/pay/assets/checkout.css",
            asset(
                "text/css; charset=utf-8",
                include_str!("../../assets/checkout.css"),
            ),
        )
        .route(
            "/pay/assets/checkout.js",
            asset(
                "text/javascript; charset=utf-8",
                include_str!("../../assets/checkout.js"),
            ),
        )
        .route(
            "/pay/assets/icon.svg",
            asset("image/svg+xml", include_str!("../../assets/icon.svg")),
        )
}
