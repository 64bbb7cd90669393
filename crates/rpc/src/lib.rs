//! A PaxPay validator's interface: the trait [`Link`] in the protocol's own types, its gRPC
//! messages, and a client. Messages are converted to checked types here, so that other code need
//! not handle them.
//!
//! ```
//! use paxpay_rpc::{CallError, Link};
//!
//! /// Works alike on a `GrpcClient`, a `paxpay_server::Server` and a validator of the test kit.
//! async fn log_length(validator: &dyn Link) -> Result<u64, CallError> {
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

mod call_error;
mod client;
mod convert;
pub mod helper;
mod link;
mod listing;
mod reservation;
mod route;
mod scheduler;
mod tls;
pub mod v2;

pub use call_error::CallError;
pub use client::GrpcClient;
pub use convert::required;
pub use link::{
    KEY_PIECE_BYTES, Link, Listings, PolicyUpdate, SelfReport, fetch_certificates, fetch_policy,
    fetch_policy_update,
};
pub use listing::{Content, ContentHash, Depth, Listed, Listing, SerialPrefix, Summary, mark_of};
pub use reservation::{Advice, Grant, Reservation};
pub use scheduler::{Scheduler, Stopped};
pub use tls::TlsKey;
