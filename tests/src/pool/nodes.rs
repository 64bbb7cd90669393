//! Chain nodes that lag, lie or are down.

use std::sync::Arc;

use paxpay_protocol::{Id, Refusal, Search};
use paxpay_rpc::Link;
use paxpay_sdk::pool::{ChainError, Node};
use paxpay_testkit::{Member, ModelChain};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::*;
use crate::privacy::name_asked_of;

async fn until_troubled(member: &Member, cause: &str) {
    let has_cause = |trouble: String| trouble.contains(cause);
    eventually(async || {
        member
            .status()
            .await
            .unwrap()
            .trouble
            .is_some_and(has_cause)
    })
    .await;
}

fn has_logged(member: &Member, id: Id) -> bool {
    !member
        .validator()
        .find_entries(Search::Id(id))
        .unwrap()
        .is_empty()
}

#[tokio::test]
async fn one_node_that_lags_or_is_down_holds_up_nothing_and_two_hold_up_only_deposits() {
    let net = pooled().start().await.unwrap();
    let (chain, members) = (net.chain().unwrap(), net.members());
    members[0].show_chain(Some(chain.fork()));
    let (alice, bob) = alice_and_bob(&net).await;
    let minted = alice.deposits().await.unwrap()[0].id;
    eventually(async || has_logged(&members[0], minted)).await;

    members[1].show_chain(None);
    until_troubled(&members[1], "chain node gives no answer").await;
    let deposit = bob.deposit(amount("7"), ANN).await.unwrap();
    send_all(&net, ANN, &deposit.calls);
    chain.finalize();
    eventually(async || {
        last_deposit(&bob).await == "waiting" && has_logged(&members[2], deposit.id)
    })
    .await;
    pay(&alice, to(&bob, "1")).await;
    assert_eq!([synced(&bob).await, supply(&net).await], ["1.00", "100.00"]);

    members[1].show_chain(Some(chain.clone()));
    eventually(async || synced(&bob).await == "8.00").await;
}

#[tokio::test]
async fn attack_32_a_node_that_lies_gets_no_coin_minted_and_is_caught_when_it_takes_a_block_back() {
    let net = pooled().start().await.unwrap();
    let (chain, members) = (net.chain().unwrap(), net.members());
    let (invented, deposit) = (chain.fork(), Handmade::new(&net, 1000).await);
    invented.send(ANN, &deposit.calls[1]).unwrap();
    invented.finalize();
    members[0].show_chain(Some(invented));
    eventually(async || members[0].submit(deposit.submission.clone()).await.is_ok()).await;
    for peer in &members[1..] {
        eventually(async || peer.validator().peer_cursor(0).unwrap().position == 1).await;
        assert_eq!(
            refusal(peer.submit(deposit.submission.clone()).await),
            Refusal::NotOnChain
        );
    }

    net.funded_wallet(amount("3")).await.unwrap();
    assert_eq!(supply(&net).await, "3.00");
    members[0].show_chain(Some(chain.clone()));
    until_troubled(
        &members[0],
        "a finalized block of its chain node has changed",
    )
    .await;
}

/// The same contract and deposits, on a chain with another id.
struct OtherChain(Arc<ModelChain>);

#[async_trait::async_trait]
impl Node for OtherChain {
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError> {
        match method {
            "eth_chainId" => Ok(json!("0x5")),
            _ => self.0.request(method, parameters).await,
        }
    }
}

#[tokio::test]
async fn attack_32_a_deposit_on_another_chain_counts_for_nothing() {
    let net = pooled().start().await.unwrap();
    let (other, deposit) = (net.chain().unwrap().fork(), Handmade::new(&net, 1000).await);
    other.send(ANN, &deposit.calls[1]).unwrap();
    other.finalize();
    let member = &net.members()[0];
    member.show_chain(Some(Arc::new(OtherChain(other))));
    until_troubled(member, "serves chain 5").await;
    assert_eq!(
        refusal(member.submit(deposit.submission).await),
        Refusal::NotOnChain
    );
}

#[tokio::test]
async fn a_status_from_a_node_that_lags_says_so_and_cries_no_shortfall() {
    let net = pooled().start().await.unwrap();
    let lagging =
        paxpay_sdk::pool::Pool::on_node(net.network(), net.chain().unwrap().fork()).unwrap();
    net.funded_wallet(amount("3")).await.unwrap();
    let cause = failure(lagging.status().await, paxpay_sdk::ErrorKind::Unavailable);
    assert!(cause.contains("that block is old"), "{cause}");
}

#[tokio::test]
async fn a_pool_reaches_its_node_only_through_the_networks_proxy_which_resolves_the_name() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let node = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    node.set_nonblocking(true).unwrap();
    let address = proxy.local_addr().unwrap().to_string();
    let net = pooled()
        .settings(|settings| settings.proxy(address))
        .start()
        .await
        .unwrap();
    let url = format!("http://localhost:{}", node.local_addr().unwrap().port());
    let pool = paxpay_sdk::pool::Pool::open(net.network(), &url).unwrap();
    let (outcome, asked) = tokio::join!(pool.deployment(), name_asked_of(&proxy));
    failure(outcome, paxpay_sdk::ErrorKind::Unavailable);
    assert_eq!(asked, "localhost");
    assert!(node.accept().is_err());
}
