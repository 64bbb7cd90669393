//! A PaxPay validator's interface: one trait in the protocol's own types, its gRPC messages, and a
//! client. Messages become checked types at this edge, and go no further.
//!
//! ```
//! use paxpay_rpc::{CallError, ValidatorApi};
//!
//! /// Works alike on a `GrpcClient`, a `paxpay_server::Server` and a validator of the test kit.
//! async fn log_length(validator: &dyn ValidatorApi) -> Result<u64, CallError> {
//!     Ok(validator.status().await?.log_length)
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let net = paxpay_testkit::Devnet::builder().start().await?;
//! let validator = &net.members()[0];
//! assert_eq!(log_length(&**validator).await?, 0);
//!
//! validator.behave(paxpay_testkit::Behaviour::Down);
//! assert!(log_length(&**validator).await.is_err_and(|error| error.is_transient()));
//! # Ok(()) }
//! ```

mod api;
mod client;
mod convert;
#[doc(hidden)]
pub mod retry;
pub mod schedule;
mod status;
mod tls;

pub use api::{CallError, KEY_PIECE_BYTES, ValidatorApi, ValidatorStatus, fetch_policy};
pub use client::GrpcClient;
pub use convert::required;
#[doc(hidden)]
pub use status::status_reply;
pub use tls::TlsKey;

/// The code generated from `proto/paxpay/v1/validator.proto`.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    tonic::include_proto!("paxpay.v1");

    /// What gRPC reflection serves.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}
