//! Whether a store may sign.

use borsh::{BorshDeserialize, BorshSerialize};

/// What a store is fit for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize, thiserror::Error)]
#[non_exhaustive]
pub enum StoreState {
    /// It holds every lock.
    #[error("the store is in use")]
    Signing,
    /// It may lack locks.
    #[error(
        "the store may lack locks, and signs nothing until `paxpay-validator recover` has finished"
    )]
    Recovering,
    /// Another store has taken its place.
    #[error("the store has been migrated, and never signs again; use the one that took its place")]
    Moved,
    /// A copy into it has not finished.
    #[error(
        "a restore or a migration into this store was interrupted; empty it, and run that again"
    )]
    Incomplete,
}
