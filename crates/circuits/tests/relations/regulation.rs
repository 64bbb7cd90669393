//! Limits, sanctions and history are enforced by the circuit, whatever the wallet does.

use paxpay_protocol::list::Restriction;
use paxpay_protocol::policy::Limits;
use paxpay_protocol::relation::Rule;
use paxpay_protocol::request::Shape;
use paxpay_protocol::{Element, Field};

use crate::fixture::*;

const SANCTIONED: Restriction = Restriction {
    sanctioned: true,
    lowest_generation: 0,
};

#[test]
fn both_limits_allow_exactly_the_limit_in_each_tier() {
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
                ..Case::new(Shape::Standard, true, &[500], &[amount])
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

#[test]
fn a_wide_transfer_counts_all_its_payments_and_checks_its_last_recipient() {
    let mut case = Case::new(Shape::Wide, true, &[50, 50, 50], &[10; 8]);
    case.limits[0].per_transfer = 79;
    assert_breaks(&case.witness(), &[Rule::TransferLimit]);

    let (mut case, carol) = (
        Case::new(Shape::Wide, true, &[100], &[10; 8]),
        Element(12345.into()),
    );
    case.list.insert(carol, SANCTIONED);
    let to_carol = cheat(case.witness(), |witness| {
        witness.secrets.payments[7].owner = carol.0;
        witness.secrets.compliance.as_mut().unwrap().paths[8] = case.policy().1.path(carol.0);
    });
    assert_breaks(&to_carol, &[Rule::Sanction]);
}

#[test]
fn a_sanctioned_sender_or_recipient_cannot_be_party_to_a_payment() {
    for party in [alice(), bob()] {
        let mut case = Case::standard();
        case.list.insert(owner(&party), SANCTIONED);
        assert_breaks(&case.witness(), &[Rule::Sanction]);
    }
}

#[test]
fn a_transfer_that_pays_nothing_is_exempt() {
    let mut case = Case::new(Shape::Standard, true, &[70, 30], &[]).with_account(0, 0, 500);
    case.limits[0] = Limits {
        per_transfer: 0,
        lifetime: 0,
    };
    case.list.insert(
        owner(&alice()),
        Restriction {
            sanctioned: true,
            lowest_generation: 5,
        },
    );
    assert_breaks(&case.witness(), &[]);
}

#[test]
fn attack_11_paying_from_a_retired_generation() {
    for (generation, broken) in [(1, &[Rule::Generation][..]), (2, &[]), (3, &[])] {
        let mut case = Case::standard().with_account(generation, 0, 0);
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

#[test]
fn attack_13_a_neighbouring_gap_an_empty_leaf_or_an_old_list() {
    let (mut case, sender, one) = (Case::standard(), owner(&alice()).0, Field::from(1));
    let before = case.policy().1.path(sender);
    case.list
        .extend([sender, sender + one].map(|listed| (Element(listed), SANCTIONED)));
    let tree = case.policy().1;

    let mut empty = tree.path(sender + one);
    (empty.leaf, empty.siblings[0], empty.position) = (0.into(), empty.leaf, empty.position ^ 1);
    assert_eq!(empty.root(), tree.root().0);
    let mut cleared = tree.path(sender);
    cleared.leaf -= paxpay_protocol::hashes::power_of_two(369);

    for path in [
        tree.path(sender - one),
        tree.path(sender + one),
        empty,
        cleared,
        before,
    ] {
        assert_breaks(
            &cheat(case.witness(), |witness| {
                witness.secrets.compliance.as_mut().unwrap().paths[0] = path
            }),
            &[Rule::ListPath],
        );
    }
}

#[test]
fn a_neighbour_of_a_sanctioned_address_may_pay() {
    let (mut case, sender) = (Case::standard(), owner(&alice()).0);
    case.list.extend(
        [sender - Field::from(1), sender + Field::from(1)]
            .map(|listed| (Element(listed), SANCTIONED)),
    );
    assert_breaks(&case.witness(), &[]);
}

#[test]
fn the_next_compliance_coin_cannot_leave_out_an_entry_or_an_amount() {
    let honest = Case::standard().witness();
    let hiding_the_receipt = cheat(honest.clone(), |witness| {
        witness.secrets.inputs[0].is_change = true
    });
    let hiding_the_payment = cheat(honest.clone(), |witness| {
        witness.secrets.payments[0].value = 0.into()
    });
    for other in [hiding_the_receipt, hiding_the_payment] {
        let (mut witness, mut digests) = (honest.clone(), honest.output_digests());
        digests[2] = other.output_digests()[2];
        claim_outputs(&mut witness, &digests);
        assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
    }
}
