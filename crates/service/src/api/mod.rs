//! The JSON API, and its OpenAPI document, which is made from the same declarations as its routes.

pub(crate) mod access;
mod books;
mod invoices;
mod paying;
mod reply;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::shop::Shop;

#[derive(OpenApi)]
#[openapi(info(title = "PaxPay shop API"), security(("key" = [])))]
struct Document;

pub(crate) fn routes(public_url: &str) -> Router<Arc<Shop>> {
    let (routes, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(invoices::create_invoice, invoices::list_invoices))
        .routes(routes!(invoices::show_invoice))
        .routes(routes!(invoices::cancel_invoice))
        .routes(routes!(paying::create_refund, paying::list_refunds))
        .routes(routes!(paying::list_open_refunds))
        .routes(routes!(paying::cancel_refund))
        .routes(routes!(paying::create_payment))
        .routes(routes!(books::list_events))
        .routes(routes!(books::show_statement))
        .routes(routes!(books::show_balance))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("key", bearer);
    document.servers = Some(vec![utoipa::openapi::Server::new(public_url)]);
    routes.route("/openapi.json", get(Json(document)))
}
