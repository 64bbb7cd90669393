//! A wallet as an HTTP service for a shop: an API for invoices and refunds, webhooks, and a checkout page.
//! `paxpay wallet serve` runs it, and `docs/shop.md` describes it.
//!
//! The wallet keeps all the books. What only the service needs, such as its API keys and the webhooks that
//! are still to be sent, is in a [`ServiceFile`] in the wallet's folder.

mod api;
mod checkout;
mod config;
mod failure;
mod file;
mod following;
mod keys;
mod listener;
mod monitoring;
mod refunds;
mod service;
mod shop;
mod views;
mod web;
mod webhooks;

pub use config::{Config, Exposure};
pub use file::ServiceFile;
pub use keys::{ApiKey, Scope};
pub use refunds::paying::{DueRefund, fetch_refunds};
pub use service::Service;
pub use webhooks::outbox::Undelivered;
pub use webhooks::signing::WebhookSecret;
