//! An update of the network file that races with a change of committee.

use paxpay_sdk::{Change, Issuer, Proposal};

use super::*;
use crate::support::*;

#[tokio::test]
async fn v26_a_succession_wins_over_an_update_that_reached_one_member() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let file = appoint(&net, 4);
    // The next file lacks this key, which no later version of one committee's file may.
    let key = Issuer::replace_key(net.network(), net.folder().join("issuer.key")).unwrap();
    let mut proposal = Proposal::new(net.network(), [Change::IssuerKey(key)]).unwrap();
    for number in 1..=3 {
        let key_file = format!("validator-{number}/validator.key");
        proposal.sign(net.folder().join(key_file)).unwrap();
    }
    let update = proposal.to_text().unwrap();
    net.members()[0]
        .publish_network(update.clone())
        .await
        .unwrap();
    let alice = reopened(&alice, net.settings()).await;
    alice.update_network(&update).await.unwrap();
    assert_eq!(alice.network().version(), 2);

    hand_over(&net, &file).await;
    eventually(async || report_of(&net.members()[0]).await.seal.is_some()).await;
    pay(&alice, to(&bob, "10")).await;
    assert_eq!(synced(&bob).await, "10.00");
    let alice = reopened(&alice, net.settings()).await;
    assert_eq!(alice.network().file().config(), file.config());
}
