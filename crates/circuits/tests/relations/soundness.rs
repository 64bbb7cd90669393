//! Properties of every circuit: honest witnesses pass, no variable is free, and the twins agree.

use ark_ff::UniformRand;
use paxpay_protocol::{
    Admission, Circuit, Counters, Draft, Field, FirstRelation, IssuerKey, RegulatorKey, Rule,
    Secret, Shape, Terms, Version, Witness,
};
use rand::Rng;

use crate::escrow::Deal;
use crate::fixture::*;

under_each_relation!(
    honest_transfers_of_every_fill_pass,
    changing_any_one_variable_breaks_a_constraint,
    the_twins_agree_on_randomly_corrupted_witnesses,
    a_witness_of_other_dimensions_is_refused
);

fn mint() -> Witness {
    Draft::mint(
        &FirstRelation,
        &IssuerKey(Secret([4; 32]).into()),
        bob().viewing_key().public_keys(),
        100,
        "first",
        &NETWORK,
    )
    .unwrap()
    .witness(None)
}

fn registration() -> Witness {
    let admission = Admission {
        identity_tag: NETWORK,
        owner: owner(&alice()),
        generation: 1,
        tier: 2,
        opening_total: 3,
        counters: Counters {
            sent: 4,
            ..Counters::default()
        },
    };
    let attestation = admission.sign(&RegulatorKey(Secret([5; 32]).into()), &NETWORK);
    let mut witness = Draft::registration(
        &FirstRelation,
        &attestation,
        &alice().viewing_key(),
        &NETWORK,
    )
    .unwrap()
    .witness(None);
    witness.secrets.ask = *alice().ask();
    witness
}

fn honest_transfers_of_every_fill_pass(relation: Version) {
    for regulated in [false, true] {
        let fills: [(&[u64], &[u64]); 4] = [
            (&[70], &[70]),
            (&[70, 30], &[60]),
            (&[70, 30], &[]),
            (&[u64::MAX, 1], &[u64::MAX]),
        ];
        for (inputs, payments) in fills {
            assert_breaks(
                &Case::new(relation, Shape::Standard, regulated, inputs, payments).witness(),
                &[],
            );
        }
        let redemption = Case::new(relation, Shape::Wide, regulated, &[70, 30, 5], &[60, 1]);
        assert_breaks(&redemption.redeeming().witness(), &[]);
    }
    assert_breaks(
        &Case::new(relation, Shape::Standard, true, &[], &[]).witness(),
        &[],
    );
}

fn changing_any_one_variable_breaks_a_constraint(relation: Version) {
    let mut witnesses = Vec::new();
    for regulated in [false, true] {
        for circuit in native(relation).circuits(regulated) {
            witnesses.push(match circuit {
                Circuit::Mint => mint(),
                Circuit::Claim => Deal::new(relation, regulated).released(),
                Circuit::Register => registration(),
                Circuit::Transfer(shape) => {
                    let (inputs, payments) =
                        (vec![50; shape.inputs()], vec![5; shape.recipients()]);
                    Case::new(relation, shape, regulated, &inputs, &payments).witness()
                }
            });
        }
    }
    if relation != Version::FIRST {
        witnesses.push(Deal::new(relation, true).case.witness());
    }
    for witness in witnesses {
        let circuit = circuit_of(&witness);
        let assignment = circuit.assign(&witness).unwrap();
        let matrices = &compiled(circuit).matrices;
        assert_breaks(&witness, &[]);
        for change in [Field::from(1), Field::from(-1), Field::rand(&mut rng(1))] {
            let free = matrices.free_variables(&assignment, change).unwrap();
            assert_eq!(free, [0; 0], "{:?}", circuit.circuit);
        }
    }
}

/// Every field of a regulated standard transfer's secrets that is worth corrupting.
fn fields_of(witness: &mut Witness) -> Vec<&mut Field> {
    let secrets = &mut witness.secrets;
    let [first, second] = secrets.inputs.get_disjoint_mut([0, 1]).unwrap();
    let account = secrets.compliance.as_mut().unwrap();
    let payment = &mut secrets.payments[0];
    let mut fields = vec![
        &mut secrets.ask,
        &mut secrets.seed,
        &mut secrets.salt,
        &mut secrets.change,
        &mut first.value,
        &mut first.rho,
        &mut second.value,
        &mut payment.owner,
        &mut payment.value,
        &mut account.rho,
        &mut account.total,
        &mut account.tier,
        &mut account.generation,
        &mut account.history,
        &mut account.entry_blindings[2],
    ];
    for path in &mut account.paths {
        fields.extend([&mut path.leaf, &mut path.siblings[3]]);
    }
    if let Some(more) = &mut witness.period_secrets {
        fields.extend(more.counters.iter_mut().chain([&mut more.period]));
        for path in &mut more.paths {
            fields.extend(&mut path.leaf.bounds);
            fields.extend([&mut path.leaf.statuses, &mut path.children[3][2]]);
        }
    }
    fields
}

fn the_twins_agree_on_randomly_corrupted_witnesses(relation: Version) {
    let (rng, honest) = (&mut rng(2), Case::standard(relation).witness());
    for target in 0..2 * fields_of(&mut honest.clone()).len() {
        let error = if rng.r#gen() {
            Field::from(rng.gen_range(1..3))
        } else {
            Field::rand(rng)
        };
        let corrupt = |witness: &mut Witness| *fields_of(witness).remove(target / 2) += error;
        let mut careless = honest.clone();
        corrupt(&mut careless);
        let [native, circuit] = verdicts(&if target % 2 == 0 {
            careless
        } else {
            cheat(honest.clone(), corrupt)
        });
        assert_eq!(
            native.is_empty(),
            circuit.is_empty(),
            "target {target}: {native:?} but {circuit:?}"
        );
        assert!(
            target % 2 == 1 || !circuit.is_empty(),
            "target {target} went unnoticed"
        );
    }
}

#[test]
fn a_mint_creates_its_public_amount_and_no_other() {
    let mut witness = mint();
    witness.statement.terms = Terms::Mint(99);
    assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
}

#[test]
fn only_the_owner_registers_and_only_the_attested_coin() {
    assert_breaks(
        &cheat(registration(), |witness| witness.secrets.ask = *bob().ask()),
        &[Rule::Owner],
    );
    let changes: [fn(&mut Admission); 2] = [
        |admission| admission.tier = 3,
        |admission| admission.counters.sent = 5,
    ];
    for change in changes {
        let mut witness = registration();
        let Terms::Register(admission) = &mut witness.statement.terms else {
            unreachable!()
        };
        change(admission);
        assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
    }
}

fn a_witness_of_other_dimensions_is_refused(relation: Version) {
    let witness = Case::standard(relation).witness();
    let other_relation = if relation == Version::FIRST {
        Version::SECOND
    } else {
        Version::FIRST
    };
    for (relation, shape, regulated) in [
        (relation, Shape::Wide, true),
        (relation, Shape::Standard, false),
        (other_relation, Shape::Standard, true),
    ] {
        let circuit = request_circuit(relation, Circuit::Transfer(shape), regulated);
        assert!(circuit.assign(&witness).is_err());
    }
}
