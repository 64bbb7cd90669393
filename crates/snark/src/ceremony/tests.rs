use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::{Field, UniformRand};
use ark_relations::gr1cs::{ConstraintSystem, LinearCombination, Variable};

use super::job::Workload;
use super::link::secret;
use super::*;
use crate::curve::{G1Affine, Group, small_order};
use crate::{Matrices, ProvingKey, Scalar, Trapdoor, Verifier};

const SEEDS: [[u8; 32]; 2] = [[1; 32], [2; 32]];
const CONTEXT: &[u8; 32] = &[9; 32];
const SIZE: usize = 16;

/// Keeps pieces in memory, and fails once it holds `room` of them.
#[derive(Default)]
struct Memory {
    pieces: RefCell<HashMap<String, Vec<u8>>>,
    room: Cell<Option<usize>>,
    saves: Cell<usize>,
}

impl Workspace for Memory {
    fn load(&self, name: &str) -> Option<Vec<u8>> {
        self.pieces.borrow().get(name).cloned()
    }

    fn save(&self, name: &str, piece: &[u8]) -> Result<(), String> {
        if self.room.get() == Some(self.saves.get()) {
            return Err("the disk is full".into());
        }
        self.saves.set(self.saves.get() + 1);
        self.pieces.borrow_mut().insert(name.into(), piece.into());
        Ok(())
    }

    fn progress(&self, fraction: f64) {
        assert!((0.0..=1.0).contains(&fraction));
    }
}

/// Rounds of `x ← (x + constant)·(3x - input)`, and an assignment that satisfies them.
fn circuit(constant: Scalar, rounds: usize) -> (Matrices, Vec<Scalar>) {
    let system = ConstraintSystem::new_ref();
    let input = Scalar::from(7u8);
    let three = Scalar::from(3u8);
    let public = system.new_input_variable(|| Ok(input)).unwrap();
    let (mut assignment, mut variable) = (vec![Scalar::ONE, input], public);
    for round in 1..=rounds {
        let value = (assignment[round] + constant) * (three * assignment[round] - input);
        let next = system.new_witness_variable(|| Ok(value)).unwrap();
        let sum = |terms: [(Scalar, Variable); 2]| {
            move || LinearCombination::zero() + terms[0] + terms[1]
        };
        let a = [(Scalar::ONE, variable), (constant, Variable::One)];
        let b = [(three, variable), (-Scalar::ONE, public)];
        system
            .enforce_r1cs_constraint(sum(a), sum(b), || next.into())
            .unwrap();
        assignment.push(value);
        variable = next;
    }
    (Matrices::from_system(&system).unwrap(), assignment)
}

fn matrices() -> Matrices {
    circuit(Scalar::from(5u8).inverse().unwrap(), 5).0
}

fn contribute(powers: Powers, seed: usize) -> (Powers, Vec<Link>) {
    powers
        .contribute(&SEEDS[seed], CONTEXT, &Memory::default())
        .unwrap()
}

fn first_powers() -> (Powers, Vec<Link>) {
    contribute(Powers::new(SIZE).unwrap(), 0)
}

fn opened() -> (Powers, FixedPoints, DeltaPoints) {
    let powers = first_powers().0;
    let (fixed, opening) = powers.open(&matrices(), &Memory::default()).unwrap();
    (powers, fixed, opening)
}

/// Moves a point to another of the subgroup.
fn alter<G: Group>(point: &mut Affine<G>) {
    *point = (*point + Affine::<G>::generator()).into();
}

fn stray<G: Group>(point: &mut Affine<G>, small: Affine<G>) {
    *point = (*point + small).into();
}

fn changed<T: Clone>(original: &T, change: fn(&mut T)) -> T {
    let mut copy = original.clone();
    change(&mut copy);
    copy
}

#[test]
fn two_contributors_arrive_at_the_key_that_a_dealer_makes_from_the_products_of_their_secrets() {
    for (rounds, size) in [(5, 8), (40, 48), (90, 96)] {
        let (matrices, assignment) = circuit(Scalar::rand(&mut rand::thread_rng()), rounds);
        let matrices = matrices.with_tight_domain();
        assert_eq!(Powers::size_for(&matrices), Ok(size));
        arrive_at_the_dealers_key(matrices, &assignment, size.max(SIZE));
    }
}

