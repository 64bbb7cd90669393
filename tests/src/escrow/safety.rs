//! What an escrow must not pass for, or get round.

use paxpay_protocol::{Circuit, Version};
use paxpay_sdk::{Auditor, ErrorKind, EscrowState, Party, Status};
use paxpay_testkit::{Behaviour, Devnet, Factory, dev_keys};

use super::{Deal, Ending};
use crate::support::*;

/// The buyer has paid the seller 7, and has taken 60 back out of escrow.
async fn after_a_refund(net: &Devnet) -> Deal {
    let deal = Deal::on(net).await;
    pay(&deal.buyer, to(&deal.seller, "7")).await;
    let contract = deal.open(deal.payment("60")).await;
    let verdict = deal.verdict(&contract, Ending::Dispute(Party::Payer)).await;
    deal.buyer.claim_escrow(&contract, &verdict).await.unwrap();
    deal
}

#[tokio::test]
async fn m14_and_attack_30_a_refunded_escrow_proves_no_payment_and_hides_none_real_proofs() {
    let net = devnet().await;
    let deal = after_a_refund(&net).await;
    let paid = format!("sum(paid to {})", deal.seller.address());
    for false_clause in [
        format!("{paid} >= 60"),
        format!("{paid} == 7"),
        "max(paid) > 7".into(),
        "count(paid) >= 2".into(),
    ] {
        failure(
            deal.buyer.prove(&false_clause, "rent").await,
            ErrorKind::FalseStatement,
        );
    }
    let proof = deal
        .buyer
        .prove(&format!("{paid} >= 7 and {paid} <= 67"), "rent")
        .await;
    Auditor::new(net.network())
        .verify(&proof.unwrap(), "rent")
        .unwrap();
    let disclosure = deal.buyer.prove("disclose", "all").await.unwrap();
    let entries = Auditor::new(net.network())
        .verify(&disclosure, "all")
        .unwrap()
        .entries;
    let payments = entries.iter().filter(|entry| entry.payee.is_some());
    assert_eq!(
        Vec::from_iter(payments.map(|entry| entry.outright)),
        [true, false]
    );
}

#[tokio::test]
async fn m15_a_sanctioned_buyer_s_escrow_stays_where_it_is() {
    let net = devnet().await;
    let (deal, regulator) = (Deal::on(&net).await, net.regulator().unwrap());
    let contract = deal.open(deal.payment("60")).await;
    regulator
        .add_sanctions(&[deal.buyer.address()])
        .await
        .unwrap();
    let verdict = deal.verdict(&contract, Ending::Release).await;
    let refusal = failure(
        deal.seller.claim_escrow(&contract, &verdict).await,
        ErrorKind::Sanctioned,
    );
    assert!(refusal.contains("the contract's payer"), "{refusal}");
    regulator
        .remove_sanctions(&[deal.buyer.address()])
        .await
        .unwrap();
    assert_eq!(
        deal.seller
            .claim_escrow(&contract, &verdict)
            .await
            .unwrap()
            .state,
        EscrowState::Paid
    );
}

#[tokio::test]
async fn attack_30_the_next_policy_shuts_the_earlier_relations_out() {
    let net = builder_under(Version::SECOND)
        .with_first_relation()
        .start()
        .await
        .unwrap();
    let blueprint = paxpay_sdk::founding::Blueprint::of(net.network().file());
    let keys = dev_keys::keys(&blueprint, &blueprint.circuits(), &net.settings()).unwrap();
    let text = paxpay_protocol::CircuitKeys::list_to_text(&keys).unwrap();
    publish(&net, [paxpay_sdk::Change::AddCircuits(text)]).await;
    let regulator = net.regulator().unwrap();
    assert!(
        regulator
            .policy()
            .await
            .unwrap()
            .0
            .warning
            .unwrap()
            .contains("A cheat can use")
    );
    assert_eq!(regulator.renew_policy().await.unwrap().relations, [3]);

    let (file, validator) = (net.network().file(), &net.members()[0]);
    let policy = paxpay_rpc::Link::policy_page(&**validator, 0)
        .await
        .unwrap()
        .verify(file)
        .unwrap();
    for relation in [Version::SECOND, Version::THIRD] {
        let mut factory = Factory::new(file, relation);
        factory.policy = policy.clone();
        let transfer = factory
            .submission(&factory.plan(paxpay_protocol::Shape::Standard))
            .unwrap()
            .1;
        let claim = factory.rival_claims(5).unwrap().remove(1).1;
        assert_eq!(
            (
                claim.request.body.action.circuit(),
                claim.request.body.relation
            ),
            (Circuit::Claim, Version::SECOND)
        );
        for submission in [transfer, claim] {
            match paxpay_rpc::Link::submit(&**validator, submission).await {
                outcome if relation == Version::THIRD => drop(outcome.unwrap()),
                outcome => assert!(
                    refusal(outcome)
                        .to_string()
                        .contains("does not admit relation 2")
                ),
            }
        }
    }
}

