//! The rules that every relation has, computed natively. The circuits label their constraints with
//! the same [`Rule`] values, so that tests can compare the two.

use std::collections::BTreeSet;

use ark_bls12_377::G1Affine;
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_blindsig::{BlindedMessage, PublicKey, Signature};

use super::relation::Relation;
use super::witness::{ClaimSecrets, Compliance, Input, Output, Rule, Secrets, Witness};
use crate::Field;
use crate::crypto::hashes;
use crate::crypto::hashes::fits;
use crate::money::{EntryKind, contract_hash};
use crate::regulation::{Limits, PolicyTerms, Restriction, TIERS};
use crate::requests::Terms;
use crate::values::Serial;

/// The rules that were evaluated, each with whether it holds. These are unrelated to the verdicts
/// of an escrow.
pub(super) type RuleChecks = Vec<(Rule, bool)>;

/// The values that a transfer's next compliance coin is made from, as far as they differ between
/// relations.
pub(super) struct Successor {
    /// The amount that counts as sent, and is added to the lifetime total.
    pub(super) counted: Field,
    /// The period that the new history entries name.
    pub(super) period: Field,
    /// The next coin's counters, packed by [`hashes::counters`].
    pub(super) counters: Field,
    /// Whether the new history entries for payments are marked as outright.
    pub(super) pays_outright: bool,
}

impl Compliance {
    /// The index of the account's tier in the policy's limits. A tier out of range wraps around
    /// here, and breaks [`Rule::Range`].
    pub(super) fn tier_place(&self) -> usize {
        self.tier.into_bigint().0[0] as usize % TIERS
    }
}

impl Witness {
    /// The serials that these secrets give a transfer.
    pub fn serials(&self) -> Vec<Serial> {
        let Secrets {
            ask,
            seed,
            inputs,
            compliance,
            ..
        } = &self.secrets;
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

    /// The compliance coin and the policy of a regulated transfer.
    pub(super) fn regulation(&self) -> Option<(&Compliance, &PolicyTerms)> {
        let Terms::Transfer { policy, .. } = &self.statement.terms else {
            return None;
        };
        self.secrets.compliance.as_ref().zip(policy.as_ref())
    }

    /// The digests of the coins that these secrets create.
    pub(super) fn digests(&self, relation: &dyn Relation, successor: Successor) -> Vec<Field> {
        let (secrets, statement) = (&self.secrets, &self.statement);
        let count = statement.outputs.len();
        let mut rhos = relation
            .rhos(statement.circuit(), secrets.seed, &statement.serials, count)
            .into_iter();
        let mut rho = || rhos.next().unwrap_or_default().field();
        match &statement.terms {
            Terms::Register(admission) => {
                let (owner, standing) = (admission.owner.field(), admission.standing());
                vec![hashes::compliance_coin(owner, rho(), standing, Field::ZERO)]
            }
            Terms::Mint(amount) => secrets
                .payments
                .iter()
                .map(|to| hashes::coin(to.owner, rho(), (*amount).into(), false))
                .collect(),
            Terms::Claim(_) => {
                let won =
                    |claim: &ClaimSecrets| hashes::coin(claim.winner(), rho(), claim.amount, false);
                self.claim().map(won).into_iter().collect()
            }
            Terms::Transfer { .. } => {
                let owner = hashes::owner(secrets.ask);
                let mut digests: Vec<_> = secrets
                    .payments
                    .iter()
                    .map(|to| match self.funding() {
                        Some(details) => {
                            let contract = contract_hash(owner, to.owner, to.value, details);
                            hashes::escrow_coin(contract, rho(), to.value)
                        }
                        None => hashes::coin(to.owner, rho(), to.value, false),
                    })
                    .collect();
                digests.push(hashes::coin(owner, rho(), secrets.change, true));
                if let Some(coin) = &secrets.compliance {
                    let total = coin.total + successor.counted;
                    let standing =
                        hashes::standing(total, coin.generation, coin.tier) + successor.counters;
                    let history = self.next_history(coin, &successor);
                    digests.push(hashes::compliance_coin(owner, rho(), standing, history));
                }
                digests
            }
        }
    }

    /// The rules that the witness breaks, among the shared rules and the relation's `own`, which
    /// the caller has evaluated.
    pub(super) fn broken_among(
        &self,
        relation: &dyn Relation,
        committee: &PublicKey,
        own: RuleChecks,
    ) -> BTreeSet<Rule> {
        let (secrets, statement) = (&self.secrets, &self.statement);
        let digests = relation.output_digests(self);
        let messages: Vec<_> = digests.into_iter().map(hashes::message).collect();
        let commitment = relation.commitment(
            statement.circuit(),
            secrets.salt,
            &messages,
            &secrets.blindings,
        );
        let mut openings = statement
            .outputs
            .iter()
            .zip(&messages)
            .zip(&secrets.blindings);
        let blinded = openings.all(|(((base, blinded), message), blinding)| {
            BlindedMessage::new(base, message, blinding, &mut rand::thread_rng()) == *blinded
        });
        let mut rules = own;
        rules.extend([
            (Rule::Commitment, commitment == statement.commitment),
            (Rule::Blinding, blinded),
        ]);
        match &statement.terms {
            Terms::Register(admission) => {
                rules.push((
                    Rule::Owner,
                    hashes::owner(secrets.ask) == admission.owner.field(),
                ));
            }
            Terms::Mint(_) | Terms::Claim(_) => {}
            Terms::Transfer { .. } => rules.extend(self.transfer_rules(committee)),
        }
        let broken = rules.into_iter().filter(|(_, holds)| !holds);
        broken.map(|(rule, _)| rule).collect()
    }

    pub(super) fn redeemed(&self) -> Field {
        match self.statement.terms {
            Terms::Transfer { redeemed, .. } => redeemed.into(),
            _ => Field::ZERO,
        }
    }

    pub(super) fn spends_money(&self) -> bool {
        self.secrets.inputs.iter().any(|input| input.real)
    }

    pub(super) fn sent(&self) -> Field {
        self.secrets
            .payments
            .iter()
            .map(|payment| payment.value)
            .sum::<Field>()
            + self.redeemed()
    }

    fn next_history(&self, coin: &Compliance, successor: &Successor) -> Field {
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
            .secrets
            .inputs
            .iter()
            .map(received)
            .chain(self.secrets.payments.iter().enumerate().map(paid));
        let entries = slots
            .zip(&coin.entry_blindings)
            .filter(|((amount, ..), _)| *amount != Field::ZERO);
        entries.fold(
            coin.history,
            |history, ((amount, kind, payee), blinding)| {
                let is_outright = kind == EntryKind::Paid && successor.pays_outright;
                let entry = hashes::entry(amount, kind as u8, payee, successor.period, is_outright);
                hashes::extend_history(history, entry, *blinding)
            },
        )
    }

    pub(super) fn transfer_rules(&self, committee: &PublicKey) -> RuleChecks {
        let Secrets {
            ask,
            inputs,
            payments,
            change,
            compliance,
            ..
        } = &self.secrets;
        let owner = hashes::owner(*ask);
        let signed = |input: &Input| {
            is_signed(
                committee,
                hashes::coin(owner, input.rho, input.value, input.is_change),
                &input.signature,
            )
        };
        let has_free_first_slot = payments
            .first()
            .is_some_and(|first| first.value == Field::ZERO);
        let mut values = inputs
            .iter()
            .map(|input| input.value)
            .chain(payments.iter().map(|payment| payment.value));
        vec![
            (
                Rule::Signature,
                inputs.iter().filter(|input| input.real).all(signed),
            ),
            (Rule::Serial, self.serials() == self.statement.serials),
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
                self.redeemed() == Field::ZERO || has_free_first_slot,
            ),
        ]
    }

