//! The attacks of `docs/protocol.md` that the circuits must stop.

use ark_bls12_377::G1Affine;
use ark_ec::{AffineRepr, CurveGroup};
use paxpay_blindsig::BlindedMessage;
use paxpay_protocol::relation::{Rule, Witness};
use paxpay_protocol::request::{Circuit, Shape};
use paxpay_protocol::statement::Terms;
use paxpay_protocol::{Field, hashes};

use crate::fixture::*;

fn plain(inputs: &[u64], payments: &[u64]) -> Witness {
    Case::new(Shape::Standard, false, inputs, payments).witness()
}

fn rho(witness: &Witness, output: usize) -> Field {
    hashes::rhos(
        Circuit::Transfer(Shape::Standard),
        witness.secrets.seed,
        &witness.statement.anchors,
    )
    .nth(output)
    .unwrap()
}

fn with_output(
    mut witness: Witness,
    output: usize,
    digest: impl FnOnce(Field) -> Field,
) -> Witness {
    let mut digests = witness.output_digests();
    digests[output] = digest(rho(&witness, output));
    claim_outputs(&mut witness, &digests);
    witness
}

const WRONG_OUTPUT: &[Rule] = &[Rule::Commitment, Rule::Blinding];

#[test]
fn attack_02_one_coin_in_both_slots_shows_one_serial_twice() {
    let mut twice = cheat(plain(&[70], &[60]), |witness| {
        witness.secrets.inputs[1] = witness.secrets.inputs[0].clone();
        witness.secrets.change += Field::from(70);
    });
    // Validators refuse equal serials, and the circuit refuses any other.
    assert_eq!(twice.statement.anchors[0], twice.statement.anchors[1]);
    twice.statement.anchors[1] = hashes::padding_serial(twice.secrets.ask, twice.secrets.seed, 1);
    let digests = twice.output_digests();
    claim_outputs(&mut twice, &digests);
    assert_breaks(&twice, &[Rule::Serial]);
}

#[test]
fn attack_03_an_output_of_minus_one() {
    for (paid, change) in [(101, -1), (-1, 101)] {
        let minus_one = cheat(plain(&[70, 30], &[60]), |witness| {
            (witness.secrets.payments[0].value, witness.secrets.change) =
                (paid.into(), change.into());
        });
        assert_breaks(&minus_one, &[Rule::Range]);
    }
}

#[test]
fn attack_03_the_kind_bit_of_a_change_coin_read_as_value() {
    let inflated = cheat(plain(&[70, 30], &[100]), |witness| {
        witness.secrets.inputs[1].is_change = false;
        witness.secrets.inputs[1].value += hashes::power_of_two(64);
        witness.secrets.payments[0].value += Field::from(1);
        witness.secrets.change = u64::MAX.into();
    });
    assert_breaks(&inflated, &[Rule::Range]);
}

#[test]
fn outputs_worth_more_than_the_inputs() {
    assert_breaks(
        &cheat(plain(&[70, 30], &[60]), |witness| {
            witness.secrets.change += Field::from(1)
        }),
        &[Rule::Balance],
    );
}