#[tokio::test]
async fn m16_a_contract_is_doubtful_until_its_arbiter_is_accepted_and_is_shown_as_it_stands() {
    let net = scripted_devnet().await;
    let deal = Deal::on(&net).await;
    deal.seller.reject_arbiter(&deal.arbiter.key()).unwrap();
    let contract = deal.open(deal.payment("60")).await;
    let standing = async || {
        let state = deal.seller.escrow(&contract).await.unwrap().state;
        (state, deal.seller.balance().unwrap().escrow_due)
    };
    assert_eq!(standing().await, (EscrowState::Doubtful, amount("0")));
    deal.seller.accept_arbiter(&deal.arbiter.key()).unwrap();
    assert_eq!(standing().await, (EscrowState::Funded, amount("60")));

    let verdict = deal.verdict(&contract, Ending::Dispute(Party::Payer)).await;
    deal.buyer.claim_escrow(&contract, &verdict).await.unwrap();
    behave(&net, 0..2, Behaviour::Down);
    failure(deal.seller.escrow(&contract).await, ErrorKind::Unavailable);
    assert_eq!(
        deal.seller.known_escrow(&contract).await.unwrap().state,
        EscrowState::Doubtful
    );
    behave(&net, 0..2, Behaviour::Honest);
    assert_eq!(standing().await, (EscrowState::Refunded, amount("0")));
}

/// A contract, with the verdicts for its buyer and for its seller.
async fn with_both_verdicts(deal: &Deal, price: &str) -> (String, [String; 2]) {
    let contract = deal.open(deal.payment(price)).await;
    let verdicts = [
        deal.verdict(&contract, Ending::Refund).await,
        deal.verdict(&contract, Ending::Release).await,
    ];
    (contract, verdicts)
}

#[tokio::test(flavor = "multi_thread")]
async fn m17_in_200_races_of_two_claims_with_a_validator_down_none_freezes_the_coin() {
    let net = builder().blueprint(|blueprint| blueprint.regulated = false);
    let net = net
        .settings(|settings| settings.timeout(SHORT_TIMEOUT))
        .start()
        .await
        .unwrap();
    behave(&net, [3], Behaviour::Down);
    let race = async |deal: &Deal| {
        let (contract, [for_buyer, for_seller]) = with_both_verdicts(deal, "1").await;
        let (buyer, seller) = tokio::join!(
            deal.buyer.claim_escrow(&contract, &for_buyer),
            deal.seller.claim_escrow(&contract, &for_seller)
        );
        let (won, lost) = if buyer.is_ok() {
            (buyer, seller)
        } else {
            (seller, buyer)
        };
        assert_eq!(won.unwrap().status, Status::Confirmed);
        failure(lost, ErrorKind::Refused);
    };
    // Every round waits for the validator that is down, so several pairs race side by side.
    let ten_races = async |_| {
        let deal = Deal::on(&net).await;
        for _ in 0..10 {
            race(&deal).await;
        }
        let [buyer, seller, in_escrow] = deal
            .money()
            .await
            .map(|text| amount(&text).to_minor_units(2).unwrap());
        assert_eq!((buyer + seller, in_escrow), (10_000, 0));
    };
    futures::future::join_all((0..20).map(ten_races)).await;
}

#[tokio::test]
async fn m17_money_that_two_claims_have_frozen_is_locked_and_counts_once() {
    let net = scripted_devnet().await;
    let deal = Deal::on(&net).await;
    let (contract, verdicts) = with_both_verdicts(&deal, "60").await;
    // Each party is heard by two validators, which keep no reservation and show the other nothing.
    for (wallet, verdict, heard_by) in [
        (&deal.buyer, &verdicts[0], 0..2),
        (&deal.seller, &verdicts[1], 2..4),
    ] {
        let tap = paxpay_testkit::Tap::new(net.transport(), move |validator, message| {
            let is_lost = message.is_submission() && !heard_by.contains(&validator);
            std::future::ready(if is_lost {
                Err(paxpay_rpc::CallError::Unavailable("lost".into()))
            } else {
                Ok(())
            })
        });
        behave(&net, 0..4, Behaviour::GrantAll);
        let cut_off = reopened(wallet, net.settings().transport(tap)).await;
        cut_off.claim_escrow(&contract, verdict).await.unwrap();
    }
    behave(&net, 0..4, Behaviour::Honest);
    for wallet in [&deal.buyer, &deal.seller] {
        wallet.sync().await.unwrap();
        let balance = wallet.balance().unwrap();
        let elsewhere = [balance.pending, balance.in_escrow, balance.escrow_due];
        assert_eq!(
            (balance.locked, elsewhere),
            (amount("60"), [amount("0"); 3])
        );
    }
}
