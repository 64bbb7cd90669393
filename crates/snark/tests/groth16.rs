//! Our keys, prover and verifier against ark-groth16's, and against forgers.
#![allow(clippy::unwrap_used)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ark_bw6_761::{BW6_761, Fq, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field, PrimeField, UniformRand};
use ark_groth16::{Groth16, prepare_verifying_key};
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystem, ConstraintSystemRef, LinearCombination, SynthesisError,
};
use paxpay_snark::head_start::HeadStart;
use paxpay_snark::shared::{Part, Share};
use paxpay_snark::{
    Error, Matrices, Proof, ProvingKey, Scalar, Trapdoor, Verifier, VerifyingKey, shared,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Stock = Groth16<BW6_761>;
type StockProof = ark_groth16::Proof<BW6_761>;

/// `x → x·(3x + key)`, forty times. The key and the result are public.
#[derive(Clone, Copy)]
struct Chain {
    start: Scalar,
    key: Scalar,
}

impl Chain {
    fn values(self) -> Vec<Scalar> {
        std::iter::successors(Some(self.start), |x| {
            Some(*x * (*x * Scalar::from(3u8) + self.key))
        })
        .take(41)
        .collect()
    }

    fn inputs(self) -> Vec<Scalar> {
        vec![self.key, self.values()[40]]
    }

    fn assignment(self) -> Vec<Scalar> {
        [&[Scalar::ONE], &self.inputs()[..], &self.values()[..40]].concat()
    }
}

impl ConstraintSynthesizer<Scalar> for Chain {
    fn generate_constraints(
        self,
        system: ConstraintSystemRef<Scalar>,
    ) -> Result<(), SynthesisError> {
        let values = self.values();
        let key = system.new_input_variable(|| Ok(self.key))?;
        let end = system.new_input_variable(|| Ok(values[40]))?;
        let mut chain: Vec<_> = values[..40]
            .iter()
            .map(|x| system.new_witness_variable(|| Ok(*x)).unwrap())
            .collect();
        chain.push(end);
        for pair in chain.windows(2) {
            let factor = LinearCombination::from(key) + (Scalar::from(3u8), pair[0]);
            system.enforce_r1cs_constraint(|| pair[0].into(), || factor, || pair[1].into())?;
        }
        Ok(())
    }
}

struct Fixture {
    key: ProvingKey,
    verifier: Verifier,
    rng: ChaCha8Rng,
}

impl Fixture {
    fn new() -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let system = ConstraintSystem::new_ref();
        Chain {
            start: Scalar::ONE,
            key: Scalar::ONE,
        }
        .generate_constraints(system.clone())
        .unwrap();
        let key = ProvingKey::generate(
            Matrices::from_system(&system).unwrap(),
            &Trapdoor::random(&mut rng),
            &|_| (),
        )
        .unwrap();
        Self {
            verifier: Verifier::new(key.verifying_key()).unwrap(),
            key,
            rng,
        }
    }

    fn chain(&mut self) -> Chain {
        Chain {
            start: Scalar::rand(&mut self.rng),
            key: Scalar::rand(&mut self.rng),
        }
    }

    fn proved(&mut self) -> (Proof, Vec<Scalar>) {
        let chain = self.chain();
        (
            self.key
                .prove(&chain.assignment(), &mut self.rng, &|_| ())
                .unwrap(),
            chain.inputs(),
        )
    }

    fn verdicts(&mut self, batch: &[(Proof, Vec<Scalar>)]) -> Vec<bool> {
        let batch: Vec<_> = batch
            .iter()
            .map(|(proof, inputs)| (proof, &inputs[..]))
            .collect();
        self.verifier.verify_batch(&batch, &mut self.rng)
    }
}

fn altered(proof: &Proof, change: impl FnOnce(&mut StockProof)) -> Proof {
    let mut proof = proof.to_ark();
    change(&mut proof);
    Proof::from_ark(&proof).unwrap()
}

