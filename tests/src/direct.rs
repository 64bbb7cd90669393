//! Direct payments, which their payee looks up without reading the logs.

use std::time::Duration;

use futures::FutureExt;
use paxpay_protocol::{Action, Search, Shape};
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::{ErrorKind, Incoming, Payment, PaymentRequest, Status, Wallet};
use paxpay_testkit::{Behaviour, Message, Tap};

use crate::reading::{positions, traced};
use crate::running::*;
use crate::support::*;

/// A direct request as its payer reads it, and the payment of `text` that answers it.
fn invoice(payee: &Wallet, text: &str) -> (PaymentRequest, Payment) {
    let request = payee.direct_request(Some(amount(text)), Some("order 17".into()));
    let request: PaymentRequest = request.unwrap().to_string().parse().unwrap();
    let payment = request.payment(None).unwrap();
    (request, payment)
}

fn amounts(payments: paxpay_sdk::Result<Vec<Incoming>>) -> Vec<String> {
    let payments = payments.unwrap().into_iter();
    payments.map(|payment| payment.amount.to_string()).collect()
}

#[tokio::test]
async fn a_direct_payment_is_found_spent_and_restored_without_its_payee_reading_a_log() {
    for net in [devnet().await, plain_devnet().await] {
        let (alice, shop) = alice_and_bob(&net).await;
        let (settings, trace) = traced(&net);
        let shop = reopened(&shop, settings).await;
        let (request, payment) = invoice(&shop, "30");
        pay(&alice, to(&shop, "4")).await;
        assert!(amounts(shop.look_up(&request).await).is_empty());
        assert!(alice.plan(payment.clone()).await.unwrap().is_direct());

        let sent = pay(&alice, payment.clone().key("once")).await;
        for _ in 0..2 {
            assert_eq!(amounts(shop.look_up(&request).await), ["30.00"]);
        }
        pay(&shop, to(&alice, "25")).await;
        assert!(positions(&trace).is_empty());
        assert_eq!(synced(&shop).await, "9.00");

        let alice = restored(&net, &alice).await.unwrap();
        assert_eq!(pay(&alice, payment.clone().key("once")).await.id, sent.id);
        pay(&alice, payment).await;
        assert_eq!(amounts(shop.look_up(&request).await), ["30.00", "30.00"]);
        assert_eq!(synced(&restored(&net, &shop).await.unwrap()).await, "39.00");
    }
}

#[tokio::test]
async fn a_liar_can_neither_hide_a_direct_payment_nor_pass_another_off_as_it() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let ((paid, payment), (unpaid, _)) = (invoice(&shop, "30"), invoice(&shop, "30"));
    pay(&alice, payment).await;
    alice.flush().await;
    for lie in [
        Behaviour::FindNothing,
        Behaviour::GarbageShares,
        Behaviour::AlterContents,
    ] {
        behave(&net, [0], lie);
        let slow_validator = Tap::new(net.transport(), |validator, _: Message| {
            tokio::time::sleep(Duration::from_millis(if validator == 3 { 400 } else { 0 })).map(Ok)
        });
        let shop = copied(&net, &shop).await;
        let shop = reopened(&shop, net.settings().transport(slow_validator)).await;
        assert_eq!(amounts(shop.look_up(&paid).await), ["30.00"]);
        assert!(amounts(shop.look_up(&unpaid).await).is_empty());
    }
    let ordinary = shop.request(None, None).unwrap();
    assert!(failure(shop.look_up(&ordinary).await, ErrorKind::InvalidInput).contains("not direct"));
    assert!(
        failure(alice.look_up(&paid).await, ErrorKind::InvalidInput).contains("another wallet")
    );
    let cut_short = paid.to_string()[..paid.to_string().len() - 1].parse::<PaymentRequest>();
    assert!(failure(cut_short, ErrorKind::InvalidInput).contains("damaged"));
}

#[tokio::test]
async fn in_a_payout_a_direct_payment_has_a_standard_transfer_of_its_own() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let (request, direct) = invoice(&shop, "30");
    let rows = [to(&shop, "1"), direct, to(&shop, "2")];
    let payout = alice.pay_many(&rows, None).await.unwrap();
    assert!(
        payout
            .rows
            .iter()
            .all(|row| row.status == Some(Status::Confirmed))
    );
    assert_eq!((payout.proofs, payout.rows[0].id), (2, payout.rows[2].id));
    assert_eq!(
        shop.look_up(&request).await.unwrap()[0].id,
        payout.rows[1].id.unwrap()
    );
    alice.flush().await;
    let last = whole_log(&*net.members()[0]).await.pop().unwrap();
    let action = last.submission.request.body.action;
    assert!(matches!(
        action,
        Action::Transfer(transfer) if transfer.shape == Shape::Standard
    ));
}

async fn a_lookup_says_when_its_index_is_full_and_a_sync_finds_the_rest(store: Store) {
    let live = Live::on(store, &blueprint(false, 1)).await;
    let (alice, shop) = (live.wallet("alice").await, live.wallet("shop").await);
    live.mint(&alice, "100").await;
    let uri = live.shell.run("wallet --dir shop request 1 --direct").await;
    let uri = uri["uri"].as_str().unwrap();
    let request: PaymentRequest = uri.parse().unwrap();
    let mut ids = Vec::new();
    let look_up = format!("wallet --dir shop look-up {uri}");
    for count in 1..=Search::MAX_ENTRIES + 1 {
        ids.push(pay(&alice, request.payment(None).unwrap()).await.id);
        if count == Search::MAX_ENTRIES - 1 {
            let found = live.shell.run(&look_up).await;
            assert_eq!(found["received"].as_array().unwrap().len(), 31);
            assert_eq!(found["received"][0]["id"], ids[0].to_string());
        }
    }
    assert_eq!(live.shell.error(&look_up).await["code"], "refused");
    assert_eq!(synced(&shop).await, "33.00");

    let client = GrpcClient::new(live.network.file(), 0, None).unwrap();
    let last = client.find_entries(Search::Id(ids[32])).await.unwrap();
    let body = &last[0].entry.submission.request.body;
    assert_eq!((last.len(), body.id(live.network.id())), (1, ids[32]));
}
on_both_stores!(a_lookup_says_when_its_index_is_full_and_a_sync_finds_the_rest);
