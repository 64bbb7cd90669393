//! PaxPay networks on one machine: validator processes on loopback, a PostgreSQL server for their
//! stores, and a committee whose secrets are public. None of them can hold anything of value.
//!
//! `paxpay network up`, the benchmarks and `paxpay-testkit` are built on this.

mod cluster;
pub mod dev_keys;
mod factory;
mod failure;
mod postgres;
mod simulator;

pub use cluster::{Cluster, configure, find_binary, free_ports};
pub use factory::{Factory, on_all_cores};
pub use failure::internal;
pub use postgres::{Pooler, Postgres};
pub use simulator::Simulator;