#[test]
fn stock_and_tuned_accept_each_others_proofs_under_each_others_keys() {
    let mut fixture = Fixture::new();
    let (chain, rng) = (fixture.chain(), &mut ChaCha8Rng::seed_from_u64(2));
    let stock_key = Stock::generate_random_parameters_with_reduction(chain, rng).unwrap();
    for key in [
        &fixture.key,
        &ProvingKey::from_ark(fixture.key.matrices().clone(), &stock_key).unwrap(),
    ] {
        let ours = key.prove(&chain.assignment(), rng, &|_| ()).unwrap();
        let theirs = Stock::create_random_proof_with_reduction(chain, &key.to_ark(), rng).unwrap();
        let prepared = prepare_verifying_key(&key.verifying_key().to_ark());
        assert!(Stock::verify_proof(&prepared, &ours.to_ark(), &chain.inputs()).unwrap());
        let verifier = Verifier::new(key.verifying_key()).unwrap();
        assert!(verifier.verify(&Proof::from_ark(&theirs).unwrap(), &chain.inputs()));
        assert!(!verifier.verify(&Proof::from_ark(&theirs).unwrap(), &[chain.key, chain.key]));
    }
}

#[test]
fn two_proofs_of_one_witness_share_no_point() {
    let mut fixture = Fixture::new();
    let assignment = fixture.chain().assignment();
    let [one, two] = [(); 2].map(|()| {
        fixture
            .key
            .prove(&assignment, &mut fixture.rng, &|_| ())
            .unwrap()
            .to_ark()
    });
    assert!(one.a != two.a && one.b != two.b && one.c != two.c);
}

#[test]
fn a_wrong_assignment_or_number_of_inputs_is_refused() {
    let mut fixture = Fixture::new();
    let mut assignment = fixture.chain().assignment();
    assert!(
        fixture
            .key
            .matrices()
            .free_variables(&assignment, Scalar::ONE)
            .unwrap()
            .is_empty()
    );
    assignment[10] += Scalar::ONE;
    assert_eq!(
        fixture.key.prove(&assignment, &mut fixture.rng, &|_| ()),
        Err(Error::Unsatisfied(6))
    );
    assert_eq!(
        fixture
            .key
            .matrices()
            .broken_constraints(&assignment)
            .unwrap(),
        [6, 7]
    );
    assert!(
        fixture
            .key
            .prove(&assignment[1..], &mut fixture.rng, &|_| ())
            .is_err()
    );
    let (proof, inputs) = fixture.proved();
    assert!(
        !fixture
            .verifier
            .verify(&proof, &[&inputs[..], &[Scalar::from(0u8)]].concat())
    );
    assert!(!fixture.verifier.verify(&proof, &inputs[..1]));
}

#[test]
fn a_batch_isolates_its_bad_proofs_however_many_there_are() {
    let mut fixture = Fixture::new();
    let good: Vec<_> = (0..20).map(|_| fixture.proved()).collect();
    // This is more than one batch, and enough for groups and their halves to fill the lanes.
    let good: Vec<_> = good.into_iter().cycle().take(135).collect();
    for bad_share in [0.0, 0.1, 0.1, 0.5, 1.0, 1.0, 0.1, 0.0] {
        let expected: Vec<bool> = good
            .iter()
            .map(|_| !fixture.rng.gen_bool(bad_share))
            .collect();
        let mut batch = good.clone();
        for ((_, inputs), _) in batch
            .iter_mut()
            .zip(&expected)
            .filter(|(_, valid)| !**valid)
        {
            inputs[0] += Scalar::ONE;
        }
        assert_eq!(fixture.verdicts(&batch), expected);
    }
    assert!(fixture.verdicts(&[]).is_empty());
}

