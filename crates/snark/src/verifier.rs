//! Verification, alone or in batches.
//!
//! A batch raises each proof's equation to a fresh 128-bit weight and multiplies them, so it needs
//! one Miller loop per proof and all else once. A batch that fails is halved until the bad proofs
//! stand alone. Halving costs more than it saves when bad proofs are common, so the verifier tracks
//! their recent share and shrinks its batches, down to single proofs.
//!
//! # Subgroups
//! A proof is accepted exactly if its projection onto the prime-order groups is a valid proof.
//! `A` and `C` need no check, as the pairing ignores their other parts (see `pairing_product`).
//! The Miller loop's own check of `B` misses only a part of order 3, so the whole equation is cubed
//! and the loop runs on `3B`. Proofs are malleable in any case; never identify one by its bytes.

use std::sync::atomic::{AtomicU32, Ordering};

use ark_ec::AffineRepr;
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{AdditiveGroup, CyclotomicMultSubgroup, Field, PrimeField};
use rand::{CryptoRng, Rng};

use crate::curve::{Fq6, G1, G1Affine, G1Projective, G2Affine, Group, normalize};
use crate::msm::ShiftedBases;
use crate::pairing::{Lines, pairing_product};
use crate::{Error, Proof, Scalar, VerifyingKey};

const MAX_BATCH: usize = 128;
/// The share of bad proofs is kept in these units, and looks back about [`MEMORY`] proofs.
const ALL_BAD: u32 = 1 << 20;
const MEMORY: u32 = 64;

/// `low + high·λ`, where λ is the endomorphism's eigenvalue. All 2^128 of them differ, and they
/// take only 64 doublings.
#[derive(Clone, Copy)]
struct Weight {
    low: u64,
    high: u64,
}

impl Weight {
    const ONE: Self = Self { low: 1, high: 0 };

    fn scalar(self) -> Scalar {
        Scalar::from(self.low) + Scalar::from(self.high) * <G1 as Group>::Stock::LAMBDA
    }

    /// `Σ weight·point`.
    fn sum(terms: impl Iterator<Item = (Self, G1Affine)>) -> G1Projective {
        let with_multiples = |(weight, point): (Self, G1Affine)| {
            let rotated = point.x * G1::ZETA;
            // 1 + λ = -λ², so the third multiple is as cheap as the second.
            (
                weight,
                [
                    point,
                    G1Affine::new_unchecked(rotated, point.y),
                    G1Affine::new_unchecked(-rotated - point.x, -point.y),
                ],
            )
        };
        let terms: Vec<_> = terms.map(with_multiples).collect();
        let mut sum = G1Projective::ZERO;
        for bit in (0..64).rev() {
            sum.double_in_place();
            for (weight, multiples) in &terms {
                if let Some(index) =
                    (weight.low >> bit & 1 | (weight.high >> bit & 1) << 1).checked_sub(1)
                {
                    sum += &multiples[index as usize];
                }
            }
        }
        sum
    }
}

/// One proof of a batch, with the work that every halving reuses.
struct Claim<'a> {
    position: usize,
    inputs: &'a [Scalar],
    weight: Weight,
    weighted_a: G1Affine,
    b: Lines,
    c: G1Affine,
}

fn lines_of_triples(points: impl Iterator<Item = G2Affine>) -> Vec<Option<Lines>> {
    let triples: Vec<_> = points
        .map(|point| point.into_group().double() + point)
        .collect();
    Lines::of(&normalize(&triples))
}

/// A verifying key with everything precomputed.
pub struct Verifier {
    public_inputs: usize,
    input_bases: ShiftedBases<G1>,
    minus_gamma: Lines,
    minus_delta: Lines,
    inverse_alpha_beta: Fq6,
    bad_share: AtomicU32,
}

impl Verifier {
    /// Prepares `key`, refusing one that is degenerate.
    pub fn new(key: &VerifyingKey) -> Result<Self, Error> {
        if key.gamma.x == key.delta.x || key.alpha.is_zero() {
            return Err(Error::UnsafeKey("gamma equals delta, or alpha is zero"));
        }
        let lines: Result<[_; 3], _> =
            lines_of_triples([-key.beta, -key.gamma, -key.delta].into_iter()).try_into();
        let Ok([Some(minus_beta), Some(minus_gamma), Some(minus_delta)]) = lines else {
            return Err(Error::UnsafeKey("a point lies outside G2"));
        };
        Ok(Self {
            public_inputs: key.inputs.len() - 1,
            input_bases: ShiftedBases::new(&key.inputs),
            minus_gamma,
            minus_delta,
            inverse_alpha_beta: pairing_product(&[(key.alpha, &minus_beta)]),
            bad_share: AtomicU32::new(0),
        })
    }

