//! Keys are made for these exact constraints, so any change to them needs a new relation.

use paxpay_circuits::{AuditWitness, Compiled};
use paxpay_protocol::{Bytes, Circuit, MAX_LIST_ENTRIES, Shape, Version};

use crate::fixture::*;

fn describe(name: String, compiled: &Compiled) -> String {
    let (matrices, by_rule) = (&compiled.matrices, compiled.constraints_by_rule());
    let (constraints, inputs) = (matrices.constraints(), matrices.public_inputs());
    let digest = Bytes(matrices.digest());
    format!("{name}: {constraints} constraints, {inputs} inputs, {digest}\n  {by_rule:?}\n")
}

fn assert_pinned(relation: Version, pinned: &str) {
    let mut found = String::new();
    for (regulated, mode) in [(false, "plain"), (true, "regulated")] {
        for circuit in native(relation).circuits(regulated) {
            let compiled = compiled(request_circuit(relation, circuit, regulated));
            found += &describe(format!("{mode} {}", circuit.name()), &compiled);
        }
    }
    for blank in AuditWitness::blanks() {
        found += &describe(
            format!("regulated {}", blank.name()),
            &blank.compile(relation).unwrap(),
        );
    }
    assert!(found == pinned, "the circuits are now:\n{found}");
}

#[test]
fn each_circuit_of_relation_1_is_pinned() {
    assert_pinned(Version::FIRST, include_str!("pinned.txt"));
}

#[test]
fn each_circuit_of_relation_2_is_pinned() {
    assert_pinned(Version::SECOND, include_str!("pinned-2.txt"));
}

#[test]
fn each_circuit_of_relation_3_is_pinned() {
    assert_pinned(Version::THIRD, include_str!("pinned-3.txt"));
}

#[test]
fn a_regulated_standard_transfer_fits_three_quarters_of_two_to_the_sixteenth() {
    const { assert!(MAX_LIST_ENTRIES >= 1_000_000) };
    let circuit = request_circuit(Version::NEWEST, Circuit::Transfer(Shape::Standard), true);
    let matrices = &compiled(circuit).matrices;
    assert!(matrices.constraints() + matrices.public_inputs() < 49_152);
}
