//! Groth16 on BW6-761, with ark-groth16's keys and proofs and tuned arithmetic underneath.
//!
//! On x86-64 the arithmetic runs in assembly, and on eight elements at a time with AVX2 or AVX-512
//! IFMA. The processor's support is detected at run time. Setting `PAXPAY_NO_AVX512=1` turns off
//! AVX-512, `PAXPAY_NO_AVX2=1` turns off both vector kernels, and `PAXPAY_PORTABLE=1` turns off the
//! assembly too.
//!
//! ```
//! use ark_relations::gr1cs::{ConstraintSystem, LinearCombination};
//! use paxpay_snark::{Matrices, ProvingKey, Scalar, Trapdoor, Verifier};
//!
//! // "I know a square root of this public number."
//! let system = ConstraintSystem::<Scalar>::new_ref();
//! let square = system.new_input_variable(|| Ok(Scalar::from(9u8)))?;
//! let root = system.new_witness_variable(|| Ok(Scalar::from(3u8)))?;
//! let term = |variable| move || LinearCombination::from(variable);
//! system.enforce_r1cs_constraint(term(root), term(root), term(square))?;
//!
//! let rng = &mut rand::thread_rng();
//! let matrices = Matrices::from_system(&system)?;
//! let key = ProvingKey::generate(matrices, &Trapdoor::random(rng), &|_| ())?;
//! let proof = key.prove(&[1u8, 9, 3].map(Scalar::from), rng, &|_| ())?;
//!
//! let verifier = Verifier::new(key.verifying_key())?;
//! assert!(verifier.verify(&proof, &[Scalar::from(9u8)]));
//! assert!(!verifier.verify(&proof, &[Scalar::from(8u8)]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod ceremony;
mod curve;
mod domain;
mod fourier;
pub mod head_start;
mod key;
mod key_file;
mod matrices;
mod msm;
mod pairing;
mod proof;
mod prover;
mod setup;
pub mod shared;
mod tables;
mod verifier;
mod weights;

use paxpay_field::{Kernel, kernel};

pub use key::{ProvingKey, VerifyingKey};
pub use matrices::Matrices;
pub use msm::G1Bases;
pub use proof::Proof;
pub use setup::Trapdoor;
pub use verifier::Verifier;

/// The field that circuits are written over.
pub type Scalar = ark_bw6_761::Fr;

/// Receives the finished fraction of a long job, from 0 to 1, on any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// About how many bytes a process holds at its peak, while it loads a proving key of `key_bytes` and
/// proves with it on all cores. The factors are from `paxpay bench prove`, and err on the high side.
pub fn memory_to_prove(key_bytes: u64) -> u64 {
    let threads = rayon::current_num_threads() as u64;
    key_bytes.saturating_mul(9 + threads) / 2
}

/// Whether this process multiplies with the assembly kernel.
pub fn uses_assembly() -> bool {
    kernel() >= Kernel::Assembly
}

/// Whether this process adds points eight at a time, with AVX-512 IFMA.
pub fn uses_avx512() -> bool {
    kernel() == Kernel::Avx512
}

/// Gives the same result as `value.inverse()`, but faster, which matters for witnesses that hold
/// thousands of quotients. The running time depends on `value`.
pub fn inverse(value: &Scalar) -> Option<Scalar> {
    paxpay_field::inverse(value)
}

/// Why a key, a proof or an assignment was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not the one encoding of a valid value.
    #[error("not the encoding of a valid {0}")]
    Encoding(&'static str),
    /// The assignment breaks the constraint with this number.
    #[error("the assignment breaks constraint {0}")]
    Unsatisfied(usize),
    /// Two things that belong to one circuit do not fit each other.
    #[error("{0} does not fit the circuit")]
    Mismatch(&'static str),
    /// The key would accept forged proofs.
    #[error("the verifying key is unsafe: {0}")]
    UnsafeKey(&'static str),
    /// A new proof, or a helper's part of one, has a point outside its group, which could reveal
    /// the witness.
    #[error("the proving key has points outside their groups, which could leak what a proof hides")]
    PoisonedKey,
    /// The caller no longer wanted the proof.
    #[error("the proof was stopped")]
    Stopped,
}
