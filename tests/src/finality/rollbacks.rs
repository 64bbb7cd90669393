//! The heads by which a rollback is found, in one process.

use paxpay_protocol::{Extent, Head};
use paxpay_rpc::Link;
use paxpay_testkit::{Behaviour, Devnet, Disk, Factory, Member};
use paxpay_validator::StoreState;

use super::{until_read, until_whole, wipe_and_recover};
use crate::support::*;

fn standing(member: &Member) -> StoreState {
    StoreState::of(&*member.store()).unwrap()
}

async fn sign_fresh(net: &Devnet, member: &Member, count: usize) {
    submit_all(
        member,
        &Factory::newest(net.network().file()).many(count).unwrap(),
    )
    .await;
}

fn put_back(member: &Member, copy: Disk) {
    member.replace_store(copy);
    member.restart().unwrap();
}

#[tokio::test]
async fn attack_28_no_liar_makes_a_validator_believe_that_it_was_rolled_back() {
    let net = scripted_devnet().await;
    let (member, liar) = (&net.members()[0], &net.members()[3]);
    let mut hoard = vec![member.validator().head().unwrap()];
    for _ in 0..2 {
        sign_fresh(&net, member, 2).await;
        hoard.push(member.validator().head().unwrap());
    }
    let beyond = Extent {
        length: 1000,
        ..hoard[2].extent
    };
    let forged = [
        Head {
            extent: beyond,
            ..hoard[2]
        },
        Head::new(beyond, &liar.key().signer(), net.network().id()),
    ];
    for head in forged {
        assert!(
            refusal(member.exchange_heads(3, Some(head)).await)
                .to_string()
                .contains("not signed")
        );
    }
    for head in &hoard {
        member.exchange_heads(3, Some(*head)).await.unwrap();
    }

    // No peer has read these heads, so the recovery outranks them by its time alone.
    for _ in 0..2 {
        wipe_and_recover(&net, &[1, 2]).await;
    }
    liar.behave(Behaviour::CryRollback);
    net.members()[2].behave(Behaviour::Down);
    net.start_catch_up();
    eventually(async || !member.status().await.unwrap().awaits_peers).await;
    for head in hoard {
        member.exchange_heads(3, Some(head)).await.unwrap();
    }
    sign_fresh(&net, member, 1).await;
    assert_eq!(standing(member), StoreState::Signing);
}

#[tokio::test]
async fn v23_a_peer_that_answers_late_finds_a_rollback_though_the_log_has_grown_again() {
    let net = scripted_devnet().await;
    let (member, late) = (&net.members()[0], &net.members()[3]);
    let copy = member.copy_store().unwrap();
    sign_fresh(&net, member, 2).await;
    late.validator()
        .keep_peer_head(0, None, member.validator().head().unwrap())
        .unwrap();

    late.behave(Behaviour::Down);
    put_back(member, copy);
    sign_fresh(&net, member, 3).await;
    assert_eq!(standing(member), StoreState::Signing);
    late.behave(Behaviour::Honest);
    net.start_catch_up();
    eventually(async || standing(member) == StoreState::Recovering).await;
    let fresh = Factory::newest(net.network().file())
        .many(1)
        .unwrap()
        .remove(0);
    assert!(member.submit(fresh).await.unwrap_err().is_transient());
}

#[tokio::test]
async fn v23_a_rollback_that_loses_only_a_policy_is_found() {
    let net = devnet().await;
    let member = &net.members()[0];
    until_whole(member).await;
    let copy = member.copy_store().unwrap();
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    eventually(async || member.status().await.unwrap().policy.terms.epoch == 1).await;
    until_read(&net.members()[1], member).await;
    put_back(member, copy);
    eventually(async || standing(member) == StoreState::Recovering).await;
}

#[tokio::test]
async fn a_validator_that_awaits_its_peers_gives_no_seal() {
    let net = scripted_devnet().await;
    let (member, file) = (&net.members()[0], net.appoint(4).unwrap());
    member.restart_awaiting_peers().unwrap();
    member.publish_network(file.text().into()).await.unwrap();
    assert_eq!(member.validator().seal(), Ok(None));
    net.start_catch_up();
    eventually(async || member.handover().await.unwrap().seal.is_some()).await;

    // Once it has given its seal, it gives it again with no peer left.
    member.restart_awaiting_peers().unwrap();
    assert!(member.validator().seal().unwrap().is_some());
}

#[tokio::test]
async fn v23_cursors_show_a_rollback_to_peers_whose_only_head_is_from_after_it() {
    let net = scripted_devnet().await;
    let member = &net.members()[0];
    let copy = member.copy_store().unwrap();
    sign_fresh(&net, member, 1).await;
    let end = member.validator().log_end().unwrap();
    put_back(member, copy);
    for peer in &net.members()[1..] {
        let peer = peer.validator();
        peer.collect_receipts(0, &[], end, &mut rand::thread_rng())
            .unwrap();
        peer.keep_peer_head(0, None, member.validator().head().unwrap())
            .unwrap();
    }
    member.restart_awaiting_peers().unwrap();
    net.start_catch_up();
    eventually(async || standing(member) == StoreState::Recovering).await;
}
