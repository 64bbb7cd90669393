//! Making and checking proofs.

mod helped;
mod key_cache;
mod prover;
mod tables;
mod verifiers;

pub use helped::ProofJob;
pub use prover::LocalProver;
pub(crate) use prover::expect_no_leak;
pub use verifiers::Verifiers;
