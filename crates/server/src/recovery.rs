//! Noticing that a store has been rolled back, and recovering one from the peers' logs.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use paxpay_protocol::live::{Cursor, LogPage, Phase};
use paxpay_rpc::CallError;
use paxpay_rpc::live::{Link, Scheduler, fetch_handover, fetch_policy};
use paxpay_validator::{Failure, Recovery, Validator};
use tokio::time::{Instant, timeout, timeout_at};

use crate::failures::{call_error, stopped};
use crate::server::Peer;

const ASK_TIMEOUT: Duration = Duration::from_secs(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether more peers than may lie have read further in this validator's log than its store goes.
/// `end` is asked for afterwards, since other replicas may be appending.
pub async fn is_rolled_back(validator: &Arc<Validator>, peers: &[Peer]) -> Result<bool, CallError> {
    let statuses = join_all(
        peers
            .iter()
            .map(|(_, api)| Scheduler::THREADS.outlast_overload(ASK_TIMEOUT, || api.status())),
    )
    .await;
    let for_store = validator.clone();
    let end = tokio::task::spawn_blocking(move || for_store.log_end())
        .await
        .map_err(stopped)?
        .map_err(|error| call_error(error.into()))?;
    let place = validator.era().place_of(validator.index());
    let cursors = statuses
        .into_iter()
        .flatten()
        .filter_map(|status| status.followed.get(place?).copied());
    let ahead = cursors
        .filter(|cursor| cursor.incarnation == end.incarnation && cursor.position > end.position);
    Ok(ahead.count() > validator.era().tolerance())
}

async fn apply(
    recovery: &Arc<Recovery>,
    work: impl FnOnce(&Recovery) -> Result<(), Failure> + Send + 'static,
) -> Result<(), CallError> {
    let recovery = recovery.clone();
    tokio::task::spawn_blocking(move || work(&recovery))
        .await
        .map_err(stopped)?
        .map_err(call_error)
}

async fn in_time<T>(call: impl Future<Output = Result<T, CallError>>) -> Result<T, CallError> {
    timeout(CALL_TIMEOUT, call)
        .await
        .map_err(|_| CallError::Unavailable("it timed out".into()))?
}

async fn read_peer(
    recovery: &Arc<Recovery>,
    api: &dyn Link,
    turn: &tokio::sync::Mutex<()>,
) -> Result<(), CallError> {
    let text = Scheduler::THREADS
        .outlast_overload(CALL_TIMEOUT, || api.network_file())
        .await?;
    apply(recovery, move |recovery| {
        recovery.validator().accept_network(&text)
    })
    .await?;
    if recovery.validator().former_era().is_some() {
        let report = Scheduler::THREADS.outlast_overload(CALL_TIMEOUT, || fetch_handover(api));
        if report
            .await?
            .is_none_or(|report| report.phase != Phase::Closed)
        {
            let cause =
                "it has not closed its handover, so its log may lack locks that it has inherited";
            return Err(CallError::Unavailable(cause.into()));
        }
    }
    let mut cursor = Cursor::default();
    loop {
        let LogPage {
            entries,
            next,
            more,
            ..
        } = Scheduler::THREADS
            .outlast_overload(CALL_TIMEOUT, || api.read_log(cursor))
            .await?;
        let batch: Vec<_> = entries.into_iter().map(|entry| entry.submission).collect();
        let goes_on = more && !batch.is_empty();
        // In turn, so that a request in every peer's log is verified once.
        let _turn = turn.lock().await;
        apply(recovery, move |recovery| {
            recovery.lock_logged(&batch, &mut rand::thread_rng())
        })
        .await?;
        if !goes_on {
            break;
        }
        cursor = next;
    }
    let policy = in_time(fetch_policy(
        api,
        recovery.validator().network(),
        Scheduler::THREADS,
    ))
    .await?;
    apply(recovery, move |recovery| recovery.take_policy(&policy)).await
}

/// Locks every request in the peers' logs, and says how reading each one ended. The caller decides
/// whether that is enough to [`Recovery::finish`].
pub async fn recover(
    recovery: &Arc<Recovery>,
    peers: &[Peer],
) -> Vec<(u16, Result<(), CallError>)> {
    let (era, turn, started) = (
        recovery.validator().era(),
        tokio::sync::Mutex::new(()),
        Instant::now(),
    );
    let turn = &turn;
    let mut reading: FuturesUnordered<_> = peers
        .iter()
        .map(|(peer, api)| async move { (*peer, read_peer(recovery, &**api, turn).await) })
        .collect();
    let (mut outcomes, mut deadline) = (Vec::new(), None);
    while let Some(outcome) = match deadline {
        Some(deadline) => timeout_at(deadline, reading.next()).await.unwrap_or(None),
        None => reading.next().await,
    } {
        outcomes.push(outcome);
        // Once an honest log has ended the others get a bounded time, so that an endless one ends
        // too.
        if outcomes
            .iter()
            .filter(|(_, outcome)| outcome.is_ok())
            .count()
            > era.tolerance()
        {
            deadline.get_or_insert(Instant::now() + CALL_TIMEOUT.max(4 * started.elapsed()));
        }
    }
    let endless: Vec<_> = peers
        .iter()
        .map(|(peer, _)| *peer)
        .filter(|peer| outcomes.iter().all(|(ended, _)| ended != peer))
        .collect();
    outcomes.extend(
        endless
            .into_iter()
            .map(|peer| (peer, Err(CallError::bad_answer("its log did not end")))),
    );
    outcomes.sort_by_key(|(peer, _)| *peer);
    outcomes
}
