//! A request before its proof, with the openings of its outputs.

use borsh::{BorshDeserialize, BorshSerialize};

use super::address::Payee;
use super::attestation::Attestation;
use super::coin::{Coin, ComplianceCoin};
use super::convert::{Released, recast, try_recast};
use super::note::Note;
use super::policy::{PolicyHeader, PolicyTerms};
use super::relation::Witness;
use super::request::{Body, ProofBytes, Request};
pub use crate::live::Opening;
use crate::live::{self, FirstRelation, IssuerKey, ViewingKey};
use crate::{Error, Id, Secret};

/// What an output slot creates.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub enum NewCoin {
    /// A coin, whose value may be zero.
    Money(Coin),
    /// A compliance coin.
    Compliance(ComplianceCoin),
}

/// A request that lacks only its proof.
#[derive(Clone)]
pub struct Draft {
    secret: Secret,
    /// What the id covers.
    pub body: Body,
    /// The id.
    pub id: Id,
    /// By output.
    pub coins: Vec<NewCoin>,
    /// By output.
    pub openings: Vec<Opening>,
    /// The recipients' notes, in the clear.
    pub notes: Vec<Note>,
}

#[doc(hidden)]
impl Released for Draft {
    type Live = live::Draft;

    fn to_live(&self) -> live::Draft {
        live::Draft {
            secret: self.secret.clone(),
            body: recast(&self.body),
            id: self.id,
            coins: recast(&self.coins),
            openings: self.openings.clone(),
            notes: recast(&self.notes),
        }
    }

    fn from_live(draft: &live::Draft) -> Result<Self, Error> {
        Ok(Self {
            secret: draft.secret.clone(),
            body: try_recast(&draft.body)?,
            id: draft.id,
            coins: try_recast(&draft.coins)?,
            openings: draft.openings.clone(),
            notes: try_recast(&draft.notes)?,
        })
    }
}

impl Draft {
    /// The registration for an attestation. A repeat is the same request.
    pub fn registration(
        attestation: &Attestation,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Self, Error> {
        let draft = live::Draft::registration(&FirstRelation, &attestation.to_live(), key, network);
        Self::from_live(&draft?)
    }

    /// The mint for these arguments. A repeat is the same request.
    pub fn mint(
        key: &IssuerKey,
        to: Payee,
        amount: u64,
        reference: &str,
        network: &Id,
    ) -> Result<Self, Error> {
        let draft = live::Draft::mint(
            &FirstRelation,
            key,
            to.to_live(),
            amount,
            reference,
            network,
        );
        Self::from_live(&draft?)
    }

    /// The witness as far as the outputs determine it, which for a mint is all of it.
    pub fn witness(&self, policy: Option<PolicyTerms>) -> Witness {
        Witness::of_first_relation(&self.to_live().witness(recast(&policy)))
    }

    /// The request, with its proof and the version of the keys that made it. A mint still lacks the
    /// issuer's signature.
    pub fn request(&self, proof: (ProofBytes, u32), policy: Option<PolicyHeader>) -> Request {
        recast(&self.to_live().request(proof, recast(&policy)))
    }
}
