//! One validator as three replicas on one PostgreSQL.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures::future::join_all;
use paxpay_protocol::{Bytes, Destination, Shape, Submission};
use paxpay_rpc::{Grant, GrpcClient, Link, Reservation};
use paxpay_sdk::Transport;
use paxpay_testkit::{Factory, configure, free_ports};
use tokio::process::Child;

use crate::running::*;
use crate::support::*;

struct Replica(Arc<dyn Link>);

impl Transport for Replica {
    fn connect(&self, _: usize) -> paxpay_sdk::Result<Arc<dyn Link>> {
        Ok(self.0.clone())
    }
}

/// A further replica of the first validator.
async fn start_replica(live: &Live, number: usize) -> (Arc<GrpcClient>, Child) {
    let file = live.cluster.home(0).join(format!("replica-{number}.toml"));
    let listen = format!("127.0.0.1:{}", free_ports(1).unwrap());
    std::fs::copy(live.shell.path(config(0)), &file).unwrap();
    configure(&file, "listen", format!("{listen:?}")).unwrap();
    let mut command = live.shell.program("paxpay-validator", "run --config");
    let process = command
        .arg(file)
        .stderr(std::process::Stdio::null())
        .spawn();
    let replica = Arc::new(GrpcClient::at(&listen, &[], live.network.id(), None).unwrap());
    eventually(async || replica.status().await.is_ok()).await;
    (replica, process.unwrap())
}

#[tokio::test]
async fn replicas_give_a_reservation_to_one_nonce_until_it_is_given_back_or_ends() {
    let live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let one = GrpcClient::new(live.network.file(), 0, None).unwrap();
    let (other, _process) = start_replica(&live, 2).await;
    let ask = async |replica: &GrpcClient, nonce: u8, locks: usize| {
        let reservation = Reservation {
            keys: vec![Bytes([1; 32]), Bytes([2; 32]), Bytes([1; 32])],
            nonce: Bytes([nonce; 16]),
            locks: vec![Bytes([0; 32]); locks],
            is_slow: false,
        };
        let advice = paxpay_rpc::Link::reserve(replica, reservation).await;
        advice.unwrap().grant
    };
    assert_eq!(ask(&one, 7, 1).await, Grant::Granted);
    ask(&other, 8, 0).await;
    assert_eq!(ask(&other, 8, 1).await, Grant::Taken);
    assert_eq!(ask(&other, 7, 1).await, Grant::Granted);
    ask(&other, 7, 0).await;
    assert_eq!(ask(&one, 8, 1).await, Grant::Granted);
    eventually(async || ask(&other, 9, 1).await == Grant::Granted).await;

    live.sql(0, "DROP TABLE paxpay_reservations");
    assert_eq!(ask(&one, 7, 1).await, Grant::Granted);
    assert_eq!(ask(&one, 8, 1).await, Grant::Taken);
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_rivals_across_three_replicas_and_two_crashes_yield_one_and_a_scan_misses_nothing() {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let (network, mut replicas, mut processes) =
        (live.network.clone(), vec![live.client(0)], Vec::new());
    for number in 2..=3 {
        let (replica, process) = start_replica(&live, number).await;
        replicas.push(replica);
        processes.push(process);
    }

    // Six races of fifty, amid transfers that have no rival. Each pays Bob 3.00.
    let (bob, factory) = (live.wallet("bob").await, Factory::newest(network.file()));
    let contested: Vec<_> = (0..6)
        .map(|_| factory.plan(Shape::Standard).inputs[0])
        .collect();
    let request = |number: usize| {
        let mut plan = factory.plan(Shape::Standard);
        plan.payments[0].to = Destination::Wallet(bob.address().payee(network.id()).unwrap());
        if number % 80 < 50 {
            plan.inputs[1] = contested[number / 80];
        }
        factory.submission(&plan).unwrap().1
    };
    let requests: Vec<_> = (0..480).map(request).collect();

    // The last race waits for the second crash, so that the load cannot be over before it.
    let (ended, has_crashed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let send = async |(number, request): (usize, &Submission)| {
        eventually(async || ended.load(Relaxed) + 40 >= number / 80 * 80).await;
        eventually(async || number < 400 || has_crashed.load(Relaxed)).await;
        for attempt in number.. {
            match replicas[attempt % 3].submit(request.clone()).await {
                Err(error) if error.is_transient() => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                outcome => {
                    ended.fetch_add(1, Relaxed);
                    return outcome.is_ok();
                }
            }
        }
        unreachable!()
    };
    let scanner = reopened(
        &bob,
        simulating()
            .timeout(SHORT_TIMEOUT)
            .transport(Arc::new(Replica(replicas[2].clone()))),
    )
    .await;
    let scan = async {
        while ended.load(Relaxed) < requests.len() {
            drop(scanner.sync().await);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let crashes = async {
        eventually(async || ended.load(Relaxed) >= 100).await;
        live.cluster.kill(0).await.unwrap();
        eventually(async || ended.load(Relaxed) >= 220).await;
        let server = live.postgres.as_mut().unwrap();
        server.kill().unwrap();
        assert!(ended.load(Relaxed) < requests.len());
        has_crashed.store(true, Relaxed);
        server.restart().unwrap();
    };
    let (signed, (), ()) = tokio::join!(
        join_all(requests.iter().enumerate().map(send)),
        scan,
        crashes
    );

    for race in signed.chunks(80) {
        assert!(
            race[..50].iter().filter(|signed| **signed).count() == 1
                && !race[50..].contains(&false)
        );
    }
    eventually(async || scanner.sync().await.is_ok()).await;
    let answered: HashSet<_> = requests
        .iter()
        .zip(signed)
        .filter(|(_, signed)| *signed)
        .map(|(request, _)| id_of(request, network.file()))
        .collect();
    assert_eq!(
        scanner
            .history()
            .unwrap()
            .iter()
            .map(|entry| entry.id)
            .collect::<HashSet<_>>(),
        answered
    );
    assert_eq!(scanner.balance().unwrap().available, amount("558"));
}
