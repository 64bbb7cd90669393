//! A chain in memory, whose pool follows the contract's rules. It has no daily cap, takes no orders to pause, and gives
//! every depositor the tokens that it needs. The contract itself is tested by Foundry, and on anvil.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::{Address, B256, Bytes as Data, U64, U256};
use alloy_sol_types::{SolInterface, SolValue};
use async_trait::async_trait;
use parking_lot::Mutex;
use paxpay_chain::{ChainError, Node};
use paxpay_contract::abi::IPool::IPoolCalls;
use paxpay_contract::abi::IToken::ITokenCalls;
use paxpay_contract::abi::{CANCELLED, RECEIVED, REFUNDED};
use paxpay_contract::{ChainCall, PoolContract, Subject};
use paxpay_protocol::{
    Bytes, ChainAddress, CheckedNetwork, DepositName, Withdrawal, digest, quorum_of,
};
use paxpay_sdk::{ErrorKind, Result};
use serde_json::{Value, json};

/// The pool and its token after one block.
#[derive(Clone, Default)]
struct State {
    hash: B256,
    era: u32,
    members: Vec<ChainAddress>,
    deposits: BTreeMap<(Address, B256), (B256, U256, u8)>,
    net_deposits: U256,
    paid: BTreeSet<B256>,
    /// What the pool holds, and what it has paid to each other address.
    balances: BTreeMap<Address, U256>,
}

#[derive(Clone)]
struct Blocks {
    states: Vec<State>,
    finalized: usize,
    /// How many blocks were ever made, which gives a block that replaces another its own hash.
    made: u64,
}

/// A chain whose pool is deployed. Each call that succeeds makes a block, which is not final until
/// [`ModelChain::finalize`].
pub struct ModelChain {
    contract: PoolContract,
    blocks: Mutex<Blocks>,
}

impl State {
    fn expect_quorum(
        &self,
        contract: &PoolContract,
        subject: &Subject,
        signatures: &[u8],
    ) -> Option<()> {
        let consents = signatures.as_chunks().0.iter().copied().map(Bytes);
        (contract
            .signers(consents, subject, self.era, &self.members)
            .len()
            >= quorum_of(self.members.len()))
        .then_some(())
    }

    fn pay(&mut self, contract: &PoolContract, to: Address, tokens: U256) -> Option<()> {
        let held = self.balances.get_mut(&Address::new(contract.address().0))?;
        *held = held.checked_sub(tokens)?;
        *self.balances.entry(to).or_default() += tokens;
        Some(())
    }

    fn advance_deposit(&mut self, name: (Address, B256), from: u8, to: u8) -> Option<U256> {
        let (_, tokens, state) = self
            .deposits
            .get_mut(&name)
            .filter(|(_, _, state)| *state == from)?;
        *state = to;
        Some(*tokens)
    }

    /// The state after a call to the pool, or `None` if that reverts.
    fn after(mut self, contract: &PoolContract, from: Address, call: IPoolCalls) -> Option<Self> {
        let ours = |address: Address| ChainAddress(address.into_array());
        let units = |tokens| u64::try_from(contract.units(tokens)).ok();
        match call {
            IPoolCalls::deposit(call) => {
                self.deposits
                    .insert((from, call.nonce), (call.id, call.amount, RECEIVED))
                    .is_none()
                    .then_some(())?;
                self.net_deposits += call.amount;
                *self
                    .balances
                    .entry(contract.address().0.into())
                    .or_default() += call.amount;
            }
            IPoolCalls::cancel(call) => {
                _ = self.advance_deposit((from, call.nonce), RECEIVED, CANCELLED)?
            }
            IPoolCalls::refund(call) => {
                let name = DepositName {
                    depositor: ours(call.depositor),
                    nonce: Bytes(call.nonce.0),
                };
                self.expect_quorum(contract, &Subject::Refund(name), &call.signatures)?;
                let tokens =
                    self.advance_deposit((call.depositor, call.nonce), CANCELLED, REFUNDED)?;
                self.net_deposits -= tokens;
                self.pay(contract, call.depositor, tokens)?;
            }
            IPoolCalls::withdraw(call) => {
                let withdrawal = Withdrawal {
                    amount: units(call.amount)?,
                    to: ours(call.to),
                    fee: units(call.fee)?,
                };
                self.expect_quorum(
                    contract,
                    &Subject::Withdrawal(Bytes(call.id.0), withdrawal),
                    &call.signatures,
                )?;
                self.paid.insert(call.id).then_some(())?;
                self.pay(contract, call.to, call.amount.checked_sub(call.fee)?)?;
                self.pay(contract, from, call.fee)?;
            }
            IPoolCalls::handOver(call) => {
                let members: Vec<_> = call.members.into_iter().map(ours).collect();
                self.expect_quorum(
                    contract,
                    &Subject::Handover(members.clone()),
                    &call.signatures,
                )?;
                (self.era, self.members) = (self.era + 1, members);
            }
            _ => return None,
        }
        Some(self)
    }

