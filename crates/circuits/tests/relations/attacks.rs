//! The attacks of `docs/protocol.md` that the circuits must stop.

use ark_bls12_377::G1Affine;
use ark_ec::{AffineRepr, CurveGroup};
use paxpay_blindsig::BlindedMessage;
use paxpay_protocol::{Field, Rule, Serial, Shape, Terms, Version, Witness, hashes};

use crate::fixture::*;

under_later_relations!(a_sweep_is_held_to_the_same_rules_in_its_last_slot);

under_each_relation!(
    attack_02_one_coin_in_both_slots_shows_one_serial_twice,
    attack_03_an_output_of_minus_one,
    attack_03_the_kind_bit_of_a_change_coin_read_as_value,
    outputs_worth_more_than_the_inputs,
    attack_04_signatures_of_identity_or_small_order_points,
    two_bad_signatures_do_not_cancel_in_the_folded_check,
    attack_05_another_blinded_coin_under_a_known_id,
    attack_06_a_copied_serial_in_a_padding_slot,
    attack_08_a_compliance_coin_spent_as_money_and_the_reverse,
    attack_08_a_compliance_coin_forged_borrowed_reused_or_moved_to_another_tier,
    attack_09_paying_through_the_change_slot_or_with_kind_change,
    attack_09_a_padding_input_with_value_or_no_real_input,
    attack_10_an_output_with_a_chosen_rho,
    someone_elses_coins,
    a_redemption_beside_a_payment_in_its_slot
);

fn plain(relation: Version, inputs: &[u64], payments: &[u64]) -> Witness {
    Case::new(relation, Shape::Standard, false, inputs, payments).witness()
}

fn attack_02_one_coin_in_both_slots_shows_one_serial_twice(relation: Version) {
    let mut twice = cheat(plain(relation, &[70], &[60]), |witness| {
        witness.secrets.inputs[1] = witness.secrets.inputs[0].clone();
        witness.secrets.change += Field::from(70);
    });
    // Validators refuse equal serials, and the circuit refuses any other.
    assert_eq!(twice.statement.serials[0], twice.statement.serials[1]);
    twice.statement.serials[1] = Serial::from_field(hashes::padding_serial(
        twice.secrets.ask,
        twice.secrets.seed,
        1,
    ));
    let digests = output_digests(&twice);
    claim_outputs(&mut twice, &digests);
    assert_breaks(&twice, &[Rule::Serial]);
}

fn attack_03_an_output_of_minus_one(relation: Version) {
    for (paid, change) in [(101, -1), (-1, 101)] {
        let minus_one = cheat(plain(relation, &[70, 30], &[60]), |witness| {
            (witness.secrets.payments[0].value, witness.secrets.change) =
                (paid.into(), change.into());
        });
        assert_breaks(&minus_one, &[Rule::Range]);
    }
}

fn attack_03_the_kind_bit_of_a_change_coin_read_as_value(relation: Version) {
    let inflated = cheat(plain(relation, &[70, 30], &[100]), |witness| {
        witness.secrets.inputs[1].is_change = false;
        witness.secrets.inputs[1].value += hashes::power_of_two(64);
        witness.secrets.payments[0].value += Field::from(1);
        witness.secrets.change = u64::MAX.into();
    });
    assert_breaks(&inflated, &[Rule::Range]);
}

fn outputs_worth_more_than_the_inputs(relation: Version) {
    assert_breaks(
        &cheat(plain(relation, &[70, 30], &[60]), |witness| {
            witness.secrets.change += Field::from(1)
        }),
        &[Rule::Balance],
    );
}

fn attack_04_signatures_of_identity_or_small_order_points(relation: Version) {
    let small = [(-1, 0), (0, 1), (0, -1), (2, 3)]
        .map(|(x, y)| G1Affine::new_unchecked(x.into(), y.into()));
    let honest = plain(relation, &[70, 30], &[60]);
    for point in small.into_iter().chain([G1Affine::zero()]) {
        for slot in 0..2 {
            let forged = cheat(honest.clone(), |witness| {
                witness.secrets.inputs[slot].signature = [point; 2];
                witness.secrets.inputs[slot].value += Field::from(1000);
                witness.secrets.change += Field::from(1000);
            });
            assert_breaks(&forged, &[Rule::Signature]);
        }
    }
}

