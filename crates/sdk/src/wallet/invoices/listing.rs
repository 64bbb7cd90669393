//! Lists of invoices, whole or in pages.

use borsh::BorshDeserialize;
use paxpay_client::{Result, require};
use paxpay_common::{DAY_SECONDS, Date, Days, InvoiceId, discreet_debug};
use paxpay_vault::{Index, Transaction, Walk, damaged};
use serde::Serialize;

use super::issuing::{Invoice, Invoices};
use super::matching::in_state;
use super::record::{InvoiceOfOrder, Issued};
use super::states::InvoiceState;
use crate::wallet::state::Wallet;

/// The most invoices in a page.
const MAX_PAGE: usize = 1000;

/// Which invoices to list. The default lists all.
#[derive(Clone, Default)]
pub struct InvoiceFilter {
    /// Only the invoices in this state.
    pub state: Option<InvoiceState>,
    /// Only the invoice of this order.
    pub order_id: Option<String>,
    /// Only the invoices that were made on these days.
    pub days: Days,
}
discreet_debug!(InvoiceFilter, state, days);

/// Some invoices that follow each other.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InvoicePage {
    /// The invoices, oldest first.
    pub invoices: Vec<Invoice>,
    /// The cursor to pass to [`Wallet::invoice_page`] for the page before this one, if there is any.
    pub earlier: Option<u64>,
}

/// The place from which on invoices were made at `time` or later. Invoices are stored in the order of their
/// times, so this halves the range of places.
fn first_place_from(store: &Transaction, time: u64) -> Result<u64> {
    let (mut low, mut high) = (1, store.last_place()? + 1);
    while low < high {
        let middle = low.midpoint(high);
        match store.page::<Issued>(0, middle - 1, 1)?.pop() {
            Some((place, issued)) if issued.created < time => low = place + 1,
            _ => high = middle,
        }
    }
    Ok(low)
}

/// The latest `limit` invoices that pass the filter and whose places come before `before`, newest first.
fn select(
    store: &Transaction,
    filter: &InvoiceFilter,
    before: u64,
    limit: u32,
) -> Result<Vec<(u64, Issued)>> {
    let place_of = |time: Option<u64>| time.map(|time| first_place_from(store, time)).transpose();
    let start = place_of(filter.days.from.map(Date::unix_time))?.unwrap_or(0);
    let end = place_of(filter.days.to.map(|day| day.unix_time() + DAY_SECONDS))?;
    let (end, mut found) = (end.unwrap_or(before).min(before), Vec::new());
    let stored = |id| -> Result<_> {
        Ok((
            store.place_of::<Issued>(&id)?,
            store.get::<Issued>(&id)?.ok_or_else(damaged)?,
        ))
    };
    match (&filter.order_id, filter.state) {
        (Some(order_id), state) => {
            if let Some(InvoiceOfOrder { id, .. }) = store.get(order_id)? {
                let (place, issued) = stored(id)?;
                let current = issued.current_state(store)?;
                found.extend(
                    state
                        .is_none_or(|state| state == current)
                        .then_some((place, issued)),
                );
            }
        }
        (None, Some(state)) => {
            let [start, end] = [start, end].map(u64::to_be_bytes);
            Index(store).walk(
                in_state(state),
                &start[..]..&end[..],
                Walk::Down,
                |key, _| {
                    let (_, id) = <(u64, InvoiceId)>::try_from_slice(key).map_err(|_| damaged())?;
                    found.push(stored(id)?);
                    Ok(found.len() < limit as usize)
                },
            )?;
        }
        (None, None) => found = store.page_back(0, end, limit)?,
    }
    found.retain(|(place, _)| (start..end).contains(place));
    Ok(found)
}

fn page(
    wallet: &Wallet,
    filter: &InvoiceFilter,
    before: Option<u64>,
    limit: u32,
) -> Result<InvoicePage> {
    wallet.vault().read(|store| {
        let mut found = select(
            store,
            filter,
            before.unwrap_or(u64::MAX),
            limit.saturating_add(1),
        )?;
        let has_more = found.len() > limit as usize;
        found.truncate(limit as usize);
        let earlier = found.last().filter(|_| has_more).map(|(place, _)| *place);
        let reports = found
            .into_iter()
            .rev()
            .map(|(_, issued)| Invoices(wallet).report(store, issued));
        Ok(InvoicePage {
            invoices: reports.collect::<Result<_>>()?,
            earlier,
        })
    })
}

/// # Listing invoices
impl Wallet {
    /// The invoices in one state or in any, oldest first, as of the last sync.
    pub fn invoices(&self, state: Option<InvoiceState>) -> Result<Vec<Invoice>> {
        let filter = InvoiceFilter {
            state,
            ..InvoiceFilter::default()
        };
        Ok(page(self, &filter, None, u32::MAX)?.invoices)
    }

    /// The latest `limit` invoices that pass the filter, up to 1,000. With `before`, which is the
    /// [`earlier`](InvoicePage::earlier) of a page, it gives those that came before that page.
    pub fn invoice_page(
        &self,
        filter: &InvoiceFilter,
        before: Option<u64>,
        limit: usize,
    ) -> Result<InvoicePage> {
        let cause = format!("a page has 1 to {MAX_PAGE} invoices, and {limit} were asked for");
        require((1..=MAX_PAGE).contains(&limit), cause)?;
        page(self, filter, before, limit as u32)
    }
}