#[test]
fn a_bad_proof_in_any_lane_of_a_batch_of_any_length_is_isolated() {
    let mut fixture = Fixture::new();
    let good: Vec<_> = (0..40).map(|_| fixture.proved()).collect();
    let outside = (1u8..).find_map(|x| G2Affine::get_point_from_x_unchecked(Fq::from(x), true));
    let spoilers: [&dyn Fn(&mut StockProof); 3] = [
        &|proof| proof.a = -proof.a,
        &|proof| proof.b = outside.unwrap(),
        &|proof| proof.c = proof.a,
    ];
    let last_of_each_length = (1..=17).chain([40]).map(|length| (length, length - 1));
    let each_lane = (0..8).map(|lane| (9, lane));
    for ((length, place), spoil) in last_of_each_length
        .chain(each_lane)
        .zip(spoilers.iter().cycle())
    {
        // A verifier that has seen bad proofs would cut the batch.
        fixture.verifier = Verifier::new(fixture.key.verifying_key()).unwrap();
        let mut batch = good[..length].to_vec();
        assert_eq!(fixture.verdicts(&batch), vec![true; length]);
        batch[place].0 = altered(&batch[place].0, spoil);
        let expected: Vec<_> = (0..length).map(|index| index != place).collect();
        assert_eq!(fixture.verdicts(&batch), expected);
    }
}

#[test]
fn helpers_parts_add_up_to_a_valid_proof_and_fewer_do_not() {
    let mut fixture = Fixture::new();
    let (chain, key, rng) = (fixture.chain(), &fixture.key, &mut fixture.rng);
    assert!(shared::split(key.matrices(), &chain.assignment(), 1, rng).is_err());
    for helpers in [2, 3] {
        let shares = shared::split(key.matrices(), &chain.assignment(), helpers, rng).unwrap();
        let part = |share| Part::from_bytes(&shared::sum_share(key, share).unwrap()).unwrap();
        let parts: Vec<_> = shares.iter().map(part).collect();
        for (parts, is_valid) in [(&parts[..], true), (&parts[1..], false)] {
            let proof = shared::assemble(key.verifying_key(), parts, rng).unwrap();
            assert_eq!(fixture.verifier.verify(&proof, &chain.inputs()), is_valid);
        }
        let Some(Share::Values(values)) = shares.last() else {
            panic!("the last share is a seed");
        };
        for (bytes, expected) in [
            (values[48..].to_vec(), Error::Mismatch("the share")),
            (vec![0xff; values.len()], Error::Encoding("share")),
        ] {
            assert_eq!(
                shared::sum_share(key, &Share::Values(bytes.into())),
                Err(expected)
            );
        }
    }
}

#[test]
fn two_proofs_of_one_witness_give_each_helper_unrelated_shares() {
    let mut fixture = Fixture::new();
    let assignment = fixture.chain().assignment();
    let [first, second] = [(); 2].map(|()| {
        match &shared::split(fixture.key.matrices(), &assignment, 2, &mut fixture.rng).unwrap()[..]
        {
            [Share::Seed(seed), Share::Values(values)] => (**seed, values.to_vec()),
            _ => panic!("the shares are not a seed and values"),
        }
    });
    assert_ne!(first.0, second.0);
    // No value recurs: not in one share, not in both, and not from the witness.
    let plain: Vec<_> = assignment
        .iter()
        .flat_map(|value| value.0.to_bytes_le())
        .collect();
    let values: Vec<_> = [&first.1, &second.1, &plain]
        .into_iter()
        .flat_map(|bytes| bytes.chunks(48))
        .collect();
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(&values).len(),
        values.len()
    );
    // Each of a value's low 368 bits agrees with the other attempt's about half the time.
    let pairs = first.1.chunks(48).zip(second.1.chunks(48));
    let differences: Vec<_> = pairs
        .flat_map(|(a, b)| (0..46).map(|byte| (a[byte] ^ b[byte]).count_ones()))
        .collect();
    let share = f64::from(differences.iter().sum::<u32>()) / (8 * differences.len()) as f64;
    assert!((0.49..0.51).contains(&share), "{share}");
}

