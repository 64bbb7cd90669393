//! Follows the peers' logs, and processes what this validator missed.
//!
//! A request that it has to refuse, for a rival's lock or a later policy, is taken once a quorum of
//! peers has logged a receipt for it.
//!
//! A peer's log is read in pages while it grows. Once it stands still, the validator waits on that
//! peer's stream, and makes no call until there is news.
//!
//! A lying peer can cost little. Entries are tried in groups that double from one, and the first
//! invalid one gets the peer ignored for a while. Pages that bring nothing new are paced. Each
//! peer's unmatched receipts are capped, and push out only its own.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use futures::StreamExt;
use futures::future::join_all;
use paxpay_protocol::live::{Answer, Certificate, Cursor, LogEntry, LogPage, Submission};
use paxpay_protocol::{Bytes, Id, Refusal, decode, encode};
use paxpay_rpc::CallError;
use paxpay_rpc::live::{Depth, Link, fetch_policy};
use paxpay_validator::{StoreError, Validator};
use tokio::sync::Mutex;

use crate::queue::MAX_BATCH;
use crate::server::{Peer, Server};

const MAX_UNMATCHED_RECEIPTS: usize = 4096;
/// A silent stream does not show that its peer can still read its store, so the peer is asked again
/// after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How often peers are read.
#[derive(Clone, Copy, Debug)]
pub struct CatchUpTiming {
    /// The pause at the end of a peer's log, or after a failure.
    pub poll: Duration,
    /// The pause after a peer has lied.
    pub penalty: Duration,
}

