//! Implements [`Link`] for a running validator: the calls that it answers, whether they come over
//! gRPC or from this process.

use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use async_trait::async_trait;
use paxpay_protocol::{
    Answer, Bytes, Certificate, Closing, Completeness, Consents, Cursor, HandoverReport, Head,
    Heads, Id, LogPage, Policy, PolicyDifference, Refusal, Search, StampedEntry, Submission,
};
use paxpay_rpc::{
    Advice, CallError, Content, Depth, KEY_PIECE_BYTES, Link, Listing, Reservation, SelfReport,
};
use paxpay_validator::{Failure, Pooled, StoreError, Validator};
use tokio::sync::oneshot;

use crate::followers::SplitPage;
use crate::lanes::{stopped, store_failed};
use crate::server::Server;
use crate::source::Source;

/// How long a call for the status waits for a store that is known to be in trouble.
const TROUBLED_PATIENCE: Duration = Duration::from_secs(1);
/// A reader of listings this near to the end of the log is looking for new entries, not scanning,
/// and so is served in the lane for lookups.
const NEWS_ENTRIES: u64 = 128;
/// Like [`NEWS_ENTRIES`], for a reader of whole entries, which cost more to send.
const NEWS_WHOLE_ENTRIES: u64 = 32;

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
    /// Reads and splits a page of the log. A short read runs in the lane for lookups, and a longer
    /// one in the lane for scans.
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

    /// Fails unless the validator has taken over and has not been succeeded. This guards the calls
    /// whose replies do not name the network file's version, since a caller could not tell from
    /// those that it has to ask the next committee.
    fn expect_in_office(&self) -> Result<(), CallError> {
        if self.validator.is_succeeded() {
            return Err(Refusal::Sealed.into());
        }
        self.expect_inherited()
    }
}

/// The contents at these indexes of a page, or `None` if an index is out of range.
fn pick(contents: &[Content], places: &[u8]) -> Option<Vec<Content>> {
    let content_at = |place: &u8| contents.get(usize::from(*place)).cloned();
    places.iter().map(content_at).collect()
}

/// The reasons why the validator is not healthy, other than a failing store.
fn trouble_of(
    validator: &Validator,
    unsigned: u64,
    of_chain: Option<String>,
) -> Result<Option<String>, StoreError> {
    let mut troubles = Vec::from_iter(of_chain);
    if validator.awaits_peers() {
        troubles.push(Failure::AwaitingPeers.to_string());
    }
    if validator.completeness()? == Completeness::Rebuilding {
        troubles.push(format!(
            "it is rebuilding its log, and has {unsigned} requests still to sign"
        ));
    }
    if validator.is_upgrading()? {
        troubles.push("it is collecting the certificates of its upgraded store".into());
    }
    if let holes @ 1.. = validator.archive_holes().len() {
        troubles.push(format!(
            "its archive cannot be read, for {holes} of its segments"
        ));
    }
    Ok((!troubles.is_empty()).then(|| troubles.join("; ")))
}

fn self_report(
    validator: &Validator,
    chain_trouble: Option<String>,
) -> Result<SelfReport, StoreError> {
    let unsigned_requests = validator.unsigned_requests()?;
    Ok(SelfReport {
        log_length: validator.log_end()?.position,
        followed: validator.followed()?,
        awaits_peers: validator.awaits_peers(),
        trouble: trouble_of(validator, unsigned_requests, chain_trouble)?,
        pool_era: validator.pool().and_then(Pooled::era),
        unsigned_requests,
        ..SelfReport::new(
            validator.network(),
            validator.index(),
            validator.held_policy()?,
        )
    })
}

