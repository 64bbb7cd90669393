//! The regulated part of a transfer: the compliance coin, the per-transfer and lifetime limits, the
//! regulator's list and the history. `periods.rs` has the limits that relation 2 adds.

use ark_bls12_377::G1Affine;
use paxpay_protocol::{Compliance, EntryKind, PeriodSecrets, Rule, TIERS, WholePath};

use crate::builder::Builder;
use crate::flows::Flows;
use crate::gadgets::canonical::low_bits;
use crate::gadgets::hashes::ComplianceCoinsOf;
use crate::gadgets::list::Restriction;
use crate::gadgets::{hashes, list, whole_list};
use crate::num::Num;
use crate::periods::{Counters, PeriodTerms};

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
    /// The coin's period and counters, or `None` under relation 1.
    counters: Option<Counters<'a>>,
}

impl<'a> Account<'a> {
    pub(crate) fn allocate(
        builder: &mut Builder,
        owner: &Num,
        secrets: &'a Compliance,
        period_secrets: Option<&'a PeriodSecrets>,
    ) -> Self {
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
            counters: period_secrets.map(|secrets| Counters::allocate(builder, secrets)),
        }
    }

    /// The digest of a compliance coin with this account's owner, generation and tier. `counters`
    /// must be packed by [`hashes::counters`].
    fn digest_with(
        &self,
        builder: &mut Builder,
        rho: &Num,
        total: &Num,
        counters: &Num,
        history: &Num,
    ) -> Num {
        let standing = hashes::standing(total, &self.generation, &Num::from_bits(&self.tier_bits));
        self.own_coins
            .compliance_coin(builder, rho, &(standing + counters), history)
    }

    /// The digest of the spent compliance coin, and the committee's signature on it.
    pub(crate) fn signed(&self, builder: &mut Builder) -> (Num, [G1Affine; 2]) {
        let counters = self
            .counters
            .as_ref()
            .map_or(Num::constant(0), Counters::packed);
        let digest = self.digest_with(
            builder.under(Rule::Signature),
            &self.rho,
            &self.total,
            &counters,
            &self.history,
        );
        (digest, self.secrets.signature)
    }

    /// Enforces the policy, and returns the digest of the next compliance coin.
    ///
    /// `policy` holds the policy's public inputs. The first is its hash, which needs no constraint,
    /// because Groth16 binds a proof to every public input. `outright` is given only under relation
    /// 3, and is the bit which says that the payments fund no contract.
    pub(crate) fn successor(
        &self,
        builder: &mut Builder,
        flows: &Flows,
        policy: &[Num],
        rho: &Num,
        outright: Option<&Num>,
    ) -> Num {
        let (root, terms) = (&policy[1], &policy[2..]);
        let Some(counters) = &self.counters else {
            let (total, pays) = self.enforce_limits(builder, &flows.sent, terms);
            let payees = self.enforce_first_list(builder, root, flows, &pays);
            let received = flows.received(builder.under(Rule::Commitment));
            let zero = Num::constant(0);
            let history = self.next_history(builder, flows, received, &payees, (&zero, None));
            return self.digest_with(builder, rho, &total, &zero, &history);
        };
        let (periods, limits) = terms.split_at(2);
        let (older_limits, period_limits) = limits.split_at(2 * TIERS);
        let terms = PeriodTerms::of_tier(builder, periods, period_limits, &self.tier_bits);
        let counted = counters.counted(builder, flows, &terms);
        let (total, counts) = self.enforce_limits(builder, &counted, older_limits);
        let payees = match outright {
            None => self.enforce_second_list(builder, root, flows, counters.paths()),
            Some(_) => self.enforce_third_list(builder, root, flows, counters.paths()),
        };
        let received = flows.received(builder.under(Rule::Commitment));
        let next = counters.next(
            builder,
            &terms,
            (&counted, &counts),
            &Num::sum(&received),
            &flows.redeemed,
        );
        let history = self.next_history(
            builder.under(Rule::Commitment),
            flows,
            received,
            &payees,
            (&next[0], outright),
        );
        self.digest_with(builder, rho, &total, &hashes::counters(&next), &history)
    }

    /// Enforces the per-transfer and lifetime limits on the amount `counted`. `limits` holds every
    /// tier's per-transfer limit, and then every tier's lifetime limit. Returns the new total, and
    /// the bit that says whether `counted` is not zero.
    fn enforce_limits(&self, builder: &mut Builder, counted: &Num, limits: &[Num]) -> (Num, Num) {
        let (per_transfer, lifetime) = limits.split_at(TIERS);
        let total = &self.total + counted;
        let counts = builder.under(Rule::TransferLimit).is_nonzero(counted);

        let limit = builder.one_of_four(&self.tier_bits, per_transfer);
        builder.decompose(&(limit - counted), 64);
        // This also keeps the new total below 2^64. If nothing is counted, the total is the old
        // one, which is already in range.
        let limit = builder
            .under(Rule::LifetimeLimit)
            .one_of_four(&self.tier_bits, lifetime);
        builder.enforce_at_least_if(&counts, &limit, &total, 64);
        (total, counts)
    }

    fn parties<'f>(&'f self, flows: &'f Flows) -> impl Iterator<Item = &'f Num> {
        std::iter::once(&self.owner).chain(flows.payments.iter().map(|payment| &payment.owner))
    }

    fn enforce_generation_if(&self, builder: &mut Builder, condition: &Num, entry: &Restriction) {
        builder.under(Rule::Generation).enforce_at_least_if(
            condition,
            &self.generation,
            &entry.lowest_generation,
            32,
        );
    }

    /// Enforces the list's rules under relation 1, if the bit `pays` is one. Returns the low bits
    /// of each recipient's `apk` as a number, for the history's entries.
    fn enforce_first_list(
        &self,
        builder: &mut Builder,
        root: &Num,
        flows: &Flows,
        pays: &Num,
    ) -> Vec<Num> {
        let mut payees = Vec::new();
        for (position, (party, path)) in self.parties(flows).zip(&self.secrets.paths).enumerate() {
            let bits = low_bits(builder.under(Rule::ListPath), party);
            let entry = list::restriction(builder, root, &bits, path);
            let applies = enforce_unsanctioned_if(builder, pays, &entry);
            if position == 0 {
                self.enforce_generation_if(builder, &applies, &entry);
            } else {
                payees.push(Num::from_bits(&bits));
            }
        }
        payees
    }

    /// Enforces the list's rules under relation 2, where a retired generation may not even merge
    /// its coins. Returns the low bits of each recipient's `apk` as a number.
    fn enforce_second_list(
        &self,
        builder: &mut Builder,
        root: &Num,
        flows: &Flows,
        paths: &[WholePath],
    ) -> Vec<Num> {
        // A redemption is barred by a sanction even where it is exempt from the limits.
        let pays = builder.under(Rule::Sanction).is_nonzero(&flows.sent);
        let coins = Num::sum(flows.inputs.iter().map(|input| &input.real));
        let spends = builder.under(Rule::Generation).is_nonzero(&coins);
        let mut payees = Vec::new();
        for (position, (party, path)) in self.parties(flows).zip(paths).enumerate() {
            let entry = whole_list::restriction(builder.under(Rule::ListPath), root, party, path);
            enforce_unsanctioned_if(builder, &pays, &entry);
            if position == 0 {
                let applies = builder.under(Rule::Generation).mul(&entry.listed, &spends);
                self.enforce_generation_if(builder, &applies, &entry);
            } else {
                payees.push(Num::from_bits(&low_bits(
                    builder.under(Rule::Commitment),
                    party,
                )));
            }
        }
        payees
    }

    /// Enforces the list's rules under relation 3, and returns the low bits of each recipient's
    /// `apk` as a number.
    ///
    /// A closed address is barred only from being paid. A transfer whose first recipient is its
    /// sender needs a generation that is not retired, which lets an audit show that a generation is
    /// the latest.
    fn enforce_third_list(
        &self,
        builder: &mut Builder,
        root: &Num,
        flows: &Flows,
        paths: &[WholePath],
    ) -> Vec<Num> {
        let zero = Num::constant(0);
        let pays = builder.under(Rule::Sanction).is_nonzero(&flows.sent);
        let mut listings = Vec::new();
        for (party, path) in self.parties(flows).zip(paths) {
            let listing = whole_list::listing(builder.under(Rule::ListPath), root, party, path);
            builder
                .under(Rule::Sanction)
                .enforce(&listing.sanctioned, &pays, &zero);
            listings.push(listing);
        }

        let builder = builder.under(Rule::Generation);
        let mut reasons = Num::sum(flows.inputs.iter().map(|input| &input.real));
        if let Some(first) = flows.payments.first() {
            reasons = reasons + builder.is_nonzero(&(&first.owner - &self.owner)).not();
        }
        let must_be_latest = builder.is_nonzero(&reasons);
        builder.enforce_at_least_if(
            &must_be_latest,
            &self.generation,
            &listings[0].lowest_generation,
            32,
        );

        let mut payees = Vec::new();
        for (payment, listing) in flows.payments.iter().zip(&listings[1..]) {
            builder
                .under(Rule::Closed)
                .enforce(&payment.value, &listing.closed, &zero);
            let bits = low_bits(builder.under(Rule::Commitment), &payment.owner);
            payees.push(Num::from_bits(&bits));
        }
        payees
    }

    /// The account's history after this transfer, which adds an entry for each slot whose amount is
    /// not zero. `received` has an amount for each input slot, and `payees` has the low bits of
    /// each recipient's `apk`.
    fn next_history(
        &self,
        builder: &mut Builder,
        flows: &Flows,
        received: Vec<Num>,
        payees: &[Num],
        (period, outright): (&Num, Option<&Num>),
    ) -> Num {
        let (nobody, kind) = (Num::constant(0), |kind: EntryKind| {
            Num::constant(kind as u8)
        });
        let mut slots = Vec::new();
        for amount in received {
            slots.push((
                hashes::entry(&amount, &kind(EntryKind::Received), &nobody),
                amount,
            ));
        }
        for (slot, (payment, payee)) in flows.payments.iter().zip(payees).enumerate() {
            let mut paid = hashes::entry(&payment.value, &kind(EntryKind::Paid), payee);
            if let Some(outright) = outright {
                paid = hashes::marked(&paid, outright);
            }
            slots.push(if slot == 0 {
                // A redemption takes the first payment's place, so at most one of these is not
                // zero.
                let amount = &payment.value + &flows.redeemed;
                let redeems = builder.is_nonzero(&flows.redeemed);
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
                    hashes::extend_history(
                        builder,
                        &history,
                        &hashes::dated(entry, period),
                        &blinding,
                    ),
                    builder.is_nonzero(amount),
                );
                builder.select(&counts, &extended, &history)
            },
        )
    }
}

/// Enforces that the party is not sanctioned, if the bit `pays` is one. Returns the bit that says
/// whether the list's entry applies: the entry is the party's own, and `pays` is one.
fn enforce_unsanctioned_if(builder: &mut Builder, pays: &Num, entry: &Restriction) -> Num {
    let applies = builder.mul(&entry.listed, pays);
    builder
        .under(Rule::Sanction)
        .enforce(&applies, &entry.sanctioned, &Num::constant(0));
    applies
}
