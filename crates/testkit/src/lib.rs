//! PaxPay networks for tests: in this process with scripted faults, or as real processes on
//! loopback.
//!
//! All of them use one committee whose secrets are public, so they can hold nothing of value.
//!
//! ```
//! use paxpay_sdk::Payment;
//! use paxpay_testkit::Devnet;
//!
//! # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
//! let net = Devnet::builder().simulated_proofs().start().await?;
//! let (alice, bob) = (net.funded_wallet("100.00".parse()?).await?, net.wallet().await?);
//! alice.pay(Payment::to(bob.address(), "12.50".parse()?).memo("lunch")).await?;
//! bob.sync().await?;
//! assert_eq!(bob.balance()?.available.to_string(), "12.50");
//! # Ok(()) }
//! ```

mod chain;
mod cluster;
pub mod dev_keys;
mod devnet;
mod disk;
mod duties;
mod factory;
mod failure;
mod member;
#[cfg(unix)]
mod postgres;
mod schedule;
mod simulator;
mod succession;
mod tap;

pub use chain::ModelChain;
pub use cluster::{Cluster, configure, find_binary, free_ports};
pub use devnet::{Devnet, DevnetBuilder};
pub use disk::Disk;
pub use duties::Diligence;
pub use factory::{Factory, on_all_cores};
pub use failure::internal;
pub use member::{Behaviour, Member};
#[cfg(unix)]
pub use postgres::{Pooler, Postgres};
pub use schedule::make_repeatable;
pub use simulator::Simulator;
pub use tap::{Message, Tap};
