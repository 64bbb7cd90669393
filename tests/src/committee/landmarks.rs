//! Where readers begin in the heirs' logs, when they have read only a quorum of the old ones.

use futures::StreamExt;
use paxpay_sdk::Wallet;
use paxpay_testkit::Factory;

use super::wallets::watched;
use super::*;
use crate::support::*;

/// More entries than a wallet reads again when it rounds its cursor down.
const STRANGERS: usize = 70;

/// Has `act` make a request that only the first three validators log, and buries that under other people's.
async fn buried<T>(net: &Devnet, payer: &Wallet, act: impl Future<Output = T>) -> T {
    behave(net, [3], Behaviour::IgnoreSubmissions);
    let outcome = act.await;
    payer.flush().await;
    behave(net, [3], Behaviour::Honest);
    let strangers = Factory::newest(net.network().file())
        .many(STRANGERS)
        .unwrap();
    for member in net.members() {
        submit_all(&**member, &strangers).await;
    }
    outcome
}

/// Of the buried request's three signers, the first lies to `read`, and the third is down.
async fn with_one_honest_signer(net: &Devnet, read: impl Future<Output = ()>) {
    behave(net, [0], Behaviour::GarbageShares);
    behave(net, [2], Behaviour::Down);
    read.await;
    behave(net, [0, 2], Behaviour::Honest);
}

async fn hand_over_past_a_landmark(net: &Devnet) {
    let file = appoint(net, 4);
    for heir in members(net, 4..8) {
        eventually(async || {
            let report = report_of(&heir).await;
            let latest = report.landmarks.last();
            latest.is_some_and(|landmark| landmark.cursor.position > STRANGERS as u64)
        })
        .await;
    }
    hand_over(net, &file).await;
}

#[tokio::test]
async fn v25_a_quorum_of_cursors_finds_a_landmark_and_one_share_makes_a_wallet_read_all() {
    let net = scripted_devnet().await;
    let ((alice, bob), carol) = (alice_and_bob(&net).await, net.wallet().await.unwrap());
    buried(&net, &alice, pay(&alice, to(&carol, "10"))).await;
    let ((bob, bob_from), (carol, carol_from)) =
        (watched(&net, &bob).await, watched(&net, &carol).await);
    let read = async { assert_eq!([synced(&bob).await, synced(&carol).await], ["0.00"; 2]) };
    with_one_honest_signer(&net, read).await;
    hand_over_past_a_landmark(&net).await;

    assert_eq!(
        [synced(&bob).await, synced(&carol).await],
        ["0.00", "10.00"]
    );
    let lowest =
        [bob_from, carol_from].map(|lowest| lowest.load(std::sync::atomic::Ordering::Relaxed));
    assert_eq!(lowest, [64, 0]);
}

#[tokio::test]
async fn v25_a_wallet_with_one_share_gets_its_payment_beside_a_feed_that_began_at_a_landmark() {
    let net = scripted_devnet().await;
    let ((alice, bob), carol) = (alice_and_bob(&net).await, net.wallet().await.unwrap());
    buried(&net, &alice, pay(&alice, to(&carol, "10"))).await;
    let read = async { assert_eq!([synced(&bob).await, synced(&carol).await], ["0.00"; 2]) };
    with_one_honest_signer(&net, read).await;
    hand_over_past_a_landmark(&net).await;

    let (mut bobs, mut carols) = (bob.events(0), carol.events(0));
    let (event, _) = tokio::join!(bobs.next(), pay(&alice, to(&bob, "1")));
    assert_eq!(event.unwrap().unwrap().amount, amount("1"));
    let (event, _) = tokio::join!(carols.next(), pay(&alice, to(&carol, "2")));
    event.unwrap().unwrap();
    assert_eq!(synced(&carol).await, "12.00");
}

#[tokio::test]
async fn v25_the_issuer_skips_no_redemption_before_a_landmark() {
    let net = scripted_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let redeeming = alice.redeem_to(amount("5"), "bank", None);
    let id = buried(&net, &alice, redeeming).await.unwrap().id;
    with_one_honest_signer(&net, async {
        drop(net.issuer().redemptions().await.unwrap())
    })
    .await;
    hand_over_past_a_landmark(&net).await;
    assert_eq!(
        net.issuer().settle_one(id).await.unwrap().amount,
        amount("5")
    );
}
