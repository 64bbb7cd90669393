//! The service that `paxpay prover serve` runs: it does a share of a wallet's proof, over the gRPC package
//! `paxpay.helper.v1`.

mod listener;
mod service;
mod tls_key;
mod work;

pub use listener::serve;
pub use tls_key::open_tls_key;
pub use work::{Work, Worker};
