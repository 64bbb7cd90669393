//! `paxpay pool`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use paxpay_sdk::pool::{ChainCall, GasKey, Pool, PoolStatus, Relayed, chain_address, checksummed};
use paxpay_sdk::{Amount, Network, Result, Settings};
use serde_json::{Value, json};

use crate::chain::describe_call;
use crate::input::{invalid, optional_amount};
use crate::output::{Output, lines, tell};
use crate::terminal::stop_requested;

const RELAY_PAUSE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(crate) struct Arguments {
    /// The network file.
    #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
    network: PathBuf,
    /// A node of the pool's chain. If its URL holds a secret, give it in the variable.
    #[arg(
        long,
        global = true,
        env = "PAXPAY_CHAIN",
        hide_env_values = true,
        value_name = "URL",
        default_value = "http://127.0.0.1:8545"
    )]
    chain: String,
    /// A file with the key of an address that pays for gas. Without one, calls are printed for a chain wallet.
    #[arg(long, global = true, env = "PAXPAY_GAS_KEY", value_name = "FILE")]
    gas_key: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct Order {
    /// A member's validator.key, to sign with.
    #[arg(long, value_name = "FILE", required_unless_present = "signatures")]
    key: Option<PathBuf>,
    /// The signatures that other members have printed.
    #[arg(value_name = "SIGNATURE")]
    signatures: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Put the contract at the address that follows from the network file. Anyone can.
    Deploy,
    /// Set the pool's balance against the supply and what is in flight. Fails if it falls short.
    Status,
    /// Have the pool pay the withdrawals and refunds that are final, and follow a change of committee.
    Submit {
        /// Leave out whatever earns less than this.
        #[arg(long, value_name = "AMOUNT")]
        min_fee: Option<String>,
        /// Go on as a relayer, until stopped. Anyone can make withdrawals that cost gas, so this needs --min-fee.
        #[arg(long, requires = "min_fee")]
        watch: bool,
    },
    /// Stop deposits, withdrawals and refunds, with the signatures of more members than may be faulty.
    Pause(Order),
    /// End a pause, with the signatures of a quorum.
    Resume(Order),
    /// Get back a deposit that no wallet can mint. Run it once to cancel the deposit, and again once that is final.
    Refund {
        /// The address that sent the deposit.
        #[arg(long, value_name = "CHAIN-ADDRESS")]
        from: String,
        /// The data of the deposit's transaction.
        data: String,
    },
}

/// Sends a call if there is a key, and otherwise shows it. `json` holds what else there is to say.
async fn send_or_show(
    pool: &Pool,
    call: &ChainCall,
    key: Option<&GasKey>,
    mut json: Value,
) -> Result<Output> {
    let Some(key) = key else {
        json["call"] = json!(call);
        return Ok(Output::new(json, describe_call(call, false)?).unfinished_if(true));
    };
    let receipt = pool.send(call, key).await?;
    json["receipt"] = json!(receipt);
    Ok(Output::new(
        json,
        format!(
            "Called `{}`, in transaction {}.",
            call.function, receipt.transaction
        ),
    ))
}

fn describe_status(status: &PoolStatus, network: &Network) -> String {
    let state = if status.paused { ", PAUSED" } else { "" };
    let heading = format!(
        "Pool {}, era {}{state}, as of block {}",
        checksummed(status.address),
        status.era,
        status.block
    );
    let rows = [
        ("balance", status.balance),
        ("supply", status.supply.supply),
        ("deposits not minted", status.unminted),
        ("withdrawals not paid", status.unpaid),
        ("surplus", status.surplus),
    ];
    let rows = rows.map(|(name, amount)| format!("{name:<21}{amount:>16} {}", network.asset()));
    let verdict = status
        .shortfall
        .is_zero()
        .then(|| "The pool covers every coin.".into());
    lines([heading].into_iter().chain(rows).chain(verdict))
}

fn describe_relayed(relayed: &Relayed) -> String {
    let what = relayed
        .id
        .map_or("the handover".into(), |id| id.to_string());
    match (&relayed.problem, &relayed.receipt) {
        (None, Some(receipt)) => format!("{what}: done, in transaction {}", receipt.transaction),
        (problem, _) => format!(
            "{what}: waits, since {}",
            problem.as_deref().unwrap_or_default()
        ),
    }
}

