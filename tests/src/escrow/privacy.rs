//! What validators and arbiters see of an escrow.

use std::collections::HashSet;

use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Action, ContractCopy, LogEntry, Request, Verdict, encode};
use paxpay_sdk::Id;
use paxpay_testkit::Devnet;

use super::{Deal, Ending};
use crate::support::*;

async fn logged(net: &Devnet, id: Id) -> LogEntry {
    let mut log = whole_log(&*net.members()[0]).await.into_iter();
    log.find(|entry| entry.submission.request.body.id(net.network().id()) == id)
        .unwrap()
}

/// The request with zeros for all that is encrypted, hashed or blinded. Every length stays.
fn outline(mut request: Request) -> Request {
    if let Action::Transfer(transfer) = &mut request.body.action {
        transfer.serials.fill(Default::default());
        transfer.self_note.fill(0);
    }
    request
        .body
        .notes
        .iter_mut()
        .for_each(|note| note.0.fill(0));
    request.blinded.iter_mut().for_each(|coin| coin.0.fill(0));
    request.body.commitment = Default::default();
    request.body.context.0.fill(0);
    request.proof.0.fill(0);
    request
}

/// Every run of 8 bytes in an entry, but for the policy, which all requests of an epoch share.
fn pieces(mut entry: LogEntry) -> HashSet<Vec<u8>> {
    entry.submission.request.policy = None;
    pieces_of(&encode(&entry))
}

/// Lengths, versions and small amounts are mostly zeros, and are left out.
fn pieces_of(bytes: &[u8]) -> HashSet<Vec<u8>> {
    let is_random = |piece: &&[u8]| piece.iter().filter(|byte| **byte == 0).count() < 2;
    bytes.windows(8).filter(is_random).map(Vec::from).collect()
}

#[tokio::test]
async fn a_funding_looks_like_any_payment_and_its_claim_shares_nothing_with_it() {
    for regulated in [true, false] {
        let net = builder()
            .blueprint(|blueprint| (blueprint.regulated, blueprint.validators) = (regulated, 1));
        let net = net.start().await.unwrap();
        let deal = Deal::on(&net).await;
        let payment = logged(
            &net,
            pay(&deal.buyer, to(&deal.seller, "3").memo("lunch"))
                .await
                .id,
        )
        .await;
        let contract = deal.open(deal.payment("10")).await;
        let verdict = deal.verdict(&contract, Ending::Release).await;
        let escrow = deal.seller.claim_escrow(&contract, &verdict).await.unwrap();
        let funding = logged(&net, escrow.funding).await;
        let claim = logged(&net, escrow.claim.unwrap()).await;

        assert_eq!(
            outline(funding.submission.request.clone()),
            outline(payment.submission.request.clone())
        );
        let id = net.network().id();
        let shown_to_arbiter = (
            ContractCopy::from_text(&contract, id).unwrap(),
            Verdict::from_text(&verdict, id).unwrap(),
        );
        let seen = [
            pieces(funding),
            pieces(claim),
            pieces(payment),
            pieces_of(&encode(&shown_to_arbiter)),
        ];
        for (place, one) in seen.iter().enumerate() {
            assert!(one.len() > 400);
            assert!(
                seen[..place].iter().all(|other| other.is_disjoint(one)),
                "{place}"
            );
        }
    }
}
