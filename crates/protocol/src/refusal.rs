//! Why a validator says no.

use crate::{Error, Id};

/// A validator's reason for not accepting a request or a policy. A validator that refuses has
/// stored nothing.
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
    /// The validator holds another policy than the request names, of the same epoch or a later one.
    /// It holds no lock for the request.
    #[error("the policy has been replaced; this validator holds epoch {epoch}")]
    PolicyReplaced {
        /// The epoch of the validator's policy.
        epoch: u64,
    },
    /// The request relies on a key or a circuit that has been replaced. Only a certificate can make
    /// the validator accept it.
    #[error("{0}")]
    Superseded(String),
    /// The request names a later policy than the validator holds. Anyone may send the validator
    /// that policy.
    #[error("this validator is behind, at policy epoch {epoch}")]
    Behind {
        /// The epoch of the validator's policy.
        epoch: u64,
    },
    /// The validator's committee has handed over. Its network file names the next one.
    #[error("this validator has handed over to a later committee")]
    Sealed,
    /// The validator's chain node does not show, as final, what the call rests on. It may do so later.
    #[error("this validator's chain node does not show that as final yet")]
    NotOnChain,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Malformed(error.to_string())
    }
}
