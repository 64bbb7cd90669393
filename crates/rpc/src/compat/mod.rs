//! The names of the first release, and the gRPC package `paxpay.v1`. They convert to and from the
//! live types, and decide nothing.

mod fallback;
mod messages;
pub mod schedule;
mod status;

pub(crate) use fallback::Line;
pub use messages::{fits_v1, recode};
pub use schedule::AMBIENT_SCHEDULER;
pub use status::status_reply;

/// The code generated from `proto/paxpay/v1/validator.proto`.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    tonic::include_proto!("paxpay.v1");

    /// What gRPC reflection serves.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/v1-descriptors.bin"));
}
