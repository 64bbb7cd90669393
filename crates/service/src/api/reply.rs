//! What every answer of the API has in common.

use std::sync::Arc;

use axum::Json;
use paxpay_sdk::{Days, Result};
use serde::Serialize;
use utoipa::ToSchema;

use crate::failure::Answer;
use crate::shop::Shop;

/// An answer from the wallet's books.
#[derive(Serialize, ToSchema)]
pub(super) struct Dated<T> {
    #[serde(flatten)]
    content: T,
    /// True while the validators cannot be reached. Payments may then be missing, and no invoice expires.
    stale: bool,
}

pub(super) type Reply<T> = Answer<Json<Dated<T>>>;

/// Answers with what `read`, which may block, finds.
pub(super) async fn reply<T: Send + 'static>(
    shop: &Arc<Shop>,
    read: impl FnOnce(&Shop) -> Result<T> + Send + 'static,
) -> Reply<T> {
    // Staleness is read first. A sync that ends meanwhile must not vouch for what was read before it.
    let stale = shop.is_stale();
    let content = shop.blocking(read).await?;
    Ok(Json(Dated { content, stale }))
}

pub(super) fn days(from: Option<String>, to: Option<String>) -> Result<Days> {
    let [from, to] = [from, to].map(|day| day.as_deref().map(str::parse).transpose());
    Days::new(from?, to?)
}

/// How many items a page has unless the caller says.
pub(super) const PAGE: usize = 100;
