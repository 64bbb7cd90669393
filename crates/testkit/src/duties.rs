//! The background work of an in-process validator: following its peers, inheriting, keeping its
//! log, and recovering.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::Era;
use paxpay_sdk::{Result, Transport};
use paxpay_server::{CatchUpTiming, Peer, RolledBack, recover};

use crate::{Member, internal};

/// How much of the work that involves its peers a member does.
#[derive(Clone, Copy)]
pub enum Diligence {
    /// The member neither follows its peers nor asks them anything.
    Alone,
    /// The member follows its peers' logs, but does not ask them how far they have read its own. A
    /// liar would hear its own lies back, and take them for a rollback.
    Unchecked,
    /// The member does all that a validator process does.
    Full,
}

fn connect(wire: &dyn Transport, seats: impl Iterator<Item = u16>) -> Result<Vec<Peer>> {
    seats
        .map(|seat| Ok((seat, wire.connect(seat.into())?)))
        .collect()
}

impl Member {
    fn peers(&self, wire: &dyn Transport) -> Result<Vec<Peer>> {
        connect(wire, self.era().seats().filter(|seat| *seat != self.seat()))
    }

    /// Runs the member's background work on its current server: taking over from any former
    /// committee, following its peers, and looking after its log. This ends once the peers show a
    /// rollback, or if `wire` cannot connect to one of them.
    pub async fn do_duties(
        &self,
        wire: &dyn Transport,
        timing: CatchUpTiming,
        diligence: Diligence,
    ) -> Result<RolledBack> {
        let server = self.server();
        let (followed, asked) = match diligence {
            Diligence::Alone => (Vec::new(), Vec::new()),
            Diligence::Unchecked => (self.peers(wire)?, Vec::new()),
            Diligence::Full => (self.peers(wire)?, self.peers(wire)?),
        };
        let former = server.network().era_before(self.era());
        let former = connect(wire, former.into_iter().flat_map(Era::seats))?;
        let work = async {
            let (_, (), never) = futures::join!(
                server.follow_peers(followed, timing),
                server.inherit(former, timing),
                server.keep_log(Arc::new(|_| Ok(())), timing),
            );
            never
        };
        tokio::select! {
            biased;
            found = server.watch_for_rollback(asked, timing) => Ok(found),
            never = work => match never {},
        }
    }

    /// Recovers the member's store from the peers that `wire` reaches, and restarts the member. The
    /// peers with the `needed` seats are asked again until they have been read. The member's duties
    /// must be started afterwards.
    pub async fn recover_from(&self, wire: &dyn Transport, needed: &[u16]) -> Result<()> {
        let (recovery, mut unread) = (Arc::new(self.begin_recovery()?), self.peers(wire)?);
        while unread.iter().any(|(seat, _)| needed.contains(seat)) {
            for (seat, outcome) in recover(
                &recovery,
                &unread,
                Some(self.node.clone()),
                crate::schedule::current(),
            )
            .await
            {
                unread.retain(|(other, _)| {
                    *other != seat || outcome.is_err() && needed.contains(other)
                });
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let recovery =
            Arc::into_inner(recovery).ok_or_else(|| internal("the recovery is still at work"))?;
        recovery.finish().map_err(internal)?;
        self.restart_awaiting_peers()
    }
}
