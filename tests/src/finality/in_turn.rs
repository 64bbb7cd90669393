//! Every validator loses its store in turn, and then the committee is replaced, all by the runbook.
//!
//! `./x recovery-check` runs this with a long log, and again from the stores of an earlier release.

use std::cell::Cell;
use std::fs;
use std::process::Stdio;

use paxpay_sdk::{Admission, Issuer, Network, RedemptionState, Regulator, Wallet};
use paxpay_testkit::{dev_keys, find_binary, free_ports};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::process::Child;

use crate::running::*;
use crate::support::*;

const NETWORK: &str = "net/network.toml";

/// The founding validators, each of which runs whichever program it was last started with.
struct Founders<'a> {
    shell: &'a Shell,
    processes: Vec<Child>,
}

fn start(shell: &Shell, program: &str, config: &str) -> Child {
    let log = fs::File::options()
        .create(true)
        .append(true)
        .open(shell.path(config).with_extension("log"));
    let mut command = shell.program(program, &format!("run --config {config}"));
    command
        .stdout(Stdio::null())
        .stderr(log.unwrap())
        .spawn()
        .unwrap()
}

async fn status(shell: &Shell, network: &str) -> Vec<Value> {
    let output = shell
        .paxpay(&format!("--timeout 8 network status --network {network}"))
        .output();
    let status: Value = serde_json::from_slice(&output.await.unwrap().stdout).unwrap();
    status["validators"].as_array().unwrap().clone()
}

/// Waits for as long as the validators go on making progress.
async fn until(shell: &Shell, network: &str, holds: impl Fn(&[Value]) -> bool) {
    let mut last = status(shell, network).await;
    while !holds(&last) {
        let before = last.clone();
        eventually(async || {
            last = status(shell, network).await;
            last != before
        })
        .await;
    }
}

fn all_healthy(members: &[Value]) -> bool {
    members.iter().all(|member| member["healthy"] == true)
}

impl Founders<'_> {
    fn signal(&self, validator: usize, signal: Signal) {
        let id = self.processes[validator].id().unwrap();
        kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
    }

    async fn upgrade(&mut self, validator: usize) {
        self.signal(validator, Signal::TERM);
        self.processes[validator].wait().await.unwrap();
        self.processes[validator] = start(self.shell, "paxpay-validator", &config(validator));
        until(self.shell, NETWORK, all_healthy).await;
    }

    async fn lose_store(&mut self, validator: usize) {
        let paused = (validator + 1) % 4;
        self.signal(paused, Signal::STOP);
        self.processes[validator].kill().await.unwrap();
        fs::remove_dir_all(self.shell.path(config(validator)).with_file_name("store")).unwrap();
        let recover = format!("recover --config {}", config(validator));
        succeeded(&mut self.shell.program("paxpay-validator", &recover)).await;
        self.processes[validator] = start(self.shell, "paxpay-validator", &config(validator));
        until(self.shell, NETWORK, |members| {
            members[validator]["healthy"] == true
        })
        .await;
        self.signal(paused, Signal::CONT);
        until(self.shell, NETWORK, all_healthy).await;
    }
}

/// Hands over to four new validators, and returns their processes.
async fn replace_committee(shell: &Shell) -> Vec<Child> {
    let (port, exchange) = (free_ports(4).unwrap(), "--exchange exchange");
    let mut cards = String::new();
    for place in 0..4 {
        let endpoint = format!("127.0.0.1:{}", port + place);
        shell
            .run(&format!(
                "keygen validator --dir heir-{place} --name heir-{place} --endpoint {endpoint}"
            ))
            .await;
        cards += &format!(" heir-{place}/heir-{place}.card");
    }
    let plan = shell
        .run(&format!(
            "committee plan {exchange} --network {NETWORK} --dealers 1,2,3 {cards}"
        ))
        .await;
    let fingerprint = plan["fingerprint"].as_str().unwrap();
    let by_founders = async |step: &str| {
        for number in 1..=3 {
            let key = format!("net/validator-{number}/validator.key");
            shell
                .run(&format!(
                    "committee {step} {exchange} --key {key} {fingerprint}"
                ))
                .await;
        }
    };
    by_founders("deal").await;
    let mut heirs = Vec::new();
    for (step, last) in [
        ("confirm", fingerprint),
        ("sign", ""),
        ("install", "--keys net/keys"),
    ] {
        for place in 0..4 {
            let done = shell
                .run(&format!(
                    "committee {step} {exchange} --dir heir-{place} {last}"
                ))
                .await;
            heirs.extend(
                done["config"]
                    .as_str()
                    .map(|config| start(shell, "paxpay-validator", config)),
            );
        }
    }
    let in_every_log = |members: &[Value], key: &str, value: Value| {
        let holds = |logs: &Vec<Value>| logs.iter().all(|log| log[key] == value);
        members
            .iter()
            .all(|member| member["handover"]["logs"].as_array().is_some_and(holds))
    };
    until(shell, "heir-0/network.toml", |members| {
        in_every_log(members, "unread", 0.into())
    })
    .await;
    by_founders("agree").await;
    shell
        .run(&format!("committee publish {exchange} --network {NETWORK}"))
        .await;
    until(shell, NETWORK, |members| {
        in_every_log(members, "taken", true.into())
    })
    .await;
    for place in 0..4 {
        let key = format!("heir-{place}/validator-{}/validator.key", place + 5);
        shell
            .run(&format!("committee close --network {NETWORK} --key {key}"))
            .await;
    }
    heirs
}

