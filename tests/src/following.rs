//! Wallets that wait for payments, on real validator processes.

use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use paxpay_protocol::{Refusal, Version};
use paxpay_rpc::{Depth, GrpcClient, Link};
use paxpay_sdk::{ErrorKind, Incoming, Wallet};
use tokio::task::JoinHandle;
use tonic::Status;

use crate::balancer::{Rule, balance};
use crate::running::*;
use crate::support::*;

/// The method of each call that one validator has had.
#[derive(Clone, Default)]
struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    /// Notes each call, and answers that the methods in `blocked` do not exist.
    fn rule(&self, blocked: &'static [&str]) -> Rule {
        let calls = self.clone();
        Arc::new(move |request| {
            let (_, method) = request.uri().path().rsplit_once('/')?;
            calls.0.lock().push(method.into());
            blocked.contains(&method).then(|| Status::unimplemented(""))
        })
    }

    fn count(&self, method: &str) -> usize {
        self.0.lock().iter().filter(|made| *made == method).count()
    }
}

fn first_event(wallet: &Wallet) -> JoinHandle<Incoming> {
    let mut events = wallet
        .events(0)
        .filter_map(async |event| event.ok())
        .boxed();
    tokio::spawn(async move { events.next().await.unwrap() })
}

#[tokio::test]
async fn wallets_of_one_process_share_one_stream_and_ask_for_each_entry_once() {
    let (mut live, calls) = (Live::start(false, 1).await, Calls::default());
    let _balancer = balance(&mut live, 0, None, calls.rule(&[])).await;
    live.cluster.restart(0).await.unwrap();
    // The issuer reads the log before its first mint.
    live.mint(&live.wallet("other").await, "1").await;
    calls.0.lock().clear();
    let (mut shops, mut waits) = (Vec::new(), Vec::new());
    for name in ["a", "b", "c"] {
        let shop = reopened(&live.wallet(name).await, simulating()).await;
        waits.push(first_event(&shop));
        shops.push(shop);
    }
    // Each has asked for its birthday and has synced once, and the feed has read to the end.
    eventually(async || calls.count("ListLog") == 7 && calls.count("FollowLog") == 1).await;
    calls.0.lock().clear();
    for (shop, wait) in shops.iter().zip(waits) {
        live.mint(shop, "2").await;
        assert_eq!(wait.await.unwrap().amount, amount("2"));
    }
    let counts =
        ["ListLog", "FollowLog", "GetLogContents", "ReadLog"].map(|call| calls.count(call));
    assert_eq!(counts, [0, 0, 3, 0]);
}

#[tokio::test]
async fn a_follower_reports_an_outage_and_misses_nothing_that_came_meanwhile() {
    let mut live = Live::start(false, 1).await;
    let shop = live.wallet("shop").await;
    let shop = reopened(&shop, simulating().timeout(SHORT_TIMEOUT / 3)).await;
    let mut events = shop.events(0);
    live.mint(&shop, "1").await;
    assert_eq!(events.next().await.unwrap().unwrap().amount, amount("1"));
    live.cluster.kill(0).await.unwrap();
    failure(events.next().await.unwrap(), ErrorKind::Unavailable);
    live.cluster.restart(0).await.unwrap();
    live.mint(&shop, "2").await;
    let mut payments = events.filter_map(async |event| event.ok()).boxed();
    assert_eq!(payments.next().await.unwrap().amount, amount("2"));
}

#[tokio::test]
async fn behind_a_balancer_that_passes_no_stream_a_wallet_polls_for_payments() {
    let (mut live, calls) = (Live::start(false, 1).await, Calls::default());
    let _balancer = balance(&mut live, 0, None, calls.rule(&["FollowLog"])).await;
    live.cluster.restart(0).await.unwrap();
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "9").await;
    assert_eq!(synced(&alice).await, "9.00");
    let wait = first_event(&bob);
    eventually(async || calls.count("FollowLog") > 0).await;
    pay(&alice, to(&bob, "4")).await;
    assert_eq!(wait.await.unwrap().amount, amount("4"));
}

