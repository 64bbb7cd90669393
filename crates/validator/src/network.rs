//! The network file that a validator holds, and how it moves on.

use std::sync::{Arc, OnceLock};

use paxpay_protocol::Error;
use paxpay_protocol::network::Network;
use paxpay_snark::{Verifier, VerifyingKey};

use crate::{Failure, Validator, ledger};

/// One version of the network file. Each verifying key is prepared when it is first needed.
pub(crate) struct Prepared {
    network: Arc<Network>,
    verifiers: Vec<OnceLock<Result<Verifier, paxpay_snark::Error>>>,
}

impl Prepared {
    pub(crate) fn new(network: Arc<Network>) -> Self {
        Self {
            verifiers: network
                .config()
                .circuits
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            network,
        }
    }
}

impl Validator {
    /// The latest version of the network that it serves.
    pub fn network(&self) -> &Arc<Network> {
        &self.versions.latest().network
    }

    pub(crate) fn verifier(&self, name: &str, version: u32) -> Result<&Verifier, Error> {
        let latest = self.versions.latest();
        let keys = latest.network.circuit(name, version)?;
        let place = latest
            .network
            .config()
            .circuits
            .iter()
            .take_while(|other| !std::ptr::eq(*other, keys))
            .count();
        let verifier = latest.verifiers[place]
            .get_or_init(|| Verifier::new(&VerifyingKey::from_bytes(&keys.verifying_key)?));
        verifier
            .as_ref()
            .map_err(|cause| Error::invalid("network file", cause))
    }

    /// Moves on to a later network file, for good. An earlier one is no error.
    pub fn accept_network(&self, text: &str) -> Result<(), Failure> {
        let Some(later) = self.network().successor(text)? else {
            return Ok(());
        };
        let later = Prepared::new(Arc::new(later));
        let version = |prepared: &Prepared| prepared.network.config().version;
        ledger::update(&*self.store, |ledger| {
            ledger.advance_network(version(&later), later.network.text())
        })?;
        self.versions.advance(later, version);
        Ok(())
    }

    /// Takes a later network file that an earlier run, or another replica, has stored.
    pub fn reload_network(&self) -> Result<(), Failure> {
        self.ledger()
            .network_after(self.network().config().version)?
            .map_or(Ok(()), |text| self.accept_network(&text))
    }
}
