//! Relation 3, as its differences from relation 2: a redemption proves its sender, the history
//! marks payments that fund no contract, a claim needs an unsanctioned payer, and a closed address
//! can still pay.

use std::collections::BTreeSet;

use ark_ff::AdditiveGroup;
use paxpay_blindsig::{PublicKey, Scalar};

use super::relation::Relation;
use super::second::{SecondRelation, claim, rules};
use super::shared_rules::{RuleChecks, Successor};
use super::statement::ProofStatement;
use super::witness::{ClaimSecrets, Compliance, Rule, Witness};
use crate::Field;
use crate::crypto::hashes;
use crate::regulation::{ListStatus, Restriction};
use crate::requests::{Circuit, Shape, Terms};
use crate::values::{ListRoot, Rho, Serial};
use crate::version::Version;

/// Relation 3, which has the hashes and public inputs of relation 2, and changes some of its rules.
#[derive(Clone, Copy, Debug)]
pub struct ThirdRelation;

impl Relation for ThirdRelation {
    fn version(&self) -> Version {
        Version::THIRD
    }

    fn circuits(&self, regulated: bool) -> Vec<Circuit> {
        SecondRelation.circuits(regulated)
    }

    fn plan_bytes(&self, shape: Shape) -> usize {
        SecondRelation.plan_bytes(shape)
    }

    fn rhos(&self, circuit: Circuit, seed: Field, serials: &[Serial], count: usize) -> Vec<Rho> {
        SecondRelation.rhos(circuit, seed, serials, count)
    }

    fn commitment(
        &self,
        circuit: Circuit,
        salt: Field,
        messages: &[Scalar],
        blindings: &[Scalar],
    ) -> Field {
        SecondRelation.commitment(circuit, salt, messages, blindings)
    }

    fn public_inputs(&self, statement: &ProofStatement) -> Vec<Field> {
        SecondRelation.public_inputs(statement)
    }

    fn output_digests(&self, witness: &Witness) -> Vec<Field> {
        let successor = Successor {
            pays_outright: witness.funding().is_none(),
            ..rules::successor(witness)
        };
        witness.digests(self, successor)
    }

    fn broken_rules(&self, witness: &Witness, committee: &PublicKey) -> BTreeSet<Rule> {
        let mut own = match &witness.statement.terms {
            Terms::Claim(policy) => {
                claim::claim_rules(witness, policy.as_ref(), committee, claim_list_rules)
            }
            _ => rules::compliance_rules(witness, committee, list_rules),
        };
        let shows_sender = names_sender_first(witness) && witness.funding().is_none();
        own.push((
            Rule::Redemption,
            witness.redeemed() == Field::ZERO || shows_sender,
        ));
        witness.broken_among(self, committee, own)
    }
}

/// Whether the recipient of the first slot is the sender itself.
fn names_sender_first(witness: &Witness) -> bool {
    let sender = hashes::owner(witness.secrets.ask);
    let first = witness.secrets.payments.first();
    first.is_some_and(|first| first.owner == sender)
}

/// Evaluates relation 3's rules on what the list says of each party.
///
/// A transfer whose first recipient is its sender needs a generation that is not retired. A
/// checkpoint uses that rule to show an auditor that its generation is the latest.
fn list_rules(witness: &Witness, coin: &Compliance, found: &[Option<Restriction>]) -> RuleChecks {
    let listing = |found: &Option<Restriction>| ListStatus::from(found.unwrap_or_default());
    let listings: Vec<_> = found.iter().map(listing).collect();
    let is_sanctioned = listings.iter().any(|party| party.sanctioned);
    let mut recipients = listings.iter().skip(1).zip(&witness.secrets.payments);
    let pays_closed =
        recipients.any(|(payee, payment)| payee.closed && payment.value != Field::ZERO);
    let lowest_generation = listings
        .first()
        .map_or(0, |sender| sender.lowest_generation);
    let must_be_latest = witness.spends_money() || names_sender_first(witness);
    vec![
        (Rule::ListPath, found.iter().all(Option::is_some)),
        (
            Rule::Sanction,
            witness.sent() == Field::ZERO || !is_sanctioned,
        ),
        (Rule::Closed, !pays_closed),
        (
            Rule::Generation,
            !must_be_latest || coin.generation >= lowest_generation.into(),
        ),
    ]
}

fn claim_list_rules(claim: &ClaimSecrets, root: ListRoot) -> RuleChecks {
    let parties = [
        (&claim.path, claim.winner()),
        (&claim.payers_path, claim.parties[0]),
    ];
    let rules_of = |(path, party): (&Option<_>, Field)| {
        let (restriction, path_rule) = claim::look_up(path.as_ref(), party, root);
        [
            path_rule,
            (Rule::Sanction, !ListStatus::from(restriction).sanctioned),
        ]
    };
    parties.into_iter().flat_map(rules_of).collect()
}
