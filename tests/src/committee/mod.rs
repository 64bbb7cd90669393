//! Changes of committee. The offline steps' own tests are in `paxpay-founding`.

mod alerts;
mod guards;
mod landmarks;
mod next;
pub mod processes;
mod renewals;
mod updates;
mod wallets;

use std::ops::Range;
use std::sync::Arc;

use paxpay_protocol::{CheckedNetwork, Closing, HandoverReport};
use paxpay_rpc::{CallError, Link};
use paxpay_testkit::{Behaviour, Devnet, Member};

use crate::support::eventually;

fn members(net: &Devnet, seats: Range<usize>) -> Vec<Arc<Member>> {
    net.all_members()[seats].to_vec()
}

/// Makes the next committee, and lets it follow.
pub fn appoint(net: &Devnet, size: usize) -> Arc<CheckedNetwork> {
    let file = net.appoint(size).unwrap();
    net.start_duties(false);
    file
}

async fn report_of(member: &Member) -> HandoverReport {
    member.handover().await.unwrap()
}

/// Hands the file to each former validator that is up, and waits until all heirs serve.
pub async fn hand_over(net: &Devnet, file: &CheckedNetwork) {
    for member in net.all_members() {
        if member.era() == file.era() {
            eventually(async || member.status().await.is_ok()).await;
        } else {
            drop(member.publish_network(file.text().into()).await);
        }
    }
}

pub async fn close(file: &CheckedNetwork, heir: &Member, force: bool) -> Result<(), CallError> {
    let closing = Closing::new(force, &heir.key().signer(), file.id());
    heir.close_handover(closing).await.map(drop)
}

/// A whole change, after which the former validators are gone.
pub async fn change(net: &Devnet, size: usize) -> Arc<CheckedNetwork> {
    let file = appoint(net, size);
    hand_over(net, &file).await;
    for member in net.all_members() {
        if member.era() == file.era() {
            close(&file, &member, true).await.unwrap();
        } else {
            member.behave(Behaviour::Down);
        }
    }
    net.network().update(file.text()).unwrap();
    file
}
