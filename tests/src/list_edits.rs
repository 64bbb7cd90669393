//! Edits of a list whose leaves keep their places, as validators, wallets and registers take them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use paxpay_protocol::{Bytes, CircuitKeys, PolicyDifference, PolicyHeader, Version};
use paxpay_rpc::{Link, v2};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Change, ErrorKind, Regulator, Wallet};
use paxpay_testkit::{Behaviour, Devnet, Message, Tap, dev_keys};

use crate::running::{Live, blueprint};
use crate::support::*;

/// With this many entries, the whole list takes two calls to fetch.
const LISTED: usize = 4200;

/// A network without catch-up that has a long list, and two wallets that have stored the list.
async fn with_long_list() -> (Devnet, Wallet, Wallet) {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let listed = strangers(net.network(), LISTED);
    net.regulator()
        .unwrap()
        .add_sanctions(&listed)
        .await
        .unwrap();
    assert_eq!(synced(&alice).await, "100.00");
    assert_eq!(synced(&bob).await, "0.00");
    (net, alice, bob)
}

async fn held(validator: &dyn Link) -> PolicyHeader {
    validator.status().await.unwrap().policy
}

async fn sanction_a_stranger(net: &Devnet) {
    let listed = [stranger(net.network())];
    net.regulator()
        .unwrap()
        .add_sanctions(&listed)
        .await
        .unwrap();
}

/// How many calls a fresh process of `wallet` makes to get the latest policy, beyond the survey.
async fn calls_for_policy(net: &Devnet, wallet: &Wallet) -> usize {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let tap = Tap::new(net.transport(), move |_, message| {
        let is_call = matches!(message, Message::OtherRequest);
        counted.fetch_add(is_call.into(), Ordering::Relaxed);
        async { Ok(()) }
    });
    let wallet = reopened(wallet, net.settings().transport(tap)).await;
    wallet.sync().await.unwrap();
    let with_download = calls.swap(0, Ordering::Relaxed);
    wallet.sync().await.unwrap();
    with_download - calls.load(Ordering::Relaxed)
}

#[tokio::test]
async fn list_edits_reach_a_stored_wallet_as_one_difference_across_restarts() {
    let (net, alice, bob) = with_long_list().await;
    let regulator = net.regulator().unwrap();
    regulator.add_sanctions(&[bob.address()]).await.unwrap();
    for member in net.members() {
        member.restart().unwrap();
    }
    let key = net.folder().join("regulator.key");
    let fresh = Regulator::open(net.network(), key).await.unwrap();
    let view = fresh.add_sanctions(&strangers(net.network(), 3)).await;
    assert_eq!(view.unwrap().entries as usize, LISTED + 4);

    assert_eq!(calls_for_policy(&net, &alice).await, 1);
    let alice = reopened(&alice, net.settings()).await;
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
    regulator.remove_sanctions(&[bob.address()]).await.unwrap();
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(synced(&bob).await, "1.00");
    assert_eq!(
        regulator
            .policy_diff(Some(1), None)
            .await
            .unwrap()
            .entries
            .len(),
        3
    );
}

#[tokio::test]
async fn list_edits_are_fetched_from_another_validator_if_one_serves_a_bad_difference() {
    let (net, alice, bob) = with_long_list().await;
    net.regulator()
        .unwrap()
        .add_sanctions(&[bob.address()])
        .await
        .unwrap();
    behave(&net, 0..4, Behaviour::CutDifferences);
    failure(alice.sync().await, ErrorKind::Unavailable);
    behave(&net, [3], Behaviour::Honest);
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
}

#[tokio::test]
async fn list_edits_too_large_for_a_difference_travel_whole() {
    let (net, alice, bob) = with_long_list().await;
    let base = held(&*net.members()[0]).await.terms.list_hash;
    let kept = strangers(net.network(), 2);
    let view = net.regulator().unwrap().replace_sanctions(&kept).await;
    assert_eq!(view.unwrap().entries, 2);
    for member in net.members() {
        member.restart().unwrap();
        assert_eq!(member.policy_difference(base).await.unwrap(), None);
    }
    // One call asks for the difference in vain, and one fetches the list.
    assert_eq!(calls_for_policy(&net, &alice).await, 2);
    pay(&reopened(&alice, net.settings()).await, to(&bob, "1")).await;
    assert_eq!(net.regulator().unwrap().policy().await.unwrap().1.len(), 2);
}

