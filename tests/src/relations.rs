//! A relation that this release lacks, served beside the first by one validator.

use std::collections::BTreeSet;
use std::sync::Arc;

use ark_relations::gr1cs::{ConstraintSystem, LinearCombination};
use paxpay_blindsig::{BlindSignature, PublicKey, Scalar};
use paxpay_protocol::{
    Bytes, CheckedNetwork, Circuit, CircuitKeys, Cursor, Draft, Field, FirstRelation, NetworkFile,
    ProofStatement, Refusal, Relation, Rho, Rule, Serial, Shape, Submission, TransferPlan,
    ValidatorKey, Version, Witness,
};
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::Settings;
use paxpay_server::{Listener, Server};
use paxpay_snark::{Matrices, ProvingKey, Trapdoor};
use paxpay_testkit::{Factory, dev_keys};
use paxpay_validator::{Failure, MemoryStore, Validator};
use tokio::net::TcpListener;

use crate::running::blueprint;

/// A relation whose only public input is the square of `cm`. Its circuit shows that the prover
/// knows a square root, which protects nothing. Its plans are longer too, so its requests have
/// another form.
struct Toy;

impl Relation for Toy {
    fn version(&self) -> Version {
        Version::new(9).unwrap()
    }

    fn circuits(&self, _regulated: bool) -> Vec<Circuit> {
        vec![Circuit::Transfer(Shape::Standard)]
    }

    fn plan_bytes(&self, shape: Shape) -> usize {
        FirstRelation.plan_bytes(shape) + 64
    }

    fn rhos(&self, circuit: Circuit, seed: Field, serials: &[Serial], count: usize) -> Vec<Rho> {
        FirstRelation.rhos(circuit, seed, serials, count)
    }

    fn commitment(
        &self,
        circuit: Circuit,
        salt: Field,
        messages: &[Scalar],
        blindings: &[Scalar],
    ) -> Field {
        FirstRelation.commitment(circuit, salt, messages, blindings)
    }

    fn public_inputs(&self, statement: &ProofStatement) -> Vec<Field> {
        vec![statement.commitment * statement.commitment]
    }

    fn output_digests(&self, witness: &Witness) -> Vec<Field> {
        FirstRelation.output_digests(witness)
    }

    fn broken_rules(&self, _: &Witness, _: &PublicKey) -> BTreeSet<Rule> {
        BTreeSet::new()
    }
}

fn toy_key() -> ProvingKey {
    let system = ConstraintSystem::<Field>::new_ref();
    let square = system.new_input_variable(|| Ok(0.into())).unwrap();
    let root = system.new_witness_variable(|| Ok(0.into())).unwrap();
    let term = |variable| move || LinearCombination::from(variable);
    system
        .enforce_r1cs_constraint(term(root), term(root), term(square))
        .unwrap();
    let trapdoor = Trapdoor::random(&mut rand::thread_rng());
    ProvingKey::generate(Matrices::from_system(&system).unwrap(), &trapdoor, &|_| ()).unwrap()
}

/// A committee of one, whose network file has the `standard` circuit of both relations.
struct Rig {
    network: CheckedNetwork,
    key: ValidatorKey,
    toy_key: ProvingKey,
}

impl Rig {
    fn new() -> Self {
        let founded = dev_keys::found_with(
            &blueprint(true, 1).for_relation(1),
            &["standard"],
            &Settings::default(),
        )
        .unwrap();
        let (toy_key, mut config) = (toy_key(), founded.network.config().clone());
        config.circuits.push(CircuitKeys {
            version: 2,
            relation: 9,
            verifying_key: toy_key.verifying_key().to_bytes(),
            ..config.circuits[0].clone()
        });
        let file = NetworkFile::signed(
            founded.network.genesis().clone(),
            config,
            &founded.validators,
        );
        Self {
            network: CheckedNetwork::new(file).unwrap(),
            key: founded.validators[0].clone(),
            toy_key,
        }
    }

