//! Two copies of one wallet that pay at the same moment.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use paxpay_protocol::{Action, LogPage};
use paxpay_sdk::{ErrorKind, Wallet};
use paxpay_testkit::{Behaviour, Devnet, Message, Tap};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

/// A copy whose messages each take up to 20 ms, so that the validators hear the copies in different
/// orders.
async fn distant_copy(net: &Devnet, wallet: &Wallet, seed: u64) -> Wallet {
    let dice = Mutex::new(StdRng::seed_from_u64(seed));
    let wire = Tap::new(net.transport(), move |_, _: Message| {
        let delay = Duration::from_millis(dice.lock().gen_range(0..20));
        async move {
            tokio::time::sleep(delay).await;
            Ok(())
        }
    });
    reopened(&copied(net, wallet).await, net.settings().transport(wire)).await
}

/// Each race must end with both payments confirmed.
async fn race(net: &Devnet, first_validator: Behaviour, races: usize) {
    let alice = net.funded_wallet(amount("10000")).await.unwrap();
    let bob = net.wallet().await.unwrap();
    behave(net, [0], first_validator);
    let copies = [
        distant_copy(net, &alice, 1).await,
        distant_copy(net, &alice, 2).await,
    ];
    for _ in 0..races {
        tokio::join!(
            pay(&copies[0], to(&bob, "1")),
            pay(&copies[1], to(&bob, "1"))
        );
        let (one, other) = tokio::join!(synced(&copies[0]), synced(&copies[1]));
        assert_eq!(one, other);
    }
    assert_eq!(synced(&bob).await, format!("{}.00", 2 * races));
    assert_eq!(synced(&alice).await, format!("{}.00", 10_000 - 2 * races));
}

/// `PAXPAY_RACES=250` runs 500 in all.
#[tokio::test]
async fn two_copies_that_race_with_a_validator_down_freeze_nothing() {
    let races = std::env::var("PAXPAY_RACES").map_or(5, |count| count.parse().unwrap());
    let (regulated, plain) = (devnet().await, plain_devnet().await);
    tokio::join!(
        race(&regulated, Behaviour::Down, races),
        race(&plain, Behaviour::Down, races)
    );
}

#[tokio::test]
async fn attack_24_a_validator_that_grants_a_reservation_to_both_copies_splits_nothing() {
    race(&devnet().await, Behaviour::GrantAll, 5).await;
}

#[tokio::test]
async fn attack_24_a_validator_that_squats_on_a_reservation_at_most_delays_a_payment() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, [0], Behaviour::Squat);
    pay(&alice, to(&bob, "1")).await;
    // Now no quorum can be had without the squatter.
    behave(&net, [1], Behaviour::Down);
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(synced(&bob).await, "2.00");
}

#[tokio::test]
async fn an_outdated_copy_pays_no_key_twice_and_sends_no_rival() {
    for net in [devnet().await, plain_devnet().await] {
        let (alice, bob) = alice_and_bob(&net).await;
        let [same, other, fresh] = [
            copied(&net, &alice).await,
            copied(&net, &alice).await,
            copied(&net, &alice).await,
        ];
        // On a plain network this coin pays, and the copies know only the other one.
        net.fund(&alice, amount("30")).await.unwrap();
        let first = pay(&alice, to(&bob, "30").key("rent")).await;
        assert_eq!(pay(&same, to(&bob, "30").key("rent")).await.id, first.id);
        failure(
            other.pay(to(&bob, "31").key("rent")).await,
            ErrorKind::KeyConflict,
        );
        pay(&alice, to(&bob, "50")).await;
        pay(&fresh, to(&bob, "2")).await;
        assert_eq!(
            [synced(&fresh).await, synced(&bob).await],
            ["48.00", "82.00"]
        );
        assert!(
            fresh
                .history()
                .unwrap()
                .iter()
                .all(|entry| entry.status == paxpay_sdk::Status::Confirmed)
        );
    }
}

#[tokio::test]
async fn two_copies_that_pay_one_key_at_once_from_different_coins_pay_it_once() {
    let net = plain_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let copy = copied(&net, &alice).await;
    // Only the copy with the token has the coin, since too few logs show its mint.
    let hide_mints = |_, page: &mut LogPage| {
        page.entries
            .retain(|entry| !matches!(entry.submission.request.body.action, Action::Mint { .. }));
    };
    behave(&net, 0..2, Behaviour::EditLog(Arc::new(hide_mints)));
    let minted = net
        .issuer()
        .mint(alice.address(), amount("30"), "by token")
        .await;
    copy.receive(&minted.unwrap().token.unwrap()).await.unwrap();
    let rent = || to(&bob, "30").key("rent");
    let (one, other) = tokio::join!(pay(&alice, rent()), pay(&copy, rent()));
    assert_eq!((one.id, synced(&bob).await), (other.id, "30.00".into()));
}

#[tokio::test]
async fn a_follower_goes_on_past_a_payment_that_another_copy_has_spent_already() {
    let net = plain_devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    pay(&alice, to(&shop, "1")).await;
    // While the follower is held up, a payment and its spend get into one page of each log.
    let is_held_up = Arc::new(AtomicBool::new(false));
    let (held_up, transport) = (is_held_up.clone(), net.transport());
    let gate = Tap::new(transport, move |_, _: Message| {
        let held_up = held_up.clone();
        async move {
            while held_up.load(Relaxed) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Ok(())
        }
    });
    let follower = reopened(&copied(&net, &shop).await, net.settings().transport(gate)).await;
    let mut events = follower.events(0);
    assert_eq!(events.next().await.unwrap().unwrap().amount, amount("1"));
    is_held_up.store(true, Relaxed);
    pay(&alice, to(&shop, "20")).await;
    pay(&shop, to(&alice, "15")).await;
    is_held_up.store(false, Relaxed);
    assert_eq!(events.next().await.unwrap().unwrap().amount, amount("20"));
    pay(&alice, to(&shop, "3")).await;
    assert_eq!(events.next().await.unwrap().unwrap().amount, amount("3"));
    assert_eq!(follower.balance().unwrap().available, amount("9"));
}