    /// Whether `proof` is valid for exactly these public inputs.
    pub fn verify(&self, proof: &Proof, inputs: &[Scalar]) -> bool {
        self.verify_weighted(&[(proof, inputs)], &[Weight::ONE]) == [true]
    }

    /// Whether each proof is valid. `rng` must be unpredictable to whoever made the proofs.
    pub fn verify_batch(
        &self,
        batch: &[(&Proof, &[Scalar])],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<bool> {
        let mut verdicts = Vec::with_capacity(batch.len());
        while verdicts.len() < batch.len() {
            let bad_share = self.bad_share.load(Ordering::Relaxed);
            let size = ((ALL_BAD / 2 / bad_share.max(1)) as usize).clamp(1, MAX_BATCH);
            let group = &batch[verdicts.len()..batch.len().min(verdicts.len() + size)];
            let weights: Vec<_> = match group {
                [_] => vec![Weight::ONE],
                _ => group
                    .iter()
                    .map(|_| Weight {
                        low: rng.r#gen(),
                        high: rng.r#gen(),
                    })
                    .collect(),
            };
            let valid = self.verify_weighted(group, &weights);
            let observe = |share: u32, valid: &bool| {
                share - share / MEMORY + u32::from(!valid) * (ALL_BAD / MEMORY)
            };
            self.bad_share
                .store(valid.iter().fold(bad_share, observe), Ordering::Relaxed);
            verdicts.extend(valid);
        }
        verdicts
    }

    fn verify_weighted(&self, batch: &[(&Proof, &[Scalar])], weights: &[Weight]) -> Vec<bool> {
        let weighted = batch
            .iter()
            .zip(weights)
            .map(|((proof, _), weight)| Weight::sum([(*weight, proof.a)].into_iter()));
        let weighted_a = normalize(&weighted.collect::<Vec<_>>());
        let claim = |(position, lines): (usize, Option<Lines>)| {
            let (proof, inputs) = batch[position];
            let b = lines.filter(|_| inputs.len() == self.public_inputs)?;
            Some(Claim {
                position,
                inputs,
                weight: weights[position],
                weighted_a: weighted_a[position],
                b,
                c: proof.c,
            })
        };
        let all_lines = lines_of_triples(batch.iter().map(|(proof, _)| proof.b));
        let claims: Vec<_> = all_lines
            .into_iter()
            .enumerate()
            .filter_map(claim)
            .collect();
        let mut verdicts = vec![false; batch.len()];
        if !claims.is_empty() {
            self.isolate(&claims, self.discrepancy(&claims), &mut verdicts);
        }
        verdicts
    }

    /// The product of the claims' weighted equations, which is one if all of them hold.
    fn discrepancy(&self, claims: &[Claim]) -> Fq6 {
        let mut inputs = vec![Scalar::ZERO; self.public_inputs + 1];
        for claim in claims {
            let weight = claim.weight.scalar();
            inputs[0] += weight;
            inputs[1..]
                .iter_mut()
                .zip(claim.inputs)
                .for_each(|(sum, input)| *sum += weight * input);
        }
        let c = Weight::sum(claims.iter().map(|claim| (claim.weight, claim.c)));
        let shared = normalize(&[self.input_bases.combine(&inputs), c]);
        let shared = shared
            .into_iter()
            .zip([&self.minus_gamma, &self.minus_delta]);
        let pairs: Vec<_> = claims
            .iter()
            .map(|claim| (claim.weighted_a, &claim.b))
            .chain(shared)
            .collect();
        pairing_product(&pairs)
            * self
                .inverse_alpha_beta
                .cyclotomic_exp(inputs[0].into_bigint())
    }

    fn isolate(&self, claims: &[Claim], discrepancy: Fq6, verdicts: &mut [bool]) {
        if discrepancy == Fq6::ONE {
            claims
                .iter()
                .for_each(|claim| verdicts[claim.position] = true);
        } else if claims.len() > 1 {
            let (left, right) = claims.split_at(claims.len() / 2);
            let of_left = self.discrepancy(left);
            self.isolate(left, of_left, verdicts);
            self.isolate(
                right,
                discrepancy * of_left.cyclotomic_inverse().unwrap_or_default(),
                verdicts,
            );
        }
    }
}
