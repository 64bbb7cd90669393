//! Exchanges heads and cursors with the peers, so that each validator finds out if its store has
//! been rolled back.

use std::time::Duration;

use futures::future::join_all;
use paxpay_protocol::{Cursor, Head, Heads};
use paxpay_rpc::{CallError, Link};
use paxpay_validator::{Failure, Validator};
use tokio::time::sleep;

use crate::lanes::in_time;
use crate::progress::{CatchUpTiming, RolledBack};
use crate::server::{Peer, Server};

impl Server {
    fn stop_for_rollback<T>(&self) -> Result<T, CallError> {
        _ = self.rollback.found.set(RolledBack);
        Err(CallError::Unavailable(RolledBack.to_string()))
    }

    /// Answers a peer that shows this validator a head.
    pub(crate) async fn answer_heads(
        &self,
        caller: u16,
        shown: Option<Head>,
    ) -> Result<Heads, CallError> {
        let answer = move |validator: &Validator| {
            if shown.map_or(Ok(false), |head| validator.is_rolled_back_from(&head))? {
                return Ok::<_, Failure>(None);
            }
            Ok(Some(Heads {
                own: validator.head()?,
                callers: validator.peer_head(caller)?,
                completeness: validator.completeness()?,
            }))
        };
        // Anyone can show an old head, whose last entry would then be read from the archive.
        let last = shown.map_or(u64::MAX, |head| head.extent.length.wrapping_sub(1));
        let is_archived = move |validator: &Validator| validator.is_archived(last);
        let lane = match self.validator.has_archive()
            && self.blocking(&self.lanes.lookups, is_archived).await?
        {
            true => &self.lanes.archive,
            false => &self.lanes.lookups,
        };
        let heads = self.blocking(lane, answer).await?;
        heads.map_or_else(|| self.stop_for_rollback(), Ok)
    }

    /// Shows a peer the last head that it gave, and stores its new one. Also checks the head that
    /// the peer holds of this validator, and stops the server if that proves a rollback.
    pub(crate) async fn exchange_heads_with(
        &self,
        peer: u16,
        api: &dyn Link,
    ) -> Result<Option<Heads>, CallError> {
        let shown = self
            .own_work(move |validator| validator.peer_head(peer))
            .await?;
        let Some(heads) = in_time(api.exchange_heads(self.validator.index(), shown)).await? else {
            return Ok(None);
        };
        let check = move |validator: &Validator| {
            if heads
                .callers
                .map_or(Ok(false), |head| validator.is_rolled_back_from(&head))?
            {
                return Ok(false);
            }
            validator
                .keep_peer_head(peer, shown, heads.own)
                .map(|()| true)
        };
        match self.own_work(check).await? {
            true => Ok(Some(heads)),
            false => self.stop_for_rollback(),
        }
    }

    /// While the validator awaits its peers, refuses a reader whose cursor may be evidence of a
    /// rollback. If served, the reader would be sent to the log's start, and would forget that
    /// cursor before this validator has asked for it.
    pub(crate) async fn spare_evidence(&self, cursor: Cursor) -> Result<(), CallError> {
        let is_evidence = move |validator: &Validator| validator.lacks_entries_before(cursor);
        if self.validator.awaits_peers() && self.blocking(&self.lanes.lookups, is_evidence).await? {
            return Err(CallError::Unavailable(Failure::AwaitingPeers.to_string()));
        }
        Ok(())
    }

    /// How far a peer has read this validator's log.
    async fn cursor_held_by(&self, api: &dyn Link, keeps_heads: bool) -> Result<Cursor, CallError> {
        let followed = match in_time(api.status()).await {
            Ok(status) => status.followed,
            // An heir gives no status, and reads no peer, until it has taken over.
            Err(_) if keeps_heads && self.validator.former_era().is_some() => Vec::new(),
            Err(error) => return Err(error),
        };
        let place = self.validator.era().place_of(self.validator.index());
        Ok(place
            .and_then(|place| followed.get(place).copied())
            .unwrap_or_default())
    }

    /// Asks one peer for evidence of a rollback. The validator may sign once enough peers have
    /// answered to make a quorum with it, and no rollback has been found.
    async fn hear(&self, (peer, api): &Peer) -> Result<(), CallError> {
        let (era, check) = (self.validator.era(), &self.rollback);
        let heads = self.exchange_heads_with(*peer, &**api).await?;
        // The cursor is checked as well as the head. A peer that has just been upgraded to keep
        // heads may hold none from before the rollback.
        let cursor = self.cursor_held_by(&**api, heads.is_some()).await?;
        if self
            .own_work(move |validator| validator.lacks_entries_before(cursor))
            .await?
        {
            check.ahead.lock().insert(*peer);
        }
        if check.ahead.lock().len() > era.tolerance() {
            // The server stops even if the store cannot be marked. The next start then finds the
            // rollback again.
            drop(self.own_work(Validator::demand_recovery).await);
            return self.stop_for_rollback();
        }
        let mut answered = check.answered.lock();
        answered.insert(*peer);
        if answered.len() + 1 >= era.quorum()
            && !check.found.initialized()
            && self.validator.awaits_peers()
        {
            self.validator.stop_awaiting_peers();
            tracing::info!("enough peers have vouched for its store");
        }
        Ok(())
    }

    /// Asks each peer, until it has answered, whether the store has lost anything. A validator that
    /// awaits its peers begins to sign once enough have answered. The future ends only if a
    /// rollback is found, whether here or in any other exchange of heads.
    pub async fn watch_for_rollback(&self, peers: Vec<Peer>, timing: CatchUpTiming) -> RolledBack {
        let ask_until_heard = async |peer: &Peer| {
            while !self.rollback.answered.lock().contains(&peer.0) {
                let pause = match self.hear(peer).await {
                    Ok(()) => Duration::ZERO,
                    Err(error) if !error.is_transient() => timing.penalty,
                    Err(_) if self.validator.awaits_peers() => timing.poll / 5,
                    Err(_) => timing.poll * 4,
                };
                sleep(pause).await;
            }
        };
        let ask_all = async {
            join_all(peers.iter().map(ask_until_heard)).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            found = self.rollback.found.wait() => *found,
            never = ask_all => never,
        }
    }
}
