//! Verification, alone or in batches.
//!
//! A batch raises each proof's equation to a fresh 128-bit weight and multiplies them, so it needs
//! one Miller loop per proof and all else once. A batch that fails is halved until the bad proofs
//! stand alone. Halving costs more than it saves when bad proofs are common, so the verifier tracks
//! their recent share and cuts a batch into groups from the start, down to single proofs. The groups,
//! and then their halves, are checked side by side in lanes.
//!
//! # Subgroups
//! A proof is accepted exactly if its projection onto the prime-order groups is a valid proof.
//! `A` and `C` need no check, as the pairing ignores their other parts (see `pairing_product`).
//! The Miller loop's own check of `B` misses only a part of order 3, so the whole equation is cubed
//! and the loop runs on `3B`. Proofs are malleable in any case; never identify one by its bytes.

use std::sync::atomic::{AtomicU32, Ordering};

use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, CyclotomicMultSubgroup, Field};
use rand::{CryptoRng, Rng};

use crate::curve::{Fq6, G1, G1Affine, G2Affine, normalize};
use crate::msm::{Layout, ShiftedBases};
use crate::pairing::{FixedPoint, Pair, Pairs, Products, pairing_product, pairing_products};
use crate::weights::{Powers, Weight};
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
    fixed: [FixedPoint; 2],
    /// The inverse of the pairing of alpha and beta.
    inverse_alpha_beta: Powers,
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
            input_bases: ShiftedBases::new(
                &key.inputs,
                Layout::best(key.inputs.len(), usize::MAX, 1),
            ),
            fixed: [twisted[1], twisted[2]].map(FixedPoint::new),
            inverse_alpha_beta: Powers::new(inverse_alpha_beta),
            bad_share: AtomicU32::new(0),
        })
    }

    /// Whether `proof` is valid for exactly these public inputs.
    pub fn verify(&self, proof: &Proof, inputs: &[Scalar]) -> bool {
        self.verify_weighted(&[(proof, inputs)], &[Weight::ONE], 1) == [true]
    }

    /// Whether each proof is valid. `rng` must be unpredictable to whoever made the proofs.
    pub fn verify_batch(
        &self,
        batch: &[(&Proof, &[Scalar])],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<bool> {
        let mut verdicts = Vec::with_capacity(batch.len());
        for batch in batch.chunks(MAX_BATCH) {
            let bad_share = self.bad_share.load(Ordering::Relaxed);
            // About half of the groups should hold, and a power of two halves evenly.
            let group_size = 1 << (ALL_BAD * 2 / 3 / bad_share.max(1)).max(1).ilog2();
            let weight = |_| match group_size.min(batch.len()) {
                1 => Weight::ONE,
                _ => Weight {
                    low: rng.r#gen(),
                    high: rng.r#gen(),
                },
            };
            let weights: Vec<_> = batch.iter().map(weight).collect();
            let valid = self.verify_weighted(batch, &weights, group_size);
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
        group_size: usize,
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

        // Only the Miller loop finds a `B` outside G2, and its result is then worthless. So the
        // loop runs again without those proofs, and cannot fail a second time.
        let mut discrepancies = self.discrepancies(claims.chunks(group_size));
        if let Err(outside) = &discrepancies {
            let mut places = (0..).map(|place| (place / group_size, place % group_size));
            claims.retain(|_| places.next().is_some_and(|place| !outside.contains(&place)));
            discrepancies = self.discrepancies(claims.chunks(group_size));
        }
        let groups = claims
            .chunks(group_size)
            .zip(discrepancies.unwrap_or_default());
        let mut verdicts = vec![false; batch.len()];
        self.isolate(groups.collect(), &mut verdicts);
        verdicts
    }

    /// The pairs whose product, with the part of alpha and beta, is that of the claims' weighted
    /// equations.
    fn pairs_of(&self, claims: &[WeightedProof]) -> Pairs {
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
        let inputs = self.input_bases.combine(&inputs);
        let partners = normalize(&[inputs, c]);
        Pairs {
            own: claims.iter().map(|claim| claim.pair).collect(),
            partners: [partners[0], partners[1]],
        }
    }

    /// For each group, the product of its claims' weighted equations, which is one if all of them
    /// hold. The error lists the group and the index of each claim whose `B` lies outside G2.
    fn discrepancies<'a>(
        &self,
        groups: impl Iterator<Item = &'a [WeightedProof<'a>]> + Clone,
    ) -> Products {
        let pairs: Vec<_> = groups.clone().map(|claims| self.pairs_of(claims)).collect();
        let products = groups.zip(pairing_products(&pairs, &self.fixed)?);
        Ok(products
            .map(|(claims, product)| {
                product
                    * self
                        .inverse_alpha_beta
                        .raised(claims.iter().map(|claim| claim.weight))
            })
            .collect())
    }

    /// Marks the valid proofs of `groups` in `verdicts`, by halving each group until each part holds
    /// or is a single bad proof. A group comes with its discrepancy. The right half's follows from the
    /// left half's, so each halving evaluates only one half.
    fn isolate(&self, mut groups: Vec<(&[WeightedProof], Fq6)>, verdicts: &mut [bool]) {
        while !groups.is_empty() {
            for (claims, _) in groups.extract_if(.., |(_, discrepancy)| *discrepancy == Fq6::ONE) {
                claims
                    .iter()
                    .for_each(|claim| verdicts[claim.position] = true);
            }
            groups.retain(|(claims, _)| claims.len() > 1);
            let lefts = groups.iter().map(|(claims, _)| &claims[..claims.len() / 2]);
            let of_lefts = self.discrepancies(lefts).unwrap_or_default();
            let halved = groups
                .iter()
                .zip(of_lefts)
                .flat_map(|((claims, of_both), of_left)| {
                    let (left, right) = claims.split_at(claims.len() / 2);
                    let of_right = *of_both * of_left.cyclotomic_inverse().unwrap_or_default();
                    [(left, of_left), (right, of_right)]
                });
            groups = halved.collect();
        }
    }
}
