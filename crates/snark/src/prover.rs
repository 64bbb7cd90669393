//! The prover: three multi-scalar multiplications, where the textbook has five.
//!
//! The prover first makes the proof with `r = s = 0`, which needs no `B` in G1, and then
//! re-randomises it. That gives a uniform proof among the valid ones, so the proof is still zero
//! knowledge.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::Projective;
use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{CryptoRng, Rng, RngCore};
use rayon::prelude::*;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::curve::{G1Projective, G2};
use crate::fourier::{Values, quotient};
use crate::msm::msm_in_subgroup;
use crate::{Error, Matrices, Progress, Proof, ProvingKey, Scalar, VerifyingKey};

/// The values of the polynomials `A`, `B` and `C` on the domain. Fails if `assignment` breaks a
/// constraint.
pub(crate) fn evaluations(
    matrices: &Matrices,
    assignment: &[Scalar],
) -> Result<[Values; 3], Error> {
    matrices.check_length(assignment)?;
    let (domain, constraints) = (matrices.domain()?, matrices.constraints());
    let [mut a, b, c] = matrices.abc.each_ref().map(|matrix| {
        let mut values = Zeroizing::new(vec![Scalar::ZERO; domain.size()]);
        let rows = values[..constraints].par_iter_mut().enumerate();
        rows.for_each(|(row, value)| *value = matrices.evaluate(matrix, row, assignment));
        values
    });
    if let Some(row) = (0..constraints)
        .into_par_iter()
        .find_first(|row| a[*row] * b[*row] != c[*row])
    {
        return Err(Error::Unsatisfied(row));
    }
    a[constraints..][..matrices.instance_variables]
        .copy_from_slice(&assignment[..matrices.instance_variables]);

    Ok([a, b, c])
}

/// The three sums over a key's points from which a proof is made. They are linear in the assignment
/// and the quotient together.
#[derive(ZeroizeOnDrop)]
pub(crate) struct Sums {
    pub(crate) a: G1Projective,
    pub(crate) b: Projective<G2>,
    pub(crate) c: G1Projective,
}

impl Sums {
    /// Adds alpha and beta to the sums, and re-randomises the result into a proof.
    pub(crate) fn into_proof(
        self,
        key: &VerifyingKey,
        rng: &mut dyn RngCore,
    ) -> Result<Proof, Error> {
        let (a, b) = (self.a + key.alpha, self.b + key.beta);
        let scale = Zeroizing::new(Scalar::rand(rng));
        let shift = Zeroizing::new(Scalar::rand(rng));
        let unscale = Zeroizing::new(
            scale
                .inverse()
                .ok_or(Error::Mismatch("a source of zeros as randomness"))?,
        );
        Ok(Proof {
            a: (a * *unscale).into_affine(),
            b: ((b + key.delta * *shift) * *scale).into_affine(),
            c: (self.c + a * *shift).into_affine(),
        })
    }
}

impl Proof {
    /// Refuses a new proof that has a point outside its group, since that could show the witness.
    pub(crate) fn unless_leaky(self) -> Result<Self, Error> {
        self.is_in_subgroups()
            .then_some(self)
            .ok_or(Error::PoisonedKey)
    }
}

impl ProvingKey {
    /// Proves, on all cores, that `assignment` satisfies the circuit. Fails with
    /// [`Error::Unsatisfied`] if it does not.
    ///
    /// This never returns a proof with a point outside its group. But it does not otherwise notice
    /// a key that is not the circuit's, so verify a proof before showing it. A proof that passes
    /// both checks is uniform among the valid proofs. A hostile key can still make the success of
    /// proving depend on the witness.
    pub fn prove(
        &self,
        assignment: &[Scalar],
        rng: &mut (impl Rng + CryptoRng),
        progress: Progress,
    ) -> Result<Proof, Error> {
        self.prove_until(&AtomicBool::new(false), assignment, rng, progress)
    }

    /// Like [`ProvingKey::prove`], but it soon fails with [`Error::Stopped`] once `stop` is set. The flag
    /// must then stay set.
    pub fn prove_until(
        &self,
        stop: &AtomicBool,
        assignment: &[Scalar],
        rng: &mut (impl Rng + CryptoRng),
        progress: Progress,
    ) -> Result<Proof, Error> {
        self.prove_here(assignment, rng, progress, stop)?
            .unless_leaky()
    }

    /// The body of [`ProvingKey::prove`]. It is not generic, so that it is compiled once, with this
    /// crate's optimisation level rather than its caller's.
    fn prove_here(
        &self,
        assignment: &[Scalar],
        rng: &mut dyn RngCore,
        progress: Progress,
        stop: &AtomicBool,
    ) -> Result<Proof, Error> {
        let evaluations = evaluations(&self.matrices, assignment)?;
        let quotient = || quotient(&self.matrices.domain()?, evaluations);
        self.sums(assignment, quotient, progress, stop)?
            .into_proof(&self.verifying_key, rng)
    }

