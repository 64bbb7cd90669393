//! A contract of escrow, as its parties and its arbiter read it.

use std::fmt;
use std::str::FromStr;

use paxpay_client::internal::{invalid, quoted};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::live::{self, ContractCopy, hashes};
use paxpay_protocol::{Bytes, Element};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::audit::fingerprint;
use crate::payment::discreet_debug;
use crate::{Address, Amount, Error, Id, Network, Result};

/// One side of a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    /// Who funds it: the buyer.
    Payer,
    /// Whom it is for: the seller.
    Payee,
}

impl Party {
    pub(crate) fn of(party: live::Party) -> Self {
        match party {
            live::Party::Payer => Self::Payer,
            live::Party::Payee => Self::Payee,
        }
    }

    pub(crate) fn live(self) -> live::Party {
        match self {
            Self::Payer => live::Party::Payer,
            Self::Payee => live::Party::Payee,
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Party {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_named = |party: &Self| text.trim().eq_ignore_ascii_case(&party.to_string());
        let party = [Self::Payer, Self::Payee].into_iter().find(is_named);
        party.ok_or_else(|| {
            invalid(format!(
                "a winner is `payer` or `payee`, not {}",
                quoted(text)
            ))
        })
    }
}

/// What a contract says.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Contract {
    /// Names it for both parties and the arbiter.
    pub id: Id,
    /// What [`Auditor::fingerprint`](crate::Auditor::fingerprint) gives for the payer's address.
    pub payer: String,
    /// Whom it is for.
    pub payee: Address,
    /// How much.
    pub amount: Amount,
    /// The SHA-256 of the terms, in hexadecimal.
    pub terms: String,
    /// The arbiter's key. Whoever holds it can give the money to either party.
    pub arbiter: String,
    /// Whether the payee has a key of its own in it, and so can refund without the arbiter.
    pub payee_can_refund: bool,
    /// The text to hand to the other party or the arbiter.
    #[serde(rename = "contract")]
    pub text: String,
}
discreet_debug!(Contract);

pub(crate) fn hash_terms(terms: &[u8]) -> Bytes<32> {
    Bytes(Sha256::digest(terms).into())
}

impl Contract {
    pub(crate) fn of(copy: &ContractCopy, network: &Network) -> Self {
        let (contract, terms) = (&copy.contract, &copy.contract.terms);
        Self {
            id: contract.id(network.id()),
            payer: fingerprint(Element(hashes::payee_bits(contract.payer.field()))),
            payee: network.address_of(contract.payee),
            amount: network.currency().amount(contract.amount),
            terms: terms.hash.to_string(),
            arbiter: terms.arbiter_key.to_string(),
            payee_can_refund: terms.payee_key != terms.arbiter_key,
            text: copy.to_text(network.id()),
        }
    }

    /// Whether these are its terms, byte for byte.
    pub fn has_terms(&self, terms: &[u8]) -> bool {
        hash_terms(terms).to_string() == self.terms
    }
}
