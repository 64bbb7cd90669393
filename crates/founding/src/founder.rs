//! One party, with its secrets and the roster that it has accepted.

use std::path::{Path, PathBuf};

use paxpay_client::{ErrorKind, Result, invalid, require};

use crate::card::FounderKey;
use crate::rounds::KeyedParty;
use crate::{Card, Exchange, Role, Roster, expect_no_network};

/// One party to a joint founding.
pub struct Founder {
    pub(crate) home: PathBuf,
    pub(crate) key: FounderKey,
    pub(crate) party: KeyedParty,
    pub(crate) exchange: Exchange,
}

impl Founder {
    fn new(home: &Path, exchange: Exchange) -> Result<Self> {
        let key = FounderKey::read(home)?;
        let place = exchange
            .roster
            .parties()
            .iter()
            .position(|card| key.has_card(card));
        let place = place.ok_or_else(|| {
            invalid(format!(
                "the roster lacks the card of {}, or has changed it",
                key.card.name
            ))
        })?;
        Ok(Self {
            home: home.into(),
            party: key.party(&exchange.board, place),
            key,
            exchange,
        })
    }

    /// Accepts the exchange's roster for the party whose private folder is `home`. `fingerprint` is
    /// the one that all parties have compared.
    pub fn accept(home: &Path, exchange: Exchange, fingerprint: &str) -> Result<Self> {
        exchange.board.expect_fingerprint(fingerprint)?;
        let founder = Self::new(home, exchange)?;
        if Roster::read(home).ok().as_ref() != Some(&founder.exchange.roster) {
            expect_no_network(home)?;
            founder.exchange.roster.write(home)?;
        }
        Ok(founder)
    }

    /// The party whose private folder is `home`, if it has accepted the exchange's roster.
    pub fn open(home: &Path, exchange: Exchange) -> Result<Self> {
        let founder = Self::new(home, exchange)?;
        let accepted = Roster::read(home).map_err(|error| error.so("Accept the roster first"))?;
        if accepted != founder.exchange.roster {
            return Err(ErrorKind::WrongNetwork.because(format!(
                "the exchange holds roster {}, and {} has accepted {}",
                founder.exchange.roster.fingerprint(),
                founder.card().name,
                accepted.fingerprint()
            )));
        }
        Ok(founder)
    }

    /// This party's public card.
    pub fn card(&self) -> &Card {
        &self.key.card
    }

    fn validator(&self) -> Result<&KeyedParty> {
        require(
            self.card().role == Role::Validator,
            "only validators take part in the key generation",
        )?;
        Ok(&self.party)
    }

    /// The first round: deals a share of this validator's own secret to each validator. Like the
    /// other rounds, this returns the file that all parties must get.
    pub fn deal(&self) -> Result<PathBuf> {
        self.validator()?.deal()
    }

    /// The second round: checks every deal and this validator's shares, and confirms them. A
    /// validator never confirms other deals under the same roster.
    pub fn confirm(&self) -> Result<PathBuf> {
        self.validator()?.confirm(&self.home)
    }

    /// The third round: once all validators have confirmed the same deals, signs a test message
    /// with this validator's share.
    pub fn test_sign(&self) -> Result<PathBuf> {
        self.validator()?
            .test_sign(&self.exchange.board.confirmed_committee()?)
    }
}
