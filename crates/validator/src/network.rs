//! The network file that a validator holds, and how it moves on.

use std::collections::HashMap;
use std::sync::Arc;

use paxpay_protocol::Error;
use paxpay_protocol::network::{CircuitKeys, Network};
use paxpay_snark::{Verifier, VerifyingKey};

use crate::{Failure, Validator, ledger};

/// One version of the network file, with its verifying keys prepared.
pub(crate) struct Prepared {
    network: Arc<Network>,
    verifiers: HashMap<(String, u32), Arc<Verifier>>,
}

impl Prepared {
    pub(crate) fn new(network: Arc<Network>, earlier: Option<&Self>) -> Result<Self, Error> {
        let prepare = |keys: &CircuitKeys| {
            let name = (keys.name.clone(), keys.version);
            if let Some(verifier) = earlier.and_then(|earlier| earlier.verifiers.get(&name)) {
                return Ok((name, verifier.clone()));
            }
            let verifier = VerifyingKey::from_bytes(&keys.verifying_key).and_then(|key| Verifier::new(&key));
            Ok((name, Arc::new(verifier.map_err(|cause| Error::invalid("network file", cause))?)))
        };
        Ok(Self {
            verifiers: network.config().circuits.iter().map(prepare).collect::<Result<_, Error>>()?,
            network,
        })
    }
}

impl Validator {
    /// The latest version of the network that it serves.
    pub fn network(&self) -> &Arc<Network> {
        &self.versions.latest().network
    }

    pub(crate) fn verifier(&self, name: &str, version: u32) -> Result<&Verifier, Error> {
        let latest = self.versions.latest();
        latest.network.circuit(name, version).map(|keys| &*latest.verifiers[&(keys.name.clone(), version)])
    }

    /// Moves on to a later network file, for good. An earlier one is no error.
    pub fn accept_network(&self, text: &str) -> Result<(), Failure> {
        let Some(later) = self.network().successor(text)? else { return Ok(()) };
        let later = Prepared::new(Arc::new(later), Some(self.versions.latest()))?;
        let version = |prepared: &Prepared| prepared.network.config().version;
        ledger::update(&*self.store, |ledger| ledger.advance_network(version(&later), later.network.text()))?;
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
