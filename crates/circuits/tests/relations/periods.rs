//! The periods and their limits are enforced by the circuit, whatever the wallet does.

use paxpay_protocol::hashes::{COUNTER_BITS, power_of_two};
use paxpay_protocol::{
    Counters, Field, Limits, OpenPeriods, Period, PeriodLimits, Rule, Shape, Version,
};

use crate::fixture::*;

under_later_relations!(
    each_limit_allows_exactly_the_limit_in_each_tier,
    merges_sweeps_and_checkpoints_count_against_the_quota_and_the_cap,
    a_lowered_limit_stops_only_what_would_raise_its_counter,
    the_counters_restart_only_when_the_period_rises,
    attack_22_booking_in_a_closed_skipped_future_or_earlier_period,
    attack_22_counters_cannot_be_forged_repacked_dropped_or_spent_under_relation_1,
    a_redemption_is_left_out_of_all_three_limits_only_in_a_tier_that_exempts_it,
    what_is_redeemed_is_not_taken_in_and_never_lowers_the_counter
);

fn month(month: u8) -> Period {
    Period::of(2031, month).unwrap()
}

fn limits_of(tier: u8) -> PeriodLimits {
    PeriodLimits {
        sending: 150 + u64::from(tier),
        intake: 300 + u64::from(tier),
        transfers: 10 + u32::from(tier),
        exempts_redemptions: true,
    }
}

/// A transfer that is booked in May, while March is still open. Its first coin is a payment and its
/// second is change.
fn in_may(
    relation: Version,
    tier: u8,
    inputs: &[u64],
    payments: &[u64],
    counters: Counters,
) -> Case {
    let case = Case::new(relation, Shape::Standard, true, inputs, payments);
    let mut case = case.with_account(0, tier, 0).with_counters(counters);
    case.periods = OpenPeriods {
        current: month(5),
        oldest: month(3),
    };
    case.period_limits = [0, 1, 2, 3].map(limits_of);
    case.plan.booking.period = month(5);
    case
}

fn used(sent: u64, intake: u64, transfers: u32) -> Counters {
    Counters {
        period: month(5),
        sent,
        intake,
        transfers,
    }
}

fn each_limit_allows_exactly_the_limit_in_each_tier(relation: Version) {
    for tier in 0..4 {
        let PeriodLimits {
            sending,
            intake,
            transfers,
            ..
        } = limits_of(tier);
        let after = |counters| in_may(relation, tier, &[70, 30], &[60], counters).witness();
        assert_breaks(&after(used(sending - 60, intake - 70, transfers - 1)), &[]);
        assert_breaks(&after(used(sending - 59, 0, 0)), &[Rule::SendingLimit]);
        assert_breaks(&after(used(0, intake - 69, 0)), &[Rule::IntakeCap]);
        assert_breaks(&after(used(0, 0, transfers)), &[Rule::Quota]);
    }
}

fn merges_sweeps_and_checkpoints_count_against_the_quota_and_the_cap(relation: Version) {
    assert_breaks(
        &in_may(relation, 0, &[], &[], used(0, 0, 10)).witness(),
        &[Rule::Quota],
    );
    assert_breaks(
        &in_may(relation, 0, &[301, 5], &[], used(0, 0, 0)).witness(),
        &[Rule::IntakeCap],
    );
    // Eight of the sixteen coins are payments.
    for (intake, broken) in [(220, &[][..]), (221, &[Rule::IntakeCap])] {
        let mut sweep = in_may(relation, 0, &[10; 16], &[], used(0, intake, 0));
        sweep.plan.shape = Shape::Sweep;
        assert_breaks(&sweep.witness(), broken);
    }
}

fn a_lowered_limit_stops_only_what_would_raise_its_counter(relation: Version) {
    assert_breaks(
        &in_may(relation, 0, &[0, 30], &[], used(9000, 9000, 0)).witness(),
        &[],
    );
}

fn the_counters_restart_only_when_the_period_rises(relation: Version) {
    let spent_in_march = Counters {
        period: month(3),
        ..used(150, 300, 10)
    };
    let mut case = in_may(relation, 0, &[70, 30], &[60], spent_in_march);
    assert_breaks(&case.witness(), &[]);
    case.plan.booking.period = month(3);
    assert_breaks(
        &case.witness(),
        &[Rule::SendingLimit, Rule::IntakeCap, Rule::Quota],
    );
}

