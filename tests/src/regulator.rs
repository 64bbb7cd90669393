//! Tiers, edits of the policy, and generations.

use paxpay_sdk::{Admission, ErrorKind, Regulator, Wallet};

use crate::support::*;

#[tokio::test]
async fn each_tier_may_reach_both_of_its_limits_and_not_one_unit_more() {
    let net = devnet().await;
    let (regulator, bob) = (net.regulator().unwrap(), net.wallet().await.unwrap());
    for tier in 0..4 {
        regulator
            .set_limits(tier, Some(amount(&format!("1{tier}"))), None)
            .await
            .unwrap();
        regulator
            .set_limits(tier, None, Some(amount(&(15 + tier).to_string())))
            .await
            .unwrap();
    }
    for tier in 0..4 {
        let (payer, _) = Wallet::create(net.new_path(), net.network(), PASSPHRASE)
            .await
            .unwrap();
        payer
            .register(
                &regulator
                    .attest(&Admission::new(payer.address(), format!("p{tier}")).tier(tier))
                    .unwrap()
                    .attestation,
            )
            .await
            .unwrap();
        net.fund(&payer, amount("100")).await.unwrap();
        assert!(
            failure(
                payer.pay(to(&bob, &format!("1{tier}.01"))).await,
                ErrorKind::OverLimit
            )
            .contains("per-transfer")
        );
        pay(&payer, to(&bob, &format!("1{tier}"))).await;
        assert_eq!(payer.allowance().unwrap().remaining, amount("5"));
        assert!(
            failure(
                payer.redeem_to(amount("5.01"), "bank", None).await,
                ErrorKind::OverLimit
            )
            .contains("lifetime")
        );
        pay(&payer, to(&bob, "5")).await;
        failure(payer.pay(to(&bob, "0.01")).await, ErrorKind::OverLimit);
    }
}

#[tokio::test]
async fn f6_a_lifted_sanction_lets_its_owner_pay_again_and_an_edit_changes_only_what_it_names() {
    let net = devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    regulator
        .set_limits(2, Some(amount("7")), None)
        .await
        .unwrap();
    regulator
        .add_sanctions(&[alice.address(), stranger(net.network())])
        .await
        .unwrap();
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
    failure(
        net.issuer().mint(alice.address(), amount("1"), "r").await,
        ErrorKind::Sanctioned,
    );
    let policy = regulator
        .remove_sanctions(&[alice.address()])
        .await
        .unwrap();
    assert_eq!(
        (policy.epoch, policy.entries, policy.limits[2].per_transfer),
        (3, 1, amount("7"))
    );
    let change = regulator.policy_diff(None, None).await.unwrap();
    assert!(
        change.limits.is_empty()
            && change.entries.len() == 1
            && change.entries[0].0.address == alice.address().to_string()
    );
    pay(&alice, to(&bob, "1")).await;
}

#[tokio::test]
async fn racing_edits_are_each_in_force_or_reported_as_lost() {
    let net = devnet().await;
    let (first, second) = (
        net.regulator().unwrap(),
        Regulator::open(net.network(), net.folder().join("regulator.key"))
            .await
            .unwrap(),
    );
    let mut conflicts = 0;
    for _ in 0..6 {
        let [a, b] = [(); 2].map(|()| [stranger(net.network())]);
        let outcomes = tokio::join!(first.add_sanctions(&a), second.add_sanctions(&b));
        first.set_limits(0, Some(amount("1")), None).await.unwrap();
        let listed: Vec<_> = first
            .policy()
            .await
            .unwrap()
            .1
            .into_iter()
            .map(|entry| entry.address)
            .collect();
        for (outcome, [address]) in [(outcomes.0, a), (outcomes.1, b)] {
            if outcome.is_ok() {
                assert!(listed.contains(&address.to_string()));
            } else {
                failure(outcome, ErrorKind::PolicyConflict);
                conflicts += 1;
            }
        }
    }
    assert!(conflicts > 0, "the edits never raced");
}

#[tokio::test]
async fn a_next_generation_retires_the_last_and_keeps_the_money() {
    let net = devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    let identity = regulator.accounts().unwrap().remove(0).identity;
    let account = regulator
        .reopen(
            &Admission::new(alice.address(), identity)
                .tier(3)
                .forget(true)
                .opening_total(amount("40")),
        )
        .await
        .unwrap();
    assert!(failure(alice.pay(to(&bob, "1")).await, ErrorKind::NotRegistered).contains("retired"));
    alice.register(&account.attestation).await.unwrap();
    pay(&alice, to(&bob, "100")).await;
    let allowance = alice.allowance().unwrap();
    assert_eq!(
        (allowance.generation, allowance.tier, allowance.sent),
        (1, 3, amount("140"))
    );
}

#[tokio::test]
async fn a_list_past_the_trees_capacity_is_refused_with_the_number() {
    // The first relation's tree is small enough to overfill quickly.
    let net = devnet_under(paxpay_protocol::Version::FIRST).await;
    let message = failure(
        net.regulator()
            .unwrap()
            .add_sanctions(&strangers(net.network(), 65_536))
            .await,
        ErrorKind::InvalidInput,
    );
    assert!(
        message.contains("65536 entries") && message.contains("holds 65535"),
        "{message}"
    );
}
