//! What both kinds of store share: how one is opened, and the words for its failures.

use std::sync::Arc;

use paxpay_validator::{OpenError, Store, StoreError, StoreState};

/// Causes that both kinds of store report, and that wallets are told.
pub(crate) const DAMAGED: &str = "it is damaged";

pub(super) const DISK_FULL: &str = "the disk is full";

pub(super) const NO_PEERS: &str = "the store has lost locks, and this validator has no peers to \
                                   get them from. Put back a whole copy of its folder. Starting \
                                   from a backup lets coins be spent twice";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Existing,
    OrCreate,
    /// To read, beside a running validator.
    Snapshot,
}

/// Decides whether a restore may move a store aside. It is given `None` for one that is too damaged
/// to open.
pub(crate) type MayReplace<'a> = &'a dyn Fn(Option<Arc<dyn Store>>) -> crate::Result<()>;

pub(super) fn is_empty(store: &dyn Store) -> bool {
    matches!(StoreState::of(store), Err(OpenError::Uninitialised))
}

/// Marks a store that is about to be moved aside, so that it cannot sign if someone puts it back.
/// One that is damaged cannot sign anyway.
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
