//! For a network whose money is backed by a pool on a chain. [`Wallet::deposit`](crate::Wallet::deposit) has an example.

#[doc(inline)]
pub use paxpay_chain::{ChainError, Node, Receipt};
#[doc(inline)]
pub use paxpay_contract::{ChainCall, checksummed};
#[doc(inline)]
pub use paxpay_pool::{Due, GasKey, OrderProgress, Pool, PoolStatus, Relayed};
#[doc(inline)]
pub use paxpay_protocol::{ChainAddress, PoolTerms};

pub use crate::wallet::pool::deposits::{Deposit, DepositState};
pub use crate::wallet::pool::withdrawals::WithdrawalOrder;

/// Reads an address on the chain, as people paste it. One with mixed capitals must have its checksum.
pub fn chain_address(text: &str) -> crate::Result<ChainAddress> {
    Ok(paxpay_contract::read_address(text)?)
}
