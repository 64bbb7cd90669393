//! The relations of PaxPay as R1CS circuits over BW6-761's scalar field.
//!
//! Each rule has a native twin of the same name in `paxpay_protocol`. Applications want
//! `paxpay-sdk`, which proves these circuits for them.
//!
//! ```
//! use paxpay_blindsig::SecretKey;
//! use paxpay_circuits::Relation;
//! use paxpay_protocol::request::Circuit;
//!
//! let committee = SecretKey::random(&mut rand::thread_rng()).public_key();
//! let relation = Relation { circuit: Circuit::Mint, regulated: true, list_depth: 16, committee };
//! let mint = relation.compile()?;
//! let by_rule = mint.constraints_by_rule();
//! println!("{by_rule:?}");
//! assert_eq!(by_rule.values().sum::<usize>(), mint.matrices.constraints());
//! # Ok::<(), paxpay_snark::Error>(())
//! ```

mod audit;
mod builder;
mod claim;
mod compat;
mod compiled;
mod compliance;
mod flows;
mod gadgets;
mod hashing;
mod num;
mod outputs;
mod periods;
mod request;
mod transfer;

pub use compat::{AuditWitness, Chunk, Conclusion, Relation};
pub use compiled::Compiled;
pub use gadgets::crh::{MimcCompressionGadget, MimcGadget};

/// The circuits, in the types that PaxPay's own crates work on. These are no promise.
#[doc(hidden)]
pub mod live {
    pub use crate::audit::{AuditWitness, Chunk, Conclusion};
    pub use crate::request::RequestCircuit;
}