#[async_trait]
impl Link for Server {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        self.expect_inherited()
            .inspect_err(|_| self.metrics.count_early())?;
        let body = &submission.request.body;
        if body.action.rests_on_chain() {
            let Ok(_room) = self.awaiting_chain.take(Source::current(), 1) else {
                return self.overloaded();
            };
            self.chain
                .ask(
                    &self.validator,
                    vec![(body.id(self.network().id()), &body.action)],
                )
                .await;
        }
        self.enqueue(submission).await
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        self.spare_evidence(cursor).await?;
        let start_and_is_news = move |end: Cursor| {
            let is_ours = cursor.incarnation == end.incarnation && cursor.position <= end.position;
            let start = if is_ours { cursor.position } else { 0 };
            (start, end.position - start <= NEWS_WHOLE_ENTRIES)
        };
        self.read_in_lane(start_and_is_news, move |validator| {
            validator.log_page(cursor)
        })
        .await
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        self.expect_inherited()?;
        let chain_trouble = self
            .validator
            .pool()
            .and_then(|_| self.chain.last_seen().err());
        let read = self.blocking(&self.lanes.lookups, |validator| {
            self_report(validator, chain_trouble)
        });
        // A store that cannot write may still serve its log, so trouble alone is no error.
        let Some(trouble) = self.store_watch.trouble() else {
            return read.await;
        };
        let mut status = tokio::time::timeout(TROUBLED_PATIENCE, read)
            .await
            .map_err(|_| store_failed(&trouble))??;
        status.trouble = Some(format!("its store is failing: {trouble}"));
        Ok(status)
    }

    async fn network_file(&self) -> Result<String, CallError> {
        Ok(self.network().text().into())
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.accept_network(&text)
        })
        .await
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.scans, move |validator| {
            validator.held_policy_page(page)
        })
        .await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.take_policy(&policy)
        })
        .await
    }

    async fn policy_difference(
        &self,
        base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.scans, move |validator| {
            validator.held_policy_difference(base)
        })
        .await
    }

    async fn publish_difference(&self, difference: PolicyDifference) -> Result<bool, CallError> {
        self.expect_inherited()?;
        self.blocking(&self.lanes.uploads, move |validator| {
            validator.take_difference(&difference)
        })
        .await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let listed = self
            .validator
            .network()
            .config()
            .circuits
            .iter()
            .find(|keys| keys.proving_key_hash == hash);
        let path = self
            .proving_keys
            .as_ref()
            .zip(listed)
            .map(|(folder, keys)| folder.join(keys.file_name()));
        let read = move || {
            let (mut file, mut piece) = (std::fs::File::open(path?).ok()?, Vec::new());
            file.seek(SeekFrom::Start(offset)).ok()?;
            file.take(KEY_PIECE_BYTES as u64)
                .read_to_end(&mut piece)
                .ok()
                .map(|_| piece)
        };
        let missing = || Refusal::Malformed("this validator does not have that proving key".into());
        self.blocking(&self.lanes.downloads, move |_| read().ok_or_else(missing))
            .await
    }

    async fn list_log(&self, position: u64, depth: Depth) -> Result<Listing, CallError> {
        Ok(self.split_page(position, u64::MAX, depth).await?.listing)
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

    async fn seek_log(&self, time: u64) -> Result<Cursor, CallError> {
        self.expect_inherited()?;
        let seek = move |validator: &Validator| validator.cursor_at(time);
        self.blocking(&self.lanes.scans, seek).await
    }

    async fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, CallError> {
        self.expect_in_office()?;
        let find = move |validator: &Validator| validator.find_entries(search);
        let find_in_store = move |validator: &Validator| {
            let is_in_store = !validator.finds_in_archive(search)?;
            is_in_store.then(|| find(validator)).transpose()
        };
        match self.blocking(&self.lanes.lookups, find_in_store).await? {
            None => self.blocking(&self.lanes.archive, find).await,
            Some(found) => Ok(found),
        }
    }

    async fn reserve(&self, reservation: Reservation) -> Result<Advice, CallError> {
        self.expect_in_office()?;
        let (reservations, source) = (self.reservations.clone(), Source::current());
        let advise = move |validator: &Validator| {
            let grant = match validator.shared_leases() {
                Some(shared) => reservations.apply_shared(source, &reservation, shared),
                None => reservations.apply(source, &reservation),
            };
            // The locks are read after the lease is taken. A copy of a wallet that waited for
            // another copy's lease then sees what that copy sent.
            Ok::<_, StoreError>((grant, validator.first_holder(&reservation.locks)?))
        };
        let (grant, holder) = self.blocking(&self.lanes.lookups, advise).await?;
        Ok(Advice {
            grant,
            is_locked: holder.is_some(),
            holder: holder.flatten().map(Box::new),
        })
    }

    async fn handover(&self) -> Result<HandoverReport, CallError> {
        self.handover_report().await
    }

    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        self.close(closing).await
    }

    async fn exchange_heads(
        &self,
        caller: u16,
        head: Option<Head>,
    ) -> Result<Option<Heads>, CallError> {
        self.answer_heads(caller, head).await.map(Some)
    }

    async fn certificates(&self, ids: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError> {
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
        self.blocking(lane, find).await
    }

    async fn consents(&self, ids: Vec<Id>) -> Result<Consents, CallError> {
        self.expect_in_office()?;
        let lane = if self.validator.has_archive() {
            &self.lanes.archive
        } else {
            &self.lanes.scans
        };
        self.blocking(lane, move |validator| validator.consents(&ids))
            .await
    }
}

impl Server {
    /// Hands a submission to the workers. Any word of the chain's that it needs must have been asked for.
    pub(crate) async fn enqueue(&self, submission: Submission) -> Result<Answer, CallError> {
        let (caller, outcome) = oneshot::channel();
        if self
            .queue
            .push(Source::current(), (submission, caller))
            .is_err()
        {
            return self.overloaded();
        }
        outcome.await.map_err(stopped)?
    }

    pub(crate) async fn handover_report(&self) -> Result<HandoverReport, CallError> {
        let mut report = self
            .blocking(&self.lanes.lookups, Validator::handover_report)
            .await?;
        let seats = self
            .validator
            .former_era()
            .into_iter()
            .flat_map(|former| former.seats());
        for (seat, log) in seats.zip(&mut report.old_logs) {
            log.unread = self.unread.lock().get(&seat).copied();
        }
        report.seal = self.seal.get().copied();
        Ok(report)
    }

    pub(crate) async fn close(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        let close = move |validator: &Validator| {
            if closing.is_of(validator.index(), validator.network()) {
                // A request may have become signable since the last log was taken, and closing
                // would log it as unsigned.
                validator.sign_inherited(&mut rand::thread_rng())?;
            }
            validator.close_handover(&closing)
        };
        self.chain.refresh(&self.validator).await;
        self.blocking(&self.lanes.uploads, close).await?;
        self.handover_report().await
    }
}
