//! Puts a PaxPay validator on a network: a bounded queue, batching, catch-up and the gRPC service.
//!
//! Workers take whatever is queued and never wait for a batch to fill. A lone request is therefore
//! verified at once, and batches grow by themselves exactly when the validator is busy.
//!
//! ```
//! use std::sync::Arc;
//!
//! use paxpay_rpc::Link;
//! use paxpay_server::Server;
//! use paxpay_validator::{MemoryStore, Validator};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # use paxpay_sdk::founding::Blueprint;
//! # let mut blueprint = Blueprint::default();
//! # blueprint.regulated = false;
//! # use paxpay_testkit::dev_keys;
//! # let founded = dev_keys::found_with(&blueprint, &["mint"], &Default::default())?;
//! # let (network, key) = (Arc::new(founded.network), &founded.validators[0]);
//! // `network` is a checked network file, and `key` the key of one of its validators.
//! let store = Arc::new(MemoryStore::default());
//! Validator::initialise(&network, key, &*store, rand::random())?;
//! let server = Server::start(Arc::new(Validator::open(network.clone(), key, store)?), 2, None)?;
//! assert_eq!(server.status().await?.network, *network.id());
//! # Ok(()) }
//! ```

mod budget;
mod catch_up;
mod chain_watch;
mod followers;
mod inheriting;
mod lanes;
mod link;
mod listener;
mod mending;
mod metrics;
mod metrics_page;
mod old_pages;
mod peers_policy;
mod pool;
mod progress;
mod queue;
mod recovery;
mod reservations;
mod rollback;
mod server;
mod service;
mod source;
mod store_watch;
mod streams;
mod upkeep;

pub use listener::Listener;
pub use mending::mend_archive;
pub use progress::{CatchUpTiming, RolledBack};
pub use recovery::recover;
pub use server::{Peer, Server};
pub use source::TrustedProxies;
pub use upkeep::KeepSuccessor;