#[tokio::test]
async fn list_edits_that_a_validator_missed_come_from_a_peer_or_whole_from_the_regulator() {
    let (net, ..) = with_long_list().await;
    let (peer, laggard) = (&net.members()[0], &net.members()[3]);
    let first = held(&**laggard).await;
    behave(&net, [3], Behaviour::Down);
    sanction_a_stranger(&net).await;
    let second = held(&**peer).await;
    sanction_a_stranger(&net).await;
    behave(&net, [3], Behaviour::Honest);

    let last_step = peer.policy_difference(second.terms.list_hash).await;
    let last_step = last_step.unwrap().unwrap();
    assert!(!laggard.publish_difference(last_step.clone()).await.unwrap());
    let relabelled = PolicyDifference {
        base: first.terms.list_hash,
        ..last_step
    };
    refusal(laggard.publish_difference(relabelled).await);
    assert_eq!(held(&**laggard).await, first);
    assert_eq!(peer.policy_difference(Bytes([7; 32])).await.unwrap(), None);

    let latest = held(&**peer).await;
    laggard
        .server()
        .take_policy_of(&**peer, latest.terms.epoch)
        .await
        .unwrap();
    assert_eq!(held(&**laggard).await, latest);

    behave(&net, [3], Behaviour::Down);
    sanction_a_stranger(&net).await;
    behave(&net, [3], Behaviour::Honest);
    behave(&net, [2], Behaviour::Down);
    sanction_a_stranger(&net).await;
    assert_eq!(held(&**laggard).await, held(&**peer).await);
}

#[tokio::test]
async fn list_edits_cross_grpc_and_survive_a_killed_validator() {
    let mut live = Live::with(&blueprint(true, 1), &["standard"]).await;
    let (network, key) = (live.network.clone(), live.shell.path("net/regulator.key"));
    let regulator = Regulator::open(&network, key).await.unwrap();
    regulator
        .add_sanctions(&strangers(&network, 600))
        .await
        .unwrap();
    let page = live.client(0).policy_page(0).await.unwrap();
    let before = page.verify(network.file()).unwrap();
    let base = before.list.placed().unwrap();
    regulator
        .add_sanctions(&strangers(&network, 2))
        .await
        .unwrap();
    live.cluster.kill(0).await.unwrap();
    live.cluster.restart(0).await.unwrap();

    let difference = live.client(0).policy_difference(base.hash()).await;
    let difference = difference.unwrap().unwrap();
    assert!(difference.leaves.len() <= 4);
    assert_eq!(difference.verify(base, network.file()).unwrap().len(), 602);
    assert!(
        live.client(0)
            .publish_difference(difference.clone())
            .await
            .unwrap()
    );

    let spoiled = |cause: &str, spoil: fn(&mut v2::PolicyDifference)| {
        let mut message = v2::PolicyDifference::from(difference.clone());
        spoil(&mut message);
        let said = PolicyDifference::try_from(message).unwrap_err().to_string();
        assert!(said.contains(cause), "{said}");
    };
    spoiled("one place for each leaf", |message| message.places.clear());
    spoiled("in rising order", |message| message.places.fill(0));
    spoiled("modulus", |message| message.leaves[0].middle.fill(0xff));
    spoiled("the limit is 2048", |message| {
        message.leaves.resize(2049, Default::default())
    });
}

#[tokio::test]
async fn list_edits_keep_places_only_once_the_policy_admits_nothing_below_relation_3() {
    let net = scripted_devnet_under(Version::SECOND).await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    regulator.add_sanctions(&[bob.address()]).await.unwrap();
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
    let member = &net.members()[0];
    let page = v2::PolicyPage::from(member.policy_page(0).await.unwrap());
    assert_eq!((page.entries.len(), page.leaves.len()), (1, 0));

    let blueprint = Blueprint::of(net.network().file()).for_relation(3);
    let keys = dev_keys::keys(&blueprint, &blueprint.circuits(), &net.settings()).unwrap();
    publish(
        &net,
        [Change::AddCircuits(
            CircuitKeys::list_to_text(&keys).unwrap(),
        )],
    )
    .await;
    regulator.renew_policy().await.unwrap();
    let page = v2::PolicyPage::from(member.policy_page(0).await.unwrap());
    assert_eq!((page.entries.len(), page.leaves.len()), (0, 3));
    alice.sync().await.unwrap();

    sanction_a_stranger(&net).await;
    let alice = reopened(&alice, net.settings()).await;
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
    let since_first = regulator.policy_diff(Some(1), None).await.unwrap();
    assert_eq!(since_first.entries.len(), 1);
}
