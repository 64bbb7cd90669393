//! The calls that spare a wallet from downloading whole logs.

use async_trait::async_trait;
use paxpay_protocol::live::{
    Certificate, Closing, Completeness, Cursor, HandoverReport, Head, Heads, Search, StampedEntry,
};
use paxpay_protocol::{Id, Refusal};
use paxpay_rpc::CallError;
use paxpay_rpc::live::{Advice, Content, Depth, IfOffered, LightCalls, Listing, Reservation};
use paxpay_validator::{StoreError, Validator};

use crate::followers::SplitPage;
use crate::server::Server;
use crate::source::Source;

/// A reader this near to the end of the log is looking for news, not scanning.
const NEWS_ENTRIES: u64 = 128;

/// The entries from `position` on, as far as a page goes, and not past `until`.
fn split_page(
    validator: &Validator,
    position: u64,
    until: u64,
    depth: Depth,
) -> Result<SplitPage, StoreError> {
    let is_rebuilding = validator.completeness()? == Completeness::Rebuilding;
    let end = validator.log_end()?;
    let (position, until) = (position.min(end.position), until.min(end.position));
    let (page, times) = validator.stamped_page(Cursor { position, ..end }, until)?;
    let (mut listing, contents) = Listing::split(page, depth, validator.network().id());
    for (listed, time) in listing.entries.iter_mut().zip(times) {
        listed.time = time;
    }
    listing.is_rebuilding = is_rebuilding;
    listing.remaining = until.saturating_sub(listing.next.position);
    Ok(SplitPage { listing, contents })
}

impl Server {
    /// Reads a few entries in the lane for lookups, and any more in the lane for scans.
    pub(crate) async fn split_page(
        &self,
        position: u64,
        until: u64,
        depth: Depth,
    ) -> Result<SplitPage, CallError> {
        let read = move |validator: &Validator| split_page(validator, position, until, depth);
        let start_and_is_news = move |end: Cursor| {
            let unread = until.min(end.position).saturating_sub(position);
            (position, unread <= NEWS_ENTRIES)
        };
        self.read_in_lane(start_and_is_news, read).await
    }

    /// For the calls whose replies do not name the network file's version. A caller could not tell from
    /// them that it has to ask the next committee.
    fn expect_in_office(&self) -> Result<(), CallError> {
        if self.validator.is_succeeded() {
            return Err(Refusal::Sealed.into());
        }
        self.expect_inherited()
    }
}

fn pick(contents: &[Content], places: &[u8]) -> Option<Vec<Content>> {
    let content_at = |place: &u8| contents.get(usize::from(*place)).cloned();
    places.iter().map(content_at).collect()
}

#[async_trait]
#[doc(hidden)]
impl LightCalls for Server {
    async fn list_log(&self, position: u64, depth: Depth) -> IfOffered<Listing> {
        Ok(Some(
            self.split_page(position, u64::MAX, depth).await?.listing,
        ))
    }

    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError> {
        let malformed = |cause: &str| CallError::from(Refusal::Malformed(cause.into()));
        if !places.is_sorted_by(|earlier, later| earlier < later) {
            return Err(malformed("the places must rise"));
        }
        let sent = self.followers.sent_page(position, depth);
        if let Some(contents) = sent.and_then(|page| pick(&page.contents, &places)) {
            return Ok(contents);
        }
        let count = places.last().map_or(0, |last| u64::from(*last) + 1);
        let page = self
            .split_page(position, position.saturating_add(count), depth)
            .await?;
        pick(&page.contents, &places).ok_or_else(|| malformed("the listing has no such place"))
    }

    async fn seek_log(&self, time: u64) -> IfOffered<Cursor> {
        self.expect_inherited()?;
        let seek = move |validator: &Validator| validator.cursor_at(time);
        self.blocking(&self.lanes.scans, seek).await.map(Some)
    }

    async fn find_entries(&self, search: Search) -> IfOffered<Vec<StampedEntry>> {
        self.expect_in_office()?;
        let find = move |validator: &Validator| validator.find_entries(search);
        let find_in_store = move |validator: &Validator| {
            let is_in_store = !validator.finds_in_archive(search)?;
            is_in_store.then(|| find(validator)).transpose()
        };
        match self.blocking(&self.lanes.lookups, find_in_store).await? {
            None => self.blocking(&self.lanes.archive, find).await.map(Some),
            found => Ok(found),
        }
    }

    async fn reserve(&self, reservation: Reservation) -> IfOffered<Advice> {
        self.expect_in_office()?;
        let (reservations, source) = (self.reservations.clone(), Source::current());
        let advise = move |validator: &Validator| {
            let grant = match validator.shared_leases() {
                Some(shared) => reservations.apply_shared(source, &reservation, shared),
                None => reservations.apply(source, &reservation),
            };
            // The locks are read last. A copy that waited for another's lease then sees what that
            // one sent.
            Ok::<_, StoreError>((grant, validator.first_holder(&reservation.locks)?))
        };
        let (grant, holder) = self.blocking(&self.lanes.lookups, advise).await?;
        Ok(Some(Advice {
            grant,
            is_locked: holder.is_some(),
            holder: holder.flatten().map(Box::new),
        }))
    }

    async fn handover(&self) -> IfOffered<HandoverReport> {
        self.handover_report().await.map(Some)
    }

    async fn close_handover(&self, closing: Closing) -> IfOffered<HandoverReport> {
        self.close(closing).await.map(Some)
    }

    async fn exchange_heads(&self, caller: u16, head: Option<Head>) -> IfOffered<Heads> {
        self.answer_heads(caller, head).await.map(Some)
    }

    async fn certificates(&self, ids: Vec<Id>) -> IfOffered<Vec<(Id, Certificate)>> {
        let asked = ids.clone();
        let needs_archive =
            move |validator: &Validator| validator.has_archived_certificates(&asked);
        let lane = match self.validator.has_archive()
            && self.blocking(&self.lanes.scans, needs_archive).await?
        {
            true => &self.lanes.archive,
            false => &self.lanes.scans,
        };
        let find = move |validator: &Validator| {
            let found = ids.iter().copied().zip(validator.certificates(&ids)?);
            Ok::<_, StoreError>(found.filter_map(|(id, kept)| Some((id, kept?))).collect())
        };
        self.blocking(lane, find).await.map(Some)
    }
}
