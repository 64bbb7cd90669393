//! The public side of a proof.

use paxpay_blindsig::{Base, BlindedMessage};

use crate::attestation::Admission;
use crate::policy::PolicyTerms;
use crate::request::{Action, Body, Circuit, Request, Shape, base};
use crate::{Error, Field, Id, hashes};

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

impl Statement {
    pub(crate) fn new(
        body: &Body,
        outputs: Vec<(Base, BlindedMessage)>,
        policy: Option<PolicyTerms>,
    ) -> Self {
        let terms = match &body.action {
            Action::Transfer {
                shape, redeemed, ..
            } => Terms::Transfer {
                shape: *shape,
                redeemed: *redeemed,
                policy,
            },
            Action::Register(attestation) => Terms::Register(attestation.admission),
            Action::Mint { amount, .. } => Terms::Mint(*amount),
        };
        Self {
            anchors: body.action.anchors(),
            commitment: body.commitment.0,
            outputs,
            terms,
        }
    }

    /// The statement of a well-formed request with this id.
    pub fn of(request: &Request, id: &Id) -> Result<Self, Error> {
        let output = |j| {
            request
                .blinded_coin(j)
                .map(|blinded| (base(id, j), blinded))
        };
        let outputs = (0..request.blinded.len())
            .map(output)
            .collect::<Result<_, _>>()?;
        Ok(Self::new(
            &request.body,
            outputs,
            request.policy.map(|header| header.terms),
        ))
    }

    /// The circuit that proves it.
    pub fn circuit(&self) -> Circuit {
        match self.terms {
            Terms::Transfer { shape, .. } => Circuit::Transfer(shape),
            Terms::Register(_) => Circuit::Register,
            Terms::Mint(_) => Circuit::Mint,
        }
    }

    /// The public inputs, in the order in which the circuits take them.
    pub fn public_inputs(&self) -> Vec<Field> {
        let mut inputs = [&self.anchors[..], &[self.commitment]].concat();
        for (base, blinded) in &self.outputs {
            inputs.extend([
                base.point().x,
                base.point().y,
                blinded.point().x,
                blinded.point().y,
            ]);
        }
        match &self.terms {
            Terms::Transfer {
                redeemed, policy, ..
            } => {
                inputs.push((*redeemed).into());
                if let Some(policy) = policy {
                    inputs.extend([policy.hash().to_field(), policy.root.0]);
                    inputs.extend(policy.limits.map(|limits| Field::from(limits.per_transfer)));
                    inputs.extend(policy.limits.map(|limits| Field::from(limits.lifetime)));
                }
            }
            Terms::Register(admission) => {
                inputs.extend([admission.owner.0, opening_standing(admission)])
            }
            Terms::Mint(amount) => inputs.push((*amount).into()),
        }
        inputs
    }
}

pub(crate) fn opening_standing(admission: &Admission) -> Field {
    hashes::standing(
        admission.opening_total.into(),
        admission.generation.into(),
        admission.tier.into(),
    )
}