    fn network_with(&self, relations: &[&'static dyn Relation]) -> CheckedNetwork {
        let network = CheckedNetwork::parse(self.network.text()).unwrap();
        relations.iter().fold(network, |network, relation| {
            network.with_relation(*relation).unwrap()
        })
    }

    fn validator(&self, relations: &[&'static dyn Relation]) -> Validator {
        let network = self.network_with(relations);
        let store = Arc::new(MemoryStore::default());
        Validator::initialise(&network, &self.key, &*store, 1).unwrap();
        Validator::open(Arc::new(network), &self.key, store).unwrap()
    }

    /// Two transfers of the same fresh coins: one under relation 1, and one under the toy.
    fn rivals(&self) -> (Submission, Submission, Draft) {
        let factory = Factory::newest(&self.network);
        let plan = factory.plan(Shape::Standard);
        let first = factory.submission(&plan).unwrap().1;

        let plan = TransferPlan {
            relation: Toy.version(),
            ..plan
        };
        let (serials, key) = (plan.serials(&factory.key), factory.key.viewing_key());
        let draft = plan.draft(&Toy, serials, &key, self.network.id()).unwrap();
        let opened = TransferPlan::open(&draft.body, &key.self_note_key(), self.network.id());
        assert_eq!(opened.unwrap().relation, Toy.version());

        let root = draft.body.commitment.0;
        let proof = self.toy_key.prove(
            &[1.into(), root * root, root],
            &mut rand::thread_rng(),
            &|_| (),
        );
        let request = draft.request((Bytes(proof.unwrap().to_bytes()), 2), first.request.policy);
        (
            first,
            Submission {
                request,
                certificate: None,
            },
            draft,
        )
    }
}

fn refusal_of(validator: &Validator, submission: Submission) -> Refusal {
    match validator
        .answer(&[submission], &mut rand::thread_rng())
        .remove(0)
    {
        Err(Failure::Refused(refusal)) => refusal,
        other => panic!("no refusal, but {other:?}"),
    }
}

#[test]
fn one_validator_serves_both_relations_in_one_batch_and_a_coin_is_spent_once_across_them() {
    let rig = Rig::new();
    let validator = rig.validator(&[&Toy]);
    let ((first, its_rival, _), (toys_rival, toy, draft)) = (rig.rivals(), rig.rivals());
    let answers = validator.answer(&[first.clone(), toy], &mut rand::thread_rng());
    let answers: Vec<_> = answers.into_iter().map(Result::unwrap).collect();

    let share = BlindSignature::from_bytes(&answers[1].shares[0].0);
    let opening = &draft.openings[0];
    assert!(
        rig.network
            .committee()
            .verify_blind(&opening.base, &opening.blinded, &share.unwrap())
    );
    assert!(rig.network.is_receipt(0, &draft.id, &answers[1].receipt));
    let holder = first.request.body.id(rig.network.id());
    assert_eq!(
        refusal_of(&validator, its_rival),
        Refusal::Locked { holder }
    );
    assert_eq!(
        refusal_of(&validator, toys_rival),
        Refusal::Locked { holder: draft.id }
    );

    let log = validator.log_page(Cursor::default()).unwrap().entries;
    let relations: Vec<_> = log
        .iter()
        .map(|entry| entry.submission.request.body.relation)
        .collect();
    assert_eq!(relations, [Version::FIRST, Toy.version()]);
}

#[test]
fn a_request_is_held_to_the_form_keys_and_inputs_of_the_relation_that_it_names() {
    let rig = Rig::new();
    let (validator, (first, toy, _)) = (rig.validator(&[&Toy]), rig.rivals());
    let cause_after = |submission: &Submission, edit: &dyn Fn(&mut paxpay_protocol::Request)| {
        let mut edited = submission.clone();
        edit(&mut edited.request);
        refusal_of(&validator, edited).to_string()
    };
    assert!(
        cause_after(&first, &|request| request.circuit_version = 2).contains("is for relation 9")
    );
    assert!(
        cause_after(&toy, &|request| request.circuit_version = 1).contains("is for relation 1")
    );
    assert!(
        cause_after(&first, &|request| request.body.relation = Toy.version()).contains("self note")
    );
    assert!(
        cause_after(&toy, &|request| request.proof = first.request.proof).contains("not valid")
    );
    assert_eq!(validator.log_end().unwrap().position, 0);

    assert!(
        refusal_of(&rig.validator(&[]), toy)
            .to_string()
            .contains("needs a newer release")
    );
}

#[test]
fn new_requests_take_the_newest_relation_that_is_known_and_has_keys() {
    let rig = Rig::new();
    let newest = |network: &CheckedNetwork| network.relations_for("standard").unwrap()[0].version();
    assert_eq!(newest(&rig.network), Version::FIRST);
    let network = rig.network_with(&[&Toy]);
    assert_eq!(newest(&network), Toy.version());

    let mut config = network.config().clone();
    (config.version, config.circuits[0].retired) = (2, true);
    let later = NetworkFile::signed(
        network.genesis().clone(),
        config,
        std::slice::from_ref(&rig.key),
    );
    let successor = |network: &CheckedNetwork| {
        network
            .successor(&later.to_text().unwrap())
            .unwrap()
            .unwrap()
    };
    assert_eq!(newest(&successor(&network)), Toy.version());
    let too_new = successor(&rig.network).relations_for("standard").err();
    assert!(matches!(
        too_new,
        Some(paxpay_protocol::Error::UnknownVersion { version: 9, .. })
    ));
    assert!(network.with_relation(&FirstRelation).is_err());
}

#[tokio::test]
async fn grpc_carries_a_relation_that_it_does_not_know() {
    let rig = Rig::new();
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = socket.local_addr().unwrap().to_string();
    let server = Server::start(Arc::new(rig.validator(&[&Toy])), 1, None).unwrap();
    let listener = Listener {
        socket,
        tls: None,
        max_connections: 16,
    };
    tokio::spawn(server.serve(listener, std::future::pending()));

    let (client, (_, toy, _)) = (
        GrpcClient::at(&endpoint, &[], rig.network.id(), None).unwrap(),
        rig.rivals(),
    );
    client.submit(toy.clone()).await.unwrap();
    assert_eq!(
        client.read_log(Cursor::default()).await.unwrap().entries[0].submission,
        toy
    );
}