#[test]
fn attack_17_two_bad_proofs_do_not_cancel_in_a_batch() {
    let mut fixture = Fixture::new();
    let mut batch = [(); 3].map(|()| fixture.proved());
    let shift = G1Affine::rand(&mut fixture.rng);
    batch[0].0 = altered(&batch[0].0, |proof| proof.c = (proof.c + shift).into());
    batch[1].0 = altered(&batch[1].0, |proof| proof.c = (proof.c - shift).into());
    assert_eq!(fixture.verdicts(&batch), [false, false, true]);
}

#[test]
fn small_order_points_neither_forge_nor_spoil_a_batch() {
    let mut fixture = Fixture::new();
    let order_two = G1Affine::new_unchecked(Fq::ONE, Fq::from(0u8));
    let order_three = G2Affine::new_unchecked(Fq::from(0u8), Fq::from(2u8));
    let outside = (1u8..)
        .find_map(|x| G2Affine::get_point_from_x_unchecked(Fq::from(x), true))
        .unwrap();
    let outside = outside.mul_bigint(Scalar::MODULUS);
    let (proof, inputs) = fixture.proved();
    let shifted = altered(&proof, |p| {
        (p.a, p.b, p.c) = (
            (p.a + order_two).into(),
            (p.b + order_three).into(),
            (p.c + order_two).into(),
        )
    });
    let cases = [
        (shifted, inputs.clone(), true),
        (shifted, vec![inputs[1], inputs[0]], false),
        (altered(&proof, |p| p.a = order_two), inputs.clone(), false),
        (
            altered(&proof, |p| p.b = order_three),
            inputs.clone(),
            false,
        ),
        (altered(&proof, |p| p.c = order_two), inputs.clone(), false),
        (
            altered(&proof, |p| p.b = (outside + p.b).into()),
            inputs.clone(),
            false,
        ),
        (proof, inputs, true),
    ];
    let (batch, expected): (Vec<_>, Vec<_>) = cases
        .into_iter()
        .map(|(proof, inputs, valid)| ((proof, inputs), valid))
        .unzip();
    assert_eq!(
        batch
            .iter()
            .map(|(proof, inputs)| fixture.verifier.verify(proof, inputs))
            .collect::<Vec<_>>(),
        expected
    );
    assert_eq!(fixture.verdicts(&batch), expected);
}

#[test]
fn attack_07_a_proof_has_one_encoding() {
    let (proof, _) = Fixture::new().proved();
    let bytes = proof.to_bytes();
    assert_eq!(Proof::from_bytes(&bytes), Ok(proof));
    let mut unreduced = proof.to_ark().a.x.into_bigint();
    unreduced.add_with_carry(&Fq::MODULUS);
    for prefix in [unreduced.to_bytes_le(), vec![0; 192], vec![bytes[0] ^ 1]] {
        let mut other = bytes;
        other[..prefix.len()].copy_from_slice(&prefix);
        assert!(Proof::from_bytes(&other).is_err());
    }
}

#[test]
fn keys_survive_their_files_and_damaged_ones_are_refused() {
    let key = Fixture::new().key;
    let bytes = key.to_bytes();
    assert!(ProvingKey::from_trusted_bytes(&bytes).unwrap() == key);
    for length in (0..bytes.len()).step_by(997) {
        assert!(ProvingKey::from_trusted_bytes(&bytes[..length]).is_err());
    }
    let mut degenerate = key.verifying_key().to_ark();
    degenerate.gamma_g2 = degenerate.delta_g2;
    assert!(Verifier::new(&VerifyingKey::from_ark(&degenerate).unwrap()).is_err());
}

