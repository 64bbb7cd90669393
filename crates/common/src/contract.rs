//! A contract of escrow, as its parties and its arbiter read it.

use paxpay_client::{Amount, Network};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Address, Bytes, ContractCopy, Element, Id, hashes};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::discreet_debug;

/// How a disclosed history and a contract name a party, given the bits of its `apk` that a history keeps.
pub fn fingerprint(payee_bits: Element) -> String {
    Bytes::<32>(std::array::from_fn(|byte| payee_bits.to_bytes()[byte])).to_string()
}

/// What a contract says.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Contract {
    /// Names it for both parties and the arbiter.
    pub id: Id,
    /// What [`Auditor::fingerprint`](paxpay_sdk::Auditor::fingerprint) gives for the payer's address.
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

/// The SHA-256 of what the parties have agreed, which is all that a contract holds of it.
pub fn hash_terms(terms: &[u8]) -> Bytes<32> {
    Bytes(Sha256::digest(terms).into())
}

impl Contract {
    /// Puts the contract that a party has handed over into the form that people read.
    pub fn of(copy: &ContractCopy, network: &Network) -> Self {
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
