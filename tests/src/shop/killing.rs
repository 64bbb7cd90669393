//! Two hundred orders, while the service, the receiver and the validators are killed at random.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{Direction, ErrorKind, PaymentRequest, Status, Wallet};
use paxpay_service::fetch_refunds;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::rig::*;
use crate::running::Live;
use crate::support::*;

const ORDERS: usize = 200;
const PAYERS: usize = 4;

/// The events of the order with this number, in their order.
fn story(order: usize) -> &'static [&'static str] {
    match order % 10 {
        0 => &["invoice.expired"],
        1 => &["invoice.cancelled"],
        2 => &["invoice.underpaid", "invoice.paid"],
        3 | 4 => &["invoice.paid", "invoice.refunded"],
        _ => &["invoice.paid"],
    }
}

/// Repeats a call until it succeeds, as a shop would.
async fn insist(api: &Api, call: &str, key: Option<&str>, body: Value) -> Value {
    let mut answer = (0, Value::Null);
    eventually(async || {
        answer = api.ask(call, key, &body).await;
        (200..300).contains(&answer.0)
    })
    .await;
    answer.1
}

async fn pay_surely(payer: &Wallet, request: PaymentRequest, part: &str, key: String) {
    let payment = request
        .payment(Some(amount(part)))
        .unwrap()
        .reply_address(true)
        .key(key);
    eventually(async || match payer.pay(payment.clone()).await {
        Ok(sent) => sent.status == Status::Confirmed,
        Err(error) => {
            assert!(
                matches!(
                    error.kind(),
                    ErrorKind::Unavailable | ErrorKind::EarlierTransfer
                ),
                "{error}"
            );
            false
        }
    })
    .await;
}

async fn play(api: &Api, payer: &Wallet, order: usize) {
    let life = if story(order) == ["invoice.expired"] {
        1
    } else {
        3600
    };
    let terms = json!({"amount": "1", "order_id": order.to_string(), "expires_in": life});
    let invoice = insist(api, "POST /v1/invoices", None, terms).await;
    let (id, request) = (
        field(&invoice, "id"),
        field(&invoice, "uri").parse::<PaymentRequest>().unwrap(),
    );
    for event in story(order) {
        match (*event, story(order)[0]) {
            ("invoice.expired", _) => {}
            ("invoice.cancelled", _) => drop(
                insist(
                    api,
                    &format!("POST /v1/invoices/{id}/cancel"),
                    None,
                    json!({}),
                )
                .await,
            ),
            ("invoice.refunded", _) => {
                for _ in 0..2 {
                    insist(
                        api,
                        &format!("POST /v1/invoices/{id}/refunds"),
                        Some("once"),
                        json!({"amount": "0.40"}),
                    )
                    .await;
                }
            }
            (_, "invoice.underpaid") => {
                pay_surely(
                    payer,
                    request.again().unwrap(),
                    "0.50",
                    format!("{order} {event}"),
                )
                .await
            }
            _ => pay_surely(payer, request.clone(), "1", order.to_string()).await,
        }
    }
}