    /// Evaluates the rules on the spent compliance coin itself: its signature and the ranges of its
    /// numbers. `counters` is the coin's counters, packed by [`hashes::counters`].
    pub(super) fn account_rules(
        &self,
        coin: &Compliance,
        counters: Field,
        committee: &PublicKey,
    ) -> RuleChecks {
        let standing = hashes::standing(coin.total, coin.generation, coin.tier) + counters;
        let digest = hashes::compliance_coin(
            hashes::owner(self.secrets.ask),
            coin.rho,
            standing,
            coin.history,
        );
        vec![
            (
                Rule::Signature,
                is_signed(committee, digest, &coin.signature),
            ),
            (
                Rule::Range,
                fits(coin.total, 64) && fits(coin.generation, 32) && fits(coin.tier, 2),
            ),
        ]
    }

    /// The sender's `apk`, and then that of each recipient's slot.
    pub(super) fn parties(&self) -> impl Iterator<Item = Field> {
        let recipients = self.secrets.payments.iter().map(|payment| payment.owner);
        std::iter::once(hashes::owner(self.secrets.ask)).chain(recipients)
    }

    /// Evaluates the rules on what the list says of each party. `found` follows the order of
    /// [`Witness::parties`], with `None` for a path that does not cover its party. The sender's
    /// generation is checked only if `needs_generation` is set.
    pub(super) fn list_rules(
        &self,
        coin: &Compliance,
        found: &[Option<Restriction>],
        needs_generation: bool,
    ) -> RuleChecks {
        let sender = found.first().copied().flatten().unwrap_or_default();
        let is_sanctioned = found
            .iter()
            .flatten()
            .any(|restriction| restriction.sanctioned);
        vec![
            (Rule::ListPath, found.iter().all(Option::is_some)),
            (Rule::Sanction, self.sent() == Field::ZERO || !is_sanctioned),
            (
                Rule::Generation,
                !needs_generation || coin.generation >= sender.lowest_generation.into(),
            ),
        ]
    }
}

/// Evaluates the per-transfer and lifetime limits, where `counted` is the amount that counts as
/// sent.
pub(super) fn limit_rules(coin: &Compliance, limits: Limits, counted: Field) -> RuleChecks {
    vec![
        (Rule::TransferLimit, counted <= limits.per_transfer.into()),
        (
            Rule::LifetimeLimit,
            counted == Field::ZERO || coin.total + counted <= limits.lifetime.into(),
        ),
    ]
}

pub(super) fn is_signed(
    committee: &PublicKey,
    digest: Field,
    [first, second]: &[G1Affine; 2],
) -> bool {
    Signature::from_points(*first, *second)
        .is_ok_and(|signature| committee.verify(&hashes::message(digest), &signature))
}
