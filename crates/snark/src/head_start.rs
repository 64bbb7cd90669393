//! Work on a proof that is done before its witness is known. This module is for PaxPay's own
//! crates.
//!
//! A proof's sums are linear in the assignment. So the sums of a guess, plus those of the
//! difference from it, are the true sums, and a variable that was guessed correctly costs nothing
//! more. The proof is the same whatever the guess was. Only the time that it takes differs.

use std::sync::atomic::AtomicBool;

use rand::{CryptoRng, RngCore};
use zeroize::Zeroizing;

use crate::fourier::{Values, quotient};
use crate::prover::{Sums, evaluations};
use crate::{Error, Progress, Proof, ProvingKey, Scalar, VerifyingKey};

/// A guess at an assignment, with its sums. It is as secret as a witness.
pub struct HeadStart {
    key: VerifyingKey,
    guess: Values,
    sums: Sums,
}

impl HeadStart {
    /// Computes a proof's sums for a guessed assignment, on all cores. The guess need not satisfy
    /// the circuit.
    pub fn new(key: &ProvingKey, guess: Values) -> Result<Self, Error> {
        key.matrices.check_length(&guess)?;
        // Every coefficient of the quotient depends on the whole assignment, so none can be
        // guessed.
        let sums = key.sums(
            &guess,
            || Ok(Values::default()),
            &|_| (),
            &AtomicBool::new(false),
        )?;
        Ok(Self {
            key: key.verifying_key.clone(),
            guess,
            sums,
        })
    }

    /// Proves as [`ProvingKey::prove_until`] does, but faster where the guess was right. If the head
    /// start was made for another key, this falls back to an ordinary proof.
    pub fn prove(
        &self,
        key: &ProvingKey,
        stop: &AtomicBool,
        assignment: &[Scalar],
        rng: &mut (impl RngCore + CryptoRng),
        progress: Progress,
    ) -> Result<Proof, Error> {
        if key.verifying_key != self.key || assignment.len() != self.guess.len() {
            return key.prove_until(stop, assignment, rng, progress);
        }
        self.finish(key, stop, assignment, rng, progress)?
            .unless_leaky()
    }

    fn finish(
        &self,
        key: &ProvingKey,
        stop: &AtomicBool,
        assignment: &[Scalar],
        rng: &mut dyn RngCore,
        progress: Progress,
    ) -> Result<Proof, Error> {
        let evaluations = evaluations(&key.matrices, assignment)?;
        let pairs = assignment.iter().zip(&*self.guess);
        let errors: Values = Zeroizing::new(pairs.map(|(value, guess)| *value - guess).collect());
        let quotient = || quotient(&key.matrices.domain()?, evaluations);
        let mut sums = key.sums(&errors, quotient, progress, stop)?;
        sums.a += self.sums.a;
        sums.b += self.sums.b;
        sums.c += self.sums.c;
        sums.into_proof(&self.key, rng)
    }
}