    fn read(&self, contract: &PoolContract, data: &[u8]) -> Option<Vec<u8>> {
        Some(
            match (IPoolCalls::abi_decode(data), ITokenCalls::abi_decode(data)) {
                (Ok(IPoolCalls::era(_)), _) => self.era.abi_encode(),
                (Ok(IPoolCalls::sequence(_) | IPoolCalls::paused(_)), _) => U256::ZERO.abi_encode(),
                (Ok(IPoolCalls::netDeposits(_)), _) => self.net_deposits.abi_encode(),
                (Ok(IPoolCalls::isPaid(call)), _) => self.paid.contains(&call.id).abi_encode(),
                (Ok(IPoolCalls::deposits(call)), _) => {
                    let (id, tokens, state) = self
                        .deposits
                        .get(&(call.depositor, call.nonce))
                        .copied()
                        .unwrap_or_default();
                    (id, tokens, u32::from(state)).abi_encode_params()
                }
                (_, Ok(ITokenCalls::decimals(_))) => {
                    u32::from(contract.terms().token_decimals).abi_encode()
                }
                (_, Ok(ITokenCalls::balanceOf(call))) => self
                    .balances
                    .get(&call.owner)
                    .copied()
                    .unwrap_or_default()
                    .abi_encode(),
                _ => return None,
            },
        )
    }
}

impl ModelChain {
    pub(crate) fn of(network: &CheckedNetwork) -> Result<Arc<Self>> {
        let first = State {
            era: 1,
            members: network.chain_keys(network.eras()[0]),
            ..State::default()
        };
        let blocks = Blocks {
            states: vec![first],
            finalized: 0,
            made: 0,
        };
        Ok(Arc::new(Self {
            contract: PoolContract::of(network)?,
            blocks: Mutex::new(blocks),
        }))
    }

    /// The pool's contract.
    pub fn contract(&self) -> &PoolContract {
        &self.contract
    }

    /// Makes a call from an address, as a chain wallet would. It fails if the contract would revert.
    pub fn send(&self, from: ChainAddress, call: &ChainCall) -> Result<()> {
        self.send_data(from, call.to, &call.data)
    }

    /// Like [`ModelChain::send`], given the call's address and data.
    pub fn send_data(&self, from: ChainAddress, to: ChainAddress, data: &[u8]) -> Result<()> {
        if to == self.contract.terms().token {
            return Ok(());
        }
        let mut blocks = self.blocks.lock();
        let call = IPoolCalls::abi_decode(data)
            .ok()
            .filter(|_| to == self.contract.address());
        let next = call.and_then(|call| {
            blocks
                .states
                .last()?
                .clone()
                .after(&self.contract, from.0.into(), call)
        });
        let next = next.ok_or_else(|| ErrorKind::Refused.because("the call reverts"))?;
        blocks.made += 1;
        let hash = digest("model block", &(blocks.made, from, data)).0.into();
        blocks.states.push(State { hash, ..next });
        Ok(())
    }

    /// Makes every block so far final.
    pub fn finalize(&self) {
        let mut blocks = self.blocks.lock();
        blocks.finalized = blocks.states.len() - 1;
    }

    /// Undoes every block that is not final, as a re-org may.
    pub fn reorganise(&self) {
        let mut blocks = self.blocks.lock();
        let kept = blocks.finalized + 1;
        blocks.states.truncate(kept);
    }

    /// A copy that goes its own way from here on, as the chain of a node that lags or lies.
    pub fn fork(&self) -> Arc<Self> {
        Arc::new(Self {
            contract: self.contract.clone(),
            blocks: Mutex::new(self.blocks.lock().clone()),
        })
    }

    /// The whole minor units that the pool holds or, for any other address, that the pool has paid to it.
    pub fn units_of(&self, address: ChainAddress) -> u128 {
        let tokens = self
            .blocks
            .lock()
            .states
            .last()
            .and_then(|state| state.balances.get(&Address::new(address.0)).copied());
        self.contract.units(tokens.unwrap_or_default())
    }

    fn answer(&self, method: &str, parameters: &Value) -> Option<Value> {
        let blocks = self.blocks.lock();
        match method {
            "eth_chainId" => Some(json!(U64::from(self.contract.terms().chain_id))),
            "eth_getBlockByNumber" => {
                let number = match parameters[0].as_str()? {
                    "finalized" => blocks.finalized,
                    "latest" => blocks.states.len() - 1,
                    number => number.parse::<U64>().ok()?.to(),
                };
                let header = |state: &State| json!({"hash": state.hash, "number": U64::from(number), "timestamp": U64::from(number)});
                Some(blocks.states.get(number).map_or(Value::Null, header))
            }
            "eth_call" => {
                let hash: B256 = parameters[1]["blockHash"].as_str()?.parse().ok()?;
                let data: Data = parameters[0]["data"].as_str()?.parse().ok()?;
                let state = blocks.states.iter().rfind(|state| state.hash == hash)?;
                Some(json!(Data::from(state.read(&self.contract, &data)?)))
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Node for ModelChain {
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError> {
        let unknown =
            || ChainError::Unreachable(format!("the model has no answer to this {method}"));
        self.answer(method, &parameters).ok_or_else(unknown)
    }
}

/// One validator's chain node, which a test can point at another chain, or switch off.
#[derive(Default)]
pub(crate) struct OwnNode(pub(crate) Mutex<Option<Arc<dyn Node>>>);

#[async_trait]
impl Node for OwnNode {
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError> {
        let node = self
            .0
            .lock()
            .clone()
            .ok_or_else(|| ChainError::Unreachable("connection refused".into()))?;
        node.request(method, parameters).await
    }
}
