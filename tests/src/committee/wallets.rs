//! Wallets, the issuer and the regulator, while the committee changes under them.

use std::sync::atomic::{AtomicU64, Ordering};

use futures::StreamExt;
use paxpay_sdk::{ErrorKind, HandoverPhase, Status, Wallet};
use paxpay_testkit::{Factory, Message, Tap};

use super::*;
use crate::support::*;

/// What a wallet's history says of the payments to it.
fn receipts(wallet: &Wallet) -> Vec<(paxpay_sdk::Id, String)> {
    let entries = wallet.history().unwrap().into_iter();
    let received = entries.filter(|entry| entry.direction == paxpay_sdk::Direction::Received);
    received.map(|entry| (entry.id, entry.time)).collect()
}

#[tokio::test]
async fn everyone_follows_by_itself_and_a_transfer_in_flight_finishes_under_its_id() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let paid = pay(&alice, to(&bob, "10")).await;
    let redeemed = alice.redeem_to(amount("5"), "bank", None).await.unwrap();
    assert_eq!(net.issuer().redemptions().await.unwrap().len(), 1);
    behave(&net, 1..4, Behaviour::IgnoreSubmissions);
    let in_flight = alice.pay(to(&bob, "20").key("rent")).await.unwrap();
    assert_eq!(in_flight.status, Status::Pending);
    behave(&net, 1..4, Behaviour::Honest);
    // Each of these has a network file of its own, so each has to find the next.
    let alice = reopened(&alice, net.settings()).await;
    let bob = reopened(&bob, net.settings()).await;
    behave(&net, [3], Behaviour::Down);
    let file = appoint(&net, 7);
    hand_over(&net, &file).await;

    assert_eq!(
        pay(&alice, to(&bob, "20").key("rent")).await.id,
        in_flight.id
    );
    assert!(bob.receive(&paid.token.unwrap()).await.unwrap().1);
    assert_eq!(
        [synced(&alice).await, synced(&bob).await],
        ["65.00", "30.00"]
    );
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("3")), None)
        .await
        .unwrap();
    failure(bob.pay(to(&alice, "4")).await, ErrorKind::OverLimit);
    net.issuer().settle_one(redeemed.id).await.unwrap();
    net.fund(&bob, amount("1")).await.unwrap();
    assert_eq!(net.issuer().supply().await.unwrap().supply, amount("96"));

    let health = net.network().health().await;
    let first = &health.validators[0];
    let handover = health.validators[0].handover.as_ref().unwrap();
    assert_eq!((health.era, health.quorum, first.validator), (2, 5, 5));
    assert_eq!(handover.phase, HandoverPhase::Open);
    assert_eq!(
        Vec::from_iter(handover.logs.iter().map(|log| log.taken)),
        [true, true, true, false]
    );
    behave(&net, 0..4, Behaviour::Down);
    pay(&reopened(&bob, net.settings()).await, to(&alice, "3")).await;
}

#[tokio::test]
async fn a_wallet_that_was_away_for_two_changes_finds_and_restores_all_with_its_times() {
    let net = scripted_devnet().await;
    net.members()
        .iter()
        .for_each(|member| member.shift_clock(-3600));
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "10")).await;
    bob.sync().await.unwrap();
    let (first_receipt, away) = (receipts(&bob), reopened(&bob, net.settings()).await);
    let request = bob.direct_request(None, None).unwrap();
    pay(&alice, request.payment(Some(amount("20"))).unwrap()).await;
    change(&net, 7).await;
    pay(&alice, to(&bob, "30")).await;
    let file = change(&net, 4).await;

    failure(away.sync().await, ErrorKind::Unavailable);
    away.update_network(file.text()).await.unwrap();
    assert_eq!(away.look_up(&request).await.unwrap().len(), 1);
    assert_eq!(synced(&away).await, "60.00");
    pay(&away, to(&alice, "15")).await;
    let (phrase, today) = (bob.phrase().unwrap(), paxpay_sdk::Date::today());
    let since = Wallet::restore(
        net.new_path(),
        net.network(),
        paxpay_sdk::Restore::from(&phrase).since(today),
        PASSPHRASE,
    );
    for restored in [restored(&net, &bob).await.unwrap(), since.await.unwrap()] {
        assert_eq!(synced(&restored).await, "45.00");
        let (id, time) = receipts(&restored).remove(0);
        // Validators stamp to the second, so another quorum's median may differ in its last digits.
        assert_eq!(
            (id, &time[..15]),
            (first_receipt[0].0, &first_receipt[0].1[..15])
        );
    }
}

