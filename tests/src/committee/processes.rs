//! Real validator processes that hand over by the commands of the runbook. `./x committee-check` runs
//! these.

use std::cell::Cell;
use std::fs;
use std::process::Stdio;

use paxpay_protocol::Submission;
use paxpay_rpc::GrpcClient;
use paxpay_sdk::{Auditor, Network, Status, Wallet};
use paxpay_testkit::{Postgres, configure, dev_keys, free_ports};
use serde_json::Value;
use tokio::process::Child;

use super::alerts::Scrapes;
use crate::running::*;
use crate::support::*;

const NETWORK: &str = "net/network.toml";

/// A later committee's validators.
pub struct Heirs {
    /// Each one's folder, in the shell.
    folders: Vec<String>,
    processes: Vec<Child>,
    /// Where each serves its metrics.
    metrics: Vec<String>,
}

impl Heirs {
    fn keys(&self) -> Vec<String> {
        self.folders
            .iter()
            .map(|folder| format!("{folder}/validator.key"))
            .collect()
    }

    /// Ends them, and moves their folders to where a [`Live`] finds them.
    pub async fn move_beside_founders(self, shell: &Shell) {
        for (folder, mut process) in self.folders.into_iter().zip(self.processes) {
            process.kill().await.unwrap();
            let folder = shell.path(folder);
            fs::rename(&folder, shell.path("net").join(folder.file_name().unwrap())).unwrap();
        }
    }

    /// Ends them, and deletes all that they had.
    async fn destroy(self, shell: &Shell) {
        for (folder, mut process) in self.folders.into_iter().zip(self.processes) {
            process.kill().await.unwrap();
            fs::remove_dir_all(shell.path(folder).parent().unwrap()).unwrap();
        }
    }
}

fn node(shell: &Shell, folder: &str, command: &str) -> tokio::process::Command {
    shell.program(
        "paxpay-validator",
        &format!("{command} --config {folder}/validator.toml"),
    )
}

pub fn run_node(shell: &Shell, folder: &str) -> Child {
    let log = fs::File::create(shell.path(folder).join("validator.log")).unwrap();
    node(shell, folder, "run")
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .unwrap()
}

/// Waits until `holds` is true of what `network status` says of each validator.
async fn until_each(shell: &Shell, network: &str, holds: impl Fn(&Value) -> bool) {
    eventually(async || {
        let output = shell
            .paxpay(&format!("network status --network {network}"))
            .output()
            .await
            .unwrap();
        let status: Value = serde_json::from_slice(&output.stdout).unwrap();
        status["validators"].as_array().unwrap().iter().all(&holds)
    })
    .await;
}

/// Steps 1 to 4, with the present validators whose numbers and key files are given. It returns the plan's
/// fingerprint, and the new validators' folders.
async fn prepare(
    shell: &Shell,
    name: &str,
    size: u16,
    dealers: &str,
    keys: &[String],
) -> (String, Vec<String>) {
    let port = free_ports(size).unwrap();
    let exchange = format!("--exchange {name}/exchange");
    let (mut homes, mut cards) = (Vec::new(), String::new());
    for place in 0..size {
        let home = format!("{name}/heir-{place}");
        let endpoint = format!("127.0.0.1:{}", port + place);
        let tls = if place == 1 { "--tls" } else { "" };
        shell
            .run(&format!(
                "keygen validator --dir {home} --name heir-{place} --endpoint {endpoint} {tls}"
            ))
            .await;
        cards += &format!(" {home}/heir-{place}.card");
        homes.push(home);
    }
    let plan = format!("committee plan {exchange} --network {NETWORK} --dealers {dealers} {cards}");
    let fingerprint = shell.run(&plan).await["fingerprint"]
        .as_str()
        .unwrap()
        .to_owned();
    for (step, flag, paths, last) in [
        ("deal", "--key", keys, &fingerprint[..]),
        ("confirm", "--dir", &homes, &fingerprint),
        ("sign", "--dir", &homes, ""),
    ] {
        for path in paths {
            shell
                .run(&format!("committee {step} {exchange} {flag} {path} {last}"))
                .await;
        }
    }
    let (mut folders, proving_keys) = (Vec::new(), dev_keys::folder());
    for home in homes {
        let installed = shell
            .run(&format!(
                "committee install {exchange} --dir {home} --keys {}",
                proving_keys.display()
            ))
            .await;
        folders.push(
            installed["config"]
                .as_str()
                .unwrap()
                .replace("/validator.toml", ""),
        );
    }
    (fingerprint, folders)
}

