//! The regulated part of a transfer: limits, the list, and the next compliance coin.

use ark_bls12_377::G1Affine;
use paxpay_protocol::live::{Compliance, EntryKind, Rule, TIERS};

use crate::builder::Builder;
use crate::flows::Flows;
use crate::gadgets::canonical::low_bits;
use crate::gadgets::hashes::{self, ComplianceCoinsOf};
use crate::gadgets::list::restriction;
use crate::num::Num;

/// The compliance coin that a transfer spends.
pub(crate) struct Account<'a> {
    secrets: &'a Compliance,
    owner: Num,
    own_coins: ComplianceCoinsOf,
    pub(crate) rho: Num,
    generation: Num,
    tier_bits: Vec<Num>,
    total: Num,
    history: Num,
}

impl<'a> Account<'a> {
    pub(crate) fn allocate(builder: &mut Builder, owner: &Num, secrets: &'a Compliance) -> Self {
        let tier = builder.witness(secrets.tier);
        Self {
            secrets,
            owner: owner.clone(),
            own_coins: ComplianceCoinsOf::new(builder.under(Rule::Signature), owner),
            rho: builder.witness(secrets.rho),
            generation: builder.under(Rule::Range).bounded(secrets.generation, 32),
            tier_bits: builder.decompose(&tier, 2),
            total: builder.bounded(secrets.total, 64),
            history: builder.witness(secrets.history),
        }
    }

    fn digest_with(&self, builder: &mut Builder, rho: &Num, total: &Num, history: &Num) -> Num {
        let standing = hashes::standing(total, &self.generation, &Num::from_bits(&self.tier_bits));
        self.own_coins
            .compliance_coin(builder, rho, &standing, history)
    }

    /// Its digest and its signature.
    pub(crate) fn signed(&self, builder: &mut Builder) -> (Num, [G1Affine; 2]) {
        (
            self.digest_with(
                builder.under(Rule::Signature),
                &self.rho,
                &self.total,
                &self.history,
            ),
            self.secrets.signature,
        )
    }

    /// Enforces the policy, and returns the digest of the next compliance coin. `policy` holds the
    /// public hash, root and limits. The hash needs no constraint: Groth16 binds every input.
    pub(crate) fn successor(
        &self,
        builder: &mut Builder,
        flows: &Flows,
        policy: &[Num],
        rho: &Num,
    ) -> Num {
        let (root, (per_transfer, lifetime)) = (&policy[1], policy[2..].split_at(TIERS));
        let total = &self.total + &flows.sent;
        let pays = builder.under(Rule::TransferLimit).is_nonzero(&flows.sent);

        let limit = self.of_tier(builder, per_transfer);
        builder.decompose(&(limit - &flows.sent), 64);
        // This also keeps the new total below 2^64. If nothing is paid, it is the old one.
        let limit = self.of_tier(builder.under(Rule::LifetimeLimit), lifetime);
        enforce_at_least_if(builder, &pays, &limit, &total, 64);

        let payees = self.enforce_list(builder, root, flows, &pays);
        let history = self.next_history(builder.under(Rule::Commitment), flows, &payees);
        self.digest_with(builder, rho, &total, &history)
    }

    fn of_tier(&self, builder: &mut Builder, limits: &[Num]) -> Num {
        let low = builder.select(&self.tier_bits[0], &limits[1], &limits[0]);
        let high = builder.select(&self.tier_bits[0], &limits[3], &limits[2]);
        builder.select(&self.tier_bits[1], &high, &low)
    }

    /// Returns the low bits of each recipient's `apk`, as a number.
    fn enforce_list(
        &self,
        builder: &mut Builder,
        root: &Num,
        flows: &Flows,
        pays: &Num,
    ) -> Vec<Num> {
        let parties =
            std::iter::once(&self.owner).chain(flows.payments.iter().map(|payment| &payment.owner));
        let mut payees = Vec::new();
        for (position, (party, path)) in parties.zip(&self.secrets.paths).enumerate() {
            let bits = low_bits(builder.under(Rule::ListPath), party);
            let entry = restriction(builder, root, &bits, path);
            let applies = builder.mul(&entry.listed, pays);
            builder
                .under(Rule::Sanction)
                .enforce(&applies, &entry.sanctioned, &Num::constant(0));
            if position == 0 {
                enforce_at_least_if(
                    builder.under(Rule::Generation),
                    &applies,
                    &self.generation,
                    &entry.lowest_generation,
                    32,
                );
            } else {
                payees.push(Num::from_bits(&bits));
            }
        }
        payees
    }

    fn next_history(&self, builder: &mut Builder, flows: &Flows, payees: &[Num]) -> Num {
        let (nobody, kind) = (Num::constant(0), |kind: EntryKind| {
            Num::constant(kind as u8)
        });
        let mut slots = Vec::new();
        for input in &flows.inputs {
            let amount = builder.mul(&input.value, &input.is_change.not());
            slots.push((
                hashes::entry(&amount, &kind(EntryKind::Received), &nobody),
                amount,
            ));
        }
        for (slot, (payment, payee)) in flows.payments.iter().zip(payees).enumerate() {
            let paid = hashes::entry(&payment.value, &kind(EntryKind::Paid), payee);
            slots.push(if slot == 0 {
                // At most one of the two amounts is not zero.
                let (amount, redeems) = (
                    &payment.value + &flows.redeemed,
                    builder.is_nonzero(&flows.redeemed),
                );
                (
                    builder.select(
                        &redeems,
                        &hashes::entry(&amount, &kind(EntryKind::Redeemed), &nobody),
                        &paid,
                    ),
                    amount,
                )
            } else {
                (paid, payment.value.clone())
            });
        }
        slots.iter().zip(&self.secrets.entry_blindings).fold(
            self.history.clone(),
            |history, ((entry, amount), blinding)| {
                let blinding = builder.witness(*blinding);
                let (extended, counts) = (
                    hashes::extend_history(builder, &history, entry, &blinding),
                    builder.is_nonzero(amount),
                );
                builder.select(&counts, &extended, &history)
            },
        )
    }
}

/// If `condition` is one, `larger ≥ smaller`. `larger` is below `2^bits`, and `smaller` is small.
fn enforce_at_least_if(
    builder: &mut Builder,
    condition: &Num,
    larger: &Num,
    smaller: &Num,
    bits: usize,
) {
    let margin = builder.mul(&(larger - smaller), condition);
    builder.decompose(&margin, bits);
}
