//! Why a validator fails to answer or to start, and the states in which its store may not sign.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::Refusal;

use crate::store::StoreError;

/// Why a call did not succeed. In every case, no share has left the validator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The validator refuses the call.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The store failed. The same call may succeed later.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The validator has just started, and too few peers have confirmed that its store was not
    /// rolled back.
    #[error("it waits for its peers to confirm that its store has lost nothing")]
    AwaitingPeers,
}

impl From<paxpay_protocol::Error> for Failure {
    fn from(error: paxpay_protocol::Error) -> Self {
        Self::Refused(error.into())
    }
}

/// Why a validator cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The store is empty. Signing from it could sign a coin's second spend.
    #[error("the store has never been initialised")]
    Uninitialised,
    /// The store is not empty.
    #[error("the store is initialised already")]
    AlreadyInitialised,
    /// The store may not sign.
    #[error(transparent)]
    NotSigning(StoreState),
    /// The store is another validator's, or another network's.
    #[error("the store belongs to another validator or another network")]
    ForeignStore,
    /// The key is not in the network file.
    #[error("this key is not one of the network's validators")]
    NotAMember,
    /// The network file is the next committee's, and is not agreed yet.
    #[error(
        "this network file is only proposed, and is for the next committee's validators; put this \
         validator's own back"
    )]
    OnlyProposed,
    /// The store is empty, and there is nobody to recover it from.
    #[error(
        "this validator has no peers to get its locks from, so an empty store would let every coin be spent \
         again. Put back a whole copy of its folder"
    )]
    NothingToRecoverFrom,
    /// A key or the store's format cannot be read.
    #[error(transparent)]
    Invalid(#[from] paxpay_protocol::Error),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Whether a store may sign, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize, thiserror::Error)]
#[non_exhaustive]
pub enum StoreState {
    /// The store holds every lock, and may sign.
    #[error("the store is in use")]
    Signing,
    /// The store may lack locks, and must be recovered before it signs.
    #[error(
        "the store may lack locks, and signs nothing until `paxpay-validator recover` has finished"
    )]
    Recovering,
    /// The store has been migrated to another, which signs in its place.
    #[error("the store has been migrated, and never signs again; use the one that took its place")]
    Moved,
    /// A restore or a migration into the store has not finished.
    #[error(
        "a restore or a migration into this store was interrupted; empty it, and run that again"
    )]
    Incomplete,
}
