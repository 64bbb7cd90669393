//! A PaxPay validator's interface: one trait in the protocol's own types, its gRPC messages, and a
//! client. Messages become checked types at this edge, and go no further.

mod api;
mod client;
mod convert;
pub mod schedule;
mod status;
mod tls;

pub use api::{CallError, KEY_PIECE_BYTES, ValidatorApi, ValidatorStatus, fetch_policy};
pub use client::GrpcClient;
pub use convert::required;
pub use tls::TlsKey;

/// The code generated from `proto/paxpay/v1/validator.proto`.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    tonic::include_proto!("paxpay.v1");

    /// What gRPC reflection serves.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}
