//! Reads a PaxPay pool from an Ethereum node, and sends its calls.
//!
//! Applications want `paxpay-sdk`, which re-exports what they need of this crate.

mod node;
mod reading;
mod sending;

pub use node::{ChainError, HttpNode, Node};
pub use reading::{Block, Chain, DepositState, PoolState};
pub use sending::Receipt;
