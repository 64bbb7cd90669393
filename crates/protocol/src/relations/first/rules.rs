//! The rules of relation 1, computed natively. Each has a twin of the same name in the circuits.

use std::collections::BTreeSet;

use ark_bls12_377::G1Affine;
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_blindsig::{BlindedMessage, PublicKey, Signature};

use super::derivation;
use crate::Field;
use crate::crypto::hashes::{self, fits};
use crate::money::EntryKind;
use crate::regulation::{LEAF_FIELDS, ListPath, PolicyTerms, TIERS};
use crate::relations::witness::{Compliance, Input, Output, Rule, Secrets, Witness};
use crate::requests::Terms;
use crate::values::Serial;

/// A witness under examination.
pub(super) struct Check<'a>(pub(super) &'a Witness);

impl Check<'_> {
    /// The serials that these secrets give a transfer.
    pub(super) fn serials(&self) -> Vec<Serial> {
        let Secrets {
            ask,
            seed,
            inputs,
            compliance,
            ..
        } = &self.0.secrets;
        let of_input = |(slot, input): (usize, &Input)| {
            if input.real {
                hashes::serial(*ask, input.rho)
            } else {
                hashes::padding_serial(*ask, *seed, slot)
            }
        };
        let of_compliance = compliance.iter().map(|coin| hashes::serial(*ask, coin.rho));
        inputs
            .iter()
            .enumerate()
            .map(of_input)
            .chain(of_compliance)
            .map(Serial::from_field)
            .collect()
    }

    /// The digests of the coins that these secrets create.
    pub(super) fn output_digests(&self) -> Vec<Field> {
        let (secrets, statement) = (&self.0.secrets, &self.0.statement);
        let mut rhos = derivation::rhos(statement.circuit(), secrets.seed, &statement.serials);
        let mut rho = || rhos.next().unwrap_or_default().field();
        match &statement.terms {
            Terms::Register(admission) => {
                vec![hashes::compliance_coin(
                    admission.owner.field(),
                    rho(),
                    admission.standing(),
                    Field::ZERO,
                )]
            }
            Terms::Mint(amount) => secrets
                .payments
                .iter()
                .map(|to| hashes::coin(to.owner, rho(), (*amount).into(), false))
                .collect(),
            Terms::Transfer { .. } => {
                let owner = hashes::owner(secrets.ask);
                let mut digests: Vec<_> = secrets
                    .payments
                    .iter()
                    .map(|to| hashes::coin(to.owner, rho(), to.value, false))
                    .collect();
                digests.push(hashes::coin(owner, rho(), secrets.change, true));
                if let Some(coin) = &secrets.compliance {
                    let standing =
                        hashes::standing(coin.total + self.sent(), coin.generation, coin.tier);
                    digests.push(hashes::compliance_coin(
                        owner,
                        rho(),
                        standing,
                        self.next_history(coin),
                    ));
                }
                digests
            }
        }
    }

    /// The rules that the witness breaks. It is valid if there are none.
    pub(super) fn broken_rules(&self, committee: &PublicKey) -> BTreeSet<Rule> {
        let (secrets, statement) = (&self.0.secrets, &self.0.statement);
        let messages: Vec<_> = self
            .output_digests()
            .into_iter()
            .map(hashes::message)
            .collect();
        let commitment = derivation::commitment(
            statement.circuit(),
            secrets.salt,
            &messages,
            &secrets.blindings,
        );
        let blinded = statement
            .outputs
            .iter()
            .zip(&messages)
            .zip(&secrets.blindings)
            .all(|(((base, blinded), m), b)| {
                BlindedMessage::new(base, m, b, &mut rand::thread_rng()) == *blinded
            });
        let mut rules = vec![
            (Rule::Commitment, commitment == statement.commitment),
            (Rule::Blinding, blinded),
        ];
        match &statement.terms {
            Terms::Register(admission) => rules.push((
                Rule::Owner,
                hashes::owner(secrets.ask) == admission.owner.field(),
            )),
            Terms::Mint(_) => {}
            Terms::Transfer { policy, .. } => {
                rules.extend(self.transfer_rules(committee));
                if let Some((coin, policy)) = secrets.compliance.as_ref().zip(policy.as_ref()) {
                    rules.extend(self.compliance_rules(coin, policy, committee));
                }
            }
        }
        rules
            .into_iter()
            .filter(|(_, holds)| !holds)
            .map(|(rule, _)| rule)
            .collect()
    }

    fn redeemed(&self) -> Field {
        match self.0.statement.terms {
            Terms::Transfer { redeemed, .. } => redeemed.into(),
            _ => Field::ZERO,
        }
    }

    fn sent(&self) -> Field {
        self.0
            .secrets
            .payments
            .iter()
            .map(|payment| payment.value)
            .sum::<Field>()
            + self.redeemed()
    }

    fn next_history(&self, coin: &Compliance) -> Field {
        let received = |input: &Input| {
            (
                if input.is_change {
                    Field::ZERO
                } else {
                    input.value
                },
                EntryKind::Received,
                Field::ZERO,
            )
        };
        let paid = |(slot, payment): (usize, &Output)| match self.redeemed() {
            redeemed if slot == 0 && redeemed != Field::ZERO => {
                (payment.value + redeemed, EntryKind::Redeemed, Field::ZERO)
            }
            _ => (payment.value, EntryKind::Paid, payment.owner),
        };
        let slots = self
            .0
            .secrets
            .inputs
            .iter()
            .map(received)
            .chain(self.0.secrets.payments.iter().enumerate().map(paid));
        let entries = slots
            .zip(&coin.entry_blindings)
            .filter(|((amount, ..), _)| *amount != Field::ZERO);
        entries.fold(
            coin.history,
            |history, ((amount, kind, payee), blinding)| {
                hashes::extend_history(history, hashes::entry(amount, kind as u8, payee), *blinding)
            },
        )
    }

    fn transfer_rules(&self, committee: &PublicKey) -> Vec<(Rule, bool)> {
        let Secrets {
            ask,
            inputs,
            payments,
            change,
            compliance,
            ..
        } = &self.0.secrets;
        let owner = hashes::owner(*ask);
        let signed = |input: &Input| {
            is_signed(
                committee,
                hashes::coin(owner, input.rho, input.value, input.is_change),
                &input.signature,
            )
        };
        let mut values = inputs
            .iter()
            .map(|input| input.value)
            .chain(payments.iter().map(|payment| payment.value));
        vec![
            (
                Rule::Signature,
                inputs.iter().filter(|input| input.real).all(signed),
            ),
            (Rule::Serial, self.serials() == self.0.statement.serials),
            (
                Rule::Padding,
                inputs
                    .iter()
                    .all(|input| input.real || input.value == Field::ZERO),
            ),
            (
                Rule::Padding,
                compliance.is_some() || inputs.first().is_some_and(|input| input.real),
            ),
            (
                Rule::Range,
                values.all(|value| fits(value, 64)) && fits(*change, 64),
            ),
            (
                Rule::Balance,
                inputs.iter().map(|input| input.value).sum::<Field>() == self.sent() + change,
            ),
            (
                Rule::Redemption,
                payments
                    .first()
                    .is_some_and(|first| first.value * self.redeemed() == Field::ZERO),
            ),
        ]
    }

    fn compliance_rules(
        &self,
        coin: &Compliance,
        policy: &PolicyTerms,
        committee: &PublicKey,
    ) -> Vec<(Rule, bool)> {
        let (owner, sent) = (hashes::owner(self.0.secrets.ask), self.sent());
        let standing = hashes::standing(coin.total, coin.generation, coin.tier);
        let parties = std::iter::once(owner)
            .chain(self.0.secrets.payments.iter().map(|payment| payment.owner));
        let restrictions: Vec<_> = coin
            .paths
            .iter()
            .zip(parties)
            .map(|(path, party)| path.restriction(party))
            .collect();
        let leads_to_root = |path: &ListPath| {
            path.root() == policy.root.field() && fits(path.leaf, LEAF_FIELDS.iter().sum())
        };
        let lowest_generation = restrictions
            .first()
            .copied()
            .flatten()
            .unwrap_or_default()
            .lowest_generation;
        let limits = policy.limits[coin.tier.into_bigint().0[0] as usize % TIERS];
        let exempt = sent == Field::ZERO;
        vec![
            (
                Rule::Signature,
                is_signed(
                    committee,
                    hashes::compliance_coin(owner, coin.rho, standing, coin.history),
                    &coin.signature,
                ),
            ),
            (
                Rule::Range,
                fits(coin.total, 64) && fits(coin.generation, 32) && fits(coin.tier, 2),
            ),
            (
                Rule::ListPath,
                coin.paths.iter().all(leads_to_root) && restrictions.iter().all(Option::is_some),
            ),
            (
                Rule::Sanction,
                exempt
                    || restrictions
                        .iter()
                        .flatten()
                        .all(|restriction| !restriction.sanctioned),
            ),
            (
                Rule::Generation,
                exempt || coin.generation >= lowest_generation.into(),
            ),
            (Rule::TransferLimit, sent <= limits.per_transfer.into()),
            (
                Rule::LifetimeLimit,
                exempt || coin.total + sent <= limits.lifetime.into(),
            ),
        ]
    }
}

fn is_signed(committee: &PublicKey, digest: Field, [first, second]: &[G1Affine; 2]) -> bool {
    Signature::from_points(*first, *second)
        .is_ok_and(|signature| committee.verify(&hashes::message(digest), &signature))
}
