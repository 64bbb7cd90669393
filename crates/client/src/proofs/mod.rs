//! Making and checking proofs.

mod helped;
mod job;
mod key_cache;
mod prover;
mod verifiers;

pub use job::ProofJob;
pub use prover::LocalProver;
pub(crate) use prover::expect_no_leak;
pub use verifiers::Verifiers;