fn arrive_at_the_dealers_key(matrices: Matrices, assignment: &[Scalar], size: usize) {
    let (first, first_links) = contribute(Powers::new(size).unwrap(), 0);
    let (powers, links) = contribute(first, 1);
    for (index, (before, link)) in first_links.iter().zip(&links).enumerate() {
        assert_eq!(
            (
                before.check(None, CONTEXT, index),
                link.check(Some(before), CONTEXT, index)
            ),
            (Ok(()), Ok(()))
        );
    }
    let powers = Powers::from_bytes(&powers.to_bytes(), size).unwrap();
    assert_eq!(powers.check(&links), Ok(()));

    let (fixed, opening) = powers.open(&matrices, &Memory::default()).unwrap();
    let fixed = FixedPoints::from_bytes(&fixed.to_bytes(), &matrices).unwrap();
    assert_eq!(powers.check_opening(&matrices, &fixed, &opening), Ok(()));
    let (mut last, mut before) = (opening.clone(), None);
    for seed in &SEEDS {
        let (next, link) = last
            .contribute(seed, CONTEXT, 3, &Memory::default())
            .unwrap();
        last = DeltaPoints::from_bytes(&next.to_bytes(), &matrices).unwrap();
        assert_eq!(
            (
                link.check(before.as_ref(), CONTEXT, 3),
                last.check(&opening, &link)
            ),
            (Ok(()), Ok(()))
        );
        before = Some(Link::from_bytes(&link.to_bytes()).unwrap());
    }

    let key = powers.key(matrices.clone(), fixed, last).unwrap();
    let [tau, alpha, beta, delta] =
        [0, 1, 2, 3].map(|index| *secret(&SEEDS[0], index) * *secret(&SEEDS[1], index));
    let trapdoor = Trapdoor {
        tau,
        alpha,
        beta,
        gamma: Scalar::ONE,
        delta,
    };
    assert!(key == ProvingKey::generate(matrices, &trapdoor, &|_| ()).unwrap());
    let proof = key
        .prove(assignment, &mut rand::thread_rng(), &|_| ())
        .unwrap();
    let verifier = Verifier::new(key.verifying_key()).unwrap();
    assert!(verifier.verify(&proof, &assignment[1..2]) && !verifier.verify(&proof, &[Scalar::ONE]));
}

#[test]
fn a_link_holds_only_in_its_own_context_place_and_order() {
    let (first, before) = first_powers();
    let link = contribute(first, 1).1[0];
    assert_eq!(link.check(Some(&before[0]), CONTEXT, 0), Ok(()));
    for (before, context, index) in [
        (Some(&before[0]), &[0; 32], 0),
        (Some(&before[0]), CONTEXT, 1),
        (None, CONTEXT, 0),
    ] {
        assert_eq!(link.check(before, context, index), Err(Fault::Knowledge));
    }
    let idle = Link::new(&G1Affine::generator(), &Scalar::ONE, CONTEXT, 0);
    assert!(matches!(
        idle.check(None, CONTEXT, 0),
        Err(Fault::Unsafe(_))
    ));
    let zero = Link::new(&G1Affine::generator(), &Scalar::from(0u8), CONTEXT, 0);
    assert_eq!(zero.check(None, CONTEXT, 0), Err(Fault::Knowledge));
    let outside = changed(&before[0], |link| {
        stray(&mut link.after, small_order::in_g1())
    });
    assert_eq!(outside.check(None, CONTEXT, 0), Err(Fault::OutsideSubgroup));
}

#[test]
fn one_wrong_point_in_any_list_of_the_powers_is_found() {
    let (powers, links) = first_powers();
    assert_eq!(powers.check(&links), Ok(()));
    let fault = |change| changed(&powers, change).check(&links).unwrap_err();
    assert_eq!(
        fault(|p| alter(&mut p.tau[2 * SIZE - 2])),
        Fault::Inconsistent("powers of tau")
    );
    assert_eq!(
        fault(|p| alter(&mut p.alpha[5])),
        Fault::Inconsistent("powers with alpha")
    );
    assert_eq!(
        fault(|p| p.beta[SIZE - 1] = Affine::zero()),
        Fault::Inconsistent("powers with beta")
    );
    assert_eq!(
        fault(|p| alter(&mut p.tau_in_g2[SIZE - 1])),
        Fault::Inconsistent("powers of tau in G2")
    );
    assert_eq!(
        fault(|p| alter(&mut p.beta_in_g2)),
        Fault::Inconsistent("first powers")
    );
    assert_eq!(
        fault(|p| stray(&mut p.alpha[3], small_order::in_g1())),
        Fault::OutsideSubgroup
    );
    assert_eq!(
        fault(|p| stray(&mut p.tau_in_g2[3], small_order::in_g2())),
        Fault::OutsideSubgroup
    );
    // Good powers, of secrets that discard the earlier contribution.
    assert_eq!(
        fault(|p| *p = contribute(Powers::new(SIZE).unwrap(), 1).0),
        Fault::Inconsistent("first powers")
    );
}

