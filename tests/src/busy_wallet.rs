//! A wallet with many coins, a long history, and several callers at once.

use std::collections::HashSet;

use futures::future::join_all;
use paxpay_sdk::{ErrorKind, HistoryEntry, Payment, Status};
use paxpay_testkit::Behaviour;

use crate::running::*;
use crate::support::*;

fn amounts(entries: &[HistoryEntry]) -> Vec<String> {
    entries
        .iter()
        .map(|entry| entry.amount.to_string())
        .collect()
}

#[tokio::test]
async fn pages_make_up_the_history_and_leave_out_what_is_only_promised() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let rows = ["1", "2", "3", "4"].map(|text| to(&bob, text));
    alice.pay_many(&rows, None).await.unwrap();
    behave(&net, 1..4, Behaviour::IgnoreSubmissions);
    assert_eq!(
        bob.pay(to(&alice, "5")).await.unwrap().status,
        Status::Pending
    );
    alice.sync().await.unwrap();
    assert_eq!(alice.balance().unwrap().pending, amount("5"));

    let whole = amounts(&alice.history().unwrap());
    assert_eq!((whole.len(), &*whole[0]), (5, "100.00"));
    for limit in 1..=6 {
        let (mut pages, mut before) = (Vec::new(), None);
        loop {
            let page = alice.history_page(before, limit).unwrap();
            pages.insert(0, amounts(&page.entries));
            before = page.earlier;
            if before.is_none() {
                break;
            }
        }
        assert_eq!(
            (pages.len(), pages.concat()),
            (5usize.div_ceil(limit), whole.clone())
        );
    }
    for limit in [0, 10_001] {
        assert!(
            failure(alice.history_page(None, limit), ErrorKind::InvalidInput).contains("10000")
        );
    }
}

#[tokio::test]
async fn the_command_shows_pages_and_rescans() {
    let live = Live::start(false, 1).await;
    let wallet = live.wallet("w").await;
    for text in ["1", "2", "3"] {
        live.mint(&wallet, text).await;
    }
    assert_eq!(
        live.shell.run("wallet --dir w sync --rescan").await["available"],
        "6.00"
    );
    let last = live.shell.run("wallet --dir w history --limit 2").await;
    let earlier = format!(
        "wallet --dir w history --limit 2 --before {}",
        last["earlier"]
    );
    let first = live.shell.run(&earlier).await;
    assert_eq!(
        [
            &first["entries"][0]["amount"],
            &last["entries"][0]["amount"]
        ],
        ["1.00", "2.00"]
    );
    assert!(first["earlier"].is_null());
}

#[tokio::test]
async fn a_payment_gets_through_between_the_steps_of_a_consolidation() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    alice
        .pay_many(&vec![to(&bob, "1"); 64], None)
        .await
        .unwrap();
    assert_eq!(synced(&bob).await, "64.00");
    let payment = async {
        pay(&bob, to(&alice, "1")).await;
        bob.balance().unwrap().coins
    };
    // The consolidation is polled first, and so has the first turn.
    let (merges, coins_then) = futures::join!(bob.consolidate(), payment);
    assert!(merges.unwrap() >= 4 && (2..64).contains(&coins_then));
    let balance = bob.balance().unwrap();
    assert_eq!((balance.coins, balance.available), (1, amount("63")));
}

#[tokio::test]
async fn waiting_payments_share_a_transfer_only_if_allowed_and_each_gets_its_own_outcome() {
    let net = devnet().await;
    let ((alice, bob), mallory) = (alice_and_bob(&net).await, stranger(net.network()));
    net.regulator()
        .unwrap()
        .add_sanctions(&[mallory])
        .await
        .unwrap();
    let shared = |payment: Payment| payment.share_proof(true);
    let payments = [
        shared(to(&bob, "1")),
        shared(Payment::to(mallory, amount("1"))),
        shared(to(&bob, "2").key("twice")),
        shared(to(&bob, "2").key("twice")),
        shared(to(&bob, "500")),
        shared(to(&bob, "3")),
        to(&bob, "4"),
    ];
    let outcomes = join_all(payments.map(|payment| alice.pay(payment))).await;
    let said: Vec<_> = outcomes
        .iter()
        .map(|outcome| {
            outcome
                .as_ref()
                .map(|sent| sent.amount)
                .map_err(|error| error.kind())
        })
        .collect();
    let paid = |text| Ok(amount(text));
    let sanctioned = Err(ErrorKind::Sanctioned);
    let too_much = Err(ErrorKind::InsufficientFunds);
    assert_eq!(
        said,
        [
            paid("1"),
            sanctioned,
            paid("2"),
            paid("2"),
            too_much,
            paid("3"),
            paid("4")
        ]
    );
    let ids: Vec<_> = outcomes.iter().flatten().map(|sent| sent.id).collect();
    assert_eq!(
        [&ids[..4], &ids].map(|ids| ids.iter().collect::<HashSet<_>>().len()),
        [1, 2]
    );
    assert_eq!(
        [synced(&alice).await, synced(&bob).await],
        ["90.00", "10.00"]
    );
}

#[tokio::test]
async fn an_open_wallet_sees_the_policy_that_another_process_has_stored() {
    let net = devnet().await;
    let wallet = net.wallet().await.unwrap();
    let other = reopened(&wallet, net.settings()).await;
    for limit in ["7", "8"] {
        assert_ne!(wallet.allowance().unwrap().per_transfer, amount(limit));
        net.regulator()
            .unwrap()
            .set_limits(0, Some(amount(limit)), None)
            .await
            .unwrap();
        other.sync().await.unwrap();
        assert_eq!(wallet.allowance().unwrap().per_transfer, amount(limit));
    }
}
