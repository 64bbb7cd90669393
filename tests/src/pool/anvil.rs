//! A chain that anvil runs on loopback, with the token of `contracts/test/Token.sol`.

use std::process::Stdio;

use alloy_primitives::{Address, Bytes, U64, U256};
use alloy_sol_types::{SolCall, sol};
use paxpay_chain::{HttpNode, Node};
use paxpay_sdk::founding::{Blueprint, pool_terms};
use paxpay_sdk::pool::{ChainAddress, GasKey, chain_address};
use paxpay_testkit::{configure, dev_keys, free_ports};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::running::*;
use crate::support::*;

sol! {
    function mint(address to, uint256 amount);
    function seize(address from, uint256 amount);
    function blacklist(address owner, bool isListed);
    function balanceOf(address owner);
}

/// The first of anvil's accounts, and the first contract that it deploys.
pub const HOLDER: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";
const TOKEN: &str = "0x5FbDB2315678afecb367f032d93F642f64180aa3";
/// The chain's first time, which keeps a test from crossing midnight by chance.
const NOON: &str = "1700049600";
/// How many of the token's units make one minor unit of the asset.
pub const TOKENS_PER_CENT: u64 = 10_000;

pub struct Anvil {
    pub url: String,
    node: HttpNode,
    _process: Child,
}

pub fn address(text: &str) -> Address {
    text.parse().unwrap()
}

impl Anvil {
    /// Starts a chain on which [`HOLDER`] has a million tokens. A block is final once four more follow it.
    pub async fn start() -> Self {
        let port = free_ports(1).unwrap().to_string();
        let mut command = Command::new("anvil");
        command.args([
            "--host",
            "127.0.0.1",
            "--port",
            &port,
            "--slots-in-an-epoch",
            "2",
            "--silent",
            "--timestamp",
            NOON,
        ]);
        let url = format!("http://127.0.0.1:{port}");
        let anvil = Self {
            _process: command
                .stdin(Stdio::null())
                .kill_on_drop(true)
                .spawn()
                .expect("./x test installs anvil"),
            node: HttpNode::new(&url).unwrap(),
            url,
        };
        eventually(async || anvil.node.request("eth_chainId", json!([])).await.is_ok()).await;
        let artifact = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../target/contracts/out/Token.sol/Token.json"
        );
        let artifact: Value = serde_json::from_slice(&std::fs::read(artifact).unwrap()).unwrap();
        anvil
            .send(&json!({"data": artifact["bytecode"]["object"]}))
            .await;
        anvil
            .call_token(mintCall {
                to: address(HOLDER),
                amount: U256::from(1_000_000_000_000u64),
            })
            .await;
        anvil
    }

    pub async fn ask(&self, method: &str, parameters: Value) -> Value {
        self.node.request(method, parameters).await.unwrap()
    }

    /// Has [`HOLDER`] make a call, as a command has printed it, and returns its gas.
    pub async fn send(&self, call: &Value) -> u64 {
        let transaction = json!([{"from": HOLDER, "to": call["to"], "data": call["data"]}]);
        let (hash, mut receipt) = (
            self.ask("eth_sendTransaction", transaction).await,
            Value::Null,
        );
        eventually(async || {
            receipt = self.ask("eth_getTransactionReceipt", json!([hash])).await;
            !receipt.is_null()
        })
        .await;
        assert_eq!(receipt["status"], "0x1", "{call}");
        serde_json::from_value::<U64>(receipt["gasUsed"].clone())
            .unwrap()
            .to()
    }

    pub async fn call_token(&self, call: impl SolCall) {
        self.send(&json!({"to": TOKEN, "data": Bytes::from(call.abi_encode())}))
            .await;
    }

    pub async fn tokens_of(&self, owner: &str) -> u64 {
        let data = Bytes::from(
            balanceOfCall {
                owner: address(owner),
            }
            .abi_encode(),
        );
        let balance = self
            .ask("eth_call", json!([{"to": TOKEN, "data": data}, "latest"]))
            .await;
        serde_json::from_value::<U256>(balance).unwrap().to()
    }

    pub async fn finalize(&self) {
        self.ask("anvil_mine", json!(["0x4"])).await;
    }

    /// Points the validator with this configuration at this chain.
    pub fn serve(&self, config: &std::path::Path) {
        configure(config, "chain", json!(self.url)).unwrap();
    }

    /// Deploys the pool of the network in `shell`, by the command. That leaves a funded key in `gas.key`.
    pub async fn deploy(&self, shell: &Shell) -> Value {
        std::fs::write(shell.path("gas.key"), format!("0x{}\r\n", "11".repeat(32))).unwrap();
        let payer: ChainAddress = GasKey::read(shell.path("gas.key")).unwrap().address();
        self.ask("anvil_setBalance", json!([payer, "0xffffffffffffffffff"]))
            .await;
        let deploy = format!(
            "pool --network net/network.toml --chain {} --gas-key gas.key deploy",
            self.url
        );
        let deployed = shell.run(&deploy).await;
        self.finalize().await;
        deployed
    }

    /// Writes a network with a pool on this chain into `shell`.
    pub fn found(&self, shell: &Shell, mut blueprint: Blueprint) {
        blueprint.pool = Some(pool_terms(
            31337,
            chain_address(TOKEN).unwrap(),
            6,
            10_000,
            10_000,
        ));
        let founded =
            dev_keys::found_with(&blueprint, &blueprint.circuits(), &simulating()).unwrap();
        founded.write(&shell.path("net")).unwrap();
        (0..blueprint.validators).for_each(|validator| self.serve(&shell.path(config(validator))));
    }
}
