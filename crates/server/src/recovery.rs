//! Recovering a store from the peers' logs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use paxpay_chain::Node;
use paxpay_protocol::{Completeness, Cursor, Phase, Submission};
use paxpay_rpc::{CallError, Link, Scheduler, fetch_certificates, fetch_policy};
use paxpay_validator::{Failure, Recovery};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::chain_watch::ChainWatch;
use crate::lanes::{CALL_TIMEOUT, call_error, stopped};
use crate::server::Peer;

/// How long a peer that has not answered at all is waited for.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);

struct Recovering<'a> {
    recovery: &'a Arc<Recovery>,
    scheduler: Scheduler,
    /// Pages are taken in one at a time, so that a request in every peer's log is verified once.
    turn: Mutex<()>,
    chain: ChainWatch,
}

impl Recovering<'_> {
    async fn apply(
        &self,
        work: impl FnOnce(&Recovery) -> Result<(), Failure> + Send + 'static,
    ) -> Result<(), CallError> {
        let recovery = self.recovery.clone();
        let outcome = self.scheduler.offload(move || work(&recovery)).await;
        outcome.map_err(stopped)?.map_err(call_error)
    }

    /// Retries a call whose failure may pass, since reading a long log can outlast a connection.
    async fn patiently<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, CallError> {
        self.scheduler
            .retry(CALL_TIMEOUT, CallError::is_transient, call)
            .await
    }

    /// In a later committee, fails unless the peer has closed its handover. Only then does its log
    /// show all the locks that it has inherited.
    async fn expect_closed(&self, api: &dyn Link) -> Result<(), CallError> {
        if self.recovery.validator().former_era().is_none() {
            return Ok(());
        }
        match self.patiently(|| api.handover()).await?.phase {
            Phase::Closed => Ok(()),
            _ => Err(CallError::Unavailable(
                "it has not closed its handover, so its log may lack locks that it has inherited"
                    .into(),
            )),
        }
    }

    /// Gets the chain's word for the batch's deposits and refunds or, failing that, the peer's certificates.
    async fn back(&self, api: &dyn Link, batch: &mut [Submission]) -> Result<(), CallError> {
        let validator = self.recovery.validator();
        let Some(pool) = validator.pool() else {
            return Ok(());
        };
        let mut unbacked = Vec::new();
        for submission in batch {
            let body = &submission.request.body;
            if body.action.rests_on_chain() && submission.certificate.is_none() {
                unbacked.push((body.id(validator.network().id()), submission));
            }
        }
        let actions = unbacked
            .iter()
            .map(|(id, submission)| (*id, &submission.request.body.action));
        self.chain.ask(validator, actions.collect()).await;
        unbacked.retain(|(id, _)| !pool.backs(id));
        let ids: Vec<_> = unbacked.iter().map(|(id, _)| *id).collect();
        let mut certificates =
            BTreeMap::from_iter(self.patiently(|| fetch_certificates(api, &ids)).await?);
        certificates
            .retain(|_, certificate| certificate.era(validator.network()) == Some(validator.era()));
        for (id, submission) in unbacked {
            submission.certificate = certificates.get(&id).cloned();
        }
        Ok(())
    }

    async fn lock_all_in(&self, api: &dyn Link) -> Result<(), CallError> {
        let mut cursor = Cursor::default();
        loop {
            let page = self.patiently(|| api.read_log(cursor)).await?;
            let mut batch: Vec<_> = page
                .entries
                .into_iter()
                .map(|entry| entry.submission)
                .collect();
            self.back(api, &mut batch).await?;
            let goes_on = page.more && !batch.is_empty();
            let _turn = self.turn.lock().await;
            self.apply(move |recovery| recovery.lock_logged(&batch, &mut rand::thread_rng()))
                .await?;
            if !goes_on {
                return Ok(());
            }
            cursor = page.next;
        }
    }

    /// Takes one peer's network file, locks and policy, and the head that it holds of this
    /// validator. A peer that is itself rebuilding is read too, but then reported as failed, so
    /// that it does not count towards the recovery.
    async fn read_peer(&self, api: &dyn Link) -> Result<(), CallError> {
        let validator = self.recovery.validator();
        let text = self
            .scheduler
            .retry(FIRST_PATIENCE, CallError::is_transient, || {
                api.network_file()
            })
            .await?;
        self.apply(move |recovery| recovery.validator().accept_network(&text))
            .await?;
        self.expect_closed(api).await?;
        let heads = self
            .patiently(|| api.exchange_heads(validator.index(), None))
            .await?;
        if let Some(head) = heads.and_then(|heads| heads.callers) {
            self.apply(move |recovery| recovery.outrank(&head)).await?;
        }
        self.lock_all_in(api).await?;
        let policy = self
            .patiently(|| fetch_policy(api, validator.network(), self.scheduler))
            .await?;
        self.apply(move |recovery| recovery.take_policy(&policy))
            .await?;
        if heads.is_some_and(|heads| heads.completeness == Completeness::Rebuilding) {
            let cause = "it is rebuilding its own log, which may lack locks that it holds";
            return Err(CallError::Unavailable(cause.into()));
        }
        Ok(())
    }
}

/// Locks every request in the peers' logs, and returns how reading each peer ended. The caller
/// decides whether enough succeeded to call [`Recovery::finish`]. A pooled network needs the validator's chain `node`.
pub async fn recover(
    recovery: &Arc<Recovery>,
    peers: &[Peer],
    node: Option<Arc<dyn Node>>,
    scheduler: Scheduler,
) -> Vec<(u16, Result<(), CallError>)> {
    let (tolerance, started) = (recovery.validator().era().tolerance(), Instant::now());
    let recovering = &Recovering {
        recovery,
        scheduler,
        turn: Mutex::new(()),
        chain: ChainWatch::new(),
    };
    node.into_iter()
        .for_each(|node| recovering.chain.connect(recovery.validator(), node));
    let mut reading: FuturesUnordered<_> = peers
        .iter()
        .map(|(peer, api)| async move { (*peer, recovering.read_peer(&**api).await) })
        .collect();
    let (mut outcomes, mut deadline) = (Vec::new(), None);
    while let Some(outcome) = match deadline {
        Some(deadline) => timeout_at(deadline, reading.next()).await.unwrap_or(None),
        None => reading.next().await,
    } {
        outcomes.push(outcome);
        // Once more logs have ended than may be faulty, an honest one is among them. The rest then
        // get a bounded time, so that a faulty peer's endless log cannot stall the recovery.
        if outcomes
            .iter()
            .filter(|(_, outcome)| outcome.is_ok())
            .count()
            > tolerance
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
