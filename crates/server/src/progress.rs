//! What the running validator has learned from its peers: how far it has followed each log, and
//! whether its store was rolled back. The pace at which it asks them is defined here too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::{Completeness, Era};
use paxpay_validator::StoreState;
use tokio::sync::SetOnce;
use tokio::time::Instant;

/// Before the log counts as whole, the validator waits for peers that answer but are not exhausted.
/// Such a peer may be the only one with some request, but a faulty one may never end its log. So
/// the wait is this many times as long as the other peers took, plus [`PATIENCE_POLLS`] polls.
const PATIENCE_FACTOR: u32 = 3;
const PATIENCE_POLLS: u32 = 20;

/// How far one peer has been followed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PeerProgress {
    /// The last call to the peer has failed.
    Silent,
    /// The peer answers, and its log has more pages.
    Unread,
    /// The peer's log has been read to the end.
    AtEnd,
    /// The peer's log has been read to the end, and the peer has been asked for every missing
    /// certificate. It counts as whole only if this validator has signed every request that is
    /// certified.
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

/// How far each peer has been followed since this process started.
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

    /// Notes that a peer's log has been read to the end. A peer that is exhausted stays so.
    pub(crate) fn note_end_of(&self, peer: u16) {
        let mut known = self.0.lock();
        let progress = known.by_peer.entry(peer).or_insert(PeerProgress::AtEnd);
        if !matches!(progress, PeerProgress::Exhausted(_)) {
            *progress = PeerProgress::AtEnd;
        }
    }

    /// Whether enough peers' logs have been read to the end to make a quorum with this validator.
    pub(crate) fn is_caught_up(&self, era: Era) -> bool {
        let is_read =
            |peer: &&PeerProgress| !matches!(peer, PeerProgress::Silent | PeerProgress::Unread);
        self.0.lock().by_peer.values().filter(is_read).count() + 1 >= era.quorum()
    }

    /// How complete each exhausted peer's log was, or `None` while more peers should be waited for.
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

/// What the peers have said about a rollback since this process started.
#[derive(Default)]
pub(crate) struct RollbackCheck {
    pub(crate) answered: Mutex<BTreeSet<u16>>,
    /// The peers that have read further in this validator's log than its store now goes.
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
