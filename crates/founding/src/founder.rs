//! One party, with its secrets and the roster that it has accepted.

use std::path::{Path, PathBuf};

use paxpay_protocol::Bytes;
use paxpay_protocol::live::Signer;

use crate::card::FounderKey;
use crate::exchange::{Message, Signed};
use crate::{Card, Exchange, Roster, expect_no_network};
use paxpay_client::internal::invalid;
use paxpay_client::{ErrorKind, Result};

/// One party to a joint founding.
pub struct Founder {
    pub(crate) home: PathBuf,
    pub(crate) key: FounderKey,
    /// Its place in the roster.
    pub(crate) place: usize,
    pub(crate) exchange: Exchange,
}

impl Founder {
    fn new(home: &Path, exchange: Exchange) -> Result<Self> {
        let key = FounderKey::read(home)?;
        let place = exchange
            .roster
            .parties()
            .iter()
            .position(|card| *card == key.card);
        let place = place.ok_or_else(|| {
            invalid(format!(
                "the roster lacks the card of {}, or has changed it",
                key.card.name
            ))
        })?;
        Ok(Self {
            home: home.into(),
            key,
            place,
            exchange,
        })
    }

    /// Accepts the exchange's roster for the party whose private folder is `home`. `fingerprint` is
    /// the one that all parties have compared.
    pub fn accept(home: &Path, exchange: Exchange, fingerprint: &str) -> Result<Self> {
        let digits = |text: &str| {
            text.replace(|c: char| c == '-' || c.is_whitespace(), "")
                .to_ascii_lowercase()
        };
        let found = exchange.roster.fingerprint();
        if digits(fingerprint) != digits(&found) {
            return Err(ErrorKind::WrongNetwork
                .because(format!("this roster has another fingerprint, {found}")));
        }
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

    /// Its card.
    pub fn card(&self) -> &Card {
        &self.key.card
    }

    pub(crate) fn sign<T: Message>(&self, body: T) -> Signed<T> {
        let unsigned = Signed {
            author: self.place,
            body,
            signature: Bytes([0; 64]),
        };
        let signer = Signer::from_secret(&self.key.authority);
        Signed {
            signature: signer.sign_for(T::PURPOSE, &self.exchange.roster.id, &unsigned.id()),
            ..unsigned
        }
    }
}
