//! Criterion benchmarks of single operations: `./x cargo bench --workspace --bench primitives`.
#![allow(missing_docs, clippy::unwrap_used)]

use std::hint::black_box;
use std::sync::Arc;

use ark_bw6_761::G1Projective;
use ark_ec::{PrimeGroup, ScalarMul, VariableBaseMSM};
use ark_ff::UniformRand;
use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use paxpay_blindsig::{Base, BlindedMessage, Scalar, SecretKey};
use paxpay_circuits::Relation;
use paxpay_mimc::Field;
use paxpay_protocol::request::{Circuit, Shape};
use paxpay_protocol::statement::Statement;
use paxpay_snark::{G1Bases, Proof, ProvingKey, Verifier};
use paxpay_testkit::{TransferFactory, dev_keys};
use paxpay_validator::{MemoryStore, Validator};
use rand::thread_rng;

const BATCH: usize = 64;

fn hash(criterion: &mut Criterion) {
    let inputs = [(); 2].map(|()| Field::rand(&mut thread_rng()));
    criterion.bench_function("mimc/compress", |bencher| {
        bencher.iter(|| paxpay_mimc::compress(black_box(inputs[0]), inputs[1]))
    });
}

fn signatures(criterion: &mut Criterion) {
    let rng = &mut thread_rng();
    let (key, base, [message, blinding]) = (
        SecretKey::random(rng),
        Base::hash(b"id"),
        [(); 2].map(|()| Scalar::rand(rng)),
    );
    let (public, blinded) = (
        key.public_key(),
        BlindedMessage::new(&base, &message, &blinding, rng),
    );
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
}

fn msm(criterion: &mut Criterion) {
    let random = || {
        (0..1 << 14)
            .map(|_| Field::rand(&mut thread_rng()))
            .collect::<Vec<_>>()
    };
    let (points, scalars) = (G1Projective::generator().batch_mul(&random()), random());
    let (bases, mut group) = (
        G1Bases::new(&points),
        criterion.benchmark_group("msm of 2^14"),
    );
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("tuned", |bencher| bencher.iter(|| bases.msm(&scalars)));
    group.bench_function("stock", |bencher| {
        bencher.iter(|| G1Projective::msm(&points, &scalars))
    });
}

fn transfers(criterion: &mut Criterion) {
    let founded =
        dev_keys::found_with(&Default::default(), &["standard"], &Default::default()).unwrap();
    let (network, member) = (Arc::new(founded.network), &founded.validators[0]);
    let key = ProvingKey::from_trusted_bytes(
        &std::fs::read(dev_keys::folder().join(network.config().circuits[0].file_name())).unwrap(),
    )
    .unwrap();
    let (factory, relation) = (
        TransferFactory::new(&network),
        Relation::of(&network, Circuit::Transfer(Shape::Standard)),
    );
    let (witness, batch) = (
        factory.witness(&factory.plan(Shape::Standard)).unwrap().1,
        factory.many(BATCH).unwrap(),
    );
    let decode = |submission: &paxpay_protocol::certificate::Submission| {
        let request = &submission.request;
        (
            Proof::from_bytes(&request.proof.0).unwrap(),
            Statement::of(request, &request.body.id(network.id()))
                .unwrap()
                .public_inputs(),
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
    group.bench_function("witness", |bencher| {
        bencher.iter(|| relation.assign(&witness))
    });
    group.bench_function("prove", |bencher| {
        bencher.iter(|| {
            key.prove(
                &relation.assign(&witness).unwrap(),
                &mut thread_rng(),
                &|_| (),
            )
            .unwrap()
        })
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
                .process(&batch, &mut thread_rng())
                .iter()
                .all(Result::is_ok)
        )
    };
    group.bench_function("validator's step", |bencher| {
        bencher.iter_batched_ref(fresh, step, BatchSize::PerIteration)
    });
}

criterion_group!(primitives, hash, signatures, msm, transfers);
criterion_main!(primitives);
