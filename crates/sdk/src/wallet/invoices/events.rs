//! A shop's events: the incoming payments and the changes of invoices, in one order.

use futures::Stream;
use paxpay_client::{Result, require};
use paxpay_common::{discreet_debug, timestamp};
use paxpay_protocol::{Bytes, digest};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use super::issuing::{Invoice, Invoices};
use super::matching::InvoiceChange;
use super::states::EventKind;
use crate::wallet::state::{Credit, CursorBase, Wallet};
use crate::wallet::sync::following::{Follower, POLL};
use crate::wallet::sync::inbox::{FOREIGN_CURSOR, Inbox, Incoming};

/// The most events in a page.
const MAX_PAGE: usize = 1000;

/// Something that a shop may act on.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The event's id, of 32 hexadecimal digits. A backup of the wallet that finds the event again gives it
    /// the same id.
    pub id: String,
    /// A number that rises with each event, from which [`Wallet::activity`] can resume.
    pub cursor: u64,
    /// What happened.
    #[serde(rename = "type")]
    pub kind: EventKind,
    /// When the wallet learned of it, in RFC 3339.
    pub time: String,
    /// For a change of an invoice, the invoice as it was just afterwards. Only final refunds count there.
    pub invoice: Option<Invoice>,
    /// For a payment that was received, that payment.
    pub payment: Option<Incoming>,
}
discreet_debug!(Event, kind, cursor);

fn short(id: Bytes<32>) -> String {
    format!("{:.32}", id.to_string())
}

/// Up to `limit` of the events after the record at `place`.
fn events_after(
    wallet: &Wallet,
    store: &Transaction,
    place: u64,
    limit: u32,
) -> Result<Vec<Event>> {
    let (base, mut events) = (CursorBase::read(store)?, Vec::new());
    for (place, credit) in store.page::<Credit>(0, place, limit)? {
        events.push(Event {
            id: short(digest("payment received", &credit.slot)),
            cursor: base + place,
            kind: EventKind::PaymentReceived,
            time: timestamp(credit.first_seen),
            invoice: None,
            payment: Some(Inbox(wallet).incoming(store, credit)?),
        });
    }
    for (place, change) in store.page::<InvoiceChange>(0, place, limit)? {
        let (issued, cursor) = (
            store.get(&change.after.id)?.ok_or_else(damaged)?,
            base + place,
        );
        events.push(Event {
            id: short(change.id()),
            cursor,
            kind: change.kind,
            time: timestamp(change.time),
            invoice: Some(Invoices(wallet).report_as_of(store, issued, change.after, cursor)?),
            payment: None,
        });
    }
    events.sort_by_key(|event| event.cursor);
    events.truncate(limit as usize);
    Ok(events)
}

/// Up to `limit` of the events after a caller's cursor, which must be 0 or an event's.
fn page(wallet: &Wallet, cursor: u64, limit: u32) -> Result<Vec<Event>> {
    wallet.vault().read(|store| {
        let place = cursor.saturating_sub(CursorBase::read(store)?);
        if cursor != 0 {
            let own = events_after(wallet, store, place.saturating_sub(1), 1)?;
            require(
                own.first().is_some_and(|own| own.cursor == cursor),
                FOREIGN_CURSOR,
            )?;
        }
        events_after(wallet, store, place, limit)
    })
}

/// # A shop's events
impl Wallet {
    /// Up to `limit` of the events after `cursor`, and at most 1,000, as of the last sync. A cursor of 0
    /// starts at the first event.
    pub fn activity_page(&self, cursor: u64, limit: usize) -> Result<Vec<Event>> {
        let cause = format!("a page has 1 to {MAX_PAGE} events, and {limit} were asked for");
        require((1..=MAX_PAGE).contains(&limit), cause)?;
        page(self, cursor, limit as u32)
    }

    /// The cursor of the latest event, or 0 if there is none.
    pub fn latest_cursor(&self) -> Result<u64> {
        self.vault().read(|store| {
            let payment = store
                .page_back::<Credit>(0, u64::MAX, 1)?
                .pop()
                .map(|(place, _)| place);
            let change = store
                .page_back::<InvoiceChange>(0, u64::MAX, 1)?
                .pop()
                .map(|(place, _)| place);
            let base = CursorBase::read(store)?;
            Ok(payment.max(change).map_or(0, |place| base + place))
        })
    }

    /// Like [`Wallet::events`], with each change of an invoice beside the payments. The stream syncs when an
    /// invoice's time is up, and so reports its expiry. While the validators cannot be reached it gives
    /// errors, and no invoice expires.
    ///
    /// ```
    /// use futures::StreamExt;
    /// use paxpay_sdk::InvoiceTerms;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let shop = net.wallet().await?;
    /// let terms = InvoiceTerms::new("12.50".parse()?).order_id("17");
    /// shop.create_invoice(terms.expires_in(std::time::Duration::from_secs(1))).await?;
    ///
    /// let event = shop.activity(0).next().await.expect("the stream never ends")?;
    /// assert_eq!(event.kind.to_string(), "invoice.expired");
    /// assert_eq!(event.invoice.unwrap().order_id.unwrap(), "17");
    /// # Ok(()) }
    /// ```
    pub fn activity(
        &self,
        cursor: u64,
    ) -> impl Stream<Item = Result<Event>> + Send + Unpin + use<> {
        let next = |(mut follower, cursor): (Follower, u64)| async move {
            let event = follower
                .until(move |wallet| Ok(page(wallet, cursor, 1)?.pop()))
                .await;
            if event.is_err() {
                tokio::time::sleep(POLL).await;
            }
            let cursor = event.as_ref().map_or(cursor, |event| event.cursor);
            Some((event, (follower, cursor)))
        };
        let follower = Follower::new(self.clone()).minding_expiries();
        Box::pin(futures::stream::unfold((follower, cursor), next))
    }
}
