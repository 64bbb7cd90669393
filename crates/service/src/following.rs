//! Keeps the wallet up to date, and tells the rest of the service what changes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{Error, Result, WAITING};

use crate::shop::{News, Shop};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Syncs, and then passes events on until the wallet meets an error.
async fn follow_until_error(shop: &Arc<Shop>) -> Result<()> {
    let mut events = shop
        .wallet()
        .activity(shop.blocking(|shop| shop.wallet().latest_cursor()).await?);
    shop.wallet().sync().await?;
    if shop.set_stale(false) {
        tracing::info!(target: WAITING, "The validators answer.");
    }
    while let Some(event) = events.next().await.transpose()? {
        // Sending fails only if nobody listens.
        event
            .invoice
            .into_iter()
            .for_each(|invoice| drop(shop.news.send(News::Invoice(invoice.id))));
    }
    Ok(())
}

pub(crate) async fn follow(shop: Arc<Shop>) -> Infallible {
    let mut last_error: Option<Error> = None;
    loop {
        if let Err(error) = follow_until_error(&shop).await {
            let is_new = last_error.as_ref().map(Error::kind) != Some(error.kind());
            if shop.set_stale(true) || is_new {
                tracing::warn!(target: WAITING, "Payments cannot be seen for now: {error:?}");
            }
            last_error = Some(error);
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
