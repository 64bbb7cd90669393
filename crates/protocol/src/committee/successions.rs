//! The chain of committees in a network file: adding one, agreeing to it, and checking them all.

use std::collections::BTreeSet;

use super::config::check_routes;
use super::era::{Era, MAX_ERAS, MAX_VALIDATORS, Member, Succession};
use super::file::{Config, NetworkFile, WHAT};
use super::pool_terms::ChainAddress;
use crate::crypto::{Purpose, ValidatorKey};
use crate::{Bytes, Error, Id, digest};

/// How far a change of committee raises the file's version. The old committee may still change its
/// file while the new one is being agreed, and the leap keeps the new file's version higher.
const VERSION_LEAP: u64 = 1000;

/// The hash that the previous committee signs to agree to the succession that begins `era`.
fn agreement(era: Era, succession: &Succession) -> Id {
    digest(
        "succession",
        &(era.number(), succession.resharing, &succession.validators),
    )
}

/// A committee that is to follow the latest one.
pub struct NextCommittee {
    /// The hash of the resharing's transcript.
    pub resharing: Id,
    /// The new committee's members, in the order of their places.
    pub validators: Vec<Member>,
    /// Each member's `host:port`, in the order of `validators`.
    pub endpoints: Vec<String>,
    /// Each member's TLS pins, in the order of `validators`.
    pub tls_pins: Vec<Vec<Bytes<32>>>,
}

impl NetworkFile {
    /// A copy of the file with another [`Config`], which the latest committee has yet to sign.
    #[must_use]
    pub fn revised(&self, config: Config) -> Self {
        Self {
            signatures: vec![Bytes([0; 64]); self.members().len()],
            config,
            ..self.clone()
        }
    }

    /// The file of the next era, which neither committee has signed yet.
    #[must_use]
    pub fn succeeded_by(&self, next: NextCommittee) -> Self {
        let mut file = self.clone();
        file.successions.push(Succession {
            resharing: next.resharing,
            signatures: vec![Bytes([0; 64]); self.members().len()],
            former_endpoints: self.config.endpoints.clone(),
            former_tls_pins: self.config.tls_pins.clone(),
            validators: next.validators,
        });
        file.format = file.due_format();
        file.revised(Config {
            version: self.config.version.saturating_add(VERSION_LEAP),
            endpoints: next.endpoints,
            tls_pins: next.tls_pins,
            ..self.config.clone()
        })
    }

    /// For each succession, oldest first, the hash that the previous committee signs to agree to
    /// it.
    pub fn agreements(&self) -> Vec<Id> {
        let later = self.committees().into_iter().skip(1).zip(&self.successions);
        later
            .map(|((era, _), succession)| agreement(era, succession))
            .collect()
    }

    /// Signs the latest succession with the key of a member of the previous committee. Returns
    /// `None` if the file has no succession. A member must never sign two different successions of
    /// its era.
    pub fn agreement_by(&self, key: &ValidatorKey) -> Option<Bytes<64>> {
        let (signer, latest) = (key.signer(), self.agreements().pop()?);
        Some(signer.sign(Purpose::Succession, &self.genesis.id(), &latest))
    }

    /// Stores a signature from [`NetworkFile::agreement_by`] for the previous committee's member at
    /// `place`, and returns whether it is valid. An invalid signature is stored too.
    pub fn add_agreement(&mut self, place: usize, signature: Bytes<64>) -> bool {
        let latest = self.successions.last_mut();
        let Some(slot) = latest.and_then(|latest| latest.signatures.get_mut(place)) else {
            return false;
        };
        *slot = signature;
        self.agreeing()
            .pop()
            .is_some_and(|places| places.contains(&place))
    }

    /// For each succession, the places of the previous committee's members who have signed it.
    fn agreeing(&self) -> Vec<Vec<usize>> {
        let signed = self.successions.iter().zip(self.agreements());
        let signers =
            |((_, former), (succession, agreement)): ((Era, &[Member]), (&Succession, Id))| {
                self.places_that_signed(
                    former,
                    &succession.signatures,
                    Purpose::Succession,
                    &agreement,
                )
            };
        self.committees()
            .into_iter()
            .zip(signed)
            .map(signers)
            .collect()
    }

    /// Checks all that needs no signature: the committees' sizes and keys, and the changing part.
    pub fn check_form(&self) -> Result<(), Error> {
        Error::unless(
            self.format == self.due_format(),
            WHAT,
            "its format does not fit its successions",
        )?;
        let is_short = self.successions.len() < MAX_ERAS;
        Error::unless(is_short, WHAT, format!("it has more than {MAX_ERAS} eras"))?;

        let (committees, mut receipt_keys) = (self.committees(), BTreeSet::new());
        for (_, members) in &committees {
            let has_size = (1..=MAX_VALIDATORS).contains(&members.len());
            Error::unless(
                has_size,
                "network",
                format!("it needs 1 to {MAX_VALIDATORS} validators"),
            )?;
            let are_new = members
                .iter()
                .all(|member| receipt_keys.insert(member.receipt_key));
            Error::unless(are_new, WHAT, "two validators share a key")?;
        }
        let mut chain_keys = BTreeSet::from([ChainAddress::ZERO]);
        let has_due_key = |member: &Member| match member.chain_key {
            Some(key) => self.genesis.pool.is_some() && chain_keys.insert(key),
            None => self.genesis.pool.is_none(),
        };
        Error::unless(
            committees
                .iter()
                .flat_map(|(_, members)| *members)
                .all(has_due_key),
            WHAT,
            "each validator of a pooled network needs a chain key of its own, and no other has one",
        )?;
        self.genesis
            .pool
            .iter()
            .try_for_each(|terms| terms.check(self.genesis.decimals))?;
        for ((era, _), later) in committees.iter().zip(&self.successions) {
            check_routes(
                *era,
                &later.former_endpoints,
                &later.former_tls_pins,
                &self.genesis,
            )?;
        }
        let (latest, _) = committees[committees.len() - 1];
        self.config.check_in(latest, &self.genesis)
    }

    /// The earliest era whose successor lacks the signatures of a quorum of that era.
    pub(super) fn first_era_without_agreement(&self) -> Option<Era> {
        let eras = self.committees().into_iter().map(|(era, _)| era);
        let mut agreeing = eras.zip(self.agreeing());
        let (era, _) = agreeing.find(|(era, places)| places.len() < era.quorum())?;
        Some(era)
    }
}
