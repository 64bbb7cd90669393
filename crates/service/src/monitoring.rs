//! Health probes and metrics.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use paxpay_sdk::{ErrorKind, Result};
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::api::access::Reader;
use crate::failure::Answer;
use crate::shop::Shop;

async fn is_ready(State(shop): State<Arc<Shop>>) -> Answer<&'static str> {
    match shop.is_stale() {
        true => Err(ErrorKind::Unavailable
            .because("the validators cannot be reached, so new payments are not seen")
            .into()),
        false => Ok("ready\n"),
    }
}

/// The metrics in OpenMetrics text. This call blocks.
fn metrics_text(shop: &Shop, webhooks: &[String]) -> Result<String> {
    let mut registry = Registry::with_prefix("paxpay_shop");
    registry.register("answers", "Answers by HTTP status", shop.answers.clone());
    registry.register(
        "webhook_attempts",
        "Attempts to send a webhook",
        shop.webhook_attempts.clone(),
    );
    let waiting = webhooks
        .iter()
        .map(|url| shop.file.count_waiting(url))
        .sum::<Result<i128>>()?;
    let gauges = [
        (
            "stale",
            "1 while the validators cannot be reached",
            i64::from(shop.is_stale()),
        ),
        (
            "open_pages",
            "Checkout pages that wait for news",
            shop.news.receiver_count() as i64,
        ),
        (
            "webhooks_waiting",
            "Webhooks that are still being tried",
            waiting as i64,
        ),
        (
            "refunds_open",
            "Refunds that are waiting or pending",
            shop.file.open_refunds()?.len() as i64,
        ),
    ];
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut text = String::new();
    let encoded = prometheus_client::encoding::text::encode(&mut text, &registry);
    encoded
        .map(|()| text)
        .map_err(|cause| ErrorKind::Internal.because(cause.to_string()))
}

pub(crate) fn routes(webhooks: Vec<String>) -> Router<Arc<Shop>> {
    let metrics = async move |State(shop): State<Arc<Shop>>, _: Reader| {
        let text = shop
            .blocking(move |shop| metrics_text(shop, &webhooks))
            .await?;
        let kind = [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )];
        Answer::Ok((kind, text).into_response())
    };
    Router::new()
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(is_ready))
        .route("/metrics", get(metrics))
}
