//! The command line against four validator processes: a fresh payment, before and after a long
//! list, and a payment from a wallet that is open.

use std::path::Path;
use std::time::Duration;

use paxpay_protocol::{Bytes, NetworkTag, Owner, Payee};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Address, Payment, Settings, Status, Wallet};
use paxpay_testkit::{Cluster, dev_keys, find_binary, free_ports};

use crate::seconds;

const LISTED: usize = 60_000;
const PAIRS: usize = 15;
const REGULATOR: &str = "regulator --network network.toml --key regulator.key";

async fn paxpay(folder: &Path, arguments: &str) -> String {
    let mut command = tokio::process::Command::new(find_binary("paxpay"));
    let output = command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("PAXPAY_PASSPHRASE", "bench")
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().into()
}

async fn compare_payment(folder: &Path, to: Address, listed: usize) {
    let mut runs = Vec::new();
    for _ in 0..PAIRS {
        let proof =
            paxpay_bench::prove(&Blueprint::newest(), false, false, 1, &Settings::default())
                .unwrap()
                .prove_ms
                / 1e3;
        let (payment, _) = seconds(paxpay(folder, &format!("wallet --dir alice pay {to} 1"))).await;
        runs.push((payment / proof, payment, proof));
    }
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, payment, proof) = runs[PAIRS / 2];
    println!(
        "fresh `wallet pay` with {listed:>5} listed: {payment:.2} s, {ratio:.2} times a bare \
         proof's {proof:.2} s"
    );
}

/// Starts a network in `folder`, on which the wallet `alice` is registered and has money.
async fn start(folder: &Path) -> (Cluster, Address) {
    let mut blueprint = Blueprint::newest();
    blueprint.base_port = free_ports(4).unwrap();
    dev_keys::found(&blueprint, &[], folder, &Settings::default()).unwrap();
    let cluster = Cluster::start(folder).await.unwrap();
    paxpay(folder, "wallet --dir alice create --network network.toml").await;
    let alice: Address = paxpay(folder, "wallet --dir alice address")
        .await
        .parse()
        .unwrap();
    paxpay(
        folder,
        &format!("{REGULATOR} attest {alice} --identity alice --out attestation"),
    )
    .await;
    paxpay(folder, "wallet --dir alice register attestation").await;
    paxpay(
        folder,
        &format!(
            "issuer --network network.toml --key issuer.key mint {alice} 100 --reference bench"
        ),
    )
    .await;
    (cluster, alice)
}

/// Prints JSON, for `./x bench`.
pub async fn run_open() {
    let folder = tempfile::tempdir().unwrap();
    let (_cluster, _) = start(folder.path()).await;
    let wallet = Wallet::open(folder.path().join("alice"), "bench")
        .await
        .unwrap();
    // A head start is made with the wallet's own address, so the payee must be someone else.
    let (bob, _) = Wallet::create(folder.path().join("bob"), wallet.network(), "bench")
        .await
        .unwrap();
    // The first payment loads the proving key. Each time is the median of the next three.
    let median_payment = async |prepares: bool| {
        let mut times = Vec::new();
        for _ in 0..3 + usize::from(!prepares) {
            let mut idle = 0.0;
            if prepares {
                let prepared;
                (idle, prepared) = seconds(wallet.prepare("2".parse().unwrap())).await;
                prepared.unwrap();
            }
            let payment = Payment::to(bob.address(), "1".parse().unwrap());
            let (time, sent) = seconds(wallet.pay(payment)).await;
            assert_eq!(sent.unwrap().status, Status::Confirmed);
            times.push((time * 1e3, idle * 1e3));
            wallet.flush().await;
        }
        let mut last = times.split_off(times.len() - 3);
        last.sort_by(|a, b| a.0.total_cmp(&b.0));
        last[1]
    };
    let ((plain, _), (prepared, idle)) = (median_payment(false).await, median_payment(true).await);
    // The plan is shown for as long as a whole payment took, and the time counts from the payer's yes.
    let mut shown = Vec::new();
    for _ in 0..3 {
        let payment = Payment::to(bob.address(), "1".parse().unwrap());
        let mut plan = wallet.plan(payment).await.unwrap();
        wallet.start_proof(&mut plan).await.unwrap();
        tokio::time::sleep(Duration::from_secs_f64(plain / 1e3)).await;
        let (time, sent) = seconds(wallet.execute(plan)).await;
        assert_eq!(sent.unwrap().status, Status::Confirmed);
        shown.push(time * 1e3);
        wallet.flush().await;
    }
    shown.sort_by(f64::total_cmp);
    let shown = shown[1];
    println!(
        r#"{{"pay_ms": {plain:.0}, "prepared_ms": {prepared:.0}, "idle_ms": {idle:.0}, "shown_ms": {shown:.0}}}"#
    );
}

pub async fn run() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, (cluster, alice)) = (folder.path(), start(folder.path()).await);
    let id = *cluster.network().id();
    compare_payment(folder, alice, 0).await;

    let stranger = |_| Payee {
        owner: Owner::from_field(Bytes(rand::random()).to_field()),
        ..alice.payee(&id).unwrap()
    };
    let lines: Vec<_> = (0..LISTED)
        .map(stranger)
        .map(|payee| Address::new(NetworkTag::of(&id), payee).to_string())
        .collect();
    std::fs::write(folder.join("list.txt"), lines.join("\n")).unwrap();
    let (published, _) = seconds(paxpay(
        folder,
        &format!("{REGULATOR} sanctions import list.txt"),
    ))
    .await;
    let (fetched, limits) = seconds(paxpay(folder, "wallet --dir alice limits")).await;
    assert!(limits.contains("policy epoch 1"));
    println!(
        "list of {LISTED}: imported and published in {published:.1} s, fetched by a wallet in \
         {fetched:.1} s"
    );
    compare_payment(folder, alice, LISTED).await;
}