/// A whole change. The first new validator keeps its store in PostgreSQL.
pub async fn change(
    shell: &Shell,
    postgres: &Postgres,
    size: u16,
    dealers: &str,
    keys: &[String],
) -> Heirs {
    change_watching(shell, postgres, size, dealers, keys, None).await
}

/// The same. Given the `present` validators, it also checks at each stage that neither they nor the new ones
/// would raise an alert.
async fn change_watching(
    shell: &Shell,
    postgres: &Postgres,
    size: u16,
    dealers: &str,
    keys: &[String],
    present: Option<&Heirs>,
) -> Heirs {
    let name = format!("after-{}", dealers.replace(',', "-"));
    let (fingerprint, folders) = prepare(shell, &name, size, dealers, keys).await;
    let mut metrics = Vec::new();
    for (folder, port) in folders.iter().zip(free_ports(size).unwrap()..) {
        let config = shell.path(folder).join("validator.toml");
        let socket = format!("127.0.0.1:{port}");
        configure(&config, "metrics", format!("{socket:?}")).unwrap();
        metrics.push(socket);
    }
    let mut scrapes = present.map(|present| Scrapes::of([&present.metrics[..], &metrics].concat()));
    let mut until_quiet = async |stage: &str| {
        if let Some(scrapes) = &mut scrapes {
            scrapes.until_quiet(stage).await;
        }
    };
    let database = format!("{:?}", postgres.new_database().unwrap());
    configure(
        &shell.path(&folders[0]).join("validator.toml"),
        "store",
        database,
    )
    .unwrap();
    let exchange = format!("--exchange {name}/exchange");
    let agree = |key: &str| format!("committee agree {exchange} --key {key} {fingerprint}");
    assert_eq!(shell.error(&agree(&keys[0])).await["code"], "unavailable");

    let processes = folders
        .iter()
        .map(|folder| run_node(shell, folder))
        .collect();
    let heirs = Heirs {
        folders,
        processes,
        metrics,
    };
    let count_logs = |member: &Value, holds: fn(&Value) -> bool| {
        member["handover"]["logs"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|log| holds(log))
            .count()
    };
    let next = format!("{name}/heir-0/network.toml");
    until_each(shell, &next, |member| {
        count_logs(member, |log| log["unread"] == 0) >= keys.len()
    })
    .await;
    until_quiet("following").await;
    for key in keys {
        shell.run(&agree(key)).await;
    }
    shell.run(&format!("committee verify {exchange}")).await;
    until_quiet("agreed").await;
    for _ in 0..2 {
        shell
            .run(&format!("committee publish {exchange} --network {NETWORK}"))
            .await;
    }
    until_each(shell, NETWORK, |member| {
        count_logs(member, |log| log["taken"] == true) >= keys.len()
    })
    .await;
    until_quiet("open").await;
    for key in heirs.keys() {
        let closed = shell
            .run(&format!(
                "committee close --network {NETWORK} --key {key} --force"
            ))
            .await;
        assert_eq!(closed["handover"]["phase"], "closed");
    }
    until_quiet("closed").await;
    heirs
}

pub fn founding_keys(count: usize) -> Vec<String> {
    (0..count)
        .map(|validator| config(validator).replace(".toml", ".key"))
        .collect()
}

/// Ends the founding validators, and deletes all that they had.
pub async fn destroy_founders(live: &mut Live) {
    for validator in 0..4 {
        live.cluster.kill(validator).await.unwrap();
        fs::remove_dir_all(live.cluster.home(validator)).unwrap();
    }
}

pub async fn latest_network(shell: &Shell) -> Network {
    let settings = simulating().key_folder(dev_keys::folder());
    Network::open_with(shell.path(NETWORK), settings)
        .await
        .unwrap()
}

/// Every member of the latest committee refuses another spend of each of these.
pub async fn assert_still_spent(network: &Network, spent: &[Submission]) {
    for seat in network.file().era().seats() {
        let validator = GrpcClient::new(network.file(), seat.into(), None).unwrap();
        eventually(async || {
            let outcome =
                paxpay_rpc::Link::submit(&validator, spent[spent.len() - 1].clone()).await;
            outcome.is_ok()
        })
        .await;
        assert_locked(&validator, spent).await;
    }
}

