//! Withdrawals and handovers, on a chain in memory.

use paxpay_rpc::Link;
use paxpay_sdk::pool::WithdrawalOrder;
use paxpay_sdk::{ErrorKind, Status};
use paxpay_testkit::Behaviour;

use super::*;
use crate::committee;

fn order(text: &str) -> WithdrawalOrder {
    WithdrawalOrder::new(amount(text), ANN)
}

#[tokio::test]
async fn a_withdrawal_is_paid_once_with_its_fee_whatever_one_validator_says() {
    let plain = pooled().blueprint(|blueprint| blueprint.regulated = false);
    let net = plain.start().await.unwrap();
    let (chain, pool) = (net.chain().unwrap(), net.pool().unwrap());
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    behave(&net, [0], Behaviour::GarbageShares);
    let with_fee = || order("40").fee(amount("1.50")).key("rent");
    let sent = alice.withdraw(with_fee()).await.unwrap();
    assert_eq!(alice.withdraw(with_fee()).await.unwrap().id, sent.id);
    assert_eq!(pool.status().await.unwrap().unpaid_ids, [sent.id]);
    assert!(pool.due(amount("1.51")).await.unwrap().is_empty());

    let call = pool
        .due(amount("1.50"))
        .await
        .unwrap()
        .remove(0)
        .call
        .unwrap();
    chain.send(STRANGER, &call).unwrap();
    let paid = [ANN, STRANGER, pool.address()].map(|address| chain.units_of(address));
    assert_eq!(paid, [3850, 150, 6000]);
    assert!(pool.due(amount("0")).await.unwrap().is_empty());
    chain.reorganise();
    assert_eq!(pool.due(amount("0")).await.unwrap().len(), 1);

    let copy = restored(&net, &alice).await.unwrap();
    let history = copy.history().unwrap();
    let entry = history.iter().find(|entry| entry.id == sent.id).unwrap();
    assert!(entry.memo.starts_with("withdrawal to 0x") && entry.memo.ends_with("a fee of 1.50"));
    chain
        .send(ANN, &copy.withdrawal_call(sent.id).await.unwrap())
        .unwrap();
    assert_eq!(synced(&copy).await, "60.00");
}

#[tokio::test]
async fn no_money_is_given_up_for_what_the_pool_would_never_pay() {
    let net = pooled().start().await.unwrap();
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let terms = net.network().file().genesis().pool.unwrap();
    for address in [
        ChainAddress::ZERO,
        net.pool().unwrap().address(),
        terms.token,
    ] {
        failure(
            alice
                .withdraw(WithdrawalOrder::new(amount("1"), address))
                .await,
            ErrorKind::InvalidInput,
        );
    }
    failure(
        alice.withdraw(order("1").fee(amount("1.01"))).await,
        ErrorKind::InvalidInput,
    );
    failure(
        alice.redeem_to(amount("1"), "cash", None).await,
        ErrorKind::InvalidInput,
    );
    assert_eq!(synced(&alice).await, "100.00");
}

#[tokio::test]
async fn attack_33_a_withdrawal_that_lost_to_a_rival_gets_too_few_consents() {
    let net = scripted(pooled()).await;
    let (alice, bob) = alice_and_bob(&net).await;
    let copy = copied(&net, &alice).await;
    behave(&net, 1..4, Behaviour::IgnoreSubmissions);
    let lost = alice.withdraw(order("100")).await.unwrap();
    assert_eq!(lost.status, Status::Pending);
    behave(&net, 1..4, Behaviour::GrantAll);
    behave(&net, [0], Behaviour::Down);
    pay(&copy, to(&bob, "100")).await;
    behave(&net, 0..4, Behaviour::Honest);

    let mut consents = Vec::new();
    for member in net.members() {
        consents.push(
            member
                .consents(vec![lost.id])
                .await
                .unwrap()
                .to_requests
                .len(),
        );
    }
    assert_eq!(consents, [1, 0, 0, 0]);
    assert!(alice.withdrawal_call(lost.id).await.is_err());
    assert!(
        net.pool()
            .unwrap()
            .due(amount("0"))
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(supply(&net).await, "100.00");
}

#[tokio::test]
async fn attack_33_a_withdrawal_is_paid_under_one_era_and_no_handover_closes_before_the_pool_has_followed()
 {
    let net = pooled().start().await.unwrap();
    let (chain, pool) = (net.chain().unwrap(), net.pool().unwrap());
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let [paid, in_flight] = [
        alice.withdraw(order("10")).await,
        alice.withdraw(order("20")).await,
    ]
    .map(|sent| sent.unwrap().id);
    chain
        .send(ANN, &alice.withdrawal_call(paid).await.unwrap())
        .unwrap();
    let outdated = alice.withdrawal_call(in_flight).await.unwrap();

    let file = committee::appoint(&net, 4);
    committee::hand_over(&net, &file).await;
    net.network().update(file.text()).unwrap();
    let handover = pool.due(amount("0")).await.unwrap().remove(0).call.unwrap();
    chain.send(STRANGER, &handover).unwrap();
    let heir = &net.all_members()[4];
    let early = committee::close(&file, heir, true).await.unwrap_err();
    assert!(early.to_string().contains("pool submit"), "{early}");
    chain.finalize();
    eventually(async || committee::close(&file, heir, true).await.is_ok()).await;

    chain.send(ANN, &outdated).unwrap_err();
    for (id, is_payable) in [(paid, false), (in_flight, true)] {
        eventually(async || alice.withdrawal_call(id).await.is_ok()).await;
        let call = alice.withdrawal_call(id).await.unwrap();
        assert_eq!(chain.send(ANN, &call).is_ok(), is_payable);
    }
    assert_eq!(chain.units_of(ANN), 3000);
    let status = pool.status().await.unwrap();
    assert_eq!(
        (status.era, status.balance, status.supply.supply),
        (2, amount("70"), amount("70"))
    );
}

#[tokio::test]
async fn a_withdrawal_that_a_liar_consents_to_without_a_receipt_is_no_shortfall() {
    let net = scripted(pooled()).await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    behave(&net, [3], Behaviour::Down);
    let sent = alice.withdraw(order("30")).await.unwrap();
    net.chain()
        .unwrap()
        .send(ANN, &alice.withdrawal_call(sent.id).await.unwrap())
        .unwrap();
    behave(&net, [3], Behaviour::Honest);
    behave(
        &net,
        [0],
        Behaviour::EditLog(std::sync::Arc::new(|_, page| page.entries.truncate(2))),
    );
    let status = net.pool().unwrap().status().await.unwrap();
    assert_eq!(
        [status.shortfall, status.supply.supply],
        [amount("0"), amount("70")]
    );
}
