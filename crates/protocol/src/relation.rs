//! The relation that a proof shows, computed natively: the twin of the circuits.
//!
//! Numbers here are bare field elements and signatures bare points, as a cheating prover could
//! choose them, so that tests can put the same wrong witness to both twins.

use std::collections::BTreeSet;

use ark_bls12_377::G1Affine;
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_blindsig::{BlindedMessage, PublicKey, Scalar, Signature};
use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::Field;
use crate::coin::EntryKind;
use crate::hashes::{self, fits};
use crate::list::{LEAF_FIELDS, ListPath};
use crate::policy::{PolicyTerms, TIERS};
use crate::statement::{Statement, Terms, opening_standing};

/// A part of the relation. Each constraint of a circuit belongs to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// The registered address is the prover's.
    Owner,
    /// Every real input is the prover's, and signed by the committee.
    Signature,
    /// Each serial is its slot's.
    Serial,
    /// A padding input has no value, and a plain transfer's first input is real.
    Padding,
    /// Every number fits its width.
    Range,
    /// Inputs equal payments, change and the redeemed amount.
    Balance,
    /// A redemption takes the place of the first payment.
    Redemption,
    /// `cm` commits to the right outputs, among them the next compliance coin and its history.
    Commitment,
    /// Each `c_j` blinds its output.
    Blinding,
    /// Each path leads to the list's root, from the leaf that covers its address.
    ListPath,
    /// Neither the sender nor a recipient is sanctioned.
    Sanction,
    /// The sender's generation may pay.
    Generation,
    /// The per-transfer limit holds.
    TransferLimit,
    /// The lifetime limit holds.
    LifetimeLimit,
    /// In an audit, each state's commitment holds the history and the totals so far.
    AuditState,
    /// In an audit, each tally counts the right entries, and ends in its range.
    Tally,
}

/// A coin spent, or padding.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a coin")]
pub struct Input {
    pub real: bool,
    pub is_change: bool,
    pub value: Field,
    pub rho: Field,
    /// Padding repeats the signature of the slot that is always real.
    pub signature: [G1Affine; 2],
}

/// A recipient's slot.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a coin")]
pub struct Output {
    pub owner: Field,
    pub value: Field,
}

/// The regulated part of a transfer's witness.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a compliance coin")]
pub struct Compliance {
    pub rho: Field,
    pub generation: Field,
    pub tier: Field,
    pub total: Field,
    pub history: Field,
    pub signature: [G1Affine; 2],
    /// One per input slot, then one per recipient's slot.
    pub entry_blindings: Vec<Field>,
    /// The sender's, then one per recipient's slot.
    #[zeroize(skip)]
    pub paths: Vec<ListPath>,
}

/// The private side of a proof. What a circuit does not use is zero or empty.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct Secrets {
    /// The spending key.
    pub ask: Field,
    /// Derives `rho` and padding serials.
    pub seed: Field,
    /// Hides `cm`.
    pub salt: Field,
    /// `b_j`.
    pub blindings: Vec<Scalar>,
    /// A transfer's coins.
    pub inputs: Vec<Input>,
    /// A transfer's recipients, or a mint's one.
    pub payments: Vec<Output>,
    /// A transfer's change.
    pub change: Field,
    /// A regulated transfer's compliance coin and paths.
    pub compliance: Option<Compliance>,
}

/// Both sides of a proof.
#[derive(Clone)]
pub struct Witness {
    /// The public side.
    pub statement: Statement,
    /// The private side.
    pub secrets: Secrets,
}

impl Witness {
    /// The serials that these secrets give a transfer.
    pub fn serials(&self) -> Vec<Field> {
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
            .collect()
    }

    /// The digests of the coins that these secrets create.
    pub fn output_digests(&self) -> Vec<Field> {
        let (secrets, statement) = (&self.secrets, &self.statement);
        let mut rhos = hashes::rhos(statement.circuit(), secrets.seed, &statement.anchors);
        let mut rho = || rhos.next().unwrap_or_default();
        match &statement.terms {
            Terms::Register(admission) => {
                vec![hashes::compliance_coin(
                    admission.owner.0,
                    rho(),
                    opening_standing(admission),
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
    pub fn broken_rules(&self, committee: &PublicKey) -> BTreeSet<Rule> {
        let (secrets, statement) = (&self.secrets, &self.statement);
        let messages: Vec<_> = self
            .output_digests()
            .into_iter()
            .map(hashes::message)
            .collect();
        let commitment = hashes::commitment(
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
            Terms::Register(admission) => {
                rules.push((Rule::Owner, hashes::owner(secrets.ask) == admission.owner.0))
            }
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
        match self.statement.terms {
            Terms::Transfer { redeemed, .. } => redeemed.into(),
            _ => Field::ZERO,
        }
    }

    fn sent(&self) -> Field {
        self.secrets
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
        } = &self.secrets;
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
            (Rule::Serial, self.serials() == self.statement.anchors),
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
        let (owner, sent) = (hashes::owner(self.secrets.ask), self.sent());
        let standing = hashes::standing(coin.total, coin.generation, coin.tier);
        let parties =
            std::iter::once(owner).chain(self.secrets.payments.iter().map(|payment| payment.owner));
        let restrictions: Vec<_> = coin
            .paths
            .iter()
            .zip(parties)
            .map(|(path, party)| path.restriction(party))
            .collect();
        let leads_to_root = |path: &ListPath| {
            path.root() == policy.root.0 && fits(path.leaf, LEAF_FIELDS.iter().sum())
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
