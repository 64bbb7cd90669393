//! What a checked ceremony amounts to, and whether a network rests on it.

use paxpay_client::{Network, Result, quoted, require};
use paxpay_protocol::{Bytes, CircuitKeys, Genesis, Id, IssuerKeys, Member, Origin};
use serde::Serialize;

use super::{Phase, Transcript};
use crate::Exchange;

/// One party's contribution to one phase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The phase that the party contributed to.
    pub phase: Phase,
    /// The party's name.
    pub by: String,
    /// The hash of the step that holds the contribution.
    pub id: Id,
}

/// The state of a ceremony.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CeremonyReport {
    /// The roster's fingerprint.
    pub roster: String,
    /// The phase that is open, or [`Phase::Finished`].
    pub phase: Phase,
    /// The hash of the last step, which covers all earlier steps.
    pub transcript: Id,
    /// The relation that the ceremony's keys are for.
    pub relation: u32,
    /// The circuits' names.
    pub circuits: Vec<&'static str>,
    /// The contributions so far, in the order in which they were made.
    pub contributions: Vec<Contribution>,
    #[serde(skip)]
    genesis: Genesis,
    #[serde(skip)]
    keys: Vec<CircuitKeys>,
}

impl Transcript<'_> {
    /// The genesis of the network that this ceremony founds.
    pub(crate) fn genesis(&self) -> Genesis {
        let (roster, committee) = (&self.exchange.roster, &self.committee);
        let (terms, issuer) = (roster.blueprint(), roster.issuer());
        let validators = roster.validators().iter().zip(&committee.share_keys);
        Genesis {
            asset: terms.asset,
            decimals: terms.decimals,
            insecure: false,
            committee_key: Bytes(committee.key.to_bytes()),
            regulator_key: roster.regulator().map(|card| card.signing_key),
            origin: Origin::Ceremony {
                key_generation: committee.transcript,
                transcript: self.head,
            },
            issuer: issuer.map(|card| IssuerKeys {
                signing_key: card.signing_key,
                note_key: card.note_key,
            }),
            pool: terms.pool,
            validators: validators
                .map(|(card, key)| Member {
                    receipt_key: card.signing_key,
                    share_key: Bytes(key.to_bytes()),
                    chain_key: card.chain_key,
                })
                .collect(),
        }
    }

    pub(crate) fn report(&self) -> CeremonyReport {
        let named = |&(phase, author, id): &(Phase, usize, Id)| Contribution {
            phase,
            by: self.exchange.board.name(author).into(),
            id,
        };
        CeremonyReport {
            roster: self.exchange.roster.fingerprint(),
            phase: self.phase,
            transcript: self.head,
            relation: self.blueprint.relation,
            circuits: self.circuits.iter().map(|circuit| circuit.name).collect(),
            contributions: self.contributions.iter().map(named).collect(),
            genesis: self.genesis(),
            keys: self.keys.clone(),
        }
    }
}

impl Exchange {
    /// Checks the key generation and every step of the ceremony, against the circuits that this
    /// program compiles itself. No secret is needed.
    pub fn verify_ceremony(&self) -> Result<CeremonyReport> {
        Ok(Transcript::read(self, None)?.report())
    }
}

impl CeremonyReport {
    pub(crate) fn expect_finished(&self) -> Result<()> {
        require(
            self.phase == Phase::Finished,
            format!(
                "phase {} of the ceremony is still open",
                self.phase.number()
            ),
        )
    }

    /// Checks that the network has this ceremony's committee, authorities and terms, and accepts
    /// proofs under no keys but this ceremony's. The result names the network's retired keys that
    /// came from elsewhere, for which the ceremony cannot vouch.
    pub fn check_network(&self, network: &Network) -> Result<Vec<String>> {
        self.expect_finished()?;
        let (genesis, config) = (network.file().genesis(), network.file().config());
        // A network that has taken new keys still names the ceremony that founded it.
        require(
            *genesis
                == Genesis {
                    origin: genesis.origin,
                    ..self.genesis.clone()
                },
            "the network has another committee, other authorities or other terms",
        )?;
        let is_ours = |keys: &CircuitKeys| {
            self.keys.contains(&CircuitKeys {
                version: 1,
                retired: false,
                ..keys.clone()
            })
        };
        let name = |keys: &CircuitKeys| {
            let name = format!(
                "version {} of the network's circuit {}",
                keys.version,
                quoted(&keys.name)
            );
            require(keys.retired, format!("{name} is not from this ceremony")).map(|()| name)
        };
        let others = config
            .circuits
            .iter()
            .filter(|keys| !is_ours(keys))
            .map(name)
            .collect::<Result<Vec<_>>>()?;
        require(
            !others.is_empty() || genesis.origin == self.genesis.origin,
            "the network names another origin than this ceremony",
        )?;
        Ok(others)
    }

    /// The text of a circuits file, by which a running network takes in these keys.
    pub fn circuits_file(&self) -> Result<String> {
        self.expect_finished()?;
        Ok(CircuitKeys::list_to_text(&self.keys)?)
    }
}
