//! The service that `paxpay prover serve` runs: it does a share of a wallet's proof, over the gRPC package
//! `paxpay.helper.v1`.

mod listener;
mod work;

pub use listener::{open_tls_key, serve};
pub use work::{Work, Worker};
