//! Criterion benchmarks of single operations: `./x bench-parts`.
#![allow(missing_docs, clippy::unwrap_used)]

use std::hint::black_box;
use std::sync::Arc;

use ark_bw6_761::G1Projective;
use ark_ec::{PrimeGroup, ScalarMul, VariableBaseMSM};
use ark_ff::UniformRand;
use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use paxpay_blindsig::{Base, BlindedMessage, Scalar, SecretKey};
use paxpay_circuits::RequestCircuit;
use paxpay_field::{Fq377, Fq761, Pack, with_best_pack};
use paxpay_mimc::Field;
use paxpay_protocol::{Circuit, ProofStatement, Shape, Submission, Version};
use paxpay_sdk::founding::Blueprint;
use paxpay_snark::{G1Bases, Proof, ProvingKey, Verifier, shared};
use paxpay_testkit::{Factory, dev_keys};
use paxpay_validator::{MemoryStore, Validator};
use rand::thread_rng;

const BATCH: usize = 64;

fn arithmetic<P: Pack>(criterion: &mut Criterion, name: &str) {
    let [a, b] = [(); 2].map(|()| P::from_fn(|_| UniformRand::rand(&mut thread_rng())));
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(P::WIDTH as u64));
    group.bench_function("multiply", |bencher| {
        bencher.iter(|| black_box(&a).times(&b))
    });
    group.bench_function("square", |bencher| bencher.iter(|| black_box(&a).squared()));
    group.bench_function("subtract", |bencher| {
        bencher.iter(|| black_box(&a).minus(&b))
    });
}

fn fields(criterion: &mut Criterion) {
    arithmetic::<ark_bw6_761::Fq>(criterion, "761 bits, stock");
    arithmetic::<Fq761>(criterion, "761 bits, single");
    with_best_pack!(P: Fq761, BATCH => arithmetic::<P>(criterion, "761 bits, best pack"));
    arithmetic::<Fq377>(criterion, "377 bits, stock");
    with_best_pack!(P: Fq377, BATCH => arithmetic::<P>(criterion, "377 bits, best pack"));
}

fn hash(criterion: &mut Criterion) {
    let inputs = [(); 2].map(|()| Field::rand(&mut thread_rng()));
    criterion.bench_function("mimc/compress", |bencher| {
        bencher.iter(|| paxpay_mimc::compress(black_box(inputs[0]), inputs[1]))
    });
    criterion.bench_function("poseidon/hash", |bencher| {
        bencher.iter(|| paxpay_protocol::poseidon::Domain::ListNode.hash(black_box(&inputs)))
    });
}

fn signatures(criterion: &mut Criterion) {
    let rng = &mut thread_rng();
    let (key, base, [message, blinding]) = (
        SecretKey::random(rng),
        Base::hash(b"id"),
        [(); 2].map(|()| Scalar::rand(rng)),
    );
    let public = key.public_key();
    let blinded = BlindedMessage::new(&base, &message, &blinding, rng);
    let signature = key
        .sign(&base, &blinded, rng)
        .unblind(&public, &base, &blinding, rng);
    let mut group = criterion.benchmark_group("blindsig");
    group.bench_function("hash to G1", |bencher| {
        bencher.iter(|| Base::hash(&rand::random::<[u8; 32]>()))
    });
    group.bench_function("blind", |bencher| {
        bencher.iter(|| BlindedMessage::new(&base, &message, &blinding, rng))
    });
    group.bench_function("sign", |bencher| {
        bencher.iter(|| key.sign(&base, &blinded, rng))
    });
    group.bench_function("verify", |bencher| {
        bencher.iter(|| assert!(public.verify(&message, &signature)))
    });
    group.throughput(Throughput::Elements(BATCH as u64));
    group.bench_function("hash a batch to G1", |bencher| {
        let inputs: Vec<[u8; 32]> = (0..BATCH).map(|_| rand::random()).collect();
        let inputs: Vec<_> = inputs.iter().map(|input| &input[..]).collect();
        bencher.iter(|| Base::hash_each(&inputs))
    });
    group.bench_function("sign a batch", |bencher| {
        bencher.iter(|| key.sign_each(&[(base, blinded); BATCH], rng))
    });
}

