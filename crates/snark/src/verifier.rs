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
use ark_ff::{AdditiveGroup, CyclotomicMultSubgroup, Field, PrimeField};
use rand::{CryptoRng, Rng};

use crate::curve::{Fq6, G1, G1Affine, G2Affine, normalize};
use crate::msm::ShiftedBases;
use crate::pairing::{Pair, pairing_product};
use crate::weights::Weight;
use crate::{Error, Proof, Scalar, VerifyingKey};

const MAX_BATCH: usize = 128;
/// The fixed-point value that stands for a share of 100% bad proofs. The share is a moving average
/// over about the last [`MEMORY`] proofs.
const ALL_BAD: u32 = 1 << 20;
const MEMORY: u32 = 64;

/// One proof of a batch, with the work that every halving reuses.
struct WeightedProof<'a> {
    position: usize,
    inputs: &'a [Scalar],
    weight: Weight,
    /// `A` times the weight, and `3B`.
    pair: Pair,
    c: G1Affine,
}

fn triples(points: impl Iterator<Item = G2Affine>) -> Vec<G2Affine> {
    let triples = points.map(|point| point.into_group().double() + point);
    normalize(&triples.collect::<Vec<_>>())
}

/// Verifies proofs under one verifying key, with the work that depends only on the key done in
/// advance.
pub struct Verifier {
    public_inputs: usize,
    input_bases: ShiftedBases<G1>,
    /// `-3·gamma` and `-3·delta`.
    twisted: [G2Affine; 2],
    inverse_alpha_beta: Fq6,
    bad_share: AtomicU32,
}

impl Verifier {
    /// Prepares `key`, refusing one that is degenerate.
    pub fn new(key: &VerifyingKey) -> Result<Self, Error> {
        if key.gamma.x == key.delta.x || key.alpha.is_zero() {
            return Err(Error::UnsafeKey("gamma equals delta, or alpha is zero"));
        }
        let twisted = triples([-key.beta, -key.gamma, -key.delta].into_iter());
        // Pairing gamma and delta with the identity checks them, and adds nothing to the product.
        let partners = [key.alpha, G1Affine::zero(), G1Affine::zero()];
        let pairs: Vec<_> = partners.into_iter().zip(twisted.iter().copied()).collect();
        let inverse_alpha_beta =
            pairing_product(&pairs).map_err(|_| Error::UnsafeKey("a point lies outside G2"))?;
        Ok(Self {
            public_inputs: key.inputs.len() - 1,
            input_bases: ShiftedBases::new(&key.inputs),
            twisted: [twisted[1], twisted[2]],
            inverse_alpha_beta,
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

    fn verify_weighted<'a>(
        &self,
        batch: &[(&Proof, &'a [Scalar])],
        weights: &[Weight],
    ) -> Vec<bool> {
        let a: Vec<_> = batch.iter().map(|(proof, _)| proof.a).collect();
        let weighted_a = Weight::apply_each(weights, &a);
        let b = triples(batch.iter().map(|(proof, _)| proof.b));
        let claim = |(position, (proof, inputs)): (usize, &(&Proof, &'a [Scalar]))| WeightedProof {
            position,
            inputs,
            weight: weights[position],
            pair: (weighted_a[position], b[position]),
            c: proof.c,
        };
        let mut claims: Vec<_> = batch.iter().enumerate().map(claim).collect();
        claims.retain(|claim| claim.inputs.len() == self.public_inputs);

        let mut verdicts = vec![false; batch.len()];
        // Only the Miller loop finds a `B` outside G2, and its result is then worthless. So the
        // loop runs again without those proofs, and cannot fail a second time.
        let mut discrepancy = self.discrepancy(&claims);
        if let Err(outside) = &discrepancy {
            let mut places = 0..;
            claims.retain(|_| places.next().is_some_and(|place| !outside.contains(&place)));
            discrepancy = self.discrepancy(&claims);
        }
        self.isolate(&claims, discrepancy.unwrap_or(Fq6::ZERO), &mut verdicts);
        verdicts
    }

    /// The product of the claims' weighted equations, which is one if all of them hold. The error
    /// lists the claims whose `B` lies outside G2.
    fn discrepancy(&self, claims: &[WeightedProof]) -> Result<Fq6, Vec<usize>> {
        if claims.is_empty() {
            return Ok(Fq6::ONE);
        }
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
        let own = claims.iter().map(|claim| claim.pair);
        let pairs: Vec<_> = own.chain(shared.into_iter().zip(self.twisted)).collect();
        Ok(pairing_product(&pairs)?
            * self
                .inverse_alpha_beta
                .cyclotomic_exp(inputs[0].into_bigint()))
    }

    /// Marks the valid proofs among `claims` in `verdicts`, by halving the batch until each part
    /// holds or is a single bad proof. `discrepancy` must be that of `claims`. The right half's
    /// follows from the left half's, so each halving evaluates only one half.
    fn isolate(&self, claims: &[WeightedProof], discrepancy: Fq6, verdicts: &mut [bool]) {
        if discrepancy == Fq6::ONE {
            claims
                .iter()
                .for_each(|claim| verdicts[claim.position] = true);
        } else if claims.len() > 1 {
            let (left, right) = claims.split_at(claims.len() / 2);
            let of_left = self.discrepancy(left).unwrap_or(Fq6::ZERO);
            self.isolate(left, of_left, verdicts);
            self.isolate(
                right,
                discrepancy * of_left.cyclotomic_inverse().unwrap_or_default(),
                verdicts,
            );
        }
    }
}
