//! What all parts of a running service share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_common::InvoiceId;
use paxpay_protocol::{Bytes, Secret};
use paxpay_sdk::{ErrorKind, Result, Wallet};
use paxpay_vault::record;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use subtle::ConstantTimeEq;
use tokio::sync::{Mutex, Semaphore, broadcast, watch};

use crate::file::ServiceFile;

/// How many calls of the API work on the files at once. The others wait their turn.
const API_WORKERS: usize = 8;
/// Checkout pages need no key, so they get few workers of their own, and cannot hold up the API.
const PAGE_WORKERS: usize = 2;

/// Where an invoice's checkout page sends the customer.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Redirect {
    pub(crate) invoice: InvoiceId,
    pub(crate) url: Option<String>,
}
record!(Redirect, "redirect", 1, |this| -> InvoiceId {
    this.invoice
});

/// Something that open checkout pages may have to show.
#[derive(Clone)]
pub(crate) enum News {
    Invoice(String),
    /// The validators have become reachable, or unreachable.
    Reach,
}

pub(crate) type Counters = Family<[(&'static str, String); 1], Counter>;

pub(crate) struct Shop {
    pub(crate) file: ServiceFile,
    pub(crate) name: Option<String>,
    public_url: String,
    page_key: Secret,
    is_stale: AtomicBool,
    pub(crate) news: broadcast::Sender<News>,
    /// Set once the service is to stop.
    pub(crate) stopping: watch::Sender<bool>,
    api_workers: Arc<Semaphore>,
    page_workers: Arc<Semaphore>,
    /// Held from the check of a cap until the payment has been made.
    pub(crate) paying: Mutex<()>,
    pub(crate) answers: Counters,
    pub(crate) webhook_attempts: Counters,
}

impl Shop {
    pub(crate) fn new(file: ServiceFile, name: Option<String>, public_url: String) -> Self {
        Self {
            page_key: Secret(*file.wallet.secret_for("checkout pages")),
            file,
            name,
            public_url,
            is_stale: AtomicBool::new(true),
            news: broadcast::Sender::new(1024),
            stopping: watch::Sender::new(false),
            api_workers: Arc::new(Semaphore::new(API_WORKERS)),
            page_workers: Arc::new(Semaphore::new(PAGE_WORKERS)),
            paying: Mutex::default(),
            answers: Counters::default(),
            webhook_attempts: Counters::default(),
        }
    }

    pub(crate) fn wallet(&self) -> &Wallet {
        &self.file.wallet
    }

    pub(crate) fn public_url(&self) -> &str {
        &self.public_url
    }

    /// Whether the wallet may lack payments, because it has not synced since the start or since an outage.
    pub(crate) fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Relaxed)
    }

    /// Returns whether that is a change.
    pub(crate) fn set_stale(&self, is_stale: bool) -> bool {
        let has_changed = self.is_stale.swap(is_stale, Ordering::Relaxed) != is_stale;
        if has_changed {
            // Sending fails only if no page is open.
            drop(self.news.send(News::Reach));
        }
        has_changed
    }

    /// The last part of a checkout page's address: the invoice's id and a tag of it. Whoever has only the
    /// id, as from a payment's memo, cannot find the page.
    fn page_token(&self, invoice: &str) -> String {
        let tag: Bytes<32> = self.page_key.tag("checkout page", &invoice);
        format!("{invoice}{:.32}", tag.to_string())
    }

    pub(crate) fn checkout_url(&self, invoice: &str) -> String {
        format!("{}/pay/{}", self.public_url, self.page_token(invoice))
    }

    /// The id of the invoice whose page has this token.
    pub(crate) fn invoice_of_page<'a>(&self, token: &'a str) -> Option<&'a str> {
        let invoice = token.get(..2 * size_of::<InvoiceId>())?;
        bool::from(self.page_token(invoice).as_bytes().ct_eq(token.as_bytes())).then_some(invoice)
    }

    async fn on<T: Send + 'static>(
        self: &Arc<Self>,
        workers: &Arc<Semaphore>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (shop, turn) = (self.clone(), workers.clone().acquire_owned().await);
        let work = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&shop)
        });
        work.await
            .map_err(|cause| ErrorKind::Internal.because(cause.to_string()))?
    }

    /// Runs work that reads or writes the files, off the async threads.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on(&self.api_workers, work).await
    }

    /// Like [`Shop::blocking`], for a checkout page.
    pub(crate) async fn for_page<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on(&self.page_workers, work).await
    }

    /// Where the invoice's page sends the customer. This call blocks.
    pub(crate) fn redirect_of(&self, invoice: &str) -> Result<Option<String>> {
        let id = invoice.parse()?;
        Ok(self
            .file
            .vault
            .read(|store| store.get::<Redirect>(&id))?
            .and_then(|redirect| redirect.url))
    }
}
