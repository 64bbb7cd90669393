//! The extension points of the first release, which speak in its types.

use std::sync::Arc;

use async_trait::async_trait;
use paxpay_protocol::live::{self, Released};
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::ProofBytes;
use paxpay_rpc::ValidatorApi;
use paxpay_rpc::live::Link;
use paxpay_rpc::released::{AMBIENT_SCHEDULER, link_to};

use crate::{Network, Result, Settings};

/// Reaches validators by other means than gRPC, as an in-process network does.
pub trait Transport: Send + Sync {
    /// The validator with this number, counted from 0 through all the committees that the network has
    /// had.
    fn connect(&self, validator: usize) -> Result<Arc<dyn ValidatorApi>>;
}

/// Makes proofs by other means than this process's prover. Its proofs are verified all the same.
#[async_trait]
pub trait Prover: Send + Sync {
    /// A proof of the witness's statement.
    async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes>;

    /// The same for a witness of any relation. By default only relation 1 can be proved.
    #[doc(hidden)]
    async fn prove_live(&self, network: &Network, witness: live::Witness) -> Result<ProofBytes> {
        self.prove(network, Witness::from_live(&witness)?).await
    }
}

impl Settings {
    /// Replaces gRPC.
    #[must_use]
    pub fn transport(self, transport: Arc<dyn Transport>) -> Self {
        Self {
            transport: Some(transport),
            scheduler: AMBIENT_SCHEDULER,
            ..self
        }
    }

    /// Replaces the prover.
    #[must_use]
    pub fn prover(self, prover: Arc<dyn Prover>) -> Self {
        Self {
            prover: Some(prover),
            ..self
        }
    }

    /// Takes the newest relation even with a [`Transport`] or a [`Prover`] set.
    ///
    /// Those two speak in the types of relation 1. So by default a client that has either keeps to
    /// relation 1, for as long as the network and the policy admit it. The test kit's transports and
    /// prover carry every relation.
    #[must_use]
    pub fn newest_relation(self) -> Self {
        Self {
            prefers_newest_relation: true,
            ..self
        }
    }

    /// Whether relation 1 is to be used wherever it may be.
    #[doc(hidden)]
    pub fn keeps_to_first_relation(&self) -> bool {
        !self.prefers_newest_relation && (self.transport.is_some() || self.prover.is_some())
    }
}

pub(crate) fn connect(transport: &dyn Transport, validator: usize) -> Result<Arc<dyn Link>> {
    transport.connect(validator).map(link_to)
}