#[tokio::test]
async fn committee_check_three_changes_under_load_lose_and_repeat_nothing_real_proofs() {
    let (mut live, postgres) = (Live::start(true, 4).await, Postgres::start().unwrap());
    let [alice, bob, away] = [
        live.registered_wallet("alice").await,
        live.registered_wallet("bob").await,
        live.registered_wallet("away").await,
    ];
    live.mint(&alice, "10000").await;
    pay(&alice, to(&away, "10")).await;
    pay(&away, to(&alice, "3")).await;
    let away = reopened(&away, simulating()).await;
    pay(&alice, to(&away, "20")).await;
    let mut spent = whole_log(&*live.client(0)).await;
    live.cluster.kill(3).await.unwrap();

    let (paid, is_over) = (Cell::new(0), Cell::new(false));
    let load = async {
        while !is_over.get() {
            let sent = alice
                .pay(to(&bob, "1").key(format!("load {}", paid.get())))
                .await
                .unwrap();
            assert!(
                matches!(sent.status, Status::Confirmed | Status::Pending),
                "{:?}",
                sent.reason
            );
            paid.set(paid.get() + usize::from(sent.status == Status::Confirmed));
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    let until_paid_again = async || {
        let before = paid.get();
        eventually(async || paid.get() > before + 1).await;
    };
    let changes = async {
        let second = change(&live.shell, &postgres, 4, "1,2,3", &founding_keys(3)).await;
        until_paid_again().await;
        // A founder's store is lost after its seal. No recovery lets it sign again.
        assert!(live.cluster.home(0).join("successor.toml").exists());
        live.cluster.kill(0).await.unwrap();
        fs::remove_dir_all(live.cluster.home(0).join("store")).unwrap();
        succeeded(&mut live.node(0, "recover")).await;
        let mut process = run_node(&live.shell, "net/validator-1");
        let fresh = transfers(&live, 1).remove(0);
        let founder = live.client(0);
        eventually(async || {
            founder.submit(fresh.clone()).await == Err(paxpay_protocol::Refusal::Sealed.into())
        })
        .await;
        process.kill().await.unwrap();
        destroy_founders(&mut live).await;

        let third = change_watching(
            &live.shell,
            &postgres,
            7,
            "5,6,7,8",
            &second.keys(),
            Some(&second),
        )
        .await;
        until_paid_again().await;
        second.destroy(&live.shell).await;
        let fourth = change_watching(
            &live.shell,
            &postgres,
            4,
            "9,10,11,12,13",
            &third.keys()[..5],
            Some(&third),
        )
        .await;
        until_paid_again().await;
        third.destroy(&live.shell).await;
        until_paid_again().await;
        is_over.set(true);
        fourth
    };
    let ((), mut heirs) = tokio::join!(load, changes);

    // The last member loses its store too, and gets every era's locks back from its own peers.
    heirs.processes[3].kill().await.unwrap();
    let alerts = Scrapes::of(heirs.metrics.clone()).alerts().await;
    assert!(alerts.unwrap().contains("PaxPayValidatorDown"));
    fs::remove_dir_all(live.shell.path(&heirs.folders[3]).join("store")).unwrap();
    succeeded(&mut node(&live.shell, &heirs.folders[3], "recover")).await;
    heirs.processes[3] = run_node(&live.shell, &heirs.folders[3]);
    let network = latest_network(&live.shell).await;
    spent.extend(whole_log(&GrpcClient::new(network.file(), 15, None).unwrap()).await);
    let is_transfer = |submission: &Submission| submission.request.policy.is_some();
    let spent = spent.into_iter().map(|entry| Submission {
        certificate: None,
        ..entry.submission
    });
    assert_still_spent(&network, &Vec::from_iter(spent.filter(is_transfer))).await;

    let restore = async |wallet: &Wallet| {
        let folder = wallet.folder().with_extension("restored");
        let phrase = wallet.phrase().unwrap();
        Wallet::restore(folder, &network, &phrase, PASSPHRASE)
            .await
            .unwrap()
    };
    assert_eq!(
        synced(&restore(&bob).await).await,
        format!("{}.00", paid.get())
    );
    assert_eq!(synced(&alice).await, format!("{}.00", 9973 - paid.get()));
    away.update_network(network.file().text()).await.unwrap();
    assert_eq!(synced(&away).await, "27.00");
    let restored = restore(&away).await;
    let proof = restored.prove("sum(paid) == 3", "audit").await.unwrap();
    assert_eq!(
        Auditor::new(&network).verify(&proof, "audit").unwrap().era,
        4
    );
    pay(&away, to(&alice, "27")).await;
}
