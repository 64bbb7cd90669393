//! Forced witnesses for what relation 3 changes in a transfer.

use paxpay_protocol::{Destination, ListStatus, Restriction, Rule, Shape, Version, Witness};

use crate::escrow::Deal;
use crate::fixture::*;

fn redemption(relation: Version, shape: Shape, regulated: bool) -> Witness {
    Case::new(relation, shape, regulated, &[70, 30], &[60])
        .redeeming()
        .witness()
}

#[test]
fn attack_29_a_redemption_cannot_name_another_as_its_sender() {
    let naming_bob = |witness: Witness| {
        cheat(witness, |witness| {
            witness.secrets.payments[0].owner = owner(&bob()).field();
            if let Some(secrets) = &mut witness.period_secrets {
                secrets.paths[1] = Case::standard(Version::THIRD)
                    .second_tree()
                    .path(owner(&bob()));
            }
        })
    };
    for (shape, regulated) in [
        (Shape::Standard, false),
        (Shape::Standard, true),
        (Shape::Wide, false),
        (Shape::Wide, true),
    ] {
        let honest = redemption(Version::THIRD, shape, regulated);
        assert_eq!(honest.secrets.payments[0].owner, owner(&alice()).field());
        assert_breaks(&honest, &[]);
        assert_breaks(&naming_bob(honest), &[Rule::Redemption]);
    }
    assert_breaks(
        &naming_bob(redemption(Version::SECOND, Shape::Standard, false)),
        &[],
    );
}

#[test]
fn attack_29_a_redemption_funds_no_contract() {
    for regulated in [false, true] {
        let funding = Deal::new(Version::THIRD, regulated).case.witness().escrow;
        let both = cheat(
            redemption(Version::THIRD, Shape::Standard, regulated),
            |witness| witness.escrow = funding,
        );
        assert_breaks(&both, &[Rule::Redemption]);
    }
}

#[test]
fn attack_29_an_anonymous_note_opens_no_output_for_any_address() {
    for is_anonymous in [false, true] {
        let mut plan = Case::standard(Version::THIRD).redeeming().plan;
        plan.payments[0].with_reply_address = !is_anonymous;
        let draft = plan
            .draft(
                native(Version::THIRD),
                plan.serials(&alice()),
                &alice().viewing_key(),
                &NETWORK,
            )
            .unwrap();
        let note = &draft.notes[0];
        let is_real = [
            note.coin(owner(&alice())).digest() == draft.coins[0].digest(),
            note.blinding() == draft.openings[0].blinding,
        ];
        assert_eq!(is_real, [!is_anonymous; 2]);
    }
}

#[test]
fn attack_30_a_funding_cannot_be_marked_and_a_payment_cannot_go_unmarked() {
    let funding = Deal::new(Version::THIRD, true).case.witness();
    let payment = cheat(funding.clone(), |witness| witness.escrow = None);
    for (witness, other) in [(&funding, &payment), (&payment, &funding)] {
        assert_breaks(witness, &[]);
        assert_breaks(
            &with_output(witness.clone(), 2, |_| output_digests(other)[2]),
            WRONG_OUTPUT,
        );
    }
}

#[test]
fn a_closed_address_pays_and_redeems_and_is_paid_nothing() {
    let with = |key, restriction: Restriction, mut case: Case| {
        case.list.insert(owner(&key), restriction);
        case.witness()
    };
    let paying = || Case::standard(Version::THIRD);
    assert_breaks(&with(alice(), closed(false), paying()), &[]);
    assert_breaks(&with(alice(), closed(false), paying().redeeming()), &[]);
    assert_breaks(&with(alice(), closed(true), paying()), &[Rule::Sanction]);
    assert_breaks(&with(bob(), closed(false), paying()), &[Rule::Closed]);
    assert_breaks(
        &with(bob(), closed(true), paying()),
        &[Rule::Sanction, Rule::Closed],
    );

    let in_last_slot = |amount| {
        let mut case = Case::new(
            Version::THIRD,
            Shape::Wide,
            true,
            &[70],
            &[1, 1, 1, 1, 1, 1, 1, amount],
        );
        for payment in &mut case.plan.payments[..7] {
            payment.to = Destination::Wallet(alice().viewing_key().public_keys());
        }
        with(bob(), closed(false), case)
    };
    assert_breaks(&in_last_slot(0), &[]);
    assert_breaks(&in_last_slot(1), &[Rule::Closed]);
}

#[test]
fn a_retired_generation_cannot_show_itself_as_the_latest() {
    for closed in [false, true] {
        let checkpoint = |generation, shows_latest| {
            let mut case = Case::new(Version::THIRD, Shape::Standard, true, &[], &[])
                .with_account(generation, 0, 0);
            let listing = ListStatus {
                closed,
                lowest_generation: 1,
                ..ListStatus::default()
            };
            case.list.insert(owner(&alice()), listing.into());
            case.plan.shows_latest = shows_latest;
            case.witness()
        };
        assert_breaks(&checkpoint(1, true), &[]);
        assert_breaks(&checkpoint(0, false), &[]);
        assert_breaks(&checkpoint(0, true), &[Rule::Generation]);
    }
}
