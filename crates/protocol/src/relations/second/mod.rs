//! Relation 2: periods and their limits, the sweep, and a deeper list. Coins, serials and histories
//! stay on MiMC, and its other hashes are Poseidon. It has only transfers of its own.

mod rules;

use std::collections::BTreeSet;

use paxpay_blindsig::{PublicKey, Scalar};
use zeroize::Zeroizing;

use super::first::FirstRelation;
use super::relation::Relation;
use super::statement::Statement;
use super::witness::{Rule, Witness};
use crate::Field;
use crate::crypto::hashes::embed;
use crate::crypto::poseidon::Domain;
use crate::regulation::SecondTerms;
use crate::requests::{Circuit, Shape, Terms};
use crate::values::{Rho, Serial};
use crate::version::Version;

/// Relation 2.
#[derive(Clone, Copy, Debug)]
pub struct SecondRelation;

impl Relation for SecondRelation {
    fn version(&self) -> Version {
        Version::SECOND
    }

    fn circuits(&self, _regulated: bool) -> Vec<Circuit> {
        [Shape::Standard, Shape::Wide, Shape::Sweep]
            .map(Circuit::Transfer)
            .into()
    }

    fn plan_bytes(&self, shape: Shape) -> usize {
        const VERSION: usize = 1;
        const COUNTERS: usize = 2 + 8 + 8 + 4;
        const BOOKING: usize = 2 + 1;
        FirstRelation.plan_bytes(shape) + VERSION + COUNTERS + BOOKING
    }

    /// Each shape has its own number of serials, and the hash covers that number.
    fn rhos(&self, _circuit: Circuit, seed: Field, serials: &[Serial], count: usize) -> Vec<Rho> {
        let serials = serials.iter().map(|serial| serial.field());
        let inputs = Zeroizing::new(std::iter::once(seed).chain(serials).collect::<Vec<_>>());
        let rhos = Domain::Rho.squeeze(&inputs, count);
        rhos.into_iter().map(Rho::from_field).collect()
    }

    fn commitment(
        &self,
        _circuit: Circuit,
        salt: Field,
        messages: &[Scalar],
        blindings: &[Scalar],
    ) -> Field {
        let scalars = messages.iter().chain(blindings).map(embed);
        let inputs = Zeroizing::new(std::iter::once(salt).chain(scalars).collect::<Vec<_>>());
        Domain::Commitment.hash(&inputs)
    }

    fn public_inputs(&self, statement: &Statement) -> Vec<Field> {
        let mut inputs = statement.coin_inputs();
        let Terms::Transfer {
            redeemed, policy, ..
        } = &statement.terms
        else {
            return inputs;
        };
        inputs.push((*redeemed).into());
        if let Some(policy) = policy {
            let SecondTerms {
                root,
                periods,
                limits,
            } = SecondTerms::or_unset(policy);
            inputs.extend([policy.hash().to_field(), root.field()]);
            inputs.extend([periods.current.field(), periods.oldest.field()]);
            inputs.extend(policy.limits.map(|tier| Field::from(tier.per_transfer)));
            inputs.extend(policy.limits.map(|tier| Field::from(tier.lifetime)));
            inputs.extend(limits.map(|tier| Field::from(tier.sending)));
            inputs.extend(limits.map(|tier| Field::from(tier.intake)));
            inputs.extend(limits.map(|tier| Field::from(tier.transfers)));
            inputs.extend(limits.map(|tier| Field::from(tier.exempts_redemptions)));
        }
        inputs
    }

    fn output_digests(&self, witness: &Witness) -> Vec<Field> {
        witness.digests(self, rules::successor(witness))
    }

    fn broken_rules(&self, witness: &Witness, committee: &PublicKey) -> BTreeSet<Rule> {
        witness.broken_among(self, committee, rules::compliance_rules(witness, committee))
    }
}
