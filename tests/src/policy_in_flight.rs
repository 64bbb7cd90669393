//! A policy that changes while a transfer is half signed.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Shape, WaiverRequest};
use paxpay_sdk::{ErrorKind, Id, Status, Wallet};
use paxpay_testkit::{Behaviour, Devnet, Factory};

use crate::running::{Live, REGULATOR};
use crate::support::*;

/// Alice pays Bob 30, of which only `reached` validators hear. Then the limit falls to `limit`.
async fn interrupted(reached: usize, limit: &str) -> (Devnet, Wallet, Wallet, Id) {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, reached..4, Behaviour::IgnoreSubmissions);
    let sent = alice.pay(to(&bob, "30").key("rent")).await.unwrap();
    assert_eq!(sent.status, Status::Pending);
    behave(&net, 0..4, Behaviour::Honest);
    behave(&net, [3], Behaviour::Down);
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount(limit)), None)
        .await
        .unwrap();
    behave(&net, [3], Behaviour::Honest);
    (net, alice, bob, sent.id)
}

async fn status_after_sync(wallet: &Wallet, id: Id) -> Status {
    wallet.sync().await.unwrap();
    wallet.status(id).unwrap().status
}

#[tokio::test]
async fn v5_one_that_still_complies_is_proved_again_under_the_same_id() {
    let (net, alice, bob, id) = interrupted(1, "30").await;
    let held = net.regulator().unwrap().policy_status().await.unwrap();
    assert_eq!(
        held.iter()
            .map(|(policy, holders)| (policy.epoch, policy.in_force, holders.len()))
            .collect::<Vec<_>>(),
        [(1, true, 3), (0, false, 1)]
    );
    behave(&net, [1], Behaviour::Down);
    assert_eq!(status_after_sync(&alice, id).await, Status::Confirmed);
    assert_eq!(synced(&bob).await, "30.00");
}

#[tokio::test]
async fn v5_one_that_nobody_locked_is_dropped_but_only_on_every_validators_word() {
    let (net, alice, bob, id) = interrupted(0, "29").await;
    behave(&net, [3], Behaviour::Down);
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    behave(&net, [3], Behaviour::Honest);
    net.regulator()
        .unwrap()
        .set_limits(1, Some(amount("1")), None)
        .await
        .unwrap();
    assert_eq!(status_after_sync(&alice, id).await, Status::Dropped);
    assert_eq!(synced(&alice).await, "100.00");
    pay(&alice, to(&bob, "29").key("rent")).await;
}

#[tokio::test]
async fn v5_one_that_was_locked_is_held_until_a_waiver_finishes_it() {
    let (net, alice, bob, id) = interrupted(1, "29").await;
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::EarlierTransfer);

    let regulator = net.regulator().unwrap();
    let review = regulator
        .check_waiver(&alice.waiver_request(id).unwrap())
        .await
        .unwrap();
    assert_eq!(
        (review.id, &review.sender, &review.payments[..]),
        (
            id,
            &alice.address().to_string(),
            &[(bob.address().to_string(), amount("30"))][..]
        )
    );
    assert_eq!(
        alice
            .resume(id, Some(&regulator.waive(&review).unwrap()))
            .await
            .unwrap()
            .status,
        Status::Confirmed
    );
    assert_eq!(synced(&bob).await, "30.00");
    pay(&alice, to(&bob, "1")).await;
}

#[tokio::test]
async fn v5_a_held_transfer_finishes_by_itself_when_the_policy_allows_it_again() {
    let (net, alice, _, id) = interrupted(1, "29").await;
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("30")), None)
        .await
        .unwrap();
    assert_eq!(status_after_sync(&alice, id).await, Status::Confirmed);
}

#[tokio::test]
async fn m9_the_review_asks_the_validators_whether_it_is_held_and_who_is_sanctioned() {
    let (net, alice, bob, id) = interrupted(1, "29").await;
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    let (regulator, request) = (net.regulator().unwrap(), alice.waiver_request(id).unwrap());
    regulator.add_sanctions(&[bob.address()]).await.unwrap();
    // The first validator signed it at once, and the last, which had missed the new limit, at the
    // sync.
    let review = regulator.check_waiver(&request).await.unwrap();
    let findings = review.findings.clone().unwrap();
    assert!(
        review.held == Some(true) && findings.contains("2 of 4"),
        "{findings}"
    );
    assert!(findings.contains(&format!("{} is sanctioned", bob.address())));

    behave(&net, [0, 3], Behaviour::Down);
    failure(
        regulator.check_waiver(&request).await,
        ErrorKind::Unavailable,
    );
    behave(&net, [0, 3], Behaviour::Honest);
    alice
        .resume(id, Some(&regulator.waive(&review).unwrap()))
        .await
        .unwrap();
    let late = regulator.check_waiver(&request).await.unwrap();
    assert!(failure(regulator.waive(&late), ErrorKind::InvalidInput).contains("final"));
}

#[tokio::test]
async fn m9_a_transfer_that_was_never_sent_gets_no_waiver_unasked() {
    let live = Live::start(true, 1).await;
    let factory = Factory::newest(live.network.file());
    let (draft, _) = factory.witness(&factory.plan(Shape::Standard)).unwrap();
    std::fs::write(
        live.shell.path("request"),
        WaiverRequest::new(&draft).to_text(live.network.id()),
    )
    .unwrap();
    let error = live
        .shell
        .error(&format!("{REGULATOR} waive request --out waiver"))
        .await;
    assert!(
        error["message"].as_str().unwrap().contains("not held")
            && !live.shell.path("waiver").exists()
    );
    assert!(whole_log(&*live.client(0)).await.is_empty());
    live.shell
        .run(&format!(
            "{REGULATOR} waive request --out waiver --unchecked"
        ))
        .await;
    assert!(live.shell.path("waiver").exists());
}