#[tokio::test]
async fn an_idle_validator_waits_on_its_peers_stream_and_learns_from_it_what_it_missed() {
    let mut live = Live::start(false, 3).await;
    let (streaming, polled) = (Calls::default(), Calls::default());
    let _first = balance(&mut live, 0, None, streaming.rule(&[])).await;
    let _last = balance(&mut live, 2, None, polled.rule(&["FollowLog"])).await;
    for validator in [0, 2] {
        live.cluster.restart(validator).await.unwrap();
    }
    eventually(async || live.client(0).status().await.is_ok()).await;
    eventually(async || streaming.count("FollowLog") >= 2).await;
    // The validator that passes no stream is polled, and so shows when the other would have been.
    let (reads, polls) = (streaming.count("ReadLog"), polled.count("ReadLog"));
    eventually(async || polled.count("ReadLog") >= polls + 12).await;
    // Each of its two peers may have had a read due already.
    assert!(streaming.count("ReadLog") <= reads + 2);

    submit_all(&*live.client(0), &transfers(&live, 1)).await;
    let has_learned = async || whole_log(&*live.client(1)).await.len() == 1;
    // Without the stream, the peer would be read again only after a minute.
    let learning = tokio::time::timeout(10 * SHORT_TIMEOUT, eventually(has_learned));
    learning.await.unwrap();
}

#[tokio::test]
async fn a_listing_ends_where_the_log_does_and_places_outside_it_are_refused() {
    let live = Live::start(true, 1).await;
    submit_all(&*live.client(0), &transfers(&live, 3)).await;
    let client = GrpcClient::new(live.network.file(), 0, None).unwrap();
    for depth in [Depth::Short, Depth::Body, Depth::Whole] {
        let listing = client.list_log(1, depth).await.unwrap();
        let contents = client.log_contents(1, depth, vec![1]).await.unwrap();
        assert_eq!(
            (listing.entries.len(), listing.entries[1].hash),
            (2, contents[0].hash())
        );
        let beyond = client.list_log(u64::MAX, depth).await.unwrap();
        assert_eq!((beyond.entries.len(), beyond.next), (0, listing.next));
        for (position, places) in [(1, vec![2]), (0, vec![1, 1]), (u64::MAX, vec![255])] {
            let refused = refusal(client.log_contents(position, depth, places).await);
            assert!(matches!(refused, Refusal::Malformed(_)));
        }
    }
}

#[tokio::test]
async fn a_validator_signs_beside_a_peer_that_keeps_no_heads_or_certificates_yet() {
    let (mut live, calls) = (Live::start(false, 2).await, Calls::default());
    let rule = calls.rule(&["ExchangeHeads", "GetCertificates"]);
    let _balancer = balance(&mut live, 0, None, rule).await;
    live.cluster.restart(0).await.unwrap();
    live.cluster.restart(1).await.unwrap();
    let alice = live.wallet("alice").await;
    live.mint(&alice, "9").await;
    assert_eq!(synced(&alice).await, "9.00");
    assert!(calls.count("ExchangeHeads") > 0);
}

#[tokio::test]
async fn over_grpc_a_repeat_gets_the_same_answer_and_a_rival_or_an_unknown_relation_a_definite_no()
{
    let (mut live, calls) = (Live::start(true, 1).await, Calls::default());
    let _balancer = balance(&mut live, 0, None, calls.rule(&[])).await;
    live.cluster.restart(0).await.unwrap();
    let client = GrpcClient::new(live.network.file(), 0, None).unwrap();
    let spent = transfers(&live, 1).remove(0);
    let holder = id_of(&spent, live.network.file());

    let answer = client.submit(spent.clone()).await.unwrap();
    assert_eq!(client.submit(spent.clone()).await.unwrap(), answer);
    let rival = client.submit(unproved_rival(&spent)).await;
    assert_eq!(refusal(rival), Refusal::Locked { holder });
    let mut later = spent.clone();
    later.request.body.relation = Version::new(Version::NEWEST.number() + 1).unwrap();
    let error = client.submit(later).await.unwrap_err();
    assert!(error.to_string().contains("release") && !error.is_transient());
    assert_eq!(calls.count("Submit"), 4);

    let regulator = live.regulator().await;
    let limited = regulator
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    assert_eq!(
        client.status().await.unwrap().policy.terms.epoch,
        limited.epoch
    );
}
