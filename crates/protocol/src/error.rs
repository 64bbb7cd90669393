//! The two kinds of failure: an [`Error`] says what is wrong with an object, and a [`Refusal`] says
//! why a validator did not accept a request or a policy.

use crate::Id;
/// Why an object was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The object is not well formed, or not properly signed.
    #[error("invalid {what}: {cause}")]
    Invalid {
        /// The kind of object.
        what: &'static str,
        /// What is wrong with the object.
        cause: String,
    },
    /// The text form of this kind of object fails its checksum.
    #[error("invalid {0}: it is damaged or cut short")]
    Damaged(&'static str),
    /// The object, whose kind this names, was made for another network.
    #[error("this {0} belongs to another network")]
    WrongNetwork(&'static str),
    /// The object has a format version that this release does not know.
    #[error("this {what} has format version {version}, which needs a newer release of PaxPay")]
    UnknownVersion {
        /// The kind of object.
        what: &'static str,
        /// The version that the object states.
        version: u32,
    },
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(what: &'static str, cause: impl ToString) -> Self {
        Self::Invalid {
            what,
            cause: cause.to_string(),
        }
    }

    /// An [`Error::Invalid`] unless `condition` holds.
    pub fn unless(condition: bool, what: &'static str, cause: impl ToString) -> Result<(), Self> {
        if condition {
            Ok(())
        } else {
            Err(Self::invalid(what, cause))
        }
    }
}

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
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Malformed(error.to_string())
    }
}