    /// Computes a proof's three sums. `assignment` must have a value for each variable. `quotient`
    /// gives the quotient polynomial's coefficients, and runs while the first two sums are
    /// computed.
    pub(crate) fn sums(
        &self,
        assignment: &[Scalar],
        quotient: impl FnOnce() -> Result<Values, Error> + Send,
        progress: Progress,
        stop: &AtomicBool,
    ) -> Result<Sums, Error> {
        let finished = Mutex::new(0.0);
        let share = |share: f64| {
            let finished = &finished;
            move |fraction: f64| {
                if let Ok(mut finished) = finished.lock() {
                    *finished += share * fraction;
                    progress(f64::min(*finished, 1.0));
                }
            }
        };
        let (witness, tables) = (
            &assignment[self.matrices.instance_variables..],
            self.tables.get(),
        );
        let (of_a, of_b, of_c) = (&share(0.22), &share(0.18), &share(0.6));
        let sum_a = || match &tables {
            Some(tables) => tables.a.msm(assignment.iter(), of_a, stop),
            None => msm_in_subgroup(self.a.iter().zip(assignment), of_a, stop),
        };
        let sum_b = || match &tables {
            Some(tables) => tables.b.msm(assignment.iter(), of_b, stop),
            None => msm_in_subgroup(self.b.iter().zip(assignment), of_b, stop),
        };
        let sum_c = || {
            let quotient = quotient()?;
            let bases = self.witness.iter().chain(&self.quotient);
            let scalars = witness.iter().chain(quotient.iter());
            Ok(match &tables {
                Some(tables) => tables.c.msm(scalars.take(bases.count()), of_c, stop),
                None => msm_in_subgroup(bases.zip(scalars), of_c, stop),
            })
        };
        // The quotient's transforms leave threads idle, which the other two sums fill.
        let (c, (a, b)) = rayon::join(sum_c, || rayon::join(sum_a, sum_b));
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Stopped);
        }
        Ok(Sums { a, b, c: c? })
    }
}

#[cfg(test)]
mod tests {
    use ark_ec::AffineRepr;
    use ark_ff::PrimeField;
    use ark_relations::gr1cs::{ConstraintSystem, LinearCombination};

    use super::*;
    use crate::curve::{G1, G2, small_order};
    use crate::head_start::HeadStart;
    use crate::{Trapdoor, Verifier};

    const AMOUNT: u8 = 42;

    /// The key for "I know an amount whose square is public", and an assignment.
    fn honest_key() -> (ProvingKey, [Scalar; 3]) {
        let (system, amount) = (ConstraintSystem::<Scalar>::new_ref(), Scalar::from(AMOUNT));
        let square = system.new_input_variable(|| Ok(amount.square())).unwrap();
        let secret = system.new_witness_variable(|| Ok(amount)).unwrap();
        let term = |variable| move || LinearCombination::from(variable);
        system
            .enforce_r1cs_constraint(term(secret), term(secret), term(square))
            .unwrap();
        let matrices = Matrices::from_system(&system).unwrap();
        let trapdoor = Trapdoor::random(&mut rand::thread_rng());
        (
            ProvingKey::generate(matrices, &trapdoor, &|_| ()).unwrap(),
            [Scalar::ONE, amount.square(), amount],
        )
    }

    #[test]
    fn attack_18_a_poisoned_key_would_show_the_amount_in_a_valid_proof_and_so_makes_none() {
        let (rng, (mut key, assignment)) = (&mut rand::thread_rng(), honest_key());
        let poison = small_order::cofactor_point::<G1>(rng);
        key.witness[0] = (key.witness[0] + poison).into();

        let leaky = key
            .prove_here(&assignment, rng, &|_| (), &AtomicBool::new(false))
            .unwrap();
        assert!(
            Verifier::new(key.verifying_key())
                .unwrap()
                .verify(&leaky, &assignment[1..2])
        );
        // Multiplying by the group's order leaves only the poison, times the amount.
        let [residue, unit] = [leaky.c, poison].map(|point| point.mul_bigint(Scalar::MODULUS));
        assert_eq!(
            (0..=u8::MAX)
                .find(|guess| unit.into_affine().mul_bigint([u64::from(*guess)]) == residue),
            Some(AMOUNT)
        );

        assert_eq!(
            key.prove(&assignment, rng, &|_| ()),
            Err(Error::PoisonedKey)
        );
    }

    #[test]
    fn attack_18_poison_in_any_part_of_a_key_is_caught() {
        let rng = &mut rand::thread_rng();
        let in_g1 = small_order::cofactor_point::<G1>(rng);
        let in_g2 = small_order::cofactor_point::<G2>(rng);
        let poisons: [&dyn Fn(&mut ProvingKey); 5] = [
            &|key| key.a[2] = (key.a[2] + in_g1).into(),
            &|key| key.b[2] = (key.b[2] + in_g2).into(),
            &|key| key.quotient[0] = (key.quotient[0] + in_g1).into(),
            &|key| key.verifying_key.delta = (key.verifying_key.delta + in_g2).into(),
            // This point is not even on the curve.
            &|key| key.witness[0].y = key.witness[0].y.double(),
        ];
        for poison in poisons {
            let (mut key, assignment) = honest_key();
            poison(&mut key);
            assert_eq!(
                key.prove(&assignment, rng, &|_| ()),
                Err(Error::PoisonedKey)
            );
            // A right guess leaves the poison in the sums that were made beforehand.
            let head_start = HeadStart::new(&key, assignment.to_vec().into()).unwrap();
            assert_eq!(
                head_start.prove(&key, &AtomicBool::new(false), &assignment, rng, &|_| ()),
                Err(Error::PoisonedKey)
            );
            assert!(key.keep_tables(1 << 20));
            assert_eq!(
                key.prove(&assignment, rng, &|_| ()),
                Err(Error::PoisonedKey)
            );
        }
    }
}