async fn pay_refunds(shop: &Wallet, api: &Api) {
    for due in fetch_refunds(shop, &api.url, &api.key)
        .await
        .unwrap_or_default()
    {
        match due {
            Ok(due) => drop(due.pay(shop).await),
            Err(error) => assert_eq!(
                error.kind(),
                paxpay_sdk::ErrorKind::EarlierTransfer,
                "{error}"
            ),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_change_arrives_under_one_id_and_no_refund_is_paid_twice_whatever_is_killed() {
    let (mut live, mut receiver) = (Live::start(false, 4).await, Receiver::start().await);
    let (shop, mut payers) = (live.wallet("shop").await, Vec::new());
    for number in 0..PAYERS {
        payers.push(live.wallet(&format!("payer-{number}")).await);
        live.mint(&payers[number], "100").await;
    }
    let mut served = Served::start(&live, &shop, &["--webhook", &receiver.url()]).await;
    let (api, is_done) = (served.api.clone(), AtomicBool::new(false));

    let ordering = async {
        let in_turn = |first: usize| futures::stream::iter((first..ORDERS).step_by(PAYERS));
        let each = payers
            .iter()
            .enumerate()
            .map(|(first, payer)| in_turn(first).for_each(|order| play(&api, payer, order)));
        futures::future::join_all(each).await;
        is_done.store(true, Ordering::Relaxed);
    };
    // The key's machine is cut off at random too, in the middle of whatever it does.
    let refunding = async {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        while !is_done.load(Ordering::Relaxed) {
            drop(
                timeout(
                    Duration::from_millis(rng.gen_range(50..1500)),
                    pay_refunds(&shop, &api),
                )
                .await,
            );
            sleep(Duration::from_millis(300)).await;
        }
    };
    let killing = async {
        let (mut rng, mut kills) = (ChaCha8Rng::seed_from_u64(1), [0; 3]);
        while !is_done.load(Ordering::Relaxed) {
            sleep(Duration::from_millis(rng.gen_range(200..1500))).await;
            let (victim, outage) = (
                rng.gen_range(0..3),
                sleep(Duration::from_millis(rng.gen_range(0..1000))),
            );
            kills[victim] += 1;
            match victim {
                0 => {
                    served.kill().await;
                    outage.await;
                    served.restart(&live).await;
                }
                1 => {
                    receiver.kill().await;
                    outage.await;
                    receiver.restart().await;
                }
                // Two validators are more than the committee can spare.
                _ => {
                    let count = rng.gen_range(1..=2);
                    let validators = rand::seq::index::sample(&mut rng, 4, count).into_vec();
                    for validator in &validators {
                        live.cluster.kill(*validator).await.unwrap();
                    }
                    outage.await;
                    for validator in validators {
                        live.cluster.restart(validator).await.unwrap();
                    }
                }
            }
        }
        kills
    };
    let ((), (), kills) = futures::join!(ordering, refunding, killing);
    assert!(kills.iter().all(|kills| *kills > 0), "{kills:?}");

    let expected: BTreeSet<_> = (0..ORDERS)
        .flat_map(|order| {
            story(order)
                .iter()
                .map(move |event| format!("{order} {event}"))
        })
        .collect();
    let payments = expected
        .iter()
        .filter(|event| event.ends_with("paid"))
        .count();
    let ids_by_change = || {
        let mut ids = BTreeMap::<_, BTreeSet<_>>::new();
        for (id, event) in &receiver.inbox.lock().accepted {
            let subject = event["data"]["order_id"]
                .as_str()
                .unwrap_or(field(&event["data"], "id"));
            ids.entry(format!("{subject} {}", field(event, "type")))
                .or_default()
                .insert(id.clone());
        }
        ids
    };
    eventually(async || {
        pay_refunds(&shop, &api).await;
        ids_by_change().len() >= expected.len() + payments
    })
    .await;
    let ids = ids_by_change();
    assert!(ids.values().all(|ids| ids.len() == 1));
    assert_eq!(
        BTreeSet::from_iter(
            ids.keys()
                .filter(|change| change.contains("invoice."))
                .cloned()
        ),
        expected
    );
    assert_eq!(
        api.get("/v1/invoices?limit=1000").await["invoices"]
            .as_array()
            .unwrap()
            .len(),
        ORDERS
    );

    let paid_out = shop
        .history()
        .unwrap()
        .into_iter()
        .filter(|entry| entry.direction == Direction::Paid && entry.status != Status::Dropped);
    let memos = Vec::from_iter(paid_out.map(|entry| entry.memo));
    assert_eq!((memos.len(), BTreeSet::from_iter(&memos).len()), (40, 40));
    assert_eq!(synced(&shop).await, "144.00");
    println!(
        "kills of the service, the receiver and validators: {kills:?}; webhooks accepted: {}",
        receiver.types().len()
    );
}
