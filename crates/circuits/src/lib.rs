//! The relations of PaxPay as R1CS circuits over BW6-761's scalar field.
//!
//! Each constraint belongs to a [`Rule`](paxpay_protocol::Rule), and `paxpay_protocol` can check a
//! request's rules outside any circuit too. Applications want `paxpay-sdk`, which proves these
//! circuits for them.
//!
//! ```
//! use paxpay_blindsig::SecretKey;
//! use paxpay_circuits::RequestCircuit;
//! use paxpay_protocol::{Circuit, Version};
//!
//! let committee = SecretKey::random(&mut rand::thread_rng()).public_key();
//! let (relation, circuit) = (Version::NEWEST, Circuit::Claim);
//! let claim = RequestCircuit { relation, circuit, regulated: true, list_depth: 16, committee }.compile()?;
//! let by_rule = claim.constraints_by_rule();
//! println!("{by_rule:?}");
//! assert_eq!(by_rule.values().sum::<usize>(), claim.matrices.constraints());
//! # Ok::<(), paxpay_snark::Error>(())
//! ```

mod audit;
mod builder;
mod claim;
mod compliance;
mod flows;
mod gadgets;
mod hashing;
mod num;
mod outputs;
mod periods;
mod request;
mod transfer;

pub use audit::{AuditWitness, Chunk, Conclusion};
pub use builder::Compiled;
pub use gadgets::crh::{MimcCompressionGadget, MimcGadget};
pub use request::RequestCircuit;
