//! How far one run has come in learning whether its store has been rolled back.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use paxpay_validator::StoreState;
use tokio::sync::SetOnce;

/// The validator's peers have shown that its store has been rolled back.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "its peers have read log entries, or a policy, that it no longer has; {}",
    StoreState::Recovering
)]
pub struct RolledBack;

/// What the peers have said since the start.
#[derive(Default)]
pub(crate) struct RollbackCheck {
    pub(crate) answered: Mutex<BTreeSet<u16>>,
    /// The peers whose cursors lie beyond the store.
    pub(crate) ahead: Mutex<BTreeSet<u16>>,
    pub(crate) found: SetOnce<RolledBack>,
}