fn two_bad_signatures_do_not_cancel_in_the_folded_check(relation: Version) {
    let cancelling = cheat(plain(relation, &[70, 30], &[60]), |witness| {
        for (input, shift) in witness
            .secrets
            .inputs
            .iter_mut()
            .zip([G1Affine::generator(), -G1Affine::generator()])
        {
            input.signature[1] = (input.signature[1] + shift).into_affine();
        }
    });
    assert_breaks(&cancelling, &[Rule::Signature]);
}

fn attack_05_another_blinded_coin_under_a_known_id(relation: Version) {
    let mut witness = plain(relation, &[70, 30], &[60]);
    let (base, blinded) = &mut witness.statement.outputs[0];
    *blinded = BlindedMessage::new(
        base,
        &42u8.into(),
        &witness.secrets.blindings[0],
        &mut rng(0),
    );
    assert_breaks(&witness, &[Rule::Blinding]);

    // The id fixes `cm`, so valid outputs of another split cannot go under it either.
    let honest = plain(relation, &[70, 30], &[60]);
    let mut resplit = cheat(honest.clone(), |witness| {
        (witness.secrets.payments[0].value, witness.secrets.change) = (100.into(), 0.into())
    });
    resplit.statement.commitment = honest.statement.commitment;
    assert_breaks(&resplit, &[Rule::Commitment]);
}

fn attack_06_a_copied_serial_in_a_padding_slot(relation: Version) {
    let mut witness = plain(relation, &[70], &[60]);
    witness.statement.serials[1] = Serial::from_field(hashes::serial(*bob().ask(), 5.into()));
    let digests = output_digests(&witness);
    claim_outputs(&mut witness, &digests);
    assert_breaks(&witness, &[Rule::Serial]);
}

fn attack_08_a_compliance_coin_spent_as_money_and_the_reverse(relation: Version) {
    let honest = Case::new(relation, Shape::Standard, true, &[70], &[60])
        .with_account(0, 0, 500)
        .witness();
    let as_money = cheat(honest.clone(), |witness| {
        let account = witness.secrets.compliance.as_ref().unwrap();
        let input = &mut witness.secrets.inputs[1];
        (input.real, input.rho, input.value, input.signature) =
            (true, account.rho, account.total, account.signature);
        witness.secrets.change += account.total;
    });
    assert_breaks(&as_money, &[Rule::Signature]);
    let as_account = cheat(honest, |witness| {
        let account = witness.secrets.compliance.as_mut().unwrap();
        let input = &mut witness.secrets.inputs;
        (account.rho, account.total, account.signature) =
            (input[0].rho, input[0].value, input[0].signature);
        input[1].signature = input[0].signature;
    });
    assert_breaks(&as_account, &[Rule::Signature]);
}

fn attack_08_a_compliance_coin_forged_borrowed_reused_or_moved_to_another_tier(relation: Version) {
    let honest = Case::standard(relation).with_account(1, 1, 500).witness();
    let bobs = sign(hashes::compliance_coin(
        owner(&bob()).field(),
        99.into(),
        hashes::standing(500.into(), 1.into(), 1.into()),
        1234.into(),
    ));
    for forgery in 0..5 {
        let forged = cheat(honest.clone(), |witness| {
            let account = witness.secrets.compliance.as_mut().unwrap();
            match forgery {
                0 => account.total = 0.into(),
                1 => account.tier = 2.into(),
                2 => account.generation = 2.into(),
                3 => account.history = 0.into(),
                _ => account.signature = bobs.points().into(),
            }
        });
        assert_breaks(&forged, &[Rule::Signature]);
    }

    let mut reused = honest.clone();
    reused.statement.serials[2] = Serial::from_field(1.into());
    let digests = output_digests(&reused);
    claim_outputs(&mut reused, &digests);
    assert_breaks(&reused, &[Rule::Serial]);

    let moved = cheat(honest.clone(), |witness| {
        witness.secrets.compliance.as_mut().unwrap().tier = 2.into()
    });
    assert_breaks(
        &with_output(honest.clone(), 2, |_| output_digests(&moved)[2]),
        WRONG_OUTPUT,
    );

    // The same packed standing, split so that the total seems lower.
    let repacked = cheat(honest, |witness| {
        let account = witness.secrets.compliance.as_mut().unwrap();
        (account.generation, account.tier) =
            (account.generation + hashes::power_of_two(32), 0.into());
    });
    assert!(
        verdicts(&repacked)
            .iter()
            .all(|broken| broken.contains(&Rule::Range) && !broken.contains(&Rule::Signature))
    );
}

