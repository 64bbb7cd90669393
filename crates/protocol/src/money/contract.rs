//! Contracts of escrow, and the coins that are locked under them.

use std::str::FromStr;

use ark_bls12_377::G1Affine;
use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use super::address::Payee;
use crate::crypto::poseidon::Domain;
use crate::crypto::{VerdictKey, hashes};
use crate::values::{Owner, Rho, Serial};
use crate::{Bytes, Element, Error, Field, Id, digest};

/// One side of a contract.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize, Serialize, strum::Display,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Party {
    /// Who funds the contract: the buyer.
    Payer,
    /// Whom the contract is for: the seller.
    Payee,
}

impl FromStr for Party {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_named = |party: &Self| text.trim().eq_ignore_ascii_case(&party.to_string());
        let party = [Self::Payer, Self::Payee].into_iter().find(is_named);
        party.ok_or_else(|| Error::invalid("winner", "a winner is `payer` or `payee`"))
    }
}

impl Party {
    /// The other side.
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Payer => Self::Payee,
            Self::Payee => Self::Payer,
        }
    }
}

/// What turns a payment into the funding of a contract.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct EscrowTerms {
    /// The hash of what the parties have agreed.
    pub hash: Bytes<32>,
    /// The payer's key, which can sign a verdict for the payee.
    pub payer_key: VerdictKey,
    /// The payee's key, which can sign a verdict for the payer. If the payee named no key, the
    /// arbiter's key stands here.
    pub payee_key: VerdictKey,
    /// The arbiter's key, which can sign a verdict for either party.
    pub arbiter_key: VerdictKey,
}

impl EscrowTerms {
    /// The length of the encoding.
    pub(crate) const BYTES: usize = 32 + 3 * 48;

    /// The key with which `party` concedes, by signing a verdict for the other side.
    pub fn key_of(&self, party: Party) -> VerdictKey {
        match party {
            Party::Payer => self.payer_key,
            Party::Payee => self.payee_key,
        }
    }

    /// Decodes the keys of the payer, the payee and the arbiter, in that order.
    pub(crate) fn points(&self) -> Result<[G1Affine; 3], Error> {
        Ok([
            self.payer_key.point()?,
            self.payee_key.point()?,
            self.arbiter_key.point()?,
        ])
    }
}

/// A contract of escrow, which says who may get an escrow coin, and whose verdict decides.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Contract {
    /// The party that funds the contract.
    pub payer: Owner,
    /// The party that the money is meant for.
    pub payee: Payee,
    /// The amount in escrow, in minor units.
    pub amount: u64,
    /// The hash of what was agreed, and the keys that may sign a verdict.
    pub terms: EscrowTerms,
    /// A hash of the escrow coin's `rho`, so that the contract can be funded only once. Otherwise a
    /// payer who had won a contract could fund it again, and take that money back with the same
    /// verdict.
    nonce: Bytes<32>,
}

/// Hashes the parts of a contract that only a claim's proof opens: the contract's id, and the keys
/// of the payer, the payee and the arbiter.
pub(crate) fn contract_details(id: Field, keys: &[G1Affine; 3]) -> Field {
    let coordinates = keys.iter().flat_map(|key| [key.x, key.y]);
    Domain::ContractDetails.hash(&std::iter::once(id).chain(coordinates).collect::<Vec<_>>())
}

/// The hash that names a contract in its escrow coin and in a verdict's signature.
pub(crate) fn contract_hash(payer: Field, payee: Field, amount: Field, details: Field) -> Field {
    Domain::Contract.hash(&[payer, payee, amount, details])
}

impl Contract {
    /// The contract whose coin has this `rho`.
    pub fn new(payer: Owner, payee: Payee, amount: u64, terms: EscrowTerms, rho: Rho) -> Self {
        Self {
            payer,
            payee,
            amount,
            terms,
            nonce: digest("contract nonce", &rho),
        }
    }

    /// The id by which people and wallets refer to the contract.
    pub fn id(&self, network: &Id) -> Id {
        digest("contract", &(network, self))
    }

    /// The `apk` of one side.
    pub fn owner(&self, party: Party) -> Owner {
        match party {
            Party::Payer => self.payer,
            Party::Payee => self.payee.owner,
        }
    }

    fn details(&self, network: &Id) -> Result<Field, Error> {
        Ok(contract_details(
            self.id(network).to_field(),
            &self.terms.points()?,
        ))
    }

    pub(crate) fn hash(&self, network: &Id) -> Result<Field, Error> {
        let (payer, payee) = (self.payer.field(), self.payee.owner.field());
        Ok(contract_hash(
            payer,
            payee,
            self.amount.into(),
            self.details(network)?,
        ))
    }

    /// The serial that a claim reveals, given the `rho` of the contract's escrow coin.
    pub fn serial(&self, rho: Rho, network: &Id) -> Serial {
        Serial::from_field(hashes::escrow_serial(
            self.id(network).to_field(),
            rho.field(),
        ))
    }

    /// The contract's escrow coin. Fails if the contract was not made for this `rho`, or if one of
    /// its keys is invalid.
    pub fn coin(&self, rho: Rho, network: &Id) -> Result<EscrowCoin, Error> {
        let is_its_coin = *self == Self::new(self.payer, self.payee, self.amount, self.terms, rho);
        Error::unless(is_its_coin, "contract", "its coin is another contract's")?;
        Ok(EscrowCoin {
            payer: self.payer,
            payee: self.payee.owner,
            value: self.amount,
            details: Element(self.details(network)?),
            rho,
        })
    }
}

/// A coin that belongs to whoever wins a contract. It holds only the parts of the contract that the
/// funding transfer's proof opens.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct EscrowCoin {
    /// The contract's payer.
    pub payer: Owner,
    /// The contract's payee.
    pub payee: Owner,
    /// The coin's value, in minor units.
    pub value: u64,
    /// The hash of the rest of the contract.
    pub details: Element,
    /// Makes the coin unique.
    pub rho: Rho,
}

impl EscrowCoin {
    /// The coin's hash, whose low bits the committee signs.
    pub fn digest(&self) -> Field {
        let value = self.value.into();
        let contract = contract_hash(
            self.payer.field(),
            self.payee.field(),
            value,
            self.details.0,
        );
        hashes::escrow_coin(contract, self.rho.field(), value)
    }
}
