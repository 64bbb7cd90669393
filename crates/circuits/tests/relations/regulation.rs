//! Limits, sanctions and history are enforced by the circuit, whatever the wallet does.

use paxpay_protocol::{Limits, Owner, Restriction, Rule, Shape, Version};

use crate::fixture::*;

under_later_relations!(attack_23_a_retired_generation_makes_a_checkpoint_and_merges_nothing);

under_each_relation!(
    both_limits_allow_exactly_the_limit_in_each_tier,
    a_wide_transfer_counts_all_its_payments_and_checks_its_last_recipient,
    a_sanctioned_sender_or_recipient_cannot_be_party_to_a_payment,
    a_transfer_that_pays_nothing_is_exempt,
    attack_11_paying_from_a_retired_generation,
    the_next_compliance_coin_cannot_leave_out_an_entry_or_an_amount
);

fn both_limits_allow_exactly_the_limit_in_each_tier(relation: Version) {
    let limits = [0, 1, 2, 3].map(|tier| Limits {
        per_transfer: 100 + tier,
        lifetime: 1000 + 10 * tier,
    });
    for (
        tier,
        Limits {
            per_transfer,
            lifetime,
        },
    ) in (0..).zip(limits)
    {
        let paying = |amount, total| {
            Case {
                limits,
                ..Case::new(relation, Shape::Standard, true, &[500], &[amount])
            }
            .with_account(0, tier, total)
            .witness()
        };
        assert_breaks(&paying(per_transfer, lifetime - per_transfer), &[]);
        assert_breaks(&paying(per_transfer + 1, 0), &[Rule::TransferLimit]);
        assert_breaks(
            &paying(per_transfer, lifetime - per_transfer + 1),
            &[Rule::LifetimeLimit],
        );
    }
}

fn a_wide_transfer_counts_all_its_payments_and_checks_its_last_recipient(relation: Version) {
    let mut case = Case::new(relation, Shape::Wide, true, &[50, 50, 50], &[10; 8]);
    case.limits[0].per_transfer = 79;
    assert_breaks(&case.witness(), &[Rule::TransferLimit]);

    let mut case = Case::new(relation, Shape::Wide, true, &[100], &[10; 8]);
    let carol = Owner::from_field(12345.into());
    case.list.insert(carol, SANCTIONED);
    let to_carol = cheat(case.witness(), |witness| {
        witness.secrets.payments[7].owner = carol.field();
        match &mut witness.period_secrets {
            Some(secrets) => secrets.paths[8] = case.second_tree().path(carol),
            None => {
                witness.secrets.compliance.as_mut().unwrap().paths[8] =
                    case.first_tree().path(carol)
            }
        }
    });
    assert_breaks(&to_carol, &[Rule::Sanction]);
}

fn a_sanctioned_sender_or_recipient_cannot_be_party_to_a_payment(relation: Version) {
    for party in [alice(), bob()] {
        let mut case = Case::standard(relation);
        case.list.insert(owner(&party), SANCTIONED);
        assert_breaks(&case.witness(), &[Rule::Sanction]);
    }
}

fn a_transfer_that_pays_nothing_is_exempt(relation: Version) {
    let mut case =
        Case::new(relation, Shape::Standard, true, &[70, 30], &[]).with_account(0, 0, 500);
    case.limits[0] = Limits {
        per_transfer: 0,
        lifetime: 0,
    };
    case.list.insert(owner(&alice()), SANCTIONED);
    assert_breaks(&case.witness(), &[]);
}

fn attack_11_paying_from_a_retired_generation(relation: Version) {
    for (generation, broken) in [(1, &[Rule::Generation][..]), (2, &[]), (3, &[])] {
        let mut case = Case::standard(relation).with_account(generation, 0, 0);
        case.list.insert(
            owner(&alice()),
            Restriction {
                sanctioned: false,
                lowest_generation: 2,
            },
        );
        case.list.insert(
            owner(&bob()),
            Restriction {
                sanctioned: false,
                lowest_generation: 9,
            },
        );
        assert_breaks(&case.witness(), broken);
    }
}

fn the_next_compliance_coin_cannot_leave_out_an_entry_or_an_amount(relation: Version) {
    let honest = Case::standard(relation).witness();
    let hiding_the_receipt = cheat(honest.clone(), |witness| {
        witness.secrets.inputs[0].is_change = true
    });
    let hiding_the_payment = cheat(honest.clone(), |witness| {
        witness.secrets.payments[0].value = 0.into()
    });
    for other in [hiding_the_receipt, hiding_the_payment] {
        let (mut witness, mut digests) = (honest.clone(), output_digests(&honest));
        digests[2] = output_digests(&other)[2];
        claim_outputs(&mut witness, &digests);
        assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
    }
}

fn attack_23_a_retired_generation_makes_a_checkpoint_and_merges_nothing(relation: Version) {
    let retired = |relation, shape, inputs: &[u64]| {
        let mut case = Case::new(relation, shape, true, inputs, &[]);
        let restriction = Restriction {
            sanctioned: false,
            lowest_generation: 1,
        };
        case.list.insert(owner(&alice()), restriction);
        case.witness()
    };
    assert_breaks(&retired(relation, Shape::Standard, &[]), &[]);
    for shape in [Shape::Standard, Shape::Wide, Shape::Sweep] {
        assert_breaks(&retired(relation, shape, &[70]), &[Rule::Generation]);
    }
    let in_last_slot = cheat(retired(relation, Shape::Standard, &[70]), |witness| {
        witness.secrets.inputs.swap(0, 1)
    });
    assert_breaks(&in_last_slot, &[Rule::Generation]);
    // Relation 1 allows it, which is one reason to retire that relation.
    assert_breaks(&retired(Version::FIRST, Shape::Standard, &[70, 30]), &[]);
}
