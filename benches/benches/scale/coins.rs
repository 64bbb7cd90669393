//! What an open wallet's own size costs. Its coins come through the logs, as any wallet's do.

use paxpay_protocol::{Destination, Shape};
use paxpay_rpc::Link;
use paxpay_sdk::{Payment, Wallet};
use paxpay_testkit::{Devnet, Factory};

use crate::compare::compare;

const ROUNDS: usize = 201;
const TRANSFERS_PER_SYNC: usize = 25;

/// A wallet with this many coins, of many values, on a network of its own.
async fn wallet_with(coins: usize) -> (Wallet, Devnet) {
    let net = Devnet::builder()
        .simulated_proofs()
        .blueprint(|blueprint| blueprint.validators = 1);
    let net = net.start().await.unwrap();
    let wallet = net.wallet().await.unwrap();
    let factory = Factory::newest(net.network().file());
    let payee = wallet.address().payee(net.network().id()).unwrap();
    let transfer = |_| {
        let mut plan = factory.plan(Shape::Wide);
        for payment in &mut plan.payments {
            payment.to = Destination::Wallet(payee);
            payment.amount = 1 + rand::random::<u64>() % 500;
        }
        net.members()[0].submit(factory.submission(&plan).unwrap().1)
    };
    for _ in 0..coins / (TRANSFERS_PER_SYNC * Shape::Wide.recipients()) {
        // The wallet takes in one batch on another thread, while this one makes the next.
        let syncing = wallet.clone();
        let syncing = tokio::spawn(async move { syncing.sync().await.unwrap() });
        futures::future::try_join_all((0..TRANSFERS_PER_SYNC).map(transfer))
            .await
            .unwrap();
        syncing.await.unwrap();
    }
    wallet.sync().await.unwrap();
    assert_eq!(wallet.balance().unwrap().coins, coins);
    (wallet, net)
}

/// Making 100,000 coins takes long, and `PAXPAY_COINS` chooses another multiple of 200.
pub async fn run() {
    let coins = std::env::var("PAXPAY_COINS").map_or(100_000, |count| count.parse().unwrap());
    let ((small, _small_net), (large, _large_net)) =
        (wallet_with(1000).await, wallet_with(coins).await);
    println!("wallets of 1000 and {coins} coins");
    let wallets = [&small, &large];
    compare("balance", ROUNDS, wallets, async |wallet: &Wallet| {
        wallet.balance().unwrap();
    })
    .await;
    compare("limits", ROUNDS, wallets, async |wallet: &Wallet| {
        drop(wallet.allowance().unwrap())
    })
    .await;
    let page = async |wallet: &Wallet| drop(wallet.history_page(None, 50).unwrap());
    compare("a page of 50 payments", ROUNDS, wallets, page).await;
    let plan = async |wallet: &Wallet| {
        let payment = Payment::to(wallet.address(), "2.50".parse().unwrap());
        wallet.plan(payment).await.unwrap();
    };
    compare("planning a payment", ROUNDS, wallets, plan).await;
}