fn attack_09_paying_through_the_change_slot_or_with_kind_change(relation: Version) {
    let (honest, bob) = (Case::standard(relation).witness(), owner(&bob()).field());
    assert_breaks(
        &with_output(honest.clone(), 0, |rho| {
            hashes::coin(bob, rho, 60.into(), false)
        }),
        &[],
    );
    assert_breaks(
        &with_output(honest.clone(), 0, |rho| {
            hashes::coin(bob, rho, 60.into(), true)
        }),
        WRONG_OUTPUT,
    );
    for is_change in [true, false] {
        assert_breaks(
            &with_output(honest.clone(), 1, |rho| {
                hashes::coin(bob, rho, 40.into(), is_change)
            }),
            WRONG_OUTPUT,
        );
    }
}

fn attack_09_a_padding_input_with_value_or_no_real_input(relation: Version) {
    let with_value = cheat(plain(relation, &[70], &[60]), |witness| {
        witness.secrets.inputs[1].value = 5.into();
        witness.secrets.change += Field::from(5);
    });
    assert_breaks(&with_value, &[Rule::Padding]);
    assert_breaks(
        &cheat(plain(relation, &[0], &[]), |witness| {
            witness.secrets.inputs[0].real = false
        }),
        &[Rule::Padding],
    );
}

fn attack_10_an_output_with_a_chosen_rho(relation: Version) {
    let chosen = with_output(plain(relation, &[70], &[60]), 0, |_| {
        hashes::coin(owner(&bob()).field(), 100.into(), 60.into(), false)
    });
    assert_breaks(&chosen, WRONG_OUTPUT);
}

fn someone_elses_coins(relation: Version) {
    assert_breaks(
        &cheat(plain(relation, &[70, 30], &[60]), |witness| {
            witness.secrets.ask = *bob().ask()
        }),
        &[Rule::Signature],
    );
}

fn a_redemption_beside_a_payment_in_its_slot(relation: Version) {
    let both = cheat(Case::standard(relation).witness(), |witness| {
        let Terms::Transfer { redeemed, .. } = &mut witness.statement.terms else {
            unreachable!()
        };
        *redeemed = 10;
        witness.secrets.change -= Field::from(10);
    });
    assert_breaks(&both, &[Rule::Redemption]);
}

fn a_sweep_is_held_to_the_same_rules_in_its_last_slot(relation: Version) {
    let sweep = |regulated, coins: &[u64]| {
        Case::new(relation, Shape::Sweep, regulated, coins, &[]).witness()
    };
    for regulated in [false, true] {
        let inflated = cheat(sweep(regulated, &[5; 16]), |witness| {
            witness.secrets.inputs[15].value += Field::from(1);
            witness.secrets.change += Field::from(1);
        });
        assert_breaks(&inflated, &[Rule::Signature]);
        let padded = cheat(sweep(regulated, &[5; 15]), |witness| {
            witness.secrets.inputs[15].value += Field::from(1);
            witness.secrets.change += Field::from(1);
        });
        assert_breaks(&padded, &[Rule::Padding]);
        let unbalanced = cheat(sweep(regulated, &[5; 16]), |witness| {
            witness.secrets.change += Field::from(1)
        });
        assert_breaks(&unbalanced, &[Rule::Balance]);
        let to_bob = with_output(sweep(regulated, &[5; 16]), 0, |rho| {
            hashes::coin(owner(&bob()).field(), rho, 80.into(), true)
        });
        assert_breaks(&to_bob, WRONG_OUTPUT);
    }
}