impl Default for CatchUpTiming {
    fn default() -> Self {
        Self {
            poll: Duration::from_millis(500),
            penalty: Duration::from_secs(60),
        }
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct PeerState {
    cursor: Cursor,
    /// Its receipts for requests that this validator had to refuse.
    unmatched: VecDeque<(Id, Bytes<64>)>,
}

type Peers = BTreeMap<u16, PeerState>;

/// What a peer's page came to.
enum PageOutcome {
    /// The log has not grown since it was last read.
    Idle,
    AtEnd,
    NothingNew,
    Learned,
}

impl Server {
    /// Follows `peers`, given with their seats, until the future is dropped.
    /// It returns only if the store cannot be read at the start.
    #[doc(hidden)]
    pub async fn follow_peers(
        &self,
        peers: Vec<Peer>,
        timing: CatchUpTiming,
    ) -> Result<(), CallError> {
        let mut states = Peers::new();
        for (peer, _) in &peers {
            let peer = *peer;
            let saved = self
                .blocking(&self.lanes.own, move |validator| validator.peer_state(peer))
                .await?;
            let state: PeerState = saved
                .and_then(|bytes| decode(&bytes, "peer state").ok())
                .unwrap_or_default();
            self.followed.lock().insert(peer, state.cursor);
            states.insert(peer, state);
        }
        // One page at a time, in turn: a request in every peer's log is then verified once, and
        // the receipts for it meet before any is pushed out.
        let states = Mutex::new(states);
        join_all(
            peers
                .iter()
                .map(|(peer, api)| self.follow(*peer, &**api, &states, timing)),
        )
        .await;
        std::future::pending().await
    }

    async fn follow(
        &self,
        peer: u16,
        api: &dyn Link,
        states: &Mutex<Peers>,
        timing: CatchUpTiming,
    ) {
        while self.expect_inherited().is_err() {
            tokio::time::sleep(timing.poll).await;
        }
        while !self.validator.is_succeeded() {
            let progress = self.follow_one_page(peer, api, states).await;
            self.metrics.note_peer(peer, progress.is_ok());
            let pause = match progress {
                Ok(PageOutcome::Learned) => continue,
                Ok(PageOutcome::NothingNew) => timing.poll / 10,
                Ok(PageOutcome::AtEnd) => timing.poll,
                Ok(PageOutcome::Idle) => {
                    let cursor = self.followed(peer);
                    let news = self.wait_for_news(api, cursor);
                    drop(tokio::time::timeout(LONGEST_WAIT, news).await);
                    // A new request is probably on its way from its wallet too, and should not be
                    // verified twice.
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
            tokio::time::sleep(pause).await;
        }
    }

    /// Ends once the peer has anything that this validator may lack, or its stream fails. It ends at
    /// once if the peer has no stream.
    async fn wait_for_news(&self, api: &dyn Link, cursor: Cursor) -> Result<(), CallError> {
        let Some(light) = api.light() else {
            return Ok(());
        };
        let Some(mut listings) = light.follow_log(cursor.position, Depth::Short).await? else {
            return Ok(());
        };
        // The first listing comes at once, and any other only after a change.
        let Some(first) = listings.next().await.transpose()? else {
            return Ok(());
        };
        let held = self.blocking(&self.lanes.own, Validator::held_policy);
        if first.next == cursor
            && first.policy_epoch <= held.await?.terms.epoch
            && first.network_version <= self.network().config().version
        {
            listings.next().await;
        }
        Ok(())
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
        let text = api.network_file().await?;
        self.blocking(&self.lanes.own, move |validator| {
            validator.accept_network(&text)
        })
        .await
    }

    async fn follow_one_page(
        &self,
        peer: u16,
        api: &dyn Link,
        states: &Mutex<Peers>,
    ) -> Result<PageOutcome, CallError> {
        let cursor = states.lock().await.entry(peer).or_default().cursor;
        let LogPage {
            entries,
            next,
            more,
            policy_epoch,
            network_version,
        } = api.read_log(cursor).await?;
        self.take_network_of(api, network_version).await?;
        let held = self
            .blocking(&self.lanes.own, Validator::held_policy)
            .await?
            .terms
            .epoch;
        if policy_epoch > held && policy_epoch >= self.network().first_current_epoch() {
            let policy = fetch_policy(api, self.network(), self.scheduler).await?;
            match self
                .blocking(&self.lanes.own, move |validator| {
                    validator.take_peers_policy(&policy)
                })
                .await
            {
                Ok(()) | Err(CallError::Refused(Refusal::PolicyReplaced { .. })) => {}
                Err(error) => return Err(error),
            }
        }

        let mut states = states.lock().await;
        let missed = self
            .blocking(&self.lanes.own, move |validator| {
                missed_entries(validator, entries)
            })
            .await?;
        let (mut rest, mut group_size, mut learned) = (&missed[..], 1, false);
        while !rest.is_empty() {
            let group;
            (group, rest) = rest.split_at(group_size.min(rest.len()));
            let outcomes = join_all(
                group
                    .iter()
                    .map(|(_, entry)| self.submit(entry.submission.clone())),
            )
            .await;
            for ((id, entry), outcome) in group.iter().zip(outcomes) {
                learned |= match outcome {
                    Err(CallError::Refused(
                        Refusal::Locked { .. }
                        | Refusal::PolicyReplaced { .. }
                        | Refusal::Behind { .. }
                        | Refusal::Superseded(_),
                    )) => self.note_receipt(peer, id, entry, &mut states).await?,
                    outcome => outcome.map(|_| true)?,
                };
            }
            group_size = MAX_BATCH.min(2 * group_size);
        }
        if next != cursor {
            let state = states.entry(peer).or_default();
            state.cursor = next;
            self.followed.lock().insert(peer, next);
            let state = encode(state);
            self.blocking(&self.lanes.own, move |validator| {
                validator.save_peer_state(peer, &state)
            })
            .await?;
        }
        Ok(match (more, learned) {
            (false, _) if next == cursor => PageOutcome::Idle,
            (false, _) => PageOutcome::AtEnd,
            (true, false) => PageOutcome::NothingNew,
            (true, true) => PageOutcome::Learned,
        })
    }

    /// Keeps the peer's receipt, and takes the request if that makes a quorum. Says whether it did.
    async fn note_receipt(
        &self,
        peer: u16,
        id: &Id,
        entry: &LogEntry,
        states: &mut Peers,
    ) -> Result<bool, CallError> {
        if entry.answer == Answer::UNSIGNED {
            return Ok(false);
        }
        let network = self.validator.network();
        if !network.is_receipt(peer, id, &entry.answer.receipt) {
            return Err(CallError::bad_answer(
                "its log holds a receipt that is not its own",
            ));
        }
        let unmatched = &mut states.entry(peer).or_default().unmatched;
        if unmatched.len() == MAX_UNMATCHED_RECEIPTS {
            unmatched.pop_front();
        }
        unmatched.push_back((*id, entry.answer.receipt));

        let receipt_of = |(peer, state): (&u16, &PeerState)| {
            Some((
                *peer,
                state.unmatched.iter().find(|(other, _)| other == id)?.1,
            ))
        };
        let certificate = Certificate(states.iter().filter_map(receipt_of).collect());
        if certificate.0.len() < self.validator.era().quorum() {
            return Ok(false);
        }
        self.submit(Submission {
            request: entry.submission.request.clone(),
            certificate: Some(certificate),
        })
        .await?;
        states
            .values_mut()
            .for_each(|state| state.unmatched.retain(|(other, _)| other != id));
        Ok(true)
    }
}

fn missed_entries(
    validator: &Validator,
    entries: Vec<LogEntry>,
) -> Result<Vec<(Id, LogEntry)>, StoreError> {
    let ids: Vec<_> = entries
        .iter()
        .map(|entry| entry.submission.request.body.id(validator.network().id()))
        .collect();
    let accepted = validator.has_accepted(&ids)?;
    let mut missed = Vec::new();
    for ((id, entry), accepted) in ids.into_iter().zip(entries).zip(accepted) {
        let Submission {
            request,
            certificate,
        } = &entry.submission;
        if !accepted || (certificate.is_some() && validator.is_contested(request)?) {
            missed.push((id, entry));
        }
    }
    Ok(missed)
}