#[test]
fn stock_arkworks_accepts_a_proof_on_a_tight_domain_whose_key_has_a_version_of_its_own() {
    let mut fixture = Fixture::new();
    let (chain, binary) = (fixture.chain(), fixture.key.matrices().clone());
    let (tight, rng) = (binary.clone().with_tight_domain(), &mut fixture.rng);
    assert_ne!(tight.digest(), binary.digest());
    let key = ProvingKey::generate(tight, &Trapdoor::random(rng), &|_| ()).unwrap();
    assert_eq!(key.to_ark().h_query.len(), 47);

    let mut file = key.to_bytes();
    assert!(file.starts_with(b"paxpay proving key 2"));
    let key = ProvingKey::from_trusted_bytes(&file).unwrap();
    let proof = key.prove(&chain.assignment(), rng, &|_| ()).unwrap();
    let prepared = prepare_verifying_key(&key.verifying_key().to_ark());
    let accepts = |inputs: &[Scalar]| Stock::verify_proof(&prepared, &proof.to_ark(), inputs);
    assert!(accepts(&chain.inputs()).unwrap() && !accepts(&[chain.key, chain.key]).unwrap());

    for version in [b'1', b'3'] {
        file[19] = version;
        assert!(ProvingKey::from_trusted_bytes(&file).is_err());
    }
}

#[test]
fn tables_of_any_size_give_the_same_proof() {
    let mut fixture = Fixture::new();
    let (assignment, guess) = (fixture.chain().assignment(), fixture.chain().assignment());
    let (key, rng) = (&fixture.key, || ChaCha8Rng::seed_from_u64(7));
    let expected = key.prove(&assignment, &mut rng(), &|_| ());
    for (bytes, is_enough) in [(usize::MAX, true), (300_000, true), (1000, false)] {
        assert_eq!(
            (key.keep_tables(bytes), key.has_tables()),
            (is_enough, is_enough)
        );
        assert_eq!(key.prove(&assignment, &mut rng(), &|_| ()), expected);
        let head_start = HeadStart::new(key, guess.clone().into()).unwrap();
        let go_on = &AtomicBool::new(false);
        assert_eq!(
            head_start.prove(key, go_on, &assignment, &mut rng(), &|_| ()),
            expected
        );
    }
}

#[test]
fn a_head_start_gives_the_same_proof_whatever_was_guessed() {
    let mut fixture = Fixture::new();
    let (assignment, wrong) = (fixture.chain().assignment(), fixture.chain().assignment());
    let (key, rng) = (&fixture.key, || ChaCha8Rng::seed_from_u64(7));
    let expected = key.prove(&assignment, &mut rng(), &|_| ()).unwrap();
    let trapdoor = Trapdoor::random(&mut fixture.rng);
    let other_key = ProvingKey::generate(key.matrices().clone(), &trapdoor, &|_| ()).unwrap();

    for (right, summed_with) in [(1, key), (20, key), (43, key), (43, &other_key)] {
        let guess = [&assignment[..right], &wrong[right..]].concat();
        let head_start = HeadStart::new(summed_with, guess.into()).unwrap();
        let prove = |assignment| {
            head_start.prove(
                key,
                &AtomicBool::new(false),
                assignment,
                &mut rng(),
                &|_| (),
            )
        };
        assert_eq!(prove(&assignment), Ok(expected));
        let broken = [&assignment[..10], &wrong[10..]].concat();
        assert!(matches!(prove(&broken), Err(Error::Unsatisfied(_))));
    }
}

#[test]
fn a_proof_that_is_stopped_on_its_way_does_no_more_work_and_gives_no_proof() {
    let mut fixture = Fixture::new();
    let assignment = fixture.chain().assignment();
    let (stop, reached) = (AtomicBool::new(false), Mutex::new(0.0));
    let stop_at_once = |done: f64| {
        *reached.lock().unwrap() = done;
        stop.store(true, Ordering::Relaxed);
    };
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    let proof = one_thread.install(|| {
        fixture
            .key
            .prove_until(&stop, &assignment, &mut fixture.rng, &stop_at_once)
    });
    assert_eq!(proof, Err(Error::Stopped));
    assert!(*reached.lock().unwrap() < 0.1);
}
