//! Deploys, checks, relays and pauses the pool of a PaxPay network. Applications want `paxpay-sdk`, which re-exports
//! this crate.

mod consents;
mod orders;
mod pool;
mod refunding;
mod relaying;
mod routing;
mod status;

pub use consents::calls_for;
pub use orders::OrderProgress;
pub use pool::{GasKey, Pool};
pub use relaying::{Due, Relayed};
pub use status::PoolStatus;
