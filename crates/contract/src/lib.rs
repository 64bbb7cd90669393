//! The pool's contract, as PaxPay sees it: its compiled code and its address, its calls, and the signatures that it
//! takes. Nothing here touches a socket; `paxpay-chain` does.
//!
//! Applications want `paxpay-sdk`, which re-exports what they need of this crate.

pub mod abi;
mod calls;
mod consent;
mod contract;
mod key;
mod text;

pub use alloy_primitives::U256;
pub use calls::ChainCall;
pub use consent::{Signers, Subject};
pub use contract::{PoolContract, code_hash};
pub use key::ChainKey;
pub use text::{checksummed, read_address, read_hex};
