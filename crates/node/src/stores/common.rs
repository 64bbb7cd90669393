//! What both kinds of store share: how one is opened, and the words for its failures.

use std::sync::Arc;

use paxpay_validator::{OpenError, Store, StoreError, StoreState};

/// The summary of an error from a damaged store. Like [`DISK_FULL`], it is used by both kinds of
/// store, and is what wallets are told.
pub(crate) const DAMAGED: &str = "it is damaged";

pub(super) const DISK_FULL: &str = "the disk is full";

pub(super) const NO_PEERS: &str = "the store has lost locks, and this validator has no peers to \
                                   get them from. Put back a whole copy of its folder. Starting \
                                   from a backup lets coins be spent twice";

/// How a store is opened.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// To read and write a store that must exist already.
    Existing,
    /// To read and write, creating the store if it is missing.
    OrCreate,
    /// Only to read, which works while a validator is running on the store.
    Snapshot,
}

/// Decides whether a restore may move a store aside. It is given `None` for a store that is too
/// damaged to open.
pub(crate) type MayReplace<'a> = &'a dyn Fn(Option<Arc<dyn Store>>) -> crate::Result<()>;

pub(super) fn is_empty(store: &dyn Store) -> bool {
    matches!(StoreState::of(store), Err(OpenError::Uninitialised))
}

/// Marks a store that is about to be moved aside, so that it cannot sign if someone puts it back. A
/// damaged store cannot sign anyway, so failing to mark one is no error.
pub(super) fn stop_signing(store: &dyn Store) -> Result<(), StoreError> {
    let marked = match StoreState::of(store) {
        Ok(StoreState::Signing) => StoreState::demand_recovery(store),
        _ => Ok(()),
    };
    match marked {
        Err(error) if error.summary() == DAMAGED => Ok(()),
        outcome => outcome,
    }
}
