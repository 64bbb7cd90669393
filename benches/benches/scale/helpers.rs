//! What a proof costs a wallet that has two helpers, which are real processes, and what it costs
//! one that has none.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use paxpay_protocol::{Shape, Version};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Helper, Network, Settings};
use paxpay_testkit::{Factory, dev_keys, find_binary};
use rustix::time::{ClockId, clock_gettime};
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

const ROUNDS: usize = 7;

/// The helper's process, its pin and its endpoint.
async fn start_helper(folder: &Path, number: usize) -> (Child, String, String) {
    let arguments =
        format!("prover serve --network network.toml --listen 127.0.0.1:0 --tls-key {number}.pem");
    let mut command = Command::new(find_binary("paxpay"));
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("PAXPAY_KEYS_DIR", dev_keys::folder());
    let mut process = command
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let line = BufReader::new(process.stdout.as_mut().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    let (pin, endpoint) = line.rsplit(' ').next().unwrap().split_once('@').unwrap();
    (process, pin.into(), endpoint.into())
}

/// An endpoint that leads to `to`, and adds up the bytes of each connection that ends, up and down.
async fn counted(to: String, bytes: Arc<[AtomicU64; 2]>) -> String {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = socket.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut wallet, _)) = socket.accept().await {
            let mut helper = TcpStream::connect(&to).await.unwrap();
            let (up, down) = copy_bidirectional(&mut wallet, &mut helper).await.unwrap();
            bytes[0].fetch_add(up, Relaxed);
            bytes[1].fetch_add(down, Relaxed);
        }
    });
    endpoint
}

/// This process's CPU time from a transfer's plan to its verified proof.
async fn cpu_ms(network: &Network, relation: Version) -> f64 {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let factory = Factory::new(network.file(), relation);
    let (plan, before) = (factory.plan(Shape::Standard), now());
    network
        .prove(factory.witness(&plan).unwrap().1)
        .await
        .unwrap();
    (now() - before).as_secs_f64() * 1e3
}

pub async fn run() {
    let (folder, blueprint) = (tempfile::tempdir().unwrap(), Blueprint::newest());
    let founded = dev_keys::found_with(&blueprint, &["standard"], &Settings::default()).unwrap();
    founded.write(folder.path()).unwrap();
    let relation = Version::new(blueprint.relation).unwrap();
    let open = async |settings| {
        Network::from_text(founded.network.text(), settings)
            .await
            .unwrap()
    };

    let (bytes, mut processes) = (Arc::<[AtomicU64; 2]>::default(), Vec::new());
    let (mut direct, mut relayed) = (Settings::default(), Settings::default());
    for number in 0..2 {
        let (process, pin, endpoint) = start_helper(folder.path(), number).await;
        let helper = |endpoint: &str| format!("{pin}@{endpoint}").parse::<Helper>().unwrap();
        direct = direct.helper(helper(&endpoint));
        relayed = relayed.helper(helper(&counted(endpoint, bytes.clone()).await));
        processes.push(process);
    }
    let alone = open(Settings::default().key_folder(dev_keys::folder())).await;
    let helped = open(direct).await;
    let first = [
        cpu_ms(&alone, relation).await,
        cpu_ms(&helped, relation).await,
    ];
    println!(
        "a process's first proof: {:.0} ms of CPU time alone, {:.0} ms with helpers",
        first[0], first[1]
    );

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let alone = cpu_ms(&alone, relation).await;
        let helped = cpu_ms(&helped, relation).await;
        rounds.push((alone / helped, alone, helped));
    }
    rounds.sort_by(|one, other| one.0.total_cmp(&other.0));
    let ((ratio, alone, helped), least, most) =
        (rounds[ROUNDS / 2], rounds[0].0, rounds[ROUNDS - 1].0);
    println!(
        "later proofs: {alone:.0} ms alone, {helped:.0} ms with helpers, {ratio:.1} times less ({least:.1} to {most:.1})"
    );

    cpu_ms(&open(relayed).await, relation).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    println!(
        "to both helpers: {} B; from them: {} B",
        bytes[0].load(Relaxed),
        bytes[1].load(Relaxed)
    );
}
