//! What an in-process validator does by itself.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::Era;
use paxpay_sdk::{Result, Transport};
use paxpay_server::{CatchUpTiming, Peer, RolledBack, recover};

use crate::{Member, internal};

/// How much a member has to do with its peers.
#[derive(Clone, Copy)]
pub(crate) enum Diligence {
    /// Nothing.
    Alone,
    /// It follows them. It does not ask where they have left its log, since a liar would hear its own lies.
    #[cfg(feature = "simulation")]
    Unchecked,
    /// All that a validator process does.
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

    /// Takes over from any former committee and looks after its log, as its present server. It ends once its
    /// peers show a rollback, or if `wire` lacks one of them.
    pub(crate) async fn do_duties(
        &self,
        wire: &dyn Transport,
        timing: CatchUpTiming,
        diligence: Diligence,
    ) -> Result<RolledBack> {
        let server = self.server();
        let (followed, asked) = match diligence {
            Diligence::Alone => (Vec::new(), Vec::new()),
            #[cfg(feature = "simulation")]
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

    /// Recovers its store from the peers that `wire` reaches, and restarts. It asks again until those with
    /// the `needed` seats have been read. Its duties must be started afterwards.
    pub async fn recover_from(&self, wire: &dyn Transport, needed: &[u16]) -> Result<()> {
        let (recovery, mut unread) = (Arc::new(self.begin_recovery()?), self.peers(wire)?);
        while unread.iter().any(|(seat, _)| needed.contains(seat)) {
            for (seat, outcome) in recover(&recovery, &unread, crate::schedule::current()).await {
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
