//! What wallets and arbiters refuse, and what a cheating party can do to the other.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Bytes, Contract, ContractCopy, Funding, Rho};
use paxpay_sdk::{Arbiter, ErrorKind, EscrowState, Party, Status, Wallet};
use paxpay_testkit::{Behaviour, Tap};

use super::{Deal, Ending};
use crate::running::{Live, blueprint};
use crate::support::*;

#[tokio::test]
async fn a_wallet_refuses_what_is_not_its_to_do() {
    let net = devnet().await;
    let (deal, carol) = (Deal::on(&net).await, net.wallet().await.unwrap());
    let (Deal { buyer, seller, .. }, arbiter) = (&deal, deal.arbiter.key());
    let invalid = |outcome: paxpay_sdk::Result<_>, cause: &str| {
        let message = failure::<()>(outcome, ErrorKind::InvalidInput);
        assert!(message.contains(cause), "{message}");
    };
    let mistyped = format!(
        "{}{}",
        if arbiter.starts_with('0') { 1 } else { 0 },
        &arbiter[1..]
    );
    invalid(
        buyer
            .open_escrow(deal.payment("1"), &mistyped, None)
            .await
            .map(drop),
        "mistyped",
    );
    invalid(
        buyer
            .open_escrow(to(buyer, "1"), &arbiter, None)
            .await
            .map(drop),
        "cannot be its payer",
    );

    let contract = deal.open(deal.payment("10")).await;
    let from_address = deal.open(to(seller, "5")).await;
    invalid(
        seller.release_escrow(&contract).await.map(drop),
        "only the payer",
    );
    invalid(
        buyer.refund_escrow(&contract).await.map(drop),
        "only the payee",
    );
    invalid(
        seller.refund_escrow(&from_address).await.map(drop),
        "only the arbiter",
    );
    invalid(carol.escrow(&contract).await.map(drop), "no party");
    let funding = buyer.escrow(&contract).await.unwrap().funding;
    invalid(
        buyer.proof_of_payment(funding, 0).map(drop),
        "confirmed payment",
    );

    let verdict = deal.verdict(&contract, Ending::Release).await;
    assert_eq!(
        buyer.escrow(&contract).await.unwrap().state,
        EscrowState::Conceded
    );
    invalid(
        buyer.claim_escrow(&contract, &verdict).await.map(drop),
        "for the other party",
    );
    invalid(
        seller.claim_escrow(&from_address, &verdict).await.map(drop),
        "another contract",
    );
    for _ in 0..2 {
        assert_eq!(
            seller
                .claim_escrow(&contract, &verdict)
                .await
                .unwrap()
                .state,
            EscrowState::Paid
        );
    }
    failure(
        seller.refund_escrow(&contract).await,
        ErrorKind::AlreadyExists,
    );
    assert_eq!(deal.money().await, ["85.00", "10.00", "5.00"]);

    let id = buyer.escrow(&contract).await.unwrap().contract.id;
    assert_eq!(
        buyer.history().unwrap()[1].memo,
        format!("into escrow {id}")
    );
    let memos: Vec<_> = seller
        .history()
        .unwrap()
        .into_iter()
        .map(|entry| entry.memo)
        .collect();
    assert_eq!(memos, [format!("from escrow {id}")]);
}

#[tokio::test]
async fn no_money_goes_into_escrow_on_a_network_that_could_not_give_it_back() {
    let first = blueprint(false, 1).for_relation(1);
    let live = Live::with(&first, &first.circuits()).await;
    let (buyer, seller) = (live.wallet("buyer").await, live.wallet("seller").await);
    live.mint(&buyer, "10").await;
    let arbiter = Arbiter::create(&live.network, live.shell.path("arbiter.key"))
        .unwrap()
        .key();
    let refused = buyer.open_escrow(to(&seller, "1"), &arbiter, None).await;
    assert!(failure(refused, ErrorKind::InvalidInput).contains("lacks its keys"));
}

