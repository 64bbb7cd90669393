//! The scheme as its users see it.
#![allow(clippy::unwrap_used)]

use ark_bls12_377::{Fq, G1Affine};
use ark_ec::AffineRepr;
use ark_ff::UniformRand;
use ark_serialize::CanonicalSerialize;
use paxpay_blindsig::{
    Base, BlindSignature, BlindedMessage, Error, PublicKey, Scalar, SecretKey, Signature,
};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

#[test]
fn any_threshold_of_signers_signs_and_one_fewer_does_not() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (signers, threshold) in [(1, 1), (4, 3), (5, 4), (7, 5), (10, 7)] {
        let key = SecretKey::random(rng);
        let (public, shares) = (key.public_key(), key.deal(signers, threshold, rng).unwrap());
        let message = Scalar::rand(rng);
        let blinding = Scalar::rand(rng);
        let base = Base::hash(&[signers as u8]);
        let blinded = BlindedMessage::new(&base, &message, &blinding, rng);
        let mut answers: Vec<_> = shares
            .iter()
            .map(|share| share.sign(&base, &blinded, rng))
            .enumerate()
            .collect();
        answers.shuffle(rng);

        let signature = BlindSignature::aggregate(&answers[..threshold])
            .unwrap()
            .unblind(&public, &base, &blinding, rng);
        let fresh = signature.rerandomize(rng);
        assert!(public.verify(&message, &signature) && public.verify(&message, &fresh));
        assert!(signature.has_base(&base) && !fresh.has_base(&base));
        assert!(!public.verify(&(message + Scalar::from(1u8)), &signature));
        if let Ok(short) = BlindSignature::aggregate(&answers[..threshold - 1]) {
            assert!(!public.verify(&message, &short.unblind(&public, &base, &blinding, rng)));
        }
        let (signer, answer) = answers[0];
        assert!(
            shares[signer]
                .public_key()
                .verify_blind(&base, &blinded, &answer)
        );
        assert!(
            !SecretKey::random(rng)
                .public_key()
                .verify_blind(&base, &blinded, &answer)
        );
        assert_eq!(
            BlindSignature::aggregate(&[answers[0], answers[0]]),
            Err(Error::Signers)
        );
        assert_eq!(Signature::from_bytes(&fresh.to_bytes()), Ok(fresh));
        assert_eq!(PublicKey::from_bytes(&public.to_bytes()), Ok(public));
        assert_eq!(
            SecretKey::from_bytes(&key.to_bytes()).unwrap().public_key(),
            public
        );
    }
}

#[test]
fn impossible_thresholds_are_refused() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    let key = SecretKey::random(rng);
    assert!(key.deal(4, 0, rng).is_err() && key.deal(4, 5, rng).is_err());
    assert_eq!(format!("{key:?}"), "SecretKey(..)");
}

#[test]
fn attack_04_identity_and_small_order_points_do_not_decode_as_signatures() {
    let small = [(-1, 0), (0, 1)].map(|(x, y)| G1Affine::new_unchecked(Fq::from(x), Fq::from(y)));
    for point in [G1Affine::zero(), small[0], small[1]] {
        let mut bytes = [0; Signature::BYTES];
        (point, point).serialize_compressed(&mut bytes[..]).unwrap();
        assert!(Signature::from_bytes(&bytes).is_err());
    }
}

#[test]
fn attack_07_a_blinded_message_has_one_encoding() {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    let bytes = BlindedMessage::new(
        &Base::hash(b"x"),
        &Scalar::rand(rng),
        &Scalar::rand(rng),
        rng,
    )
    .to_bytes();
    assert!(BlindedMessage::from_bytes(&bytes).is_ok());
    for bit in 0..bytes.len() * 8 {
        let mut other = bytes;
        other[bit / 8] ^= 1 << (bit % 8);
        assert!(BlindedMessage::from_bytes(&other).is_err(), "bit {bit}");
    }
    assert!(BlindedMessage::from_bytes(&[0; BlindedMessage::BYTES]).is_err());
}

#[test]
fn bases_are_distinct_points_of_prime_order_with_either_sign() {
    let points: Vec<_> = (0..200u8)
        .map(|input| Base::hash(&[input]).point())
        .collect();
    assert!(
        points
            .iter()
            .all(|point| point.is_on_curve() && point.is_in_correct_subgroup_assuming_on_curve())
    );
    assert_eq!(
        points
            .iter()
            .map(|point| point.x)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        200
    );
    assert!((70..130).contains(&points.iter().filter(|point| point.y > -point.y).count()));
}
