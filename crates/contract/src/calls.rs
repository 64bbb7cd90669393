//! The calls that someone has to make on the chain, in the forms that chain wallets take.

use alloy_primitives::{B256, hex};
use alloy_sol_types::SolCall;
use paxpay_protocol::{Bytes, ChainAddress, Deposit, DepositName, Error, Id};
use serde::Serialize;

use crate::abi::{IPool, IToken};
use crate::consent::{Signers, Subject};
use crate::contract::{FACTORY, PoolContract, on_chain};
use crate::text::{checksummed, read_hex};

/// A transaction for a chain wallet to sign. It sends no ether.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChainCall {
    /// The function that is called, such as `deposit`.
    pub function: &'static str,
    /// The chain's id.
    pub chain_id: u64,
    /// The contract that is called.
    pub to: ChainAddress,
    /// The call's data. Its text is `0x` and hexadecimal digits.
    pub data: alloy_primitives::Bytes,
    /// The call as an EIP-681 URI for a QR code, if that can express it.
    pub uri: Option<String>,
}

impl PoolContract {
    fn call<C: SolCall>(&self, to: ChainAddress, call: &C, arguments: Option<String>) -> ChainCall {
        let (function, chain_id) = (
            C::SIGNATURE.split('(').next().unwrap_or_default(),
            self.terms().chain_id,
        );
        ChainCall {
            function,
            chain_id,
            to,
            data: call.abi_encode().into(),
            uri: arguments.map(|arguments| {
                format!(
                    "ethereum:{}@{chain_id}/{function}?{arguments}",
                    checksummed(to)
                )
            }),
        }
    }

    /// The call that deploys the pool. Anyone may make it.
    pub fn deployment(&self) -> ChainCall {
        ChainCall {
            function: "deploy",
            chain_id: self.terms().chain_id,
            to: ChainAddress(FACTORY.into_array()),
            data: [&B256::ZERO[..], &self.creation].concat().into(),
            uri: None,
        }
    }

    /// The depositor's two calls for the request `id`: letting the pool take the tokens, and paying them in.
    pub fn deposit_calls(&self, id: Id, deposit: Deposit) -> [ChainCall; 2] {
        let (id, amount, nonce) = (
            B256::new(id.0),
            self.tokens(deposit.amount),
            B256::new(deposit.name.nonce.0),
        );
        let spender = on_chain(self.address());
        [
            self.call(
                self.terms().token,
                &IToken::approveCall { spender, amount },
                Some(format!("address={spender}&uint256={amount}")),
            ),
            self.call(
                self.address(),
                &IPool::depositCall { id, amount, nonce },
                Some(format!("bytes32={id}&uint256={amount}&bytes32={nonce}")),
            ),
        ]
    }

    /// Reads the data of a call to `deposit`, and returns its id, its name, and its amount if a coin can have that.
    pub fn read_deposit_call(
        &self,
        depositor: ChainAddress,
        data: &str,
    ) -> Result<(Id, DepositName, Option<u64>), Error> {
        let what = "data of the deposit";
        let call = IPool::depositCall::abi_decode(&read_hex(data, what)?);
        let call =
            call.map_err(|_| Error::invalid(what, "it is not that of a call to `deposit`"))?;
        let amount = u64::try_from(self.units(call.amount))
            .ok()
            .filter(|units| self.tokens(*units) == call.amount);
        Ok((
            Bytes(call.id.0),
            DepositName {
                depositor,
                nonce: Bytes(call.nonce.0),
            },
            amount,
        ))
    }

    /// The depositor's call that cancels a deposit.
    pub fn cancellation(&self, name: DepositName) -> ChainCall {
        let nonce = B256::new(name.nonce.0);
        self.call(
            self.address(),
            &IPool::cancelCall { nonce },
            Some(format!("bytes32={nonce}")),
        )
    }

    /// The call that carries out what the `signers` have consented to. Anyone may make it.
    pub fn call_for(&self, subject: &Subject, signers: &Signers) -> ChainCall {
        let signatures: alloy_primitives::Bytes =
            signers.values().flat_map(|consent| consent.0).collect();
        let (pool, last) = (
            self.address(),
            format!("bytes={}", hex::encode_prefixed(&signatures)),
        );
        match *subject {
            Subject::Withdrawal(id, withdrawal) => {
                let (id, to) = (B256::new(id.0), on_chain(withdrawal.to));
                let [amount, fee] =
                    [withdrawal.amount, withdrawal.fee].map(|units| self.tokens(units));
                let arguments =
                    format!("bytes32={id}&address={to}&uint256={amount}&uint256={fee}&{last}");
                self.call(
                    pool,
                    &IPool::withdrawCall {
                        id,
                        to,
                        amount,
                        fee,
                        signatures,
                    },
                    Some(arguments),
                )
            }
            Subject::Refund(name) => {
                let (depositor, nonce) = (on_chain(name.depositor), B256::new(name.nonce.0));
                let arguments = format!("address={depositor}&bytes32={nonce}&{last}");
                self.call(
                    pool,
                    &IPool::refundCall {
                        depositor,
                        nonce,
                        signatures,
                    },
                    Some(arguments),
                )
            }
            Subject::Handover(ref members) => {
                let members = members.iter().copied().map(on_chain).collect();
                self.call(
                    pool,
                    &IPool::handOverCall {
                        members,
                        signatures,
                    },
                    None,
                )
            }
            Subject::Order { pauses: true, .. } => {
                self.call(pool, &IPool::pauseCall { signatures }, Some(last))
            }
            Subject::Order { pauses: false, .. } => {
                self.call(pool, &IPool::resumeCall { signatures }, Some(last))
            }
        }
    }
}