/// The wallet, with the lowest position that it has asked an heir's log for.
pub(super) async fn watched(net: &Devnet, wallet: &Wallet) -> (Wallet, Arc<AtomicU64>) {
    let lowest = Arc::new(AtomicU64::new(u64::MAX));
    let noted = lowest.clone();
    let tap = Tap::new(net.transport(), move |seat, message| {
        if let (4.., Message::LogRequest(cursor)) = (seat, message) {
            noted.fetch_min(cursor.position, Ordering::Relaxed);
        }
        std::future::ready(Ok(()))
    });
    (
        reopened(wallet, net.settings().transport(tap)).await,
        lowest,
    )
}

#[tokio::test]
async fn a_wallet_that_was_up_to_date_reads_nothing_again_unless_it_has_seen_half_a_payment() {
    let net = scripted_devnet().await;
    let ((alice, bob), carol) = (alice_and_bob(&net).await, net.wallet().await.unwrap());
    // Carol never gets the first validator's share, and the last one never sees her payment.
    behave(&net, [3], Behaviour::IgnoreSubmissions);
    pay(&alice, to(&carol, "10")).await;
    // The certificate is posted in the background, and would show it the payment too.
    alice.flush().await;
    behave(&net, [3], Behaviour::Honest);
    let strangers = Factory::newest(net.network().file()).many(70).unwrap();
    futures::stream::iter(net.members())
        .for_each(|member| submit_all(&**member, &strangers))
        .await;
    let ((bob, bob_from), (carol, carol_from)) =
        (watched(&net, &bob).await, watched(&net, &carol).await);
    bob.sync().await.unwrap();
    behave(&net, [0], Behaviour::GarbageShares);
    assert_eq!(synced(&carol).await, "0.00");
    behave(&net, [0], Behaviour::Honest);

    let file = appoint(&net, 4);
    for heir in members(&net, 4..8) {
        let has_read_all = async || {
            report_of(&heir)
                .await
                .old_logs
                .iter()
                .all(|log| log.read > 70)
        };
        eventually(has_read_all).await;
    }
    hand_over(&net, &file).await;
    pay(&alice, to(&bob, "5")).await;
    assert_eq!(
        [synced(&bob).await, synced(&carol).await],
        ["5.00", "10.00"]
    );
    assert_eq!(
        [bob_from, carol_from].map(|lowest| lowest.load(Ordering::Relaxed)),
        [64, 0]
    );
}

#[tokio::test]
async fn a_restored_wallet_finishes_a_transfer_that_the_heirs_hold_unsigned() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    let id = alice.pay(to(&bob, "30")).await.unwrap().id;
    behave(&net, 2..4, Behaviour::Honest);
    let regulator = net.regulator().unwrap();
    regulator
        .set_limits(0, Some(amount("20")), None)
        .await
        .unwrap();
    change(&net, 4).await;

    let alice = restored(&net, &alice).await.unwrap();
    assert_eq!(alice.resume(id, None).await.unwrap().status, Status::Held);
    let review = regulator
        .check_waiver(&alice.waiver_request(id).unwrap())
        .await
        .unwrap();
    let waiver = regulator.waive(&review).unwrap();
    assert_eq!(
        alice.resume(id, Some(&waiver)).await.unwrap().status,
        Status::Confirmed
    );
    assert_eq!(
        [synced(&alice).await, synced(&bob).await],
        ["70.00", "30.00"]
    );
}

#[tokio::test]
async fn a_wallet_that_waits_for_events_hears_of_a_payment_in_the_next_era() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let bob = reopened(&bob, net.settings()).await;
    let mut events = bob.events(0);
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(events.next().await.unwrap().unwrap().amount, amount("1"));
    let change_and_pay = async {
        hand_over(&net, &appoint(&net, 4)).await;
        pay(&alice, to(&bob, "2")).await;
    };
    let (event, ()) = tokio::join!(events.next(), change_and_pay);
    assert_eq!(event.unwrap().unwrap().amount, amount("2"));
}

#[tokio::test]
async fn the_issuer_pays_out_only_what_the_present_committee_has_signed() {
    let net = scripted_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let id = alice.redeem_to(amount("5"), "bank", None).await.unwrap().id;
    net.issuer().redemptions().await.unwrap();
    change(&net, 4).await;
    for heir in members(&net, 4..6) {
        heir.behave(Behaviour::ForgeLog([].into()));
    }
    assert!(
        failure(net.issuer().settle_one(id).await, ErrorKind::Unavailable)
            .contains("former committee")
    );
    members(&net, 4..6)
        .iter()
        .for_each(|heir| heir.behave(Behaviour::Honest));
    assert_eq!(
        net.issuer().settle_one(id).await.unwrap().amount,
        amount("5")
    );
}
