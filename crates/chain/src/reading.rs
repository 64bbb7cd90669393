//! What a pool's contract says, as of one block.

use std::sync::Arc;

use alloy_primitives::{B256, Bytes, U64, U128, U256};
use alloy_sol_types::SolCall;
use paxpay_contract::PoolContract;
use paxpay_contract::abi::{CANCELLED, IPool, IToken, RECEIVED, REFUNDED};
use paxpay_protocol::{Action, ChainAddress, DepositName, Id};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::node::{ChainError, Node};

type Result<T> = std::result::Result<T, ChainError>;

/// A block's header, as far as PaxPay reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    hash: B256,
    number: U64,
    timestamp: U64,
    pub(crate) base_fee_per_gas: Option<U128>,
}

impl Block {
    /// The block's number.
    pub fn number(&self) -> u64 {
        self.number.to()
    }

    /// The block's time, in Unix seconds.
    pub fn time(&self) -> u64 {
        self.timestamp.to()
    }
}

/// Who may move the pool, and whether it moves at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolState {
    /// The number of the era whose members the pool knows.
    pub era: u32,
    /// Whether the pool takes no deposit, withdrawal or refund.
    pub is_paused: bool,
    /// How many orders to pause or resume the pool has carried out.
    pub sequence: u64,
}

/// Where a deposit stands in the pool, which does not know whether it was minted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepositState {
    /// The tokens have arrived.
    Received,
    /// The depositor has cancelled it.
    Cancelled,
    /// The tokens have gone back.
    Refunded,
}

/// A pool, as one node shows it.
#[derive(Clone)]
pub struct Chain {
    node: Arc<dyn Node>,
    contract: PoolContract,
}

impl Chain {
    /// Reads `contract` from `node`.
    pub fn new(contract: PoolContract, node: Arc<dyn Node>) -> Self {
        Self { node, contract }
    }

    /// The pool's contract.
    pub fn contract(&self) -> &PoolContract {
        &self.contract
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: Value,
    ) -> Result<T> {
        let malformed =
            |_| ChainError::Unreachable(format!("its answer to {method} is malformed or empty"));
        serde_json::from_value(self.node.request(method, parameters).await?).map_err(malformed)
    }

    async fn block_called(&self, tag: &str) -> Result<Block> {
        let chain_id = self.ask::<U64>("eth_chainId", json!([])).await?.to();
        if chain_id != self.contract.terms().chain_id {
            return Err(ChainError::OtherChain(chain_id));
        }
        self.ask("eth_getBlockByNumber", json!([tag, false])).await
    }

    /// The latest block that can never be undone. This also checks that the node serves the pool's chain.
    pub async fn finalized(&self) -> Result<Block> {
        self.block_called("finalized").await
    }

    /// The latest block, which a re-org may undo. This also checks that the node serves the pool's chain.
    pub async fn latest(&self) -> Result<Block> {
        self.block_called("latest").await
    }

    /// Whether the chain still has this very block.
    pub async fn still_has(&self, block: Block) -> Result<bool> {
        let now: Block = self
            .ask("eth_getBlockByNumber", json!([block.number, false]))
            .await?;
        Ok(now.hash == block.hash)
    }

    /// Calls a function as of a block. The block is named by its hash, so that no other can take its place.
    async fn call<C: SolCall>(
        &self,
        (what, to): (&'static str, ChainAddress),
        call: C,
        block: Block,
    ) -> Result<C::Return> {
        let call = json!({"to": to, "data": Bytes::from(call.abi_encode())});
        let output: Bytes = self
            .ask(
                "eth_call",
                json!([call, {"blockHash": block.hash, "requireCanonical": true}]),
            )
            .await?;
        if output.is_empty() {
            return Err(ChainError::NotDeployed(what));
        }
        C::abi_decode_returns_validate(&output)
            .map_err(|_| ChainError::Unreachable(format!("the {what}'s answer is malformed")))
    }

    fn pool(&self) -> (&'static str, ChainAddress) {
        ("pool", self.contract.address())
    }

    fn token(&self) -> (&'static str, ChainAddress) {
        ("token", self.contract.terms().token)
    }

    /// The pool's era, and whether it is paused.
    pub async fn state(&self, block: Block) -> Result<PoolState> {
        Ok(PoolState {
            era: self.call(self.pool(), IPool::eraCall, block).await?,
            is_paused: self.call(self.pool(), IPool::pausedCall, block).await?,
            sequence: self.call(self.pool(), IPool::sequenceCall, block).await?,
        })
    }

    /// The token's decimals.
    pub async fn token_decimals(&self, block: Block) -> Result<u8> {
        self.call(self.token(), IToken::decimalsCall, block).await
    }

    /// How many of the token's units an address holds.
    pub async fn balance_of(&self, owner: ChainAddress, block: Block) -> Result<U256> {
        self.call(
            self.token(),
            IToken::balanceOfCall {
                owner: owner.0.into(),
            },
            block,
        )
        .await
    }

    /// All deposits, less those that were refunded, in the token's units.
    pub async fn net_deposits(&self, block: Block) -> Result<U256> {
        self.call(self.pool(), IPool::netDepositsCall, block).await
    }

    /// Whether the pool has paid the withdrawal with this id.
    pub async fn is_paid(&self, id: Id, block: Block) -> Result<bool> {
        self.call(self.pool(), IPool::isPaidCall { id: id.0.into() }, block)
            .await
    }

    /// The day for which a withdrawal of so many minor units is booked, in days since 1970, or else 0.
    pub async fn booked_day(&self, id: Id, amount: u64, block: Block) -> Result<u64> {
        let call = IPool::dayOfCall {
            id: id.0.into(),
            amount: self.contract.tokens(amount),
        };
        Ok(self.call(self.pool(), call, block).await?.saturating_to())
    }

    /// A deposit's state, with the id of the request that it is for, and its amount in the token's units.
    pub async fn deposit(
        &self,
        name: DepositName,
        block: Block,
    ) -> Result<Option<(DepositState, Id, U256)>> {
        let call = IPool::depositsCall {
            depositor: name.depositor.0.into(),
            nonce: name.nonce.0.into(),
        };
        let found = self.call(self.pool(), call, block).await?;
        let state = match found.state {
            RECEIVED => DepositState::Received,
            CANCELLED => DepositState::Cancelled,
            REFUNDED => DepositState::Refunded,
            _ => return Ok(None),
        };
        Ok(Some((
            state,
            paxpay_protocol::Bytes(found.id.0),
            found.amount,
        )))
    }

    /// Whether the block has the chain's word for the deposit or the refund with this id.
    pub async fn backs(&self, id: Id, action: &Action, block: Block) -> Result<bool> {
        Ok(match action {
            Action::Deposit(deposit) => {
                let found = self.deposit(deposit.name, block).await?;
                found.is_some_and(|(_, named, tokens)| {
                    (named, tokens) == (id, self.contract.tokens(deposit.amount))
                })
            }
            Action::Refund(name) => self
                .deposit(*name, block)
                .await?
                .is_some_and(|(state, ..)| state != DepositState::Received),
            _ => false,
        })
    }
}