#[tokio::test]
async fn recovery_check_every_store_is_lost_in_turn_and_no_payment_is() {
    let count = check_transfers_or(300);
    let earlier = std::env::var("PAXPAY_EARLIER_VALIDATOR").ok();
    let current = find_binary("paxpay-validator").display().to_string();

    let shell = Shell::new();
    let blueprint = blueprint(true, 4);
    let founded =
        dev_keys::found_with(&blueprint, &["standard", "mint", "register"], &simulating()).unwrap();
    founded.write(&shell.path("net")).unwrap();
    dev_keys::copy_keys(&founded.network.config().circuits, &shell.path("net/keys")).unwrap();
    let first_run = |validator| {
        start(
            &shell,
            earlier.as_ref().unwrap_or(&current),
            &config(validator),
        )
    };
    let mut founders = Founders {
        shell: &shell,
        processes: (0..4).map(first_run).collect(),
    };
    until(&shell, NETWORK, all_healthy).await;
    let open = async || {
        Network::open_with(shell.path(NETWORK), simulating())
            .await
            .unwrap()
    };
    let network = open().await;
    let regulator = Regulator::open(&network, shell.path("net/regulator.key"))
        .await
        .unwrap();
    let join = async |name: &str| {
        let (wallet, _) = Wallet::create(shell.path(name), &network, PASSPHRASE)
            .await
            .unwrap();
        let account = regulator
            .attest(&Admission::new(wallet.address(), name))
            .unwrap();
        wallet.register(&account.attestation).await.unwrap();
        wallet
    };
    let (alice, bob) = (join("alice").await, join("bob").await);
    let issuer = Issuer::open(&network, shell.path("net/issuer.key"))
        .await
        .unwrap();
    issuer
        .mint(alice.address(), amount("10000"), "float")
        .await
        .unwrap();

    let (mut cents, mut redemptions) = (0, Vec::new());
    for policy in 0..3 {
        let share = (count + policy) / 3;
        shell
            .run(&format!(
                "bench traffic --network {NETWORK} {share} --to {}",
                bob.address()
            ))
            .await;
        pay(&alice, to(&bob, "1")).await;
        cents += share + 100;
        redemptions.push(alice.redeem_to(amount("5"), "cash", None).await.unwrap().id);
        let limit = amount(&(100 + policy).to_string());
        regulator.set_limits(0, Some(limit), None).await.unwrap();
    }

    // Each payment is confirmed at its first try, while the validators restart one after another.
    let is_upgraded = Cell::new(false);
    let upgrade = async {
        for validator in 0..4 {
            founders.upgrade(validator).await;
        }
        is_upgraded.set(true);
    };
    let keep_paying = async {
        while !is_upgraded.get() {
            pay(&alice, to(&bob, "1")).await;
            cents += 100;
        }
    };
    tokio::join!(upgrade, keep_paying);
    regulator
        .set_limits(0, Some(amount("99")), None)
        .await
        .unwrap();

    for validator in 0..4 {
        founders.lose_store(validator).await;
    }
    let _heirs = replace_committee(&shell).await;
    drop(founders);

    let (network, phrase) = (open().await, bob.phrase().unwrap());
    let restored = Wallet::restore(shell.path("restored"), &network, &phrase, PASSPHRASE)
        .await
        .unwrap();
    assert_eq!(
        synced(&restored).await,
        format!("{}.{:02}", cents / 100, cents % 100)
    );
    let issuer = Issuer::open(&network, shell.path("net/issuer.key"))
        .await
        .unwrap();
    assert_eq!(issuer.open_redemptions().await.unwrap().len(), 3);
    for id in redemptions {
        assert_eq!(
            issuer.settle_one(id).await.unwrap().state,
            RedemptionState::Settled
        );
    }
}
