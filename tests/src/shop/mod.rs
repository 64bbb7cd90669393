//! A shop: its invoices and events, and `paxpay wallet serve` with its API, webhooks and checkout page.

mod api;
mod browser;
mod invoices;
mod killing;
mod node;
pub mod rig;
mod webhooks;
