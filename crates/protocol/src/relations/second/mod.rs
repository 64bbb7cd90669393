//! Relation 2: periods and their limits, the sweep, a deeper list, and escrow. Coins, serials and
//! histories stay on MiMC, and its other hashes are Poseidon. Mints and registrations stay with
//! relation 1.

pub(super) mod claim;
pub(super) mod rules;

use std::collections::BTreeSet;

use paxpay_blindsig::{PublicKey, Scalar};
use zeroize::Zeroizing;

use super::first::FirstRelation;
use super::relation::Relation;
use super::statement::ProofStatement;
use super::witness::{Rule, Witness};
use crate::Field;
use crate::crypto::hashes::embed;
use crate::crypto::poseidon::Domain;
use crate::money::{EscrowTerms, MAX_MEMO_BYTES};
use crate::regulation::SecondTerms;
use crate::requests::{Circuit, Shape, Terms};
use crate::values::{Rho, Serial};
use crate::version::Version;

/// Relation 2, which adds periods and their limits, the sweep, a larger list, and escrow.
#[derive(Clone, Copy, Debug)]
pub struct SecondRelation;

impl Relation for SecondRelation {
    fn version(&self) -> Version {
        Version::SECOND
    }

    fn circuits(&self, _regulated: bool) -> Vec<Circuit> {
        let transfers = [Shape::Standard, Shape::Wide, Shape::Sweep].map(Circuit::Transfer);
        [&transfers[..], &[Circuit::Claim]].concat()
    }

    fn plan_bytes(&self, shape: Shape) -> usize {
        const VERSION: usize = 1;
        const COUNTERS: usize = 2 + 8 + 8 + 4;
        const BOOKING: usize = 2 + 1;
        // The terms of an escrow take the room of a memo and a challenge, and a little more.
        const ESCROW: usize = EscrowTerms::BYTES - MAX_MEMO_BYTES - 32;
        let escrow = if shape == Shape::Standard { ESCROW } else { 0 };
        FirstRelation.plan_bytes(shape) + VERSION + COUNTERS + BOOKING + escrow
    }

    /// The hash covers the number of serials, so no two circuits can give the same `rho`.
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

    fn public_inputs(&self, statement: &ProofStatement) -> Vec<Field> {
        let mut inputs = statement.coin_inputs();
        if let Terms::Claim(Some(policy)) = &statement.terms {
            inputs.extend([
                policy.hash().to_field(),
                SecondTerms::or_unset(policy).root.field(),
            ]);
        }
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
                ..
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
        let own = match &witness.statement.terms {
            Terms::Claim(policy) => {
                claim::claim_rules(witness, policy.as_ref(), committee, claim::list_rules)
            }
            _ => rules::compliance_rules(witness, committee, rules::list_rules),
        };
        witness.broken_among(self, committee, own)
    }
}
