//! Validator processes, the command line and real proofs, against the real contract on anvil. `./x pool-check` runs
//! this on a plain network too, and shows the gas of each call.

use std::collections::BTreeMap;

use alloy_primitives::U256;
use paxpay_testkit::{configure, dev_keys, free_ports};
use serde_json::{Value, json};
use tokio::process::Child;

use super::anvil::*;
use crate::committee::processes::{destroy_founders, run_node};
use crate::monitoring::{alerted_metrics, get, is_of_pool};
use crate::running::*;
use crate::support::*;

/// An address that has never had any gas.
const FRESH: &str = "0x00000000000000000000000000000000000f4e54";
const NEW_MEMBERS: [&str; 4] = ["ash", "birch", "cedar", "elm"];

struct Rig {
    live: Live,
    anvil: Anvil,
    pool_address: String,
    /// The latest network file.
    network: &'static str,
    heirs: BTreeMap<String, Child>,
    gas: BTreeMap<String, u64>,
}

fn text_in(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Rig {
    async fn start(regulated: bool) -> Self {
        let (anvil, shell) = (Anvil::start().await, Shell::new());
        anvil.found(&shell, blueprint(regulated, 4));
        std::os::unix::fs::symlink(dev_keys::folder(), shell.path("net/keys")).unwrap();
        let deployed = anvil.deploy(&shell).await;
        let metrics = format!("127.0.0.1:{}", free_ports(1).unwrap());
        configure(&shell.path(config(0)), "metrics", json!(metrics)).unwrap();
        let live = Live::serve(shell, None).await;
        for metric in alerted_metrics().filter(|metric| is_of_pool(metric)) {
            eventually(async || get(&metrics, "/metrics").await.contains(metric)).await;
        }
        for name in ["alice", "bob"] {
            match regulated {
                true => live.registered_wallet(name).await,
                false => live.wallet(name).await,
            };
        }
        let mut rig = Self {
            live,
            anvil,
            pool_address: text_in(&deployed["address"]).into(),
            network: "net/network.toml",
            heirs: BTreeMap::new(),
            gas: BTreeMap::new(),
        };
        rig.note_gas("deploy", &deployed);
        rig
    }

    fn note_gas(&mut self, function: &str, outcome: &Value) {
        self.gas
            .entry(function.into())
            .or_insert(outcome["receipt"]["gas"].as_u64().unwrap());
    }

    /// The exit code of a command, and what it prints.
    async fn attempt(&self, arguments: &str) -> (i32, Value) {
        let output = self.live.shell.paxpay(arguments).output().await.unwrap();
        let printed = serde_json::from_slice(&output.stdout);
        (
            output.status.code().unwrap(),
            printed.unwrap_or_else(|_| panic!("{arguments}: {}", text(&output))),
        )
    }

    async fn exits_with(&self, code: i32, arguments: &str) -> Value {
        let (found, printed) = self.attempt(arguments).await;
        assert_eq!(found, code, "{arguments}: {printed}");
        printed
    }

    fn pool_command(&self, command: &str) -> String {
        let (network, chain) = (self.network, &self.anvil.url);
        format!("pool --network {network} --chain {chain} --gas-key gas.key {command}")
    }

    async fn pool(&self, code: i32, command: &str) -> Value {
        self.exits_with(code, &self.pool_command(command)).await
    }

    async fn wallet(&self, name: &str, command: &str) -> Value {
        self.exits_with(0, &format!("wallet --dir {name} {command}"))
            .await
    }

    async fn make(&mut self, call: &Value) {
        let gas = self.anvil.send(call).await;
        self.gas
            .entry(text_in(&call["function"]).into())
            .or_insert(gas);
    }

    /// Makes a deposit's calls on the chain, and returns the data of the second.
    async fn pay_in(&mut self, name: &str, amount: &str, depositor: &str) -> String {
        let deposit = self
            .exits_with(
                3,
                &format!("wallet --dir {name} deposit {amount} --from {depositor} --no-wait"),
            )
            .await;
        for call in deposit["calls"].as_array().unwrap() {
            self.make(call).await;
        }
        text_in(&deposit["calls"][1]["data"]).into()
    }

    async fn until_available(&self, name: &str, amount: &str) {
        eventually(async || {
            self.wallet(name, "sync").await;
            self.wallet(name, "balance").await["available"] == amount
        })
        .await;
    }

    async fn deposit_across_a_reorg(&mut self) {
        self.pay_in("alice", "100", HOLDER).await;
        self.anvil.ask("anvil_reorg", json!([2, []])).await;
        self.anvil.finalize().await;
        assert_eq!(
            self.wallet("alice", "deposits").await["deposits"][0]["state"],
            "waiting"
        );
        assert_eq!(self.anvil.tokens_of(&self.pool_address).await, 0);
        self.pay_in("alice", "100", HOLDER).await;
        assert_eq!(self.pool(0, "status").await["unminted"], "100.00");
        self.anvil.finalize().await;
        self.until_available("alice", "100.00").await;
    }

    async fn pay_and_withdraw_without_gas(&mut self) {
        let bob = self.wallet("bob", "address").await;
        self.wallet("alice", &format!("pay {} 30", text_in(&bob["address"])))
            .await;
        self.until_available("bob", "30.00").await;
        self.wallet("bob", &format!("withdraw 20 --to {FRESH} --fee 0.50"))
            .await;

        let listing = |is_listed| blacklistCall {
            owner: address(FRESH),
            isListed: is_listed,
        };
        self.anvil.call_token(listing(true)).await;
        self.pool(3, "submit").await;
        assert_eq!(self.pool(0, "status").await["unpaid"], "20.00");
        self.anvil.call_token(listing(false)).await;
        let submitted = self.pool(0, "submit --min-fee 0.50").await;
        self.note_gas("withdraw", &submitted["relayed"][0]);
        assert_eq!(self.anvil.tokens_of(FRESH).await, 1950 * TOKENS_PER_CENT);
        assert_eq!(
            self.anvil
                .ask("eth_getBalance", json!([FRESH, "latest"]))
                .await,
            "0x0"
        );
    }

    async fn lose_a_wallet_before_its_mint(&mut self) {
        let data = self.pay_in("bob", "5", HOLDER).await;
        let bob = paxpay_sdk::Wallet::open(self.live.shell.path("bob"), PASSPHRASE)
            .await
            .unwrap();
        let phrase = bob.phrase().unwrap();
        drop(bob);
        std::fs::remove_dir_all(self.live.shell.path("bob")).unwrap();
        self.anvil.finalize().await;
        paxpay_sdk::Wallet::restore(
            self.live.shell.path("bob"),
            &self.live.network,
            &phrase,
            PASSPHRASE,
        )
        .await
        .unwrap();
        self.until_available("bob", "10.00").await;
        self.wallet("bob", &format!("deposit --resume {data} --from {HOLDER}"))
            .await;
        assert_eq!(self.wallet("bob", "balance").await["available"], "15.00");
    }

    async fn refund_what_came_from_another_address(&mut self) {
        let before = self.anvil.tokens_of(HOLDER).await;
        let refund = format!(
            "refund --from {HOLDER} {}",
            self.pay_in("alice", "9", FRESH).await
        );
        let cancel = self.pool(3, &refund).await;
        self.make(&cancel["call"]).await;
        self.anvil.finalize().await;
        // The validators may take half a second to see a new block.
        let (refund, mut refunded) = (self.pool_command(&refund), Value::Null);
        eventually(async || {
            refunded = self.attempt(&refund).await.1;
            refunded["error"]["code"] != "unavailable"
        })
        .await;
        self.note_gas("refund", &refunded);
        assert_eq!(self.anvil.tokens_of(HOLDER).await, before);
    }

    async fn pause_and_resume(&mut self) {
        for (order, signers) in [("pause", 2), ("resume", 3)] {
            let mut signatures = String::new();
            for number in 1..=signers {
                let command =
                    format!("{order} --key net/validator-{number}/validator.key {signatures}");
                let progress = self
                    .pool(if number < signers { 3 } else { 0 }, &command)
                    .await;
                signatures = Vec::from_iter(
                    progress["signatures"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(text_in),
                )
                .join(" ");
                if number == signers {
                    self.note_gas(order, &progress);
                }
            }
            assert_eq!(self.pool(0, "status").await["paused"], order == "pause");
        }
    }

    /// Today's withdrawals have taken 20 of the cap of 100 already.
    async fn wait_a_day_for_room_under_the_cap(&mut self) {
        self.pay_in("bob", "90", HOLDER).await;
        self.anvil.finalize().await;
        self.until_available("bob", "105.00").await;
        self.wallet("bob", &format!("withdraw 90 --to {HOLDER}"))
            .await;
        for _ in 0..2 {
            let waiting = self.pool(3, "submit").await;
            assert!(
                text_in(&waiting["relayed"][0]["problem"]).contains("within 24 hours from"),
                "{waiting}"
            );
        }
        self.anvil.ask("evm_increaseTime", json!([24 * 3600])).await;
        self.anvil.finalize().await;
        self.pool(0, "submit").await;
    }

    /// Has each new member take its next steps in turn, until all their reports are `wanted`.
    async fn go_on_until(&mut self, fingerprint: &str, wanted: impl Fn(&Value) -> bool) {
        eventually(async || {
            let mut all_are_wanted = true;
            for (name, number) in NEW_MEMBERS.iter().zip(1..) {
                let key = format!("--key net/validator-{number}/validator.key");
                let key = if number < 4 { &key } else { "" };
                let (code, progress) = self
                    .attempt(&format!(
                        "committee next --exchange exchange --dir {name} {key} --yes {fingerprint}"
                    ))
                    .await;
                assert_ne!(code, 1, "{progress}");
                let folder = format!("{name}/validator-{}", number + 4);
                let config = self.live.shell.path(&folder).join("validator.toml");
                if config.exists() && !self.heirs.contains_key(&folder) {
                    self.anvil.serve(&config);
                    self.heirs
                        .insert(folder.clone(), run_node(&self.live.shell, &folder));
                }
                all_are_wanted &= wanted(&progress);
            }
            all_are_wanted
        })
        .await;
    }

    async fn change_committee_with_both_in_flight(&mut self) {
        let mut plan =
            "committee plan --exchange exchange --network net/network.toml --dealers 1,2,3"
                .to_owned();
        for (name, port) in NEW_MEMBERS.iter().zip(free_ports(4).unwrap()..) {
            self.exits_with(0, &format!("keygen validator --pooled --dir {name} --name {name} --endpoint 127.0.0.1:{port}")).await;
            plan += &format!(" {name}/{name}.card");
        }
        let plan = self.exits_with(0, &plan).await;
        self.pay_in("alice", "12", HOLDER).await;
        self.wallet("alice", &format!("withdraw 2 --to {FRESH}"))
            .await;

        let fingerprint = text_in(&plan["fingerprint"]);
        self.go_on_until(fingerprint, |progress| {
            progress["waiting"]["step"] == "relay"
        })
        .await;
        self.network = "elm/network.toml";
        let submitted = self.pool(0, "submit").await;
        self.note_gas("handOver", &submitted["relayed"][0]);
        assert_eq!(self.anvil.tokens_of(FRESH).await, 2150 * TOKENS_PER_CENT);
        self.anvil.finalize().await;
        self.go_on_until(fingerprint, |progress| progress["finished"] == true)
            .await;
        self.wallet("alice", "sync").await;
        destroy_founders(&mut self.live).await;
        self.until_available("alice", "80.00").await;
    }

    async fn assert_covered_to_the_unit(&self) {
        let status = self.pool(0, "status").await;
        let books =
            ["balance", "supply", "unminted", "unpaid", "surplus"].map(|key| text_in(&status[key]));
        assert_eq!(books, ["95.00", "95.00", "0.00", "0.00", "0.00"]);
        assert_eq!(status["era"], 2);
        assert_eq!(
            self.anvil.tokens_of(&self.pool_address).await,
            9500 * TOKENS_PER_CENT
        );
        let audit = self
            .exits_with(0, &format!("audit --network {} supply", self.network))
            .await;
        assert_eq!(audit["supply"], "95.00");

        self.anvil
            .call_token(seizeCall {
                from: address(&self.pool_address),
                amount: U256::ONE,
            })
            .await;
        assert_eq!(self.pool(1, "status").await["error"]["code"], "shortfall");
    }
}

#[tokio::test]
async fn pool_check_real_proofs() {
    let is_whole = std::env::var_os("PAXPAY_POOL_CHECK").is_some();
    for regulated in [true].into_iter().chain(is_whole.then_some(false)) {
        let mut rig = Rig::start(regulated).await;
        rig.deposit_across_a_reorg().await;
        rig.pay_and_withdraw_without_gas().await;
        rig.lose_a_wallet_before_its_mint().await;
        rig.refund_what_came_from_another_address().await;
        rig.pause_and_resume().await;
        rig.wait_a_day_for_room_under_the_cap().await;
        rig.change_committee_with_both_in_flight().await;
        rig.assert_covered_to_the_unit().await;
        println!("The gas of the first call of each kind: {:#?}", rig.gas);
    }
}
