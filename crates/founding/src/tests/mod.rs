//! Joint foundings with a cheat among the parties. Tiny circuits stand in for the real ones.

mod ceremony;
mod change;
mod key_generation;
mod roster;

use std::path::{Path, PathBuf};

use ark_relations::gr1cs::{ConstraintSystem, LinearCombination, Variable};
use paxpay_blindsig::PublicKey;
use paxpay_protocol::digest;
use paxpay_snark::{Matrices, Scalar};
use tempfile::TempDir;

use super::*;
use paxpay_client::{Result, Settings, read_text};

const VALIDATORS: [&str; 4] = ["ash", "birch", "cedar", "dogwood"];

/// `(root + constant)·root = input`, with a constant that depends on the name and the committee.
fn tiny_circuit(_: &Blueprint, name: &str, committee: PublicKey) -> Result<Matrices> {
    let system = ConstraintSystem::new_ref();
    let constant = digest(name, &committee.to_bytes()).to_field();
    let input = system.new_input_variable(|| Ok(Scalar::default())).unwrap();
    let root = system
        .new_witness_variable(|| Ok(Scalar::default()))
        .unwrap();
    let sum = || LinearCombination::from(root) + (constant, Variable::One);
    system
        .enforce_r1cs_constraint(sum, || root.into(), || input.into())
        .unwrap();
    Ok(Matrices::from_system(&system).unwrap())
}

/// Four validators and an issuer, `treasury`, who have accepted a roster in one exchange folder.
struct Table {
    folder: TempDir,
    exchange: Exchange,
    parties: Vec<Founder>,
}

fn card(root: &Path, name: &str, role: Role) -> Card {
    let endpoint = (role == Role::Validator).then(|| format!("{name}.example:7401"));
    let file = Card::generate(&root.join(name), name, role, endpoint.as_deref(), false).unwrap();
    Card::from_text(&read_text(file).unwrap()).unwrap()
}

fn cards(root: &Path) -> Vec<Card> {
    let validators = VALIDATORS
        .iter()
        .map(|name| card(root, name, Role::Validator));
    validators
        .chain([card(root, "treasury", Role::Issuer)])
        .collect()
}

fn draft(folder: PathBuf, cards: Vec<Card>) -> Result<Exchange> {
    draft_with(folder, cards, &Blueprint::default())
}

fn draft_with(folder: PathBuf, cards: Vec<Card>, terms: &Blueprint) -> Result<Exchange> {
    Roster::draft(&folder, cards, terms)?;
    Ok(Exchange {
        compile: tiny_circuit,
        ..Exchange::open(folder, Settings::default())?
    })
}

fn accept(root: &Path, name: &str, exchange: &Exchange) -> Founder {
    Founder::accept(
        &root.join(name),
        exchange.clone(),
        &exchange.roster.fingerprint(),
    )
    .unwrap()
}

impl Table {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let exchange = draft(folder.path().join("exchange"), cards(folder.path())).unwrap();
        Self::around(folder, exchange)
    }

    fn around(folder: TempDir, exchange: Exchange) -> Self {
        let parties = exchange
            .roster
            .parties()
            .iter()
            .map(|card| accept(folder.path(), &card.name, &exchange))
            .collect();
        Self {
            folder,
            exchange,
            parties,
        }
    }

    fn after(rounds: usize) -> Self {
        Self::new().and_rounds(rounds)
    }

    fn and_rounds(self, rounds: usize) -> Self {
        for round in [Founder::deal, Founder::confirm, Founder::test_sign]
            .iter()
            .take(rounds)
        {
            self.parties[..4]
                .iter()
                .for_each(|validator| drop(round(validator).unwrap()));
        }
        self
    }
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, start: &str, cause: &str) {
    let message = outcome.err().expect("it must fail").to_string();
    assert!(
        message.starts_with(start) && message.contains(cause) && !message.contains('\n'),
        "{message}"
    );
}
