//! Threshold blind Pointcheval-Sanders signatures on BLS12-377.
//!
//! A signature on the scalar `m` is `(h, h^(x + y·m))`, where `(x, y)` is the secret key. Whoever
//! has signatures on two different messages under one base `h` can forge a signature on any
//! message. So a signer must know that the input which was hashed to the base commits to the
//! message. The proof of that is outside this crate.
//!
//! ```
//! use paxpay_blindsig::{Base, BlindSignature, BlindedMessage, Scalar, SecretKey};
//!
//! let rng = &mut rand::thread_rng();
//! let key = SecretKey::random(rng);
//! let shares = key.deal(4, 3, rng)?;
//!
//! let (message, blinding) = (Scalar::from(42u8), Scalar::from(rand::random::<u128>()));
//! let base = Base::hash(b"a commitment to the message");
//! let blinded = BlindedMessage::new(&base, &message, &blinding, rng);
//!
//! let answers: Vec<_> = (0..3).map(|i| (i, shares[i].sign(&base, &blinded, rng))).collect();
//! let blind = BlindSignature::aggregate(&answers)?;
//! let signature = blind.unblind(&key.public_key(), &base, &blinding, rng);
//! assert!(key.public_key().verify(&message, &signature.rerandomize(rng)));
//! # Ok::<(), paxpay_blindsig::Error>(())
//! ```

mod blind;
mod combine;
mod dkg;
mod encoding;
mod hashing;
mod keys;
mod projective;
mod secret_mul;
mod signature;

pub use blind::{Base, BlindSignature, BlindedMessage};
pub use dkg::{Commitment, Dealing};
pub use keys::{PublicKey, SecretKey};
pub use secret_mul::generator_times_secret;
pub use signature::Signature;

/// Messages, blinding factors and secret keys are scalars of BLS12-377.
pub type Scalar = ark_bls12_377::Fr;

/// Why a key, a signature or a set of shares was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The threshold is zero or above the number of signers.
    #[error("a threshold of {threshold} does not fit {signers} signers")]
    Threshold {
        /// The number of signers.
        signers: usize,
        /// The number of shares needed to sign.
        threshold: usize,
    },
    /// There are no shares, or two come from one signer.
    #[error("shares must come from distinct signers, and there must be at least one")]
    Signers,
    /// A dealer's polynomials have another degree than was agreed.
    #[error("its commitment has {length} coefficients, and the threshold is {threshold}")]
    CommitmentLength {
        /// How many coefficients the commitment has.
        length: usize,
        /// How many coefficients the commitment must have.
        threshold: usize,
    },
    /// A dealer has not shown that it knows its part of the key.
    #[error("it does not prove possession of its part of the key")]
    Possession,
    /// The share keys are not a sharing of the committee's key, with the threshold that was agreed.
    #[error("the share keys do not interpolate to the committee's key at the quorum")]
    Sharing,
    /// The bytes are not the one encoding of a valid value.
    #[error("not the encoding of a valid {0}")]
    Encoding(&'static str),
}
