//! Fills the outbox from the wallet's events, and sends what is due.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use paxpay_common::unix_time;
use paxpay_sdk::{ErrorKind, Result, WAITING};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, StatusCode, Url};
use tokio::time::sleep;

use super::outbox::{Delivery, Setback};
use super::signing::WebhookSecret;
use crate::shop::Shop;
use crate::views::Event;
use crate::web::{client, unreachable};

const TIMEOUT: Duration = Duration::from_secs(15);
/// How often the files are looked at. Other processes add events and replays too.
const POLL: Duration = Duration::from_millis(200);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5);
const EVENTS_AT_ONCE: usize = 100;
/// How many requests one receiver gets at a time.
const ATTEMPTS_AT_ONCE: usize = 8;

pub(crate) struct Sender {
    urls: Vec<Url>,
    secret: WebhookSecret,
    client: Client,
}

/// Repeats `step` for ever, and pauses whenever it says that there was nothing to do.
async fn repeat<F: Future<Output = Result<bool>>>(step: impl Fn() -> F) -> Infallible {
    loop {
        match step().await {
            Ok(true) => {}
            Ok(false) => sleep(POLL).await,
            Err(error) => {
                tracing::error!(target: WAITING, "Webhooks cannot be sent for now: {error:?}");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

/// Moves some new events into the outbox, and says whether there were any. This call blocks.
fn fill_outbox(shop: &Shop, urls: &[String]) -> Result<bool> {
    let (cursor, mut events) = (shop.file.outbox_cursor()?, Vec::new());
    for event in shop.wallet().activity_page(cursor, EVENTS_AT_ONCE)? {
        let event = Event::of(event, shop)?;
        let body = serde_json::to_string(&event)
            .map_err(|cause| ErrorKind::Internal.because(cause.to_string()))?;
        events.push((event.id, event.cursor, body));
    }
    if events.is_empty() {
        return Ok(false);
    }
    shop.file.take_in(cursor, &events, urls).map(|()| true)
}

impl Sender {
    pub(crate) fn new(urls: Vec<Url>, secret: WebhookSecret) -> Result<Self> {
        Ok(Self {
            urls,
            secret,
            client: client(None, TIMEOUT)?,
        })
    }

    async fn attempt(&self, url: &Url, delivery: &Delivery) -> Result<(), Setback> {
        let time = unix_time();
        let request = (self.client.post(url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &delivery.event)
            .header("webhook-timestamp", time)
            .header(
                "webhook-signature",
                self.secret.sign(&delivery.event, time, &delivery.body),
            )
            .body(delivery.body.clone());
        match request.send().await {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => {
                let seconds = answer
                    .headers()
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok()?.parse().ok());
                Err(Setback {
                    problem: format!("it answered {}", answer.status()),
                    retry_after: seconds.map(Duration::from_secs),
                    is_final: answer.status() == StatusCode::GONE,
                })
            }
            Err(error) => Err(Setback {
                problem: unreachable(error).to_string(),
                retry_after: None,
                is_final: false,
            }),
        }
    }

    /// Tries some of the deliveries to `url` that are due, and says whether there were any.
    async fn send_due(&self, shop: &Arc<Shop>, url: &Url) -> Result<bool> {
        let text = url.to_string();
        let due = shop
            .blocking(move |shop| shop.file.due(&text, ATTEMPTS_AT_ONCE))
            .await?;
        if due.is_empty() {
            return Ok(false);
        }
        let outcomes = join_all(due.iter().map(|delivery| self.attempt(url, delivery))).await;
        for outcome in &outcomes {
            let label = if outcome.is_ok() {
                "delivered"
            } else {
                "failed"
            };
            shop.webhook_attempts
                .get_or_create(&[("outcome", label.into())])
                .inc();
        }
        let attempts = due.into_iter().zip(outcomes).collect();
        shop.blocking(move |shop| shop.file.note_attempts(attempts))
            .await
            .map(|()| true)
    }

    /// Each URL has a loop of its own, so that one which hangs holds up no other.
    pub(crate) async fn run(self, shop: Arc<Shop>) -> Infallible {
        let (shop, sender) = (&shop, &self);
        let urls: Arc<[String]> = self.urls.iter().map(Url::to_string).collect();
        let filling = repeat(|| {
            let urls = urls.clone();
            shop.blocking(move |shop| fill_outbox(shop, &urls))
        });
        let sending = join_all(
            self.urls
                .iter()
                .map(|url| repeat(move || sender.send_due(shop, url))),
        );
        tokio::join!(filling, sending).0
    }
}
