//! The rules on periods, from relation 2 on: which period a transfer may be booked in, and the
//! three limits that renew with each period.

use std::array::from_fn;

use ark_ff::Field as _;
use paxpay_protocol::hashes::COUNTER_BITS;
use paxpay_protocol::{Field, PeriodSecrets, Rule, TIERS, WholePath};

use crate::builder::Builder;
use crate::flows::Flows;
use crate::gadgets::hashes;
use crate::num::Num;

/// The width of a sum of coins' values. A transfer spends at most sixteen coins, each below 2^64.
const SUM_BITS: usize = 68;

/// The policy's terms for the sender's tier. They are public inputs that the verifier supplies, so
/// they need no range checks.
pub(crate) struct PeriodTerms {
    current: Num,
    oldest: Num,
    sending: Num,
    intake: Num,
    transfers: Num,
    exempts_redemptions: Num,
}

impl PeriodTerms {
    /// Selects the sender's terms from the public inputs `periods` and `limits`. `limits` holds the
    /// first term for every tier, then the second term for every tier, and so on.
    pub(crate) fn of_tier(
        builder: &mut Builder,
        periods: &[Num],
        limits: &[Num],
        tier_bits: &[Num],
    ) -> Self {
        let mut term = |rule, place: usize| {
            builder
                .under(rule)
                .one_of_four(tier_bits, &limits[place * TIERS..])
        };
        Self {
            current: periods[0].clone(),
            oldest: periods[1].clone(),
            sending: term(Rule::SendingLimit, 0),
            intake: term(Rule::IntakeCap, 1),
            transfers: term(Rule::Quota, 2),
            exempts_redemptions: term(Rule::Exemption, 3),
        }
    }
}

/// The counters of the compliance coin that a transfer spends.
pub(crate) struct Counters<'a> {
    secrets: &'a PeriodSecrets,
    /// The period, and then what was sent, what was taken in, and the number of transfers.
    values: [Num; 4],
}

impl<'a> Counters<'a> {
    /// Allocates the counters. Each is constrained to its width, so that the coin's packed numbers
    /// can be read in only one way.
    pub(crate) fn allocate(builder: &mut Builder, secrets: &'a PeriodSecrets) -> Self {
        let builder = builder.under(Rule::Range);
        let values = from_fn(|place| builder.bounded(secrets.counters[place], COUNTER_BITS[place]));
        Self { secrets, values }
    }

    pub(crate) fn packed(&self) -> Num {
        hashes::counters(&self.values)
    }

    pub(crate) fn paths(&self) -> &[WholePath] {
        &self.secrets.paths
    }

    /// The amount that counts as sent, which may leave out a redemption if the policy exempts it.
    /// The prover may count a redemption that is exempt, so a transfer that was planned before the
    /// exemption can still be proved after it.
    pub(crate) fn counted(&self, builder: &mut Builder, flows: &Flows, terms: &PeriodTerms) -> Num {
        let exempts = builder
            .under(Rule::Exemption)
            .bit(self.secrets.exempts_redemption);
        builder.enforce(
            &exempts,
            &terms.exempts_redemptions.not(),
            &Num::constant(0),
        );
        &flows.sent - builder.mul(&flows.redeemed, &exempts)
    }

    /// Enforces the period's rules, and returns the next coin's counters. The bit `counts` says
    /// whether the amount `counted` is not zero.
    ///
    /// The results need no range checks of their own. Each counter has either not grown, or is held
    /// under a limit that fits its width.
    pub(crate) fn next(
        &self,
        builder: &mut Builder,
        terms: &PeriodTerms,
        (counted, counts): (&Num, &Num),
        received: &Num,
        redeemed: &Num,
    ) -> [Num; 4] {
        let [last_period, earlier @ ..] = &self.values;
        let period = builder.under(Rule::Period).witness(self.secrets.period);
        builder.enforce(
            &(&period - &terms.current),
            &(&period - &terms.oldest),
            &Num::constant(0),
        );
        let rise = &period - last_period;
        builder.decompose(&rise, COUNTER_BITS[0]);
        let goes_on = builder.is_nonzero(&rise).not();
        let [sent, intake, transfers] = earlier
            .each_ref()
            .map(|counter| builder.mul(counter, &goes_on));

        let sent = sent + counted;
        builder
            .under(Rule::SendingLimit)
            .enforce_at_least_if(counts, &terms.sending, &sent, 64);

        let keeps_some = builder
            .under(Rule::IntakeCap)
            .is_at_least(received, redeemed, SUM_BITS);
        let taken_in = builder.mul(&(received - redeemed), &keeps_some);
        let (takes, intake) = (builder.is_nonzero(&taken_in), intake + taken_in);
        builder.enforce_at_least_if(&takes, &terms.intake, &intake, 64);

        let transfers = transfers + Field::ONE;
        builder
            .under(Rule::Quota)
            .decompose(&(&terms.transfers - &transfers), 32);
        [period, sent, intake, transfers]
    }
}
