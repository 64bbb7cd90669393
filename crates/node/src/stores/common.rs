//! What both kinds of store share: how one is opened, and the words for its failures.

/// Causes that both kinds of store report, and that wallets are told.
pub(super) const DAMAGED: &str = "it is damaged";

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
