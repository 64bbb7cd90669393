//! The verifying keys of one version of the network file.

use std::sync::{Arc, OnceLock};

use paxpay_protocol::{CheckedNetwork, Error, Request};
use paxpay_snark::{Verifier, VerifyingKey};

/// Preparing a key takes time, so each is prepared when a request first needs it.
pub(crate) struct Verifiers {
    network: Arc<CheckedNetwork>,
    /// In the order in which the network file lists its circuits.
    prepared: Vec<OnceLock<Result<Verifier, paxpay_snark::Error>>>,
}

impl Verifiers {
    pub(crate) fn new(network: Arc<CheckedNetwork>) -> Self {
        let circuits = &network.config().circuits;
        let prepared = circuits.iter().map(|_| OnceLock::new()).collect();
        Self { network, prepared }
    }

    pub(crate) fn network(&self) -> &Arc<CheckedNetwork> {
        &self.network
    }

    /// The verifier of the request's relation, circuit and version of keys.
    pub(crate) fn of(&self, request: &Request) -> Result<&Verifier, Error> {
        let keys = self.network.keys_of(request)?;
        let circuits = self.network.config().circuits.iter();
        let place = circuits
            .take_while(|other| !std::ptr::eq(*other, keys))
            .count();
        let prepare = || Verifier::new(&VerifyingKey::from_bytes(&keys.verifying_key)?);
        let verifier = self.prepared[place].get_or_init(prepare);
        verifier
            .as_ref()
            .map_err(|cause| Error::invalid("network file", cause))
    }
}
