//! Follows every validator's log, and files the entries of interest for later.
//!
//! What is asked of validators, and when a scan ends, never depends on what was of interest.

use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use futures::future::BoxFuture;
use paxpay_protocol::Id;
use paxpay_protocol::certificate::{Cursor, LogEntry, LogPage};
use paxpay_rpc::CallError;
use tokio::time::Instant;

use crate::network::{Calls, Outcomes};
use crate::vault::{Record, Transaction, Vault, record};
use crate::{Fault, Network, Result, blocking};

/// Bounds both the memory of a scan and what an interruption makes it read again.
const PAGES_PER_SAVE: usize = 32;

#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
struct Cursors(Vec<Cursor>);
record!(Cursors, "cursors", |_| -> () {});

/// An entry of one validator's log. Nothing about it has been checked.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Sighting {
    pub(crate) validator: u16,
    pub(crate) id: Id,
    pub(crate) entry: LogEntry,
}
record!(Sighting, "sighting", |this| -> (u16, Id) {
    (this.validator, this.id)
});

fn read(
    network: &Network,
    validator: u16,
    cursor: Cursor,
) -> BoxFuture<'_, (u16, Result<LogPage, CallError>)> {
    let once = move || async move {
        let api = network.validator(validator);
        let page = api.read_log(cursor).await?;
        network
            .keep_up(api, page.network_version)
            .await
            .map(|()| page)
    };
    Box::pin(async move { (validator, network.patiently(once).await) })
}

/// Reads until a quorum of logs has ended, and the others for at least `grace` more. Without a
/// quorum it fails, but keeps what it has read.
pub(crate) async fn follow_logs<F>(
    network: &Network,
    vault: &Vault,
    grace: Duration,
    mut wanted: F,
) -> Result<Vec<Fault>>
where
    F: FnMut(&LogEntry) -> bool + Send + 'static,
{
    let network = &network.isolated()?;
    let mut saved =
        vault
            .read(|store| store.get(&()))?
            .unwrap_or(Cursors(vec![Cursor::default(); network.file().size()]));
    let (mut cursors, mut found) = (saved.clone(), Vec::new());
    let mut save = |cursors: &Cursors, found: &mut Vec<Sighting>| {
        if *cursors == saved && found.is_empty() {
            return Ok(());
        }
        saved = cursors.clone();
        vault.write(|store| {
            found
                .drain(..)
                .try_for_each(|sighting| store.put(&sighting))
                .and_then(|()| store.put(cursors))
        })
    };

    let mut calls = Calls(
        (0..)
            .zip(&cursors.0)
            .map(|(validator, cursor)| read(network, validator, *cursor))
            .collect(),
    );
    let (started, mut deadline, mut outcomes, mut pages) =
        (Instant::now(), None::<Instant>, Outcomes::new(), 0);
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
                    calls.0.push(read(network, validator, next));
                } else {
                    outcomes.insert(validator, Ok(()));
                }
                if !entries.is_empty() {
                    (entries, wanted) = blocking(move || {
                        entries.retain(&mut wanted);
                        Ok((entries, wanted))
                    })
                    .await?;
                }
                found.extend(entries.into_iter().map(|entry| Sighting {
                    validator,
                    id: entry.submission.request.body.id(network.id()),
                    entry,
                }));
                cursors.0[usize::from(validator)] = next;
                pages += 1;
                if pages % PAGES_PER_SAVE == 0 {
                    save(&cursors, &mut found)?;
                }
            }
        }
        // Once an honest log has ended, the others get a bounded time, so that an endless one ends
        // too.
        let ended = outcomes.values().flatten().count();
        let patience =
            if ended >= network.file().quorum() || outcomes.len() - ended > network.tolerance() {
                grace.max(started.elapsed() / 4)
            } else if ended > network.tolerance() {
                network.settings().timeout.max(4 * started.elapsed())
            } else {
                continue;
            };
        deadline = deadline
            .into_iter()
            .chain([Instant::now() + patience])
            .min();
    }
    save(&cursors, &mut found)?;
    network.expect_quorum(&outcomes)?;
    Ok(network.faults(&outcomes))
}

/// Hands each filed sighting to `digest`, oldest first, and forgets it in the same transaction.
pub(crate) fn digest_sightings(
    vault: &Vault,
    mut digest: impl FnMut(&Transaction, Sighting) -> Result<()>,
) -> Result<()> {
    let next = |store: &Transaction| store.page::<Sighting>(0, 0, 64);
    while !vault.read(next)?.is_empty() {
        vault.write(|store| {
            next(store)?.into_iter().try_for_each(|(_, sighting)| {
                store.delete::<Sighting>(&sighting.key())?;
                digest(store, sighting)
            })
        })?;
    }
    Ok(())
}
