//! No confirmed payment is lost with a store, and no store that has lost locks signs.

mod certificates;
mod in_turn;
mod lost_segments;
mod processes;
mod rollbacks;

use paxpay_protocol::Completeness;
use paxpay_rpc::Link;
use paxpay_testkit::{Devnet, Disk, Member};

use crate::support::eventually;

/// Waits until `reader` has read all of the log of `member`, and holds its latest head.
async fn until_read(reader: &Member, member: &Member) {
    let (seat, own) = (member.seat(), member.validator());
    eventually(async || {
        let reader = reader.validator();
        reader.peer_cursor(seat) == own.log_end()
            && reader.peer_head(seat).unwrap() == own.head().ok()
    })
    .await;
}

async fn until_whole(member: &Member) {
    eventually(async || member.validator().completeness() == Ok(Completeness::Whole)).await;
}

/// Empties the store of the first validator, and recovers it from these peers. No duty runs afterwards.
async fn wipe_and_recover(net: &Devnet, peers: &[u16]) {
    let member = &net.members()[0];
    member.replace_store(Disk::default());
    member.recover_from(&*net.transport(), peers).await.unwrap();
    assert_eq!(member.status().await.unwrap().log_length, 0);
}
