//! A waiver lets a transfer past every limit, so the regulator must know that the transfer is held.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Shape, WaiverRequest};
use paxpay_rpc::Link;
use paxpay_sdk::{Address, ErrorKind};
use paxpay_testkit::{Behaviour, Devnet, Factory};

use crate::support::*;

async fn limit_to(net: &Devnet, limit: &str) {
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount(limit)), None)
        .await
        .unwrap();
}

/// The request to waive a payment of 3 that the first `signers` have signed, and its sender.
async fn signed_by(net: &Devnet, signers: usize) -> (String, Address) {
    let (factory, network) = (Factory::newest(net.network().file()), net.network().id());
    let (draft, submission) = factory.submission(&factory.plan(Shape::Standard)).unwrap();
    for member in &net.members()[..signers] {
        member.submit(submission.clone()).await.unwrap();
    }
    (
        WaiverRequest::new(&draft).to_text(network),
        factory.key.viewing_key().address(network),
    )
}

async fn is_waived(net: &Devnet, request: &str) -> bool {
    let regulator = net.regulator().unwrap();
    regulator
        .waive(&regulator.check_waiver(request).await.unwrap())
        .is_ok()
}

#[tokio::test]
async fn m13_one_signature_counts_only_if_the_policy_just_before_allowed_the_transfer() {
    let net = scripted_devnet().await;
    let [by_none, by_one, by_two] = [
        signed_by(&net, 0).await.0,
        signed_by(&net, 1).await.0,
        signed_by(&net, 2).await.0,
    ];
    let outcomes = async || {
        [
            is_waived(&net, &by_none).await,
            is_waived(&net, &by_one).await,
            is_waived(&net, &by_two).await,
        ]
    };
    limit_to(&net, "2").await;
    assert_eq!(outcomes().await, [false, true, true]);
    behave(&net, [0], Behaviour::Down);
    assert!(!is_waived(&net, &by_one).await);
    behave(&net, [0], Behaviour::Honest);
    limit_to(&net, "1").await;
    assert_eq!(outcomes().await, [false, false, true]);

    let regulator = net.regulator().unwrap();
    regulator
        .waive_unchecked(&regulator.review_waiver(&by_one).unwrap())
        .unwrap();
}

#[tokio::test]
async fn m13_a_sanctioned_sender_gets_no_waiver_checked_or_not() {
    let net = scripted_devnet().await;
    let ((request, sender), regulator) = (signed_by(&net, 2).await, net.regulator().unwrap());
    regulator.add_sanctions(&[sender]).await.unwrap();
    let review = regulator.check_waiver(&request).await.unwrap();
    assert_eq!(review.held, Some(true));
    failure(regulator.waive(&review), ErrorKind::Sanctioned);
    failure(
        regulator.waive_unchecked(&regulator.review_waiver(&request).unwrap()),
        ErrorKind::Sanctioned,
    );
}

#[tokio::test]
async fn m13_a_retired_generation_gets_no_waiver_unasked() {
    let net = scripted_devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    let held = alice.pay(to(&bob, "3")).await.unwrap();
    behave(&net, 2..4, Behaviour::Honest);
    let account = regulator.account_at(alice.address()).await.unwrap().account;
    regulator.retire(&account.identity).await.unwrap();
    alice.sync().await.unwrap();
    let review = regulator
        .check_waiver(&alice.waiver_request(held.id).unwrap())
        .await
        .unwrap();
    assert_eq!(review.held, Some(true));
    assert!(failure(regulator.waive(&review), ErrorKind::InvalidInput).contains("is retired"));
}
