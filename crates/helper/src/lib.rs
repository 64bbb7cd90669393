//! What `paxpay prover serve` runs. The command and the gRPC package `paxpay.helper.v1` are promised,
//! and this crate's items are not.

mod listener;
mod service;
mod tls_key;
mod work;

pub use {
    listener::serve,
    tls_key::open_tls_key,
    work::{Work, Worker},
};
