//! What an in-process validator does by itself.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::OptionFuture;
use paxpay_protocol::live::Era;
use paxpay_sdk::{Result, Transport};
use paxpay_server::CatchUpTiming;
use paxpay_server::live::Peer;

use crate::Member;

fn connect(wire: &dyn Transport, seats: impl Iterator<Item = u16>) -> Result<Vec<Peer>> {
    seats
        .map(|seat| Ok((seat, wire.connect(seat.into())?)))
        .collect()
}

impl Member {
    /// Takes over from any former committee and looks after its log, as its present server. With
    /// `catches_up` it also follows its peers. It ends only if `wire` lacks one of them.
    pub(crate) async fn do_duties(
        &self,
        wire: &dyn Transport,
        timing: CatchUpTiming,
        catches_up: bool,
    ) -> Result<()> {
        let server = self.server();
        let peers = connect(wire, self.era().seats().filter(|seat| *seat != self.seat()))?;
        let former = server.network().era_before(self.era());
        let former = connect(wire, former.into_iter().flat_map(Era::seats))?;
        futures::join!(
            OptionFuture::from(catches_up.then_some(server.follow_peers(peers, timing).map(drop))),
            server.inherit(former, timing),
            server.keep_log(Arc::new(|_| Ok(())), timing),
        );
        Ok(())
    }
}