fn msm(criterion: &mut Criterion) {
    let random = || {
        (0..1 << 14)
            .map(|_| Field::rand(&mut thread_rng()))
            .collect::<Vec<_>>()
    };
    let (points, scalars) = (G1Projective::generator().batch_mul(&random()), random());
    let bases = G1Bases::new(&points);
    let mut group = criterion.benchmark_group("msm of 2^14");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("tuned", |bencher| bencher.iter(|| bases.msm(&scalars)));
    group.bench_function("stock", |bencher| {
        bencher.iter(|| G1Projective::msm(&points, &scalars))
    });
}

fn witnesses(criterion: &mut Criterion) {
    let blueprint = Blueprint::newest();
    let founded = dev_keys::found_with(&blueprint, &["standard"], &Default::default()).unwrap();
    let mut group = criterion.benchmark_group("witness");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    let relation = Version::new(blueprint.relation).unwrap();
    let factory = Factory::new(&founded.network, relation);
    for shape in [Shape::Standard, Shape::Wide, Shape::Sweep] {
        let circuit = RequestCircuit::of(&founded.network, relation, Circuit::Transfer(shape));
        let witness = factory.witness(&factory.plan(shape)).unwrap().1;
        group.bench_function(circuit.circuit.name(), |bencher| {
            bencher.iter(|| circuit.assign(&witness).unwrap())
        });
    }
}

fn transfers(criterion: &mut Criterion) {
    let blueprint = Blueprint::newest();
    let founded = dev_keys::found_with(&blueprint, &["standard"], &Default::default()).unwrap();
    let (network, member) = (Arc::new(founded.network), &founded.validators[0]);
    let key = ProvingKey::from_trusted_bytes(
        &std::fs::read(dev_keys::folder().join(network.config().circuits[0].file_name())).unwrap(),
    )
    .unwrap();
    let relation = Version::new(blueprint.relation).unwrap();
    let factory = Factory::new(&network, relation);
    let circuit = RequestCircuit::of(&network, relation, Circuit::Transfer(Shape::Standard));
    let witness = factory.witness(&factory.plan(Shape::Standard)).unwrap().1;
    let assignment = circuit.assign(&witness).unwrap();
    let batch = factory.many(BATCH).unwrap();
    let decode = |Submission { request, .. }: &Submission| {
        let statement = ProofStatement::of(request, &request.body.id(network.id())).unwrap();
        (
            Proof::from_bytes(&request.proof.0).unwrap(),
            network
                .relation(relation)
                .unwrap()
                .public_inputs(&statement),
        )
    };
    let (decoded, verifier): (Vec<_>, _) = (
        batch.iter().map(decode).collect(),
        Verifier::new(key.verifying_key()).unwrap(),
    );
    let claims: Vec<_> = decoded
        .iter()
        .map(|(proof, inputs)| (proof, &inputs[..]))
        .collect();

    let mut group = criterion.benchmark_group("regulated standard transfer");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("prove", |bencher| {
        bencher.iter(|| key.prove(&assignment, &mut thread_rng(), &|_| ()).unwrap())
    });
    group.bench_function("quotient and shares for two helpers", |bencher| {
        bencher.iter(|| shared::split(key.matrices(), &assignment, 2, &mut thread_rng()).unwrap())
    });
    group.bench_function("verify", |bencher| {
        bencher.iter(|| assert!(verifier.verify(claims[0].0, claims[0].1)))
    });
    group.throughput(Throughput::Elements(BATCH as u64));
    group.bench_function("verify a batch", |bencher| {
        bencher.iter(|| {
            assert!(
                !verifier
                    .verify_batch(&claims, &mut thread_rng())
                    .contains(&false)
            )
        })
    });
    let fresh = || {
        let store = Arc::new(MemoryStore::default());
        Validator::initialise(&network, member, &*store, 1).unwrap();
        Validator::open(network.clone(), member, store).unwrap()
    };
    let step = |validator: &mut Validator| {
        assert!(
            validator
                .answer(&batch, &mut thread_rng())
                .iter()
                .all(Result::is_ok)
        )
    };
    group.bench_function("validator's step", |bencher| {
        bencher.iter_batched_ref(fresh, step, BatchSize::PerIteration)
    });
}

criterion_group!(
    primitives, fields, hash, signatures, msm, witnesses, transfers
);
criterion_main!(primitives);
