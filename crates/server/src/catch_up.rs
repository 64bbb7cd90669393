//! Follows the peers' logs, to sign the requests that this validator missed and to collect their
//! certificates.
//!
//! A peer's log is read in pages while it grows. Once it stands still, the validator waits on that
//! peer's stream, and makes no call until there is news or a certificate is still to be asked for.
//!
//! A lying peer can waste little work. Entries are tried in groups whose size doubles from one, and
//! the first invalid entry gets the peer ignored for a while. A page that brings nothing new is
//! followed by a pause.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use paxpay_protocol::{
    Certificate, Completeness, Cursor, Id, LogEntry, LogPage, Refusal, Request, Submission,
};
use paxpay_rpc::{CallError, Depth, Link, fetch_certificates};
use paxpay_validator::{Acquaintance, StoreError, Validator};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::lanes::in_time;
use crate::progress::{CatchUpTiming, PeerProgress};
use crate::queue::MAX_BATCH;
use crate::server::{Peer, Server};

/// A silent stream does not show that its peer can still read its store, so the peer is asked again
/// after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How many polls pass between two reviews, once this validator's log is whole. A review asks a
/// peer for all the certificates that are still missing.
const POLLS_BETWEEN_REVIEWS: u32 = 20;
/// The pause after a review is at least this many times as long as the review took. That bounds the
/// time spent on requests that never get a certificate.
const REVIEWS_SHARE: u32 = 10;

/// The result of reading one page of a peer's log, which decides how long to pause.
#[derive(Clone, Copy)]
enum PageOutcome {
    /// The log has not grown since it was last read.
    Idle,
    /// The log had grown, and this page reached its end.
    AtEnd,
    /// More pages follow, and this one held nothing that the validator lacked.
    NothingNew,
    /// More pages follow, and this one held something new.
    Learned,
}

/// The state of the task that follows one peer's log.
struct Following<'a> {
    server: &'a Server,
    peer: u16,
    api: &'a dyn Link,
    timing: CatchUpTiming,
    /// Pages are taken in one at a time, so that a request in every peer's log is verified once.
    turn: &'a Mutex<()>,
    cursor: Cursor,
    /// How complete the peer last said that its log was. Until the peer has answered, it is taken
    /// to be rebuilding.
    peer_completeness: Completeness,
    next_review: Instant,
}

impl Server {
    /// Follows `peers`, given with their seats, until the future is dropped.
    /// It returns only if the store cannot be read at the start.
    pub async fn follow_peers(
        &self,
        peers: Vec<Peer>,
        timing: CatchUpTiming,
    ) -> Result<(), CallError> {
        let (turn, mut followings) = (Mutex::new(()), Vec::new());
        for (peer, api) in &peers {
            let peer = *peer;
            let cursor = self.own_work(move |validator| validator.peer_cursor(peer));
            followings.push(Following {
                server: self,
                peer,
                api: &**api,
                timing,
                turn: &turn,
                cursor: cursor.await?,
                peer_completeness: Completeness::Rebuilding,
                next_review: Instant::now(),
            });
        }
        join_all(followings.into_iter().map(Following::run)).await;
        std::future::pending().await
    }

    /// Takes another validator's network file, if that is later.
    pub(crate) async fn take_network_of(
        &self,
        api: &dyn Link,
        its_version: u64,
    ) -> Result<(), CallError> {
        if its_version <= self.network().config().version {
            return Ok(());
        }
        self.fetch_network_from(api).await
    }

    pub(crate) async fn fetch_network_from(&self, api: &dyn Link) -> Result<(), CallError> {
        let text = in_time(api.network_file()).await?;
        self.own_work(move |validator| validator.accept_network(&text))
            .await
    }

    /// Has the validator mark its log as whole if the peers have supplied enough, and returns
    /// whether the log is whole.
    async fn become_whole(&self, timing: CatchUpTiming) -> Result<bool, CallError> {
        let before = self.own_work(Validator::completeness).await?;
        let exhausted = self.progress.exhausted_peers(self.validator.era(), timing);
        let decide =
            move |validator: &Validator| validator.become_whole(&exhausted.unwrap_or_default());
        let is_whole = self.own_work(decide).await?;
        if is_whole && before == Completeness::Rebuilding {
            tracing::info!("has rebuilt its log");
        }
        Ok(is_whole)
    }