async fn show_due(pool: &Pool, least_fee: Amount) -> Result<Output> {
    let (due, mut text) = (pool.due(least_fee).await?, Vec::new());
    for call in due.iter().filter_map(|due| due.call.as_ref()) {
        text.push(describe_call(call, false)?);
    }
    text.push(format!(
        "The pool waits for {}.",
        crate::output::counted(due.len(), "call", "calls")
    ));
    Ok(Output::new(json!({"due": due}), lines(text)).unfinished_if(!due.is_empty()))
}

/// Relays until the process is asked to stop. Each round's news goes to standard error, once.
async fn relay(pool: &Pool, key: &GasKey, least_fee: Amount, json: bool) -> Result<Output> {
    let (stop, address) = (stop_requested(false)?, checksummed(key.address()));
    let shown = Output::new(
        json!({"relayer": address}),
        format!("Relaying from {address}. Ctrl-C stops it."),
    )
    .shown(json);
    let rounds = async {
        let mut told = Vec::new();
        loop {
            let news = match pool.submit(key, least_fee).await {
                Ok(relayed) => relayed.iter().map(describe_relayed).collect(),
                Err(error) => vec![error.to_string()],
            };
            news.iter()
                .filter(|line| !told.contains(*line))
                .for_each(|line| tell(line));
            told = news;
            tokio::time::sleep(RELAY_PAUSE).await;
        }
    };
    tokio::select! {
        () = stop => Ok(shown),
        never = rounds => never,
    }
}

impl Order {
    async fn run(self, pool: &Pool, pauses: bool, key: Option<&GasKey>) -> Result<Output> {
        let progress = pool
            .order(pauses, &self.signatures, self.key.as_deref())
            .await?;
        let json = json!({"signatures": progress.signatures, "needed": progress.needed});
        let Some(call) = progress.call else {
            let heading = format!(
                "It takes {} signatures. The next member runs this command with its own key, and these:",
                progress.needed
            );
            return Ok(
                Output::new(json, lines([heading, progress.signatures.join(" ")]))
                    .unfinished_if(true),
            );
        };
        send_or_show(pool, &call, key, json).await
    }
}

impl Arguments {
    /// Whether the command names its user's address on the chain, which must not be tied to an IP address.
    pub(crate) fn is_for_a_holder(&self) -> bool {
        matches!(self.command, Command::Refund { .. })
    }

    pub(crate) async fn run(self, settings: Settings, json: bool) -> Result<Output> {
        let network = Network::open_with(self.network, settings).await?;
        let (pool, key) = (
            Pool::open(&network, &self.chain)?,
            self.gas_key.map(GasKey::read).transpose()?,
        );
        let (address, key) = (checksummed(pool.address()), key.as_ref());
        match self.command {
            Command::Deploy => match pool.deployment().await? {
                Some(call) => send_or_show(&pool, &call, key, json!({"address": address})).await,
                None => Ok(Output::new(
                    json!({"address": address}),
                    format!("The pool is deployed, at {address}."),
                )),
            },
            Command::Status => {
                let status = pool.status().await?;
                let output = Output::new(&status, describe_status(&status, &network));
                Ok(status
                    .expect_covered()
                    .err()
                    .iter()
                    .fold(output, Output::failing))
            }
            Command::Submit { min_fee, watch } => {
                let least_fee =
                    optional_amount(min_fee, &network)?.unwrap_or(network.currency().amount(0u8));
                match (key, watch) {
                    (None, false) => show_due(&pool, least_fee).await,
                    (None, true) => Err(invalid("a relayer needs --gas-key")),
                    (Some(key), true) => relay(&pool, key, least_fee, json).await,
                    (Some(key), false) => {
                        let relayed = pool.submit(key, least_fee).await?;
                        let text = relayed
                            .iter()
                            .map(describe_relayed)
                            .chain(relayed.is_empty().then(|| "Nothing is due.".into()));
                        let waits = relayed.iter().any(|one| one.problem.is_some());
                        Ok(Output::new(json!({"relayed": relayed}), lines(text))
                            .unfinished_if(waits))
                    }
                }
            }
            Command::Pause(order) => order.run(&pool, true, key).await,
            Command::Resume(order) => order.run(&pool, false, key).await,
            Command::Refund { from, data } => {
                let call = pool.refund(chain_address(&from)?, &data).await?;
                // Only the depositor can cancel, and should decide that in its own chain wallet.
                send_or_show(
                    &pool,
                    &call,
                    key.filter(|_| call.function != "cancel"),
                    json!({}),
                )
                .await
            }
        }
    }
}
