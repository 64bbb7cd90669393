//! What a checked ceremony amounts to, and whether a network rests on it.

use paxpay_protocol::network::{CircuitKeys, Member};
use paxpay_protocol::{Bytes, Id};
use serde::Serialize;

use super::{Phase, Transcript};
use crate::error::{quoted, require};
use crate::founding::Exchange;
use crate::{Network, Result};

/// One party's contribution to one phase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The phase.
    pub phase: Phase,
    /// The party's name.
    pub by: String,
    /// The hash of its step.
    pub id: Id,
}

/// The state of a ceremony.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CeremonyReport {
    /// The roster's fingerprint.
    pub roster: String,
    /// The phase that is open, if any is.
    pub phase: Phase,
    /// The hash of the last step, which covers all before it.
    pub transcript: Id,
    /// The circuits' names.
    pub circuits: Vec<&'static str>,
    /// In their order.
    pub contributions: Vec<Contribution>,
    #[serde(skip)]
    committee: (Bytes<240>, Vec<Member>),
    #[serde(skip)]
    keys: Vec<CircuitKeys>,
}

impl Transcript<'_> {
    pub(in crate::founding) fn members(&self) -> Vec<Member> {
        let validators = self.exchange.roster.validators().iter().zip(&self.committee.share_keys);
        validators
            .map(|(card, key)| Member { receipt_key: card.signing_key, share_key: Bytes(key.to_bytes()) })
            .collect()
    }

    pub(in crate::founding) fn report(&self) -> CeremonyReport {
        let named = |&(phase, author, id): &(Phase, usize, Id)| Contribution {
            phase,
            by: self.exchange.name(author).into(),
            id,
        };
        CeremonyReport {
            roster: self.exchange.roster.fingerprint(),
            phase: self.phase,
            transcript: self.head,
            circuits: self.circuits.iter().map(|circuit| circuit.name).collect(),
            contributions: self.contributions.iter().map(named).collect(),
            committee: (Bytes(self.committee.key.to_bytes()), self.members()),
            keys: self.keys.clone(),
        }
    }
}

impl Exchange {
    /// Checks the key generation and every step of the ceremony, against this release's own
    /// circuits. It needs no secret.
    pub fn verify_ceremony(&self) -> Result<CeremonyReport> {
        Ok(Transcript::read(self, None)?.report())
    }
}

impl CeremonyReport {
    pub(in crate::founding) fn expect_finished(&self) -> Result<()> {
        require(
            self.phase == Phase::Finished,
            format!("phase {} of the ceremony is still open", self.phase.number()),
        )
    }

    /// Checks that the network has this committee, and accepts proofs under no keys but these.
    pub fn check_network(&self, network: &Network) -> Result<()> {
        self.expect_finished()?;
        let (genesis, config) = (network.file().genesis(), network.file().config());
        let (key, members) = &self.committee;
        require(
            (&genesis.committee_key, &genesis.validators) == (key, members),
            "the network has another committee",
        )?;
        config.circuits.iter().filter(|keys| !keys.retired).try_for_each(|keys| {
            require(
                self.keys.contains(&CircuitKeys { version: 1, ..keys.clone() }),
                format!(
                    "version {} of the network's circuit {} is not from this ceremony",
                    keys.version,
                    quoted(&keys.name)
                ),
            )
        })
    }

    /// The text of a circuits file, by which a running network takes in these keys.
    pub fn circuits_file(&self) -> Result<String> {
        self.expect_finished()?;
        Ok(CircuitKeys::list_to_text(&self.keys)?)
    }
}
