//! The Groth16 setup by one dealer, who could forge proofs with its trapdoor.

use std::sync::atomic::{AtomicUsize, Ordering};

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{CryptoRng, Rng};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::curve::{G1Affine, G2Affine};
use crate::fourier::coefficients;
use crate::msm::BaseTable;
use crate::{Error, Matrices, Progress, ProvingKey, Scalar, VerifyingKey};

type Secrets = Zeroizing<Vec<Scalar>>;

/// The secrets of a setup, as logarithms to the groups' standard generators.
#[derive(Zeroize, ZeroizeOnDrop)]
#[expect(missing_docs, reason = "the names are Groth's")]
pub struct Trapdoor {
    pub tau: Scalar,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub gamma: Scalar,
    pub delta: Scalar,
}

impl Trapdoor {
    /// Fresh secrets.
    pub fn random(rng: &mut (impl Rng + CryptoRng)) -> Self {
        let [tau, alpha, beta, gamma, delta] = std::array::from_fn(|_| Scalar::rand(rng));
        Self {
            tau,
            alpha,
            beta,
            gamma,
            delta,
        }
    }

    /// `beta·A_i(tau) + alpha·B_i(tau) + C_i(tau)` for the constant one and each public input.
    pub fn input_terms(&self, matrices: &Matrices) -> Result<Vec<Scalar>, Error> {
        Ok(self.combine(&self.evaluate_columns(matrices)?)[..matrices.instance_variables].to_vec())
    }

    /// The first `count` terms of `first`, `first·tau`, `first·tau²`, and so on.
    fn powers(&self, first: Scalar, count: usize) -> Secrets {
        let mut powers = Zeroizing::new(Vec::with_capacity(count));
        let all = std::iter::successors(Some(first), |power| Some(*power * self.tau));
        powers.extend(all.take(count));
        powers
    }

    /// Each variable's three polynomials at tau.
    fn evaluate_columns(&self, matrices: &Matrices) -> Result<[Secrets; 3], Error> {
        // The inverse transform of the powers of tau is Lagrange's basis at tau.
        let domain = matrices.domain()?;
        let lagrange = coefficients(&domain, &self.powers(Scalar::ONE, domain.size()));
        let mut columns = matrices.abc.each_ref().map(|matrix| {
            let mut column = Zeroizing::new(vec![Scalar::ZERO; matrices.variables]);
            for (row, weight) in lagrange[..matrices.constraints()].iter().enumerate() {
                for &[variable, coefficient] in matrix.row(row) {
                    column[variable as usize] +=
                        matrices.coefficients[coefficient as usize] * weight;
                }
            }
            column
        });
        for (value, weight) in columns[0][..matrices.instance_variables]
            .iter_mut()
            .zip(&lagrange[matrices.constraints()..])
        {
            *value += weight;
        }
        Ok(columns)
    }

    fn combine(&self, [a, b, c]: &[Secrets; 3]) -> Secrets {
        Zeroizing::new(
            (0..a.len())
                .map(|i| self.beta * a[i] + self.alpha * b[i] + c[i])
                .collect(),
        )
    }
}

impl ProvingKey {
    /// Runs the setup for a circuit, on all cores.
    pub fn generate(
        matrices: Matrices,
        trapdoor: &Trapdoor,
        progress: Progress,
    ) -> Result<Self, Error> {
        let invert = |secret: &Scalar| {
            secret
                .inverse()
                .map(Zeroizing::new)
                .ok_or(Error::UnsafeKey("a secret is zero"))
        };
        let (over_gamma, over_delta) = (invert(&trapdoor.gamma)?, invert(&trapdoor.delta)?);
        let domain = matrices.domain()?;
        let columns = trapdoor.evaluate_columns(&matrices)?;
        let mut combined = trapdoor.combine(&columns);
        let (inputs, witness) = combined.split_at_mut(matrices.instance_variables);
        inputs.iter_mut().for_each(|term| *term *= *over_gamma);
        witness.iter_mut().for_each(|term| *term *= *over_delta);
        let lowest = domain.vanishing_at(trapdoor.tau) * *over_delta;
        let quotient = trapdoor.powers(lowest, domain.size() - 1);

        let (total, finished) = (4 * matrices.variables + quotient.len(), AtomicUsize::new(0));
        let done = |count| {
            progress((finished.fetch_add(count, Ordering::Relaxed) + count) as f64 / total as f64)
        };
        let b =
            BaseTable::new(&G2Affine::generator(), matrices.variables).multiply(&columns[1], &done);
        let table = BaseTable::new(&G1Affine::generator(), total);
        let in_g1 = |secret: &Scalar| (G1Affine::generator() * secret).into_affine();
        let in_g2 = |secret: &Scalar| (G2Affine::generator() * secret).into_affine();
        Ok(Self {
            verifying_key: VerifyingKey {
                alpha: in_g1(&trapdoor.alpha),
                beta: in_g2(&trapdoor.beta),
                gamma: in_g2(&trapdoor.gamma),
                delta: in_g2(&trapdoor.delta),
                inputs: table.multiply(inputs, &done),
            },
            beta_in_g1: in_g1(&trapdoor.beta),
            delta_in_g1: in_g1(&trapdoor.delta),
            a: table.multiply(&columns[0], &done),
            b,
            b_in_g1: table.multiply(&columns[1], &done),
            quotient: table.multiply(&quotient, &done),
            witness: table.multiply(witness, &done),
            tables: Default::default(),
            matrices,
        })
    }
}