#[test]
fn one_wrong_point_in_any_list_of_a_circuit_is_found() {
    let ((powers, fixed, opening), matrices) = (opened(), matrices());
    assert_eq!(powers.check_opening(&matrices, &fixed, &opening), Ok(()));
    let fault = |change| {
        let (fixed, opening) = changed(&(fixed.clone(), opening.clone()), change);
        powers
            .check_opening(&matrices, &fixed, &opening)
            .unwrap_err()
    };
    assert_eq!(
        fault(|(fixed, _)| alter(&mut fixed.inputs[1])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(fixed, _)| alter(&mut fixed.a[6])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(fixed, _)| alter(&mut fixed.b_in_g1[0])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(fixed, _)| alter(&mut fixed.b[2])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(_, opening)| alter(&mut opening.divided[0])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(_, opening)| alter(&mut opening.divided[11])),
        Fault::OtherCircuit
    );
    assert_eq!(
        fault(|(fixed, _)| stray(&mut fixed.b[2], small_order::in_g2())),
        Fault::OutsideSubgroup
    );
    assert_eq!(
        powers.check_opening(&circuit(Scalar::ONE, 5).0, &fixed, &opening),
        Err(Fault::OtherCircuit)
    );

    let (deltas, link) = opening
        .clone()
        .contribute(&SEEDS[1], CONTEXT, 0, &Memory::default())
        .unwrap();
    assert_eq!(deltas.check(&opening, &link), Ok(()));
    let fault = |change| changed(&deltas, change).check(&opening, &link).unwrap_err();
    assert_eq!(
        fault(|d| alter(&mut d.divided[11])),
        Fault::Inconsistent("points over delta")
    );
    assert_eq!(
        fault(|d| alter(&mut d.delta)),
        Fault::Inconsistent("deltas")
    );
    assert_eq!(
        fault(|d| alter(&mut d.delta_in_g2)),
        Fault::Inconsistent("deltas")
    );
    assert_eq!(
        fault(|d| stray(&mut d.divided[0], small_order::in_g1())),
        Fault::OutsideSubgroup
    );
}

#[test]
fn keys_with_no_contribution_to_either_phase_are_refused() {
    let (powers, fixed, opening) = opened();
    assert_eq!(
        powers.key(matrices(), fixed, opening).err(),
        Some(Fault::Unsafe("gamma equals delta"))
    );
    let untouched = Powers::new(SIZE).unwrap();
    let (fixed, opening) = untouched.open(&matrices(), &Memory::default()).unwrap();
    let last = opening
        .contribute(&SEEDS[0], CONTEXT, 0, &Memory::default())
        .unwrap()
        .0;
    let refusal = Fault::Unsafe("nobody has contributed to the powers");
    assert_eq!(untouched.key(matrices(), fixed, last).err(), Some(refusal));
}

#[test]
fn files_of_another_length_version_or_curve_are_refused() {
    let file = Powers::new(2).unwrap().to_bytes();
    let fault = |change| Powers::from_bytes(&changed(&file, change), 2).err();
    assert_eq!(fault(|_| ()), None);
    assert_eq!(fault(|file| file.push(0)), Some(Fault::Format));
    assert_eq!(fault(|file| file[14] = b'2'), Some(Fault::Format));
    assert_eq!(fault(|file| file[500] ^= 1), Some(Fault::OffCurve));
    assert_eq!(
        Powers::from_bytes(&file, usize::MAX).err(),
        Some(Fault::TooLarge)
    );
    assert_eq!(
        Powers::new(4)
            .unwrap()
            .open(&matrices(), &Memory::default())
            .err(),
        Some(Fault::TooLarge)
    );
}

#[test]
fn an_interrupted_job_makes_only_the_missing_pieces() {
    let (powers, fixed, opening) = opened();
    let memory = Memory {
        room: Some(3).into(),
        ..Memory::default()
    };
    assert_eq!(
        powers.open(&matrices(), &memory).err(),
        Some(Fault::Workspace("the disk is full".into()))
    );
    memory.room.set(None);
    assert!(powers.open(&matrices(), &memory).unwrap() == (fixed, opening));
    assert_eq!(memory.saves.get(), memory.pieces.borrow().len());
}

#[test]
fn factors_run_on_from_one_piece_to_the_next() {
    let (mut points, step) = (vec![G1Affine::zero(); job::PIECE + 2], Scalar::from(3u8));
    points[job::PIECE + 1] = G1Affine::generator();
    Workload::new(&Memory::default(), points.len())
        .scale("powers", &mut points, &step, &step)
        .unwrap();
    assert_eq!(
        points[job::PIECE + 1],
        G1Affine::generator() * step.pow([job::PIECE as u64 + 2])
    );
}
