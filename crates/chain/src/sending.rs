//! Sending a call as a transaction, for relayers and founders. Neither validators nor wallets do that.

use std::time::Duration;

use alloy_consensus::{SignableTransaction, TxEip1559};
use alloy_primitives::{B256, Bytes, TxKind, U64, U128};
use alloy_sol_types::SolInterface;
use paxpay_contract::abi::IPool::IPoolErrors;
use paxpay_contract::{ChainCall, ChainKey};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::node::ChainError;
use crate::reading::Chain;

const POLL: Duration = Duration::from_millis(250);
const MINING_PATIENCE: Duration = Duration::from_secs(180);

/// A transaction that has succeeded. A re-org may still undo it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The transaction's hash.
    pub transaction: String,
    /// The gas that it has used.
    pub gas: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mined {
    status: U64,
    gas_used: U64,
}

fn refused(message: impl Into<String>) -> ChainError {
    ChainError::Refused {
        message: message.into(),
        data: None,
    }
}

/// Puts the pool's own errors into words. Any other is the token's, or the node's.
fn explained(error: ChainError) -> ChainError {
    let ChainError::Refused {
        data: Some(data), ..
    } = &error
    else {
        return error;
    };
    refused(match IPoolErrors::abi_decode(data) {
        Ok(IPoolErrors::IsPaused(_)) => "the pool is paused",
        Ok(IPoolErrors::NotDueYet(_)) => "the daily cap has put it off to a later day",
        Ok(IPoolErrors::AlreadyPaid(_)) => "the pool has paid that already",
        Ok(IPoolErrors::BadSigner(_)) => "its consents are for another era or another order",
        Err(_) => return error,
    })
}

impl Chain {
    async fn signed(&self, call: &ChainCall, key: &ChainKey) -> Result<Bytes, ChainError> {
        let base_fee: u128 = self
            .latest()
            .await?
            .base_fee_per_gas
            .ok_or_else(|| refused("the chain lacks EIP-1559"))?
            .to();
        // A call that would revert fails here, and so costs nothing.
        let trial = json!([{"from": key.address(), "to": call.to, "data": call.data}]);
        let gas: u64 = self
            .ask::<U64>("eth_estimateGas", trial)
            .await
            .map_err(explained)?
            .to();
        let tip: u128 = self
            .ask::<U128>("eth_maxPriorityFeePerGas", json!([]))
            .await?
            .to();
        let transaction = TxEip1559 {
            chain_id: call.chain_id,
            // A transaction of this key's that is stuck is replaced, and not queued behind.
            nonce: self
                .ask::<U64>("eth_getTransactionCount", json!([key.address(), "latest"]))
                .await?
                .to(),
            gas_limit: gas.saturating_add(gas / 4),
            max_fee_per_gas: base_fee.saturating_mul(2).saturating_add(tip),
            max_priority_fee_per_gas: tip,
            to: TxKind::Call(call.to.0.into()),
            input: call.data.clone(),
            ..TxEip1559::default()
        };
        let signature = key
            .sign(transaction.signature_hash())
            .map_err(|cause| refused(cause.to_string()))?;
        let mut raw = Vec::new();
        transaction.into_signed(signature).eip2718_encode(&mut raw);
        Ok(raw.into())
    }

    /// Makes a call from the address of `key`, which pays for the gas, and waits until a block has it.
    pub async fn send(&self, call: &ChainCall, key: &ChainKey) -> Result<Receipt, ChainError> {
        let hash: B256 = self
            .ask(
                "eth_sendRawTransaction",
                json!([self.signed(call, key).await?]),
            )
            .await?;
        let deadline = Instant::now() + MINING_PATIENCE;
        while Instant::now() < deadline {
            match self
                .ask::<Option<Mined>>("eth_getTransactionReceipt", json!([hash]))
                .await?
            {
                Some(mined) if mined.status.is_zero() => {
                    return Err(refused(format!("transaction {hash} has reverted")));
                }
                Some(mined) => {
                    return Ok(Receipt {
                        transaction: hash.to_string(),
                        gas: mined.gas_used.to(),
                    });
                }
                None => sleep(POLL).await,
            }
        }
        Err(ChainError::Unreachable(format!(
            "no block has transaction {hash} yet. Repeating the call is safe"
        )))
    }
}