#[tokio::test]
async fn a_seller_is_not_fooled_by_a_forged_coin_or_a_key_of_the_buyer_s() {
    let net = devnet().await;
    let (deal, id) = (Deal::on(&net).await, net.network().id());
    let genuine = ContractCopy::from_text(&deal.open(deal.payment("10")).await, id)
        .unwrap()
        .contract;
    let richer = Contract::new(
        genuine.payer,
        genuine.payee,
        9000,
        genuine.terms,
        Rho::default(),
    );
    let funding = Funding {
        id: *id,
        rho: Rho::default(),
        signature: Bytes([0; 96]),
    };
    for (funding, kind) in [
        (Some(&funding), ErrorKind::InvalidInput),
        (None, ErrorKind::NotFound),
    ] {
        failure(
            deal.seller
                .escrow(&ContractCopy::new(richer, funding, id).unwrap().to_text(id))
                .await,
            kind,
        );
    }

    let own_request = deal
        .buyer
        .escrow_request(Some(amount("20")), None)
        .unwrap()
        .to_string();
    let doctored = own_request.replace(
        &deal.buyer.address().to_string(),
        &deal.seller.address().to_string(),
    );
    let contract = deal
        .open(
            doctored
                .parse::<paxpay_sdk::PaymentRequest>()
                .unwrap()
                .payment(None)
                .unwrap(),
        )
        .await;
    assert_eq!(
        deal.seller.escrow(&contract).await.unwrap().state,
        EscrowState::Doubtful
    );
    deal.seller.sync().await.unwrap();
    let balance = deal.seller.balance().unwrap();
    assert_eq!(
        [balance.available, balance.pending, balance.escrow_due],
        ["0", "0", "10"].map(amount)
    );
}

#[tokio::test]
async fn a_watch_only_wallet_follows_a_contract_to_its_end() {
    let net = devnet().await;
    let deal = Deal::on(&net).await;
    let contract = deal.open(to(&deal.seller, "10")).await;
    let watch = async |wallet: &Wallet| {
        Wallet::watch(
            net.new_path(),
            net.network(),
            &wallet.viewing_key(),
            PASSPHRASE,
        )
        .await
        .unwrap()
    };
    let watchers = Deal {
        buyer: watch(&deal.buyer).await,
        seller: watch(&deal.seller).await,
        arbiter: deal.arbiter.clone(),
    };
    watchers.seller.accept_arbiter(&deal.arbiter.key()).unwrap();
    assert_eq!(watchers.money().await, ["90.00", "0.00", "10.00"]);
    failure(
        watchers.buyer.release_escrow(&contract).await,
        ErrorKind::WatchOnly,
    );
    let verdict = deal.verdict(&contract, Ending::Release).await;
    deal.seller.claim_escrow(&contract, &verdict).await.unwrap();
    eventually(async || {
        watchers.buyer.sync().await.is_ok() && watchers.buyer.balance().unwrap().in_escrow.is_zero()
    })
    .await;
    watchers.assert_state(&contract, EscrowState::Paid).await;
}

