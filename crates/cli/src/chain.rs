//! What the commands for a pooled network share: a new pool's terms, and showing a call for a chain wallet.

use clap::Args;
use paxpay_founding::pool_terms;
use paxpay_sdk::pool::{ChainCall, PoolTerms, chain_address, checksummed};
use paxpay_sdk::{Amount, Result};

use crate::input::invalid;
use crate::output::{lines, with_qr_code};

/// The id of anvil's chain, and the address of the first contract that its first account deploys.
const TRIAL: (u64, &str) = (31337, "0x5FbDB2315678afecb367f032d93F642f64180aa3");
/// The most bytes that a QR code holds.
const MAX_QR_BYTES: usize = 2953;

#[derive(Args)]
#[command(next_help_heading = "A pool on a chain")]
pub(crate) struct PoolOptions {
    /// Back the money by an ERC-20 token in a contract, and have no issuer. None of these terms can ever change.
    #[arg(long)]
    pooled: bool,
    /// The chain's id [default for `network init`: 31337, which is anvil's].
    #[arg(long, requires_all = ["pooled", "token"], value_name = "ID")]
    chain_id: Option<u64>,
    /// The token's address [default for `network init`: that of anvil's first contract].
    #[arg(long, requires = "pooled", value_name = "ADDRESS")]
    token: Option<String>,
    /// The token's decimals.
    #[arg(long, requires = "pooled", default_value_t = 6, value_name = "N")]
    token_decimals: u8,
    /// The largest deposit or withdrawal.
    #[arg(
        long,
        requires = "pooled",
        default_value = "10000",
        value_name = "AMOUNT"
    )]
    largest: Amount,
    /// The most that withdrawals take in a day. Further ones wait for later days.
    #[arg(
        long,
        requires = "pooled",
        default_value = "100000",
        value_name = "AMOUNT"
    )]
    daily_cap: Amount,
}

impl PoolOptions {
    /// The pool's terms, if the network is to have one. Only a trial may leave the chain and the token out.
    pub(crate) fn terms(&self, decimals: u8, is_trial: bool) -> Result<Option<PoolTerms>> {
        let (chain_id, token) = match (self.chain_id, self.token.as_deref()) {
            _ if !self.pooled => return Ok(None),
            (Some(chain_id), Some(token)) => (chain_id, token),
            (_, token) if is_trial => (TRIAL.0, token.unwrap_or(TRIAL.1)),
            _ => return Err(invalid("a pool needs --chain-id and --token")),
        };
        let (largest, daily_cap) = (
            self.largest.to_minor_units(decimals)?,
            self.daily_cap.to_minor_units(decimals)?,
        );
        Ok(Some(pool_terms(
            chain_id,
            chain_address(token)?,
            self.token_decimals,
            largest,
            daily_cap,
        )))
    }
}

/// A call as its fields, and as a QR code if that is wanted or the output is a terminal.
pub(crate) fn describe_call(call: &ChainCall, qr: bool) -> Result<String> {
    let fields = format!(
        "Call `{}`, on chain {}:\n  to    {}\n  data  {}",
        call.function,
        call.chain_id,
        checksummed(call.to),
        call.data
    );
    let uri = call.uri.as_deref().filter(|uri| uri.len() <= MAX_QR_BYTES);
    Ok(lines(
        [fields]
            .into_iter()
            .chain(uri.map(|uri| with_qr_code(uri, qr)).transpose()?),
    ))
}
