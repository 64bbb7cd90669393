//! Follows every validator's log, and files the entries of interest for later.
//!
//! What is asked of validators, and when a scan ends, never depends on what was of interest.

use std::sync::Arc;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use futures::future::BoxFuture;
use paxpay_client::internal::{Calls, Committee, Outcomes};
use paxpay_protocol::Id;
use paxpay_protocol::live::{Cursor, LogEntry, LogPage};
use paxpay_rpc::CallError;
use tokio::time::Instant;

use crate::vault::{Record, Transaction, Vault, record};
use crate::{Fault, Result};

/// How many sightings are taken in with one transaction.
const SIGHTINGS_PER_WRITE: u32 = 64;
/// Bounds both the memory of a scan and what an interruption makes it read again.
const PAGES_PER_SAVE: usize = 32;

#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
struct Cursors(Vec<Cursor>);
record!(Cursors, "cursors", 1, |_| -> () {});

/// An entry of one validator's log. Nothing about it has been checked.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Sighting {
    pub(crate) validator: u16,
    pub(crate) id: Id,
    pub(crate) entry: LogEntry,
}
record!(Sighting, "sighting", 1, |this| -> (u16, Id) {
    (this.validator, this.id)
});

fn read_page(
    committee: &Committee,
    validator: u16,
    cursor: Cursor,
) -> BoxFuture<'_, (u16, Result<LogPage, CallError>)> {
    let once = move || async move {
        let link = committee.validator(validator);
        let page = link.read_log(cursor).await?;
        committee.keep_up(link, page.network_version).await?;
        Ok(page)
    };
    Box::pin(async move { (validator, committee.patiently(once).await) })
}

/// How far a scan has come, and what it has found since it last saved that.
struct Findings<'a> {
    committee: &'a Committee,
    vault: &'a Arc<Vault>,
    saved: Cursors,
    cursors: Cursors,
    sightings: Vec<Sighting>,
}

impl<'a> Findings<'a> {
    async fn load(committee: &'a Committee, vault: &'a Arc<Vault>) -> Result<Self> {
        let reader = vault.clone();
        let read = move || reader.read(|store| store.get(&()));
        let saved = committee.settings().offload(read).await?;
        let saved = saved.unwrap_or(Cursors(vec![Cursor::default(); committee.file().size()]));
        Ok(Self {
            committee,
            vault,
            cursors: saved.clone(),
            saved,
            sightings: Vec::new(),
        })
    }

    fn add(&mut self, validator: u16, entries: Vec<LogEntry>, next: Cursor) {
        for entry in entries {
            let id = entry.submission.request.body.id(self.committee.file().id());
            self.sightings.push(Sighting {
                validator,
                id,
                entry,
            });
        }
        self.cursors.0[usize::from(validator)] = next;
    }

    /// The cursors move in the same transaction that files what lay before them. So a save that
    /// ends late, after its caller was dropped, can only make the next scan read some entries
    /// again.
    async fn save(&mut self) -> Result<()> {
        if self.cursors == self.saved && self.sightings.is_empty() {
            return Ok(());
        }
        self.saved = self.cursors.clone();
        let (vault, cursors) = (self.vault.clone(), self.cursors.clone());
        let sightings = std::mem::take(&mut self.sightings);
        let file = move |store: &Transaction| {
            sightings
                .iter()
                .try_for_each(|sighting| store.put(sighting))?;
            store.put(&cursors)
        };
        self.committee
            .settings()
            .offload(move || vault.write(file))
            .await
    }
}

/// How much longer the unfinished logs may take, or `None` while no honest one is known to have
/// ended. The bound is what stops a log that never ends.
fn patience(
    committee: &Committee,
    outcomes: &Outcomes<()>,
    elapsed: Duration,
    grace: Duration,
) -> Option<Duration> {
    let ended = outcomes.values().flatten().count();
    let failed = outcomes.len() - ended;
    if ended >= committee.file().quorum() || failed > committee.tolerance() {
        Some(grace.max(elapsed / 4))
    } else if ended > committee.tolerance() {
        Some(committee.settings().patience().max(4 * elapsed))
    } else {
        None
    }
}

/// Reads until a quorum of logs has ended, and the others for at least `grace` more. Without a
/// quorum it fails, but keeps what it has read.
pub(crate) async fn follow_logs<F>(
    committee: &Committee,
    vault: &Arc<Vault>,
    grace: Duration,
    mut wanted: F,
) -> Result<Vec<Fault>>
where
    F: FnMut(&LogEntry) -> bool + Send + 'static,
{
    let committee = &committee.isolated()?;
    let mut findings = Findings::load(committee, vault).await?;
    let first_page = |(validator, cursor): (u16, &Cursor)| read_page(committee, validator, *cursor);
    let mut calls = Calls((0..).zip(&findings.cursors.0).map(first_page).collect());
    let (started, mut deadline) = (Instant::now(), None::<Instant>);
    let (mut outcomes, mut pages) = (Outcomes::new(), 0);
    while let Some((validator, outcome)) = calls.next(deadline).await {
        match outcome {
            Err(error) => drop(outcomes.insert(validator, Err(error))),
            Ok(LogPage {
                mut entries,
                next,
                more,
                ..
            }) => {
                if more && !entries.is_empty() {
                    calls.0.push(read_page(committee, validator, next));
                } else {
                    outcomes.insert(validator, Ok(()));
                }
                if !entries.is_empty() {
                    let sift = move || {
                        entries.retain(&mut wanted);
                        Ok((entries, wanted))
                    };
                    (entries, wanted) = committee.settings().offload(sift).await?;
                }
                findings.add(validator, entries, next);
                pages += 1;
                if pages % PAGES_PER_SAVE == 0 {
                    findings.save().await?;
                }
            }
        }
        let limit = patience(committee, &outcomes, started.elapsed(), grace);
        deadline = deadline
            .into_iter()
            .chain(limit.map(|limit| Instant::now() + limit))
            .min();
    }
    findings.save().await?;
    committee.expect_quorum(&outcomes)?;
    Ok(committee.faults(&outcomes))
}

/// Hands each filed sighting to `take_in`, oldest first, and forgets it in the same transaction.
pub(crate) fn drain_sightings(
    vault: &Vault,
    mut take_in: impl FnMut(&Transaction, Sighting) -> Result<()>,
) -> Result<()> {
    let oldest = |store: &Transaction| store.page::<Sighting>(0, 0, SIGHTINGS_PER_WRITE);
    while !vault.read(oldest)?.is_empty() {
        vault.write(|store| {
            for (_, sighting) in oldest(store)? {
                store.delete::<Sighting>(&sighting.key())?;
                take_in(store, sighting)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}
