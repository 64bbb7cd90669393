//! What can be wrong with an object.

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
