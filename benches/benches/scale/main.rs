//! How costs grow with a log, a wallet, a list and a history, each as ratios within one run:
//! `./x cargo bench --workspace --bench scale [-- NAME]`. The names are those in `main`.
#![allow(clippy::unwrap_used)]

mod books;
mod coins;
mod compare;
mod helpers;
mod list;
mod list_edit;
mod scan;
mod shop;
mod wire;

use std::time::Instant;

use paxpay_sdk::{Auditor, Payment, Run};
use paxpay_testkit::Devnet;

async fn seconds<T>(work: impl Future<Output = T>) -> (f64, T) {
    let started = Instant::now();
    let outcome = work.await;
    (started.elapsed().as_secs_f64(), outcome)
}

async fn history() {
    let net = Devnet::builder().simulated_proofs().start().await.unwrap();
    let alice = net.funded_wallet("1000".parse().unwrap()).await.unwrap();
    let bob = net.wallet().await.unwrap();
    let mut paid = 0;
    // The first run loads the keys.
    for entries in [2, 30, 100, 300] {
        let payments = vec![Payment::to(bob.address(), "1".parse().unwrap()); entries - 1 - paid];
        alice
            .pay_many(&payments, Run::named(&entries.to_string()))
            .await
            .unwrap();
        paid += payments.len();
        let (proving, proof) = seconds(alice.prove(&format!("sum(paid) == {paid}"), "bench")).await;
        let proof = proof.unwrap();
        let (verifying, _) =
            seconds(async { Auditor::new(net.network()).verify(&proof, "bench").unwrap() }).await;
        let per_entry = 1e3 * proving / entries as f64;
        println!(
            "history of {entries:>3} entries: proved in {proving:.1} s ({per_entry:.0} ms each), \
             verified in {verifying:.2} s, {} bytes",
            proof.len()
        );
    }
}

#[tokio::main]
async fn main() {
    let names: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let wanted = |name: &str| names.is_empty() || names.iter().any(|given| given == name);
    if wanted("scan") {
        scan::run().await;
    }
    if wanted("wire") {
        wire::run().await;
    }
    if wanted("coins") {
        coins::run().await;
    }
    if wanted("books") {
        books::run().await;
    }
    if wanted("list") {
        list::run().await;
    }
    if wanted("list") || wanted("edit") {
        list_edit::run().await;
    }
    if wanted("open") {
        list::run_open().await;
    }
    if wanted("shop") {
        shop::run().await;
    }
    if wanted("helpers") {
        helpers::run().await;
    }
    if wanted("history") {
        history().await;
    }
}
