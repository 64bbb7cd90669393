//! Properties of every circuit: honest witnesses pass, no variable is free, and the twins agree.

use ark_ff::UniformRand;
use paxpay_circuits::{AuditWitness, Compiled};
use paxpay_protocol::attestation::Admission;
use paxpay_protocol::authority::{IssuerKey, RegulatorKey};
use paxpay_protocol::draft::Draft;
use paxpay_protocol::plan::Destination;
use paxpay_protocol::relation::{Rule, Witness};
use paxpay_protocol::request::{Circuit, Shape};
use paxpay_protocol::statement::Terms;
use paxpay_protocol::{Bytes, Field, Secret};
use rand::Rng;

use crate::fixture::*;

fn mint() -> Witness {
    Draft::mint(
        &IssuerKey(Secret([4; 32]).into()),
        bob().viewing_key().payee(),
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
    };
    let attestation = admission.sign(&RegulatorKey(Secret([5; 32]).into()), &NETWORK);
    let mut witness = Draft::registration(&attestation, &alice().viewing_key(), &NETWORK)
        .unwrap()
        .witness(None);
    witness.secrets.ask = *alice().ask();
    witness
}

#[test]
fn honest_transfers_of_every_fill_pass() {
    for regulated in [false, true] {
        let fills: [(&[u64], &[u64]); 4] = [
            (&[70], &[70]),
            (&[70, 30], &[60]),
            (&[70, 30], &[]),
            (&[u64::MAX, 1], &[u64::MAX]),
        ];
        for (inputs, payments) in fills {
            assert_breaks(
                &Case::new(Shape::Standard, regulated, inputs, payments).witness(),
                &[],
            );
        }
        let mut redemption = Case::new(Shape::Wide, regulated, &[70, 30, 5], &[60, 1]);
        redemption.plan.payments[0].to = Destination::Issuer(bob().viewing_key().payee().note_key);
        assert_breaks(&redemption.witness(), &[]);
    }
    assert_breaks(&Case::new(Shape::Standard, true, &[], &[]).witness(), &[]);
}

#[test]
fn changing_any_one_variable_breaks_a_constraint() {
    let transfers = [
        (Shape::Standard, false),
        (Shape::Standard, true),
        (Shape::Wide, false),
        (Shape::Wide, true),
    ]
    .map(|(shape, regulated)| {
        Case::new(
            shape,
            regulated,
            &vec![50; shape.inputs()],
            &vec![5; shape.recipients()],
        )
        .witness()
    });
    for witness in transfers.into_iter().chain([mint(), registration()]) {
        let (circuit, regulated) = (
            witness.statement.circuit(),
            witness.secrets.compliance.is_some(),
        );
        let assignment = relation(circuit, regulated).assign(&witness).unwrap();
        assert_breaks(&witness, &[]);
        for change in [Field::from(1), Field::from(-1), Field::rand(&mut rng(1))] {
            assert_eq!(
                compiled(circuit, regulated)
                    .matrices
                    .free_variables(&assignment, change)
                    .unwrap(),
                [0; 0],
                "{circuit:?}"
            );
        }
    }
}

#[test]
fn the_twins_agree_on_randomly_corrupted_witnesses() {
    let (rng, honest) = (&mut rng(2), Case::standard().witness());
    for target in 0..34 {
        let error = if rng.r#gen() {
            Field::from(rng.gen_range(1..3))
        } else {
            Field::rand(rng)
        };
        let corrupt = |witness: &mut Witness| {
            let secrets = &mut witness.secrets;
            let ([first, second], account) = (
                secrets.inputs.get_disjoint_mut([0, 1]).unwrap(),
                secrets.compliance.as_mut().unwrap(),
            );
            let ([sender, recipient], payment) = (
                account.paths.get_disjoint_mut([0, 1]).unwrap(),
                &mut secrets.payments[0],
            );
            let fields = [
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
                &mut sender.leaf,
                &mut recipient.siblings[3],
            ];
            *fields.into_iter().nth(target / 2).unwrap() += error;
        };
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
    let mut witness = registration();
    let Terms::Register(admission) = &mut witness.statement.terms else {
        unreachable!()
    };
    admission.tier = 3;
    assert_breaks(&witness, &[Rule::Commitment, Rule::Blinding]);
}

#[test]
fn a_witness_of_other_dimensions_is_refused() {
    assert!(
        relation(Circuit::Transfer(Shape::Wide), true)
            .assign(&Case::standard().witness())
            .is_err()
    );
    assert!(
        relation(Circuit::Transfer(Shape::Standard), false)
            .assign(&Case::standard().witness())
            .is_err()
    );
}

/// Keys are made for these exact constraints: a change needs a new `Circuit::VERSION`.
#[test]
fn each_circuit_is_pinned() {
    let describe = |name: String, compiled: &Compiled| {
        let (matrices, by_rule) = (&compiled.matrices, compiled.constraints_by_rule());
        let (constraints, inputs, digest) = (
            matrices.constraints(),
            matrices.public_inputs(),
            Bytes(matrices.digest()),
        );
        format!("{name}: {constraints} constraints, {inputs} inputs, {digest}\n  {by_rule:?}\n")
    };
    let mut found = String::new();
    for (regulated, mode) in [(false, "plain"), (true, "regulated")] {
        for circuit in Circuit::all(regulated) {
            found += &describe(
                format!("{mode} {}", circuit.name()),
                &compiled(circuit, regulated),
            );
        }
    }
    for blank in AuditWitness::blanks() {
        found += &describe(
            format!("regulated {}", blank.name()),
            &blank.compile().unwrap(),
        );
    }
    assert!(
        found == include_str!("pinned.txt"),
        "the circuits are now:\n{found}"
    );
}
