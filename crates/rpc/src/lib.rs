//! A PaxPay validator's interface: one trait in the protocol's own types, its gRPC messages, and a
//! client. Messages become checked types at this edge, and go no further.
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
mod compat;
mod convert;
mod convert_finality;
mod convert_handover;
mod convert_light;
mod convert_policy;
mod helper;
mod light;
mod link;
mod listing;
mod messages;
mod route;
mod scheduler;
mod status;
mod tls;

pub use call_error::CallError;
pub use client::GrpcClient;
pub use compat::{schedule, v1};
pub use convert::required;
pub use link::{KEY_PIECE_BYTES, Link, SelfReport};
pub use tls::TlsKey;

/// The interface in the types that PaxPay's own crates work on. These are no promise, though the
/// gRPC package `paxpay.v2` is.
#[doc(hidden)]
pub mod live {
    pub use crate::light::{Advice, Grant, IfOffered, LightCalls, Listings, Reservation};
    pub use crate::link::{
        Link, SelfReport, exchange_heads, fetch_certificates, fetch_handover, fetch_policy,
    };
    pub use crate::listing::{
        Content, ContentHash, Depth, Listed, Listing, Mark, Summary, mark_of,
    };

    /// The messages and services of `paxpay.v2`.
    pub mod v2 {
        pub use crate::messages::*;
    }

    /// The messages and the service of `paxpay.helper.v1`.
    pub mod helper {
        pub use crate::helper::*;
    }

    pub use crate::scheduler::{Scheduler, Stopped};
    pub use crate::status::status_of;
}

/// What our other crates need to keep their own released names working. This is no promise.
#[doc(hidden)]
pub mod released {
    pub use crate::compat::{AMBIENT_SCHEDULER, fits_v1, recode, status_reply};
}
