//! A wallet reaches nothing off its machine except through Tor, or by its owner's choice.
//!
//! The test runs itself again in network and mount namespaces of its own. There it has an address that is not
//! loopback, the only name server, and no Tor.

use std::fs;
use std::net::UdpSocket;
use std::process::{Command, Stdio};

use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Settings, Wallet};
use paxpay_testkit::dev_keys;

use crate::pool::anvil::HOLDER;
use crate::running::*;
use crate::support::*;

const INSIDE: &str = "PAXPAY_TEST_IN_NAMESPACE";
const ADDRESS: &str = "192.0.2.1";

fn run_again_in_namespaces() {
    let scratch = Shell::new();
    fs::write(
        scratch.path("resolv.conf"),
        "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n",
    )
    .unwrap();
    let setup = format!(
        "ip link set lo up && ip address add {ADDRESS} dev lo && mount --bind {} /etc/resolv.conf && exec \"$@\"",
        scratch.path("resolv.conf").display()
    );
    let output = Command::new("unshare")
        .args([
            "--map-root-user",
            "--net",
            "--mount",
            "sh",
            "-c",
            &setup,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    assert!(
        text(&output).contains("1 passed"),
        "{}{}",
        text(&output),
        String::from_utf8_lossy(&output.stderr)
    );
}

/// How many TCP connections anyone in this namespace has accepted.
fn connections() -> u64 {
    let counters = fs::read_to_string("/proc/net/snmp").unwrap();
    let mut rows = counters
        .lines()
        .filter(|line| line.starts_with("Tcp:"))
        .map(str::split_whitespace);
    let mut columns = rows.next().unwrap().zip(rows.next().unwrap());
    columns
        .find(|(name, _)| *name == "PassiveOpens")
        .unwrap()
        .1
        .parse()
        .unwrap()
}

/// Writes a network whose one validator is at `endpoint`, and a wallet on it whose owner has chosen no proxy.
async fn found(shell: &Shell, name: &str, endpoint: String) -> String {
    let mut blueprint = Blueprint::default();
    (
        blueprint.regulated,
        blueprint.validators,
        blueprint.endpoints,
    ) = (false, 1, vec![endpoint]);
    let keys = dev_keys::keys(&blueprint, &["mint"], &Settings::default()).unwrap();
    let committee = paxpay_blindsig::SecretKey::random(&mut rand::thread_rng());
    let founded = blueprint.deal(&committee, keys, false).unwrap();
    founded.write(&shell.path(name)).unwrap();
    let network = paxpay_sdk::Network::from_text(founded.network.text(), Settings::default())
        .await
        .unwrap();
    let key = paxpay_testkit::Factory::newest(network.file())
        .key
        .viewing_key();
    let key = paxpay_protocol::armor::Armored::to_text(&key, network.id());
    Wallet::watch(
        shell.path(format!("{name}-wallet")),
        &network,
        &key,
        PASSPHRASE,
    )
    .await
    .unwrap();
    format!("--network {name}/network.toml")
}

/// Asks a chain node off this machine about a deposit of the fixtures.
fn pool_refund() -> String {
    let set = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/pool");
    let calls = fs::read(format!("{set}/exchanged/chain.json")).unwrap();
    let calls: serde_json::Value = serde_json::from_slice(&calls).unwrap();
    format!(
        "pool --network {set}/net/network.toml --chain http://node.test:8545 refund --from {HOLDER} {}",
        calls[1]["data"].as_str().unwrap()
    )
}

#[tokio::test]
async fn m22_a_wallet_with_no_proxy_neither_connects_to_validators_nor_looks_their_names_up() {
    if std::env::var_os(INSIDE).is_none() {
        return run_again_in_namespaces();
    }
    let (shell, name_server) = (Shell::new(), UdpSocket::bind("127.0.0.1:53").unwrap());
    name_server.set_nonblocking(true).unwrap();
    let was_asked = || name_server.recv(&mut [0; 512]).is_ok();
    let numbered = found(&shell, "numbered", format!("{ADDRESS}:7401")).await;
    let named = found(&shell, "named", "validator.test:7401".into()).await;
    let mut validator = shell.program(
        "paxpay-validator",
        "run --config numbered/validator-1/validator.toml",
    );
    let _validator = validator.stderr(Stdio::null()).spawn().unwrap();
    // An operator hides from nobody.
    let status = async || {
        shell
            .paxpay(&format!("network status {numbered}"))
            .output()
            .await
            .unwrap()
            .status
    };
    eventually(async || status().await.success()).await;

    let before = connections();
    for (name, file) in [("numbered", &numbered), ("named", &named)] {
        let existing = ["sync", "redemptions", "invoice list"]
            .map(|command| format!("{name}-wallet {command}"));
        for command in existing.into_iter().chain([format!("new create {file}")]) {
            let message =
                shell.error(&format!("wallet --dir {command}")).await["message"].to_string();
            assert!(
                message.contains("install tor") && message.contains("--proxy none"),
                "{message}"
            );
        }
        let wallet = Wallet::open(shell.path(format!("{name}-wallet")), PASSPHRASE)
            .await
            .unwrap();
        assert!(!wallet.network().health().await.healthy);
    }
    let message = shell.error(&pool_refund()).await["message"].to_string();
    assert!(message.contains("install tor"), "{message}");
    assert_eq!(
        (connections(), was_asked(), shell.path("new").exists()),
        (before, false, false)
    );

    let mut for_once = shell.paxpay("wallet --dir numbered-wallet sync");
    succeeded(for_once.env("PAXPAY_PROXY", "none")).await;
    shell.error("wallet --dir numbered-wallet sync").await;
    shell
        .run("--proxy none wallet --dir numbered-wallet sync")
        .await;
    shell.run("wallet --dir numbered-wallet sync").await;
    shell
        .error("--proxy tor wallet --dir numbered-wallet sync")
        .await;
    shell
        .error("--proxy none --timeout 1 wallet --dir named-wallet sync")
        .await;
    assert!(connections() > before && was_asked());
}
