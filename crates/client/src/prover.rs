//! The trait by which a program supplies its own way to make proofs.

use async_trait::async_trait;
use paxpay_protocol::{ProofBytes, Witness};

use crate::error::Result;
use crate::network::Network;

/// Makes proofs by other means than this process's prover. Its proofs are verified all the same.
#[async_trait]
pub trait Prover: Send + Sync {
    /// A proof of the witness's statement, under the relation that the statement names.
    async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes>;
}