#[test]
fn attack_04_signatures_of_identity_or_small_order_points() {
    let small = [(-1, 0), (0, 1), (0, -1), (2, 3)]
        .map(|(x, y)| G1Affine::new_unchecked(x.into(), y.into()));
    let honest = plain(&[70, 30], &[60]);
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

#[test]
fn two_bad_signatures_do_not_cancel_in_the_folded_check() {
    let cancelling = cheat(plain(&[70, 30], &[60]), |witness| {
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

#[test]
fn attack_05_another_blinded_coin_under_a_known_id() {
    let mut witness = plain(&[70, 30], &[60]);
    let (base, blinded) = &mut witness.statement.outputs[0];
    *blinded = BlindedMessage::new(
        base,
        &42u8.into(),
        &witness.secrets.blindings[0],
        &mut rng(0),
    );
    assert_breaks(&witness, &[Rule::Blinding]);

    // The id fixes `cm`, so valid outputs of another split cannot go under it either.
    let honest = plain(&[70, 30], &[60]);
    let mut resplit = cheat(honest.clone(), |witness| {
        (witness.secrets.payments[0].value, witness.secrets.change) = (100.into(), 0.into())
    });
    resplit.statement.commitment = honest.statement.commitment;
    assert_breaks(&resplit, &[Rule::Commitment]);
}

#[test]
fn attack_06_a_copied_serial_in_a_padding_slot() {
    let mut witness = plain(&[70], &[60]);
    witness.statement.anchors[1] = hashes::serial(*bob().ask(), 5.into());
    let digests = witness.output_digests();
    claim_outputs(&mut witness, &digests);
    assert_breaks(&witness, &[Rule::Serial]);
}

#[test]
fn attack_08_a_compliance_coin_spent_as_money_and_the_reverse() {
    let honest = Case::new(Shape::Standard, true, &[70], &[60])
        .with_account(0, 0, 500)
        .witness();
    let as_money = cheat(honest.clone(), |witness| {
        let (account, input) = (
            witness.secrets.compliance.as_ref().unwrap(),
            &mut witness.secrets.inputs[1],
        );
        (input.real, input.rho, input.value, input.signature) =
            (true, account.rho, account.total, account.signature);
        witness.secrets.change += account.total;
    });
    assert_breaks(&as_money, &[Rule::Signature]);
    let as_account = cheat(honest, |witness| {
        let (account, input) = (
            witness.secrets.compliance.as_mut().unwrap(),
            &mut witness.secrets.inputs,
        );
        (account.rho, account.total, account.signature) =
            (input[0].rho, input[0].value, input[0].signature);
        input[1].signature = input[0].signature;
    });
    assert_breaks(&as_account, &[Rule::Signature]);
}

#[test]
fn attack_08_a_compliance_coin_forged_borrowed_reused_or_moved_to_another_tier() {
    let honest = Case::standard().with_account(1, 1, 500).witness();
    let bobs = sign(hashes::compliance_coin(
        owner(&bob()).0,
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
    reused.statement.anchors[2] += Field::from(1);
    let digests = reused.output_digests();
    claim_outputs(&mut reused, &digests);
    assert_breaks(&reused, &[Rule::Serial]);

    let moved = cheat(honest.clone(), |witness| {
        witness.secrets.compliance.as_mut().unwrap().tier = 2.into()
    });
    assert_breaks(
        &with_output(honest.clone(), 2, |_| moved.output_digests()[2]),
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

#[test]
fn attack_09_paying_through_the_change_slot_or_with_kind_change() {
    let (honest, bob) = (Case::standard().witness(), owner(&bob()).0);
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

#[test]
fn attack_09_a_padding_input_with_value_or_no_real_input() {
    let with_value = cheat(plain(&[70], &[60]), |witness| {
        witness.secrets.inputs[1].value = 5.into();
        witness.secrets.change += Field::from(5);
    });
    assert_breaks(&with_value, &[Rule::Padding]);
    assert_breaks(
        &cheat(plain(&[0], &[]), |witness| {
            witness.secrets.inputs[0].real = false
        }),
        &[Rule::Padding],
    );
}

#[test]
fn attack_10_an_output_with_a_chosen_rho() {
    let chosen = with_output(plain(&[70], &[60]), 0, |_| {
        hashes::coin(owner(&bob()).0, 100.into(), 60.into(), false)
    });
    assert_breaks(&chosen, WRONG_OUTPUT);
}

#[test]
fn someone_elses_coins() {
    assert_breaks(
        &cheat(plain(&[70, 30], &[60]), |witness| {
            witness.secrets.ask = *bob().ask()
        }),
        &[Rule::Signature],
    );
}

#[test]
fn a_redemption_beside_a_payment_in_its_slot() {
    let both = cheat(Case::standard().witness(), |witness| {
        let Terms::Transfer { redeemed, .. } = &mut witness.statement.terms else {
            unreachable!()
        };
        *redeemed = 10;
        witness.secrets.change -= Field::from(10);
    });
    assert_breaks(&both, &[Rule::Redemption]);
}
