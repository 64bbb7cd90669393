//! How far this run has come with each peer.
//!
//! How far one run has come in learning whether its store has been rolled back.
//!
//! The pace of a validator's own work.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::{Completeness, Era};
use paxpay_validator::StoreState;
use tokio::sync::SetOnce;
use tokio::time::Instant;

/// A peer whose log goes on may be the only one with some request, or may never end it. So it is waited for,
/// but only this many times as long as the others took, and some polls more.
const PATIENCE_FACTOR: u32 = 3;
const PATIENCE_POLLS: u32 = 20;

/// How far one peer has been followed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PeerProgress {
    /// Its last call has failed.
    Silent,
    /// It answers, and its log goes on.
    Unread,
    /// Its log has been read to the end.
    AtEnd,
    /// It has also been asked for all certificates that are lacking. It counts as whole only if all that it
    /// certified has been signed.
    Exhausted(Completeness),
}

#[derive(Default)]
struct Known {
    by_peer: BTreeMap<u16, PeerProgress>,
    /// When the first peer answered.
    began: Option<Instant>,
    /// When the wait for the peers that are still unread ends.
    deadline: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Progress(Mutex<Known>);

impl Progress {
    pub(crate) fn note(&self, peer: u16, progress: PeerProgress) {
        let mut known = self.0.lock();
        if progress != PeerProgress::Silent {
            known.began.get_or_insert_with(Instant::now);
        }
        known.by_peer.insert(peer, progress);
    }

    /// Notes that a peer's log has been read to the end, which one that is exhausted has been already.
    pub(crate) fn note_end_of(&self, peer: u16) {
        let mut known = self.0.lock();
        let progress = known.by_peer.entry(peer).or_insert(PeerProgress::AtEnd);
        if !matches!(progress, PeerProgress::Exhausted(_)) {
            *progress = PeerProgress::AtEnd;
        }
    }

    /// Whether the logs of a quorum less one have been read to the end.
    pub(crate) fn is_caught_up(&self, era: Era) -> bool {
        let is_read =
            |peer: &&PeerProgress| !matches!(peer, PeerProgress::Silent | PeerProgress::Unread);
        self.0.lock().by_peer.values().filter(is_read).count() + 1 >= era.quorum()
    }

    /// For each exhausted peer, how complete it was. `None` while more peers should be waited for.
    pub(crate) fn exhausted_peers(
        &self,
        era: Era,
        timing: CatchUpTiming,
    ) -> Option<Vec<Completeness>> {
        let (mut known, now) = (self.0.lock(), Instant::now());
        let (mut exhausted, mut is_any_unread) = (Vec::new(), false);
        for progress in known.by_peer.values() {
            match progress {
                PeerProgress::Exhausted(completeness) => exhausted.push(*completeness),
                PeerProgress::Unread | PeerProgress::AtEnd => is_any_unread = true,
                PeerProgress::Silent => {}
            }
        }
        if exhausted.len() + 1 < era.quorum() {
            return None;
        }
        let patience = PATIENCE_FACTOR * (now - known.began?) + PATIENCE_POLLS * timing.poll;
        let deadline = *known.deadline.get_or_insert(now + patience);
        (!is_any_unread || now >= deadline).then_some(exhausted)
    }
}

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

/// How often peers are read.
#[derive(Clone, Copy, Debug)]
pub struct CatchUpTiming {
    /// The pause at the end of a peer's log, or after a failure.
    pub poll: Duration,
    /// The pause after a peer has lied.
    pub penalty: Duration,
}

impl Default for CatchUpTiming {
    fn default() -> Self {
        Self {
            poll: Duration::from_millis(500),
            penalty: Duration::from_secs(60),
        }
    }
}
