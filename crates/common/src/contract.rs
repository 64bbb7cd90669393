//! A contract of escrow, as its parties and its arbiter read it.

use paxpay_client::{Amount, Network};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Address, Bytes, ContractCopy, Element, Id, hashes};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::discreet_debug;

/// The text by which a disclosed history or a contract names a party. `payee_bits` is the part of
/// the party's `apk` that a history keeps.
pub fn fingerprint(payee_bits: Element) -> String {
    Bytes::<32>(std::array::from_fn(|byte| payee_bits.to_bytes()[byte])).to_string()
}

/// The parties, amount, terms and arbiter of an escrow.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Contract {
    /// The id by which both parties and the arbiter know the contract.
    pub id: Id,
    /// The fingerprint of the payer's address, as `Auditor::fingerprint` gives it.
    pub payer: String,
    /// The address that gets the money if the payee wins.
    pub payee: Address,
    /// The amount in escrow.
    pub amount: Amount,
    /// The SHA-256 of the terms, in hexadecimal.
    pub terms: String,
    /// The arbiter's key. Whoever holds it can give the money to either party.
    pub arbiter: String,
    /// Whether the contract names a key of the payee's, with which the payee can refund without the
    /// arbiter.
    pub payee_can_refund: bool,
    /// The text to hand to the other party or the arbiter.
    #[serde(rename = "contract")]
    pub text: String,
}
discreet_debug!(Contract);

/// The SHA-256 of the terms that the parties have agreed. A contract holds only this hash, and not
/// the terms.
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

    /// Whether `terms` are the contract's terms, byte for byte.
    pub fn has_terms(&self, terms: &[u8]) -> bool {
        hash_terms(terms).to_string() == self.terms
    }
}