#[tokio::test]
async fn a_sanctioned_winner_waits_until_the_sanction_is_lifted() {
    let net = devnet().await;
    let (deal, regulator) = (Deal::on(&net).await, net.regulator().unwrap());
    let contract = deal.open(deal.payment("10")).await;
    let verdict = deal.verdict(&contract, Ending::Release).await;
    regulator
        .add_sanctions(&[deal.seller.address()])
        .await
        .unwrap();
    failure(
        deal.seller.claim_escrow(&contract, &verdict).await,
        ErrorKind::Sanctioned,
    );
    failure(
        deal.buyer
            .open_escrow(deal.payment("1"), &deal.arbiter.key(), None)
            .await,
        ErrorKind::Sanctioned,
    );
    regulator
        .remove_sanctions(&[deal.seller.address()])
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
async fn attack_25_with_a_verdict_each_only_one_claim_pays_and_a_split_freezes_nothing_else() {
    let net = scripted_devnet().await;
    let deal = Deal::on(&net).await;
    for is_split in [false, true] {
        let contract = deal.open(deal.payment("10")).await;
        let for_seller = deal.verdict(&contract, Ending::Release).await;
        let for_buyer = deal.verdict(&contract, Ending::Dispute(Party::Payer)).await;
        if is_split {
            behave(&net, 2..4, Behaviour::IgnoreSubmissions);
        }
        deal.seller
            .claim_escrow(&contract, &for_seller)
            .await
            .unwrap();
        behave(&net, 0..4, Behaviour::Honest);
        let second = deal.buyer.claim_escrow(&contract, &for_buyer).await;
        if is_split {
            assert_eq!(second.unwrap().status, Status::Held);
        } else {
            assert!(failure(second, ErrorKind::Refused).contains("the other party has claimed"));
        }
    }
    pay(&deal.buyer, to(&deal.seller, "80")).await;
    pay(&deal.seller, to(&deal.buyer, "90")).await;
    let (buyer, seller) = (&deal.buyer, &deal.seller);
    assert_eq!(
        [synced(buyer).await, synced(seller).await],
        ["90.00", "0.00"]
    );
    let frozen = buyer.balance().unwrap();
    assert_eq!(
        (frozen.in_escrow, frozen.locked),
        (amount("0"), amount("10"))
    );
    assert!(seller.balance().unwrap().escrow_due.is_zero());

    // Sent before each payment, the frozen claim would show that those have one sender.
    let tap = Tap::new(net.transport(), |_, message| {
        assert!(
            message
                .submission()
                .is_none_or(|sent| sent.request.body.action.claimed().is_none())
        );
        std::future::ready(Ok(()))
    });
    pay(
        &reopened(buyer, net.settings().transport(tap)).await,
        to(seller, "1"),
    )
    .await;
}

#[tokio::test]
async fn a_claim_that_a_quorum_lists_is_not_taken_for_paid_while_a_share_is_bad() {
    let net = scripted_devnet().await;
    let deal = Deal::on(&net).await;
    let contract = deal.open(deal.payment("10")).await;
    let verdict = deal.verdict(&contract, Ending::Release).await;
    deal.seller.sync().await.unwrap();
    behave(&net, [2], Behaviour::GarbageShares);
    behave(&net, [3], Behaviour::IgnoreSubmissions);
    assert_eq!(
        deal.seller
            .claim_escrow(&contract, &verdict)
            .await
            .unwrap()
            .state,
        EscrowState::Claiming
    );
    behave(&net, [3], Behaviour::Honest);

    let seller = restored(&net, &deal.seller).await.unwrap();
    seller.accept_arbiter(&deal.arbiter.key()).unwrap();
    assert_eq!(
        seller.escrow(&contract).await.unwrap().state,
        EscrowState::Funded
    );
    assert_eq!(
        seller
            .claim_escrow(&contract, &verdict)
            .await
            .unwrap()
            .state,
        EscrowState::Paid
    );
    assert_eq!(synced(&seller).await, "10.00");
}

#[tokio::test]
async fn an_arbiter_decides_only_its_own_contracts_and_not_without_its_register() {
    let net = devnet().await;
    let (deal, key_file) = (Deal::on(&net).await, net.new_path());
    let contract = deal.open(deal.payment("10")).await;
    let other = Arbiter::create(net.network(), &key_file).unwrap();
    assert!(
        failure(
            other.decide(&contract, Party::Payer),
            ErrorKind::InvalidInput
        )
        .contains("another arbiter")
    );
    let [first, again] = [(); 2].map(|()| {
        deal.arbiter
            .decide(&contract, Party::Payer)
            .unwrap()
            .verdict
    });
    assert!(first == again && deal.arbiter.decisions().unwrap().len() == 1);

    std::fs::remove_file(key_file.with_added_extension("db")).unwrap();
    assert!(
        failure(Arbiter::open(net.network(), &key_file), ErrorKind::NotFound)
            .contains("--new-register")
    );
    assert_eq!(
        Arbiter::open_with_new_register(net.network(), &key_file)
            .unwrap()
            .key(),
        other.key()
    );
}
