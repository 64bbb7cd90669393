//! Relation 1. Networks have keys for it, so nothing here may ever change.

mod derivation;

use std::collections::BTreeSet;

use paxpay_blindsig::{PublicKey, Scalar};

use super::relation::Relation;
use super::statement::ProofStatement;
use super::witness::{Rule, Witness};
use crate::Field;
use crate::money::MAX_MEMO_BYTES;
use crate::requests::{Circuit, Shape, Terms};
use crate::values::{Rho, Serial};
use crate::version::Version;
pub use derivation::CircuitTags;

/// Relation 1, which has transfers, mints and registrations, and uses MiMC for its hashes.
#[derive(Clone, Copy, Debug)]
pub struct FirstRelation;

impl Relation for FirstRelation {
    fn version(&self) -> Version {
        Version::FIRST
    }

    fn circuits(&self, regulated: bool) -> Vec<Circuit> {
        let mut circuits = vec![
            Circuit::Transfer(Shape::Standard),
            Circuit::Transfer(Shape::Wide),
            Circuit::Mint,
        ];
        circuits.extend(regulated.then_some(Circuit::Register));
        circuits
    }

    /// The length of the longest plan of the shape, field by field.
    fn plan_bytes(&self, shape: Shape) -> usize {
        const SECRET_SHAPE_AND_TIME: usize = 32 + 1 + 8;
        const SIGNED_COIN: usize = 1 + 8 + 48 + 48 + 96;
        const COMPLIANCE_COIN: usize = 1 + (48 + 48 + 4 + 1 + 8 + 48 + 96);
        const PAYMENT: usize = (1 + 80) + 8 + (4 + MAX_MEMO_BYTES) + 1 + (1 + 32);
        const CHALLENGE: usize = 1 + 32;
        let inputs = 4 + shape.inputs() * SIGNED_COIN;
        let payments = 4 + shape.recipients() * PAYMENT;
        SECRET_SHAPE_AND_TIME + inputs + COMPLIANCE_COIN + payments + CHALLENGE
    }

    fn rhos(&self, circuit: Circuit, seed: Field, serials: &[Serial], count: usize) -> Vec<Rho> {
        derivation::rhos(circuit, seed, serials)
            .take(count)
            .collect()
    }

    fn commitment(
        &self,
        circuit: Circuit,
        salt: Field,
        messages: &[Scalar],
        blindings: &[Scalar],
    ) -> Field {
        derivation::commitment(circuit, salt, messages, blindings)
    }

    fn public_inputs(&self, statement: &ProofStatement) -> Vec<Field> {
        let mut inputs = statement.coin_inputs();
        match &statement.terms {
            Terms::Transfer {
                redeemed, policy, ..
            } => {
                inputs.push((*redeemed).into());
                if let Some(policy) = policy {
                    inputs.extend([policy.hash().to_field(), policy.root.field()]);
                    inputs.extend(policy.limits.map(|limits| Field::from(limits.per_transfer)));
                    inputs.extend(policy.limits.map(|limits| Field::from(limits.lifetime)));
                }
            }
            Terms::Register(admission) => {
                inputs.extend([admission.owner.field(), admission.standing()]);
            }
            Terms::Mint(amount) => inputs.push((*amount).into()),
            Terms::Claim(_) => {}
        }
        inputs
    }

    fn output_digests(&self, witness: &Witness) -> Vec<Field> {
        witness.digests(self, derivation::successor(witness))
    }

    fn broken_rules(&self, witness: &Witness, committee: &PublicKey) -> BTreeSet<Rule> {
        witness.broken_among(
            self,
            committee,
            derivation::compliance_rules(witness, committee),
        )
    }
}
