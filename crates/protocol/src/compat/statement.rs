//! The public side of a proof.

use paxpay_blindsig::{Base, BlindedMessage};

use super::attestation::Admission;
use super::convert::{Released, recast};
use super::policy::PolicyTerms;
use super::request::{Circuit, Request, Shape};
use crate::live::{self, FirstRelation, Relation, Serial, Version};
use crate::{Error, Field, Id};

/// The public values that differ by circuit.
#[derive(Clone, Debug)]
pub enum Terms {
    /// Of a transfer.
    Transfer {
        /// Its shape.
        shape: Shape,
        /// The amount given back to the issuer.
        redeemed: u64,
        /// On a regulated network, the policy.
        policy: Option<PolicyTerms>,
    },
    /// Of a registration.
    Register(Admission),
    /// Of a mint: the amount.
    Mint(u64),
}

/// What a proof speaks of. The request's id enters through the bases.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The serials, or the lock keys that stand in for them.
    pub anchors: Vec<Field>,
    /// `cm`.
    pub commitment: Field,
    /// `h_j` and `c_j`.
    pub outputs: Vec<(Base, BlindedMessage)>,
    /// The rest.
    pub terms: Terms,
}

#[doc(hidden)]
impl Released for Statement {
    type Live = live::Statement;

    fn to_live(&self) -> live::Statement {
        let terms = match &self.terms {
            Terms::Transfer {
                shape,
                redeemed,
                policy,
            } => live::Terms::Transfer {
                shape: shape.live(),
                redeemed: *redeemed,
                policy: recast(policy),
            },
            Terms::Register(admission) => live::Terms::Register(admission.to_live()),
            Terms::Mint(amount) => live::Terms::Mint(*amount),
        };
        live::Statement {
            relation: Version::FIRST,
            serials: self
                .anchors
                .iter()
                .copied()
                .map(Serial::from_field)
                .collect(),
            commitment: self.commitment,
            outputs: self.outputs.clone(),
            terms,
        }
    }

    fn from_live(statement: &live::Statement) -> Result<Self, Error> {
        if let live::Terms::Register(admission) = &statement.terms {
            super::attestation::Admission::from_live(admission)?;
        }
        let is_first = FirstRelation.circuits(true).contains(&statement.circuit());
        match statement.relation {
            Version::FIRST if is_first => Ok(Self::of_first_relation(statement)),
            later => Err(Error::UnknownVersion {
                what: "circuit",
                version: later.number().max(2),
            }),
        }
    }
}

impl Statement {
    pub(super) fn of_first_relation(statement: &live::Statement) -> Self {
        let terms = match &statement.terms {
            live::Terms::Transfer {
                shape,
                redeemed,
                policy,
            } => Terms::Transfer {
                shape: recast(shape),
                redeemed: *redeemed,
                policy: recast(policy),
            },
            live::Terms::Register(admission) => Terms::Register(recast(admission)),
            live::Terms::Mint(amount) => Terms::Mint(*amount),
            live::Terms::Claim(_) => unreachable!("relation 1 has no claim"),
        };
        Self {
            anchors: statement
                .serials
                .iter()
                .copied()
                .map(Serial::field)
                .collect(),
            commitment: statement.commitment,
            outputs: statement.outputs.clone(),
            terms,
        }
    }

    /// The statement of a well-formed request with this id.
    pub fn of(request: &Request, id: &Id) -> Result<Self, Error> {
        Self::from_live(&live::Statement::of(&request.to_live(), id)?)
    }

    /// The circuit that proves it.
    pub fn circuit(&self) -> Circuit {
        Circuit::of_first_relation(self.to_live().circuit())
    }

    /// The public inputs, in the order in which the circuits take them.
    pub fn public_inputs(&self) -> Vec<Field> {
        FirstRelation.public_inputs(&self.to_live())
    }
}