fn attack_22_booking_in_a_closed_skipped_future_or_earlier_period(relation: Version) {
    let booked = |period, counters| {
        let mut case = in_may(relation, 0, &[70, 30], &[60], counters);
        case.plan.booking.period = period;
        case.witness()
    };
    for open in [month(3), month(5)] {
        assert_breaks(&booked(open, Counters::default()), &[]);
    }
    for period in [Period::NONE, month(2), month(4), month(6), Period::LAST] {
        assert_breaks(&booked(period, Counters::default()), &[Rule::Period]);
    }
    // Once an audit's checkpoint has been booked in May, nothing more fits into March.
    assert_breaks(&booked(month(3), used(0, 0, 1)), &[Rule::Period]);
}

fn attack_22_counters_cannot_be_forged_repacked_dropped_or_spent_under_relation_1(
    relation: Version,
) {
    let honest = in_may(relation, 0, &[70, 30], &[60], used(50, 50, 5)).witness();
    for counter in 0..4 {
        let lowered = cheat(honest.clone(), |witness| {
            witness.period_secrets.as_mut().unwrap().counters[counter] -= Field::from(1)
        });
        assert_breaks(&lowered, &[Rule::Signature]);

        let (mut witness, mut digests) = (honest.clone(), output_digests(&honest));
        digests[2] = output_digests(&lowered)[2];
        claim_outputs(&mut witness, &digests);
        assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
    }
    for lower in 0..3 {
        let repacked = cheat(honest.clone(), |witness| {
            let counters = &mut witness.period_secrets.as_mut().unwrap().counters;
            counters[lower] += power_of_two(COUNTER_BITS[lower]);
            counters[lower + 1] -= Field::from(1);
        });
        for broken in verdicts(&repacked) {
            assert!(broken.contains(&Rule::Range) && !broken.contains(&Rule::Signature));
        }
    }

    let signature = honest.secrets.compliance.as_ref().unwrap().signature;
    let under_first = cheat(Case::standard(Version::FIRST).witness(), |witness| {
        witness.secrets.compliance.as_mut().unwrap().signature = signature
    });
    assert_breaks(&under_first, &[Rule::Signature]);
}

fn a_redemption_is_left_out_of_all_three_limits_only_in_a_tier_that_exempts_it(relation: Version) {
    let redeeming = |tier, is_left_out| {
        let mut case = in_may(relation, tier, &[0, 500], &[500], used(0, 0, 0)).redeeming();
        case.limits = [Limits {
            per_transfer: 499,
            lifetime: 499,
        }; 4];
        case.period_limits[1].exempts_redemptions = false;
        case.plan.booking.exempts_redemption = is_left_out;
        case.witness()
    };
    let all_three = [Rule::TransferLimit, Rule::LifetimeLimit, Rule::SendingLimit];
    assert_breaks(&redeeming(0, true), &[]);
    assert_breaks(&redeeming(0, false), &all_three);
    assert_breaks(&redeeming(1, true), &[Rule::Exemption]);
    assert_breaks(&redeeming(1, false), &all_three);

    let mut payment = in_may(relation, 0, &[0, 500], &[151], used(0, 0, 0));
    payment.plan.booking.exempts_redemption = true;
    assert_breaks(&payment.witness(), &[Rule::SendingLimit]);
}

fn what_is_redeemed_is_not_taken_in_and_never_lowers_the_counter(relation: Version) {
    let redeeming = |inputs: &[u64], redeemed, intake| {
        let mut case = in_may(relation, 0, inputs, &[redeemed], used(0, intake, 0)).redeeming();
        case.plan.booking.exempts_redemption = true;
        case.witness()
    };
    assert_breaks(&redeeming(&[1000], 700, 0), &[]);
    assert_breaks(&redeeming(&[1000], 699, 0), &[Rule::IntakeCap]);
    assert_breaks(&redeeming(&[1000], 1000, 300), &[]);

    // Redeeming 100 of change beside a payment of 10 must not take 90 off the counter.
    let mut witness = redeeming(&[10, 90], 100, 200);
    assert_breaks(&witness, &[]);
    let digests = output_digests(&redeeming(&[10, 90], 100, 110));
    claim_outputs(&mut witness, &digests);
    assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
}
