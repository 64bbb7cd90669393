//! Why a validator says no.

use crate::{Error, Id};

/// A validator's reason for not accepting a request or a policy. It has stored nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The message is not well formed, or not properly signed.
    #[error("{0}")]
    Malformed(String),
    /// The message names another network.
    #[error("this validator serves another network")]
    WrongNetwork,
    /// The proof does not verify.
    #[error("the proof is not valid for this request")]
    InvalidProof,
    /// A serial or another lock key is taken.
    #[error("already spent or used, by request {holder}")]
    Locked {
        /// The request that holds the lock.
        holder: Id,
    },
    /// The validator holds another policy, of the same epoch or a later one, and no lock of the
    /// request.
    #[error("the policy has been replaced; this validator holds epoch {epoch}")]
    PolicyReplaced {
        /// The validator's epoch.
        epoch: u64,
    },
    /// It relies on a key or a circuit that has been replaced, which only a certificate makes up
    /// for.
    #[error("{0}")]
    Superseded(String),
    /// The request names a later policy than the validator holds. Anyone may hand it over.
    #[error("this validator is behind, at policy epoch {epoch}")]
    Behind {
        /// The validator's epoch.
        epoch: u64,
    },
    /// The validator's committee has handed over. Its network file names the next one.
    #[error("this validator has handed over to a later committee")]
    Sealed,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Malformed(error.to_string())
    }
}