    /// Submits requests to this validator as a wallet would, and returns how many it signed. It is
    /// no error if a lock, a policy, a retired key or its chain node keeps it from signing one.
    async fn sign_all(&self, requests: Vec<Request>) -> Result<usize, CallError> {
        let submit = |request| {
            self.enqueue(Submission {
                request,
                certificate: None,
            })
        };
        let mut signed = 0;
        for outcome in join_all(requests.into_iter().map(submit)).await {
            match outcome {
                Ok(_) => signed += 1,
                Err(CallError::Refused(
                    Refusal::Locked { .. }
                    | Refusal::PolicyReplaced { .. }
                    | Refusal::Behind { .. }
                    | Refusal::Superseded(_)
                    | Refusal::NotOnChain,
                )) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(signed)
    }

    /// Tries again the deposits and refunds among these requests that `peer` has signed, whose node may have been
    /// ahead. What a faulty peer makes up thus slows only the reading of its own log.
    async fn sign_what_the_chain_backs(&self, ids: Vec<Id>, peer: u16) -> Result<(), CallError> {
        let Some(pool) = self.validator.pool() else {
            return Ok(());
        };
        let mut requests = self
            .own_work(move |validator| validator.awaiting_chain(&ids, peer))
            .await?;
        let id_of = |request: &Request| request.body.id(self.network().id());
        let actions = requests
            .iter()
            .map(|request| (id_of(request), &request.body.action));
        self.chain.ask(&self.validator, actions.collect()).await;
        requests.retain(|request| pool.backs(&id_of(request)));
        self.sign_all(requests).await.map(drop)
    }
}

impl Following<'_> {
    async fn run(mut self) {
        let (server, peer, timing) = (self.server, self.peer, self.timing);
        while server.expect_inherited().is_err() || server.validator.awaits_peers() {
            sleep(timing.poll / 5).await;
        }
        while !server.validator.is_succeeded() {
            let outcome = self.advance().await;
            server.metrics.note_peer(peer, outcome.is_ok());
            if outcome.is_err() {
                server.progress.note(peer, PeerProgress::Silent);
            }
            let pause = match outcome {
                Ok(PageOutcome::Learned) => continue,
                Ok(PageOutcome::NothingNew) => timing.poll / 10,
                Ok(PageOutcome::AtEnd) => timing.poll,
                Ok(PageOutcome::Idle) => {
                    drop(self.rest().await);
                    // A new request in the peer's log is probably on its way here from its wallet
                    // too. Pausing avoids verifying it twice.
                    timing.poll
                }
                Err(CallError::Refused(Refusal::Sealed)) => timing.poll,
                Err(error) if error.is_transient() => {
                    tracing::debug!(peer = peer + 1, %error, "cannot follow a peer");
                    timing.poll
                }
                Err(error) => {
                    tracing::warn!(peer = peer + 1, %error, "ignoring a peer for a while");
                    timing.penalty
                }
            };
            sleep(pause).await;
        }
    }

    /// Reads one page and, at the end of the log, asks for the certificates that are lacking.
    async fn advance(&mut self) -> Result<PageOutcome, CallError> {
        // A peer's claim to be complete covers only the pages that are read after it, so the claim
        // from before this page is the one that counts.
        let (server, said) = (self.server, self.peer_completeness);
        let outcome = self.follow_one_page().await?;
        if matches!(outcome, PageOutcome::NothingNew | PageOutcome::Learned) {
            server.progress.note(self.peer, PeerProgress::Unread);
        } else if Instant::now() >= self.next_review {
            let started = Instant::now();
            let completeness = match (self.review().await?, said) {
                (false, Completeness::Whole) => Completeness::Filling,
                _ => said,
            };
            server
                .progress
                .note(self.peer, PeerProgress::Exhausted(completeness));
            let mut pause = REVIEWS_SHARE * started.elapsed();
            if server.become_whole(self.timing).await? {
                pause = pause.max(POLLS_BETWEEN_REVIEWS * self.timing.poll);
            }
            self.next_review = Instant::now() + pause;
        } else {
            server.progress.note_end_of(self.peer);
        }
        Ok(outcome)
    }

    /// Waits for news from the peer. The wait ends by the next review if this validator's log is
    /// not whole, or a certificate is missing.
    async fn rest(&self) -> Result<(), CallError> {
        let is_settled = |validator: &Validator| {
            Ok::<_, StoreError>(
                validator.completeness()? == Completeness::Whole && !validator.is_collecting()?,
            )
        };
        let until_review = self.next_review.saturating_duration_since(Instant::now());
        let patience = match self.server.own_work(is_settled).await? {
            true => LONGEST_WAIT,
            false => LONGEST_WAIT.min(until_review),
        };
        if patience > self.timing.poll {
            drop(timeout(patience, self.wait_for_news()).await);
        }
        Ok(())
    }

    /// Ends once the peer has anything that this validator may lack, or its stream fails. It ends
    /// at once if the peer has no stream.
    async fn wait_for_news(&self) -> Result<(), CallError> {
        let mut listings = self
            .api
            .follow_log(self.cursor.position, Depth::Short)
            .await?;
        // The first listing comes at once, and any other only after a change.
        let Some(first) = listings.next().await.transpose()? else {
            return Ok(());
        };
        let held = self.server.own_work(Validator::held_policy);
        if first.next == self.cursor
            && first.policy_epoch <= held.await?.terms.epoch
            && first.network_version <= self.server.network().config().version
        {
            listings.next().await;
        }
        Ok(())
    }

    async fn follow_one_page(&mut self) -> Result<PageOutcome, CallError> {
        let (server, peer) = (self.server, self.peer);
        let LogPage {
            entries,
            next,
            more,
            policy_epoch,
            network_version,
        } = in_time(self.api.read_log(self.cursor)).await?;
        // Heads are exchanged after the page is read, so that the peer's head covers all that has
        // been read.
        let heads = server.exchange_heads_with(peer, self.api).await?;
        // A peer that has no heads keeps no certificates either.
        self.peer_completeness = heads.map_or(Completeness::Filling, |heads| heads.completeness);
        server.take_network_of(self.api, network_version).await?;
        server.take_policy_of(self.api, policy_epoch).await?;

        let has_moved = next != self.cursor;
        let has_learned = (has_moved || !entries.is_empty()) && self.take_in(entries, next).await?;
        self.cursor = next;
        Ok(match (more, has_learned) {
            (false, _) if !has_moved => PageOutcome::Idle,
            (false, _) => PageOutcome::AtEnd,
            (true, false) => PageOutcome::NothingNew,
            (true, true) => PageOutcome::Learned,
        })
    }

    /// The entries for whose requests the validator's [`Acquaintance`] satisfies `wanted`.
    async fn select<'e>(
        &self,
        entries: &'e [(Id, LogEntry)],
        wanted: fn(Acquaintance) -> bool,
    ) -> Result<Vec<&'e (Id, LogEntry)>, CallError> {
        let ids: Vec<_> = entries.iter().map(|(id, _)| *id).collect();
        let known = self
            .server
            .own_work(move |validator| validator.acquaintance_with(&ids));
        let entries = entries.iter().zip(known.await?);
        Ok(entries
            .filter_map(|(entry, known)| wanted(known).then_some(entry))
            .collect())
    }

    /// The certificates that the peer has logged or keeps, for the entries that this validator has
    /// neither signed nor seen certified.
    async fn certificates_for(
        &self,
        entries: &[(Id, LogEntry)],
    ) -> Result<Vec<(Id, Certificate)>, CallError> {
        let (mut certificates, mut lacking) = (Vec::new(), Vec::new());
        for (id, entry) in self
            .select(entries, |known| known == Acquaintance::Unknown)
            .await?
        {
            match &entry.submission.certificate {
                Some(certificate) => certificates.push((*id, certificate.clone())),
                None => lacking.push(*id),
            }
        }
        certificates.extend(in_time(fetch_certificates(self.api, &lacking)).await?);
        Ok(certificates)
    }

    async fn keep(&self, certificates: Vec<(Id, Certificate)>) -> Result<(), CallError> {
        if certificates.is_empty() {
            return Ok(());
        }
        self.server
            .own_work(move |validator| validator.keep_certificates(&certificates))
            .await
    }

    /// Signs the page's requests where it can, collects the page's receipts, and moves the stored
    /// cursor to `next`. Returns whether the page held anything new.
    async fn take_in(&self, entries: Vec<LogEntry>, next: Cursor) -> Result<bool, CallError> {
        let (server, peer) = (self.server, self.peer);
        let with_id = |entry: LogEntry| {
            (
                entry.submission.request.body.id(server.network().id()),
                entry,
            )
        };
        let entries: Arc<[_]> = entries.into_iter().map(with_id).collect();
        // The peer is asked before `turn` is locked, so that a peer which hangs holds up no other.
        let certificates = self.certificates_for(&entries).await?;
        if server.validator.pool().is_some() {
            let unknown = self
                .select(&entries, |known| known == Acquaintance::Unknown)
                .await?;
            let actions = unknown
                .iter()
                .map(|(id, entry)| (*id, &entry.submission.request.body.action));
            server.chain.ask(&server.validator, actions.collect()).await;
        }
        let _turn = self.turn.lock().await;
        self.keep(certificates).await?;

        let missed = self
            .select(&entries, |known| known != Acquaintance::Signed)
            .await?;
        let (mut rest, mut group_size, mut signed) = (&missed[..], 1, 0);
        while !rest.is_empty() {
            let group;
            (group, rest) = rest.split_at(group_size.min(rest.len()));
            let requests = group
                .iter()
                .map(|(_, entry)| entry.submission.request.clone());
            signed += server.sign_all(requests.collect()).await?;
            group_size = MAX_BATCH.min(2 * group_size);
        }
        let collect = move |validator: &Validator| {
            validator.collect_receipts(peer, &entries, next, &mut rand::thread_rng())
        };
        let collected = server.blocking(&server.lanes.upkeep, collect).await?;
        server.sign_all(collected.due).await?;
        Ok(signed > 0 || collected.has_news)
    }

    /// Asks the peer for every missing certificate, and returns whether each certified request is
    /// signed now.
    async fn review(&self) -> Result<bool, CallError> {
        let (server, mut has_signed_all) = (self.server, true);
        for ids in server
            .own_work(Validator::collecting)
            .await?
            .chunks(LogPage::MAX_ENTRIES)
        {
            let certificates = in_time(fetch_certificates(self.api, ids)).await?;
            server
                .sign_what_the_chain_backs(ids.to_vec(), self.peer)
                .await?;
            let (_turn, ids) = (self.turn.lock().await, ids.to_vec());
            self.keep(certificates).await?;
            let due = server
                .own_work(move |validator| validator.review_receipts(&ids))
                .await?;
            has_signed_all &= due.len() == server.sign_all(due).await?;
        }
        Ok(has_signed_all)
    }
}
