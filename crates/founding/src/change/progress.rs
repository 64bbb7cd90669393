//! What one member has done in a change of committee, and what it waits for.

use std::path::PathBuf;

use paxpay_client::{Error, Fault};
use serde::Serialize;

/// A step that a member takes in a change of committee. The variants are in the order in which the
/// steps come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeStep {
    /// Accepting the plan by its fingerprint.
    Accept,
    /// Dealing a present member's share to the new members.
    Deal,
    /// Checking the deals, and confirming them.
    Confirm,
    /// Taking a later network file, into the exchange or into the member's private folder.
    Update,
    /// Signing a test message and the next network file.
    Sign,
    /// Writing the new validator's folder.
    Install,
    /// Starting a validator.
    Start,
    /// Reading the present members' logs, which a new validator does by itself.
    CatchUp,
    /// Agreeing to the new committee.
    Agree,
    /// Having the present validators seal their logs.
    Publish,
    /// On a pooled network, making the call that hands the pool to a committee, and waiting until that is final.
    Relay,
    /// Having a new validator stop reading the former logs for good.
    Close,
}

pub(super) const AWAIT_POOL: &str = "to see the pool in its committee's hands, as final on the chain. Anyone can send that call, with `paxpay pool submit`";

/// Why a member can go no further for now.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// The step that has to be taken next.
    pub step: ChangeStep,
    /// Who has to take the step: new members by the names on their cards, and present ones as
    /// `validator-1`. The list is empty if the step is this member's own, and only waits for its
    /// operator.
    pub parties: Vec<String>,
    /// The parties and their task, in words that complete the sentence "It waits for".
    pub reason: String,
}

impl Waiting {
    /// `task` says what the `parties` have to do, as in "to deal".
    pub(super) fn on(step: ChangeStep, parties: Vec<String>, task: &str) -> Self {
        Self {
            step,
            reason: format!("{} {task}", parties.join(", ")),
            parties,
        }
    }

    pub(super) fn on_operator(step: ChangeStep, reason: String) -> Self {
        Self {
            step,
            parties: Vec::new(),
            reason,
        }
    }

    /// Whether a step is due that the member's own operator has not allowed.
    pub fn is_on_operator(&self) -> bool {
        self.parties.is_empty()
    }
}

/// What came of [`CommitteeChange::next`](super::CommitteeChange::next).
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ChangeProgress {
    /// The steps that the call took.
    pub done: Vec<ChangeStep>,
    /// The files that the call added to the exchange, which every member must get.
    pub files: Vec<PathBuf>,
    /// The configuration of this member's new validator, if that has yet to be started.
    pub config: Option<PathBuf>,
    /// The present validators that did not take the file which the call published. They get it from
    /// their peers.
    pub faults: Vec<Fault>,
    /// The agreed network file, once the handover has begun. The issuer, the regulator and users need it.
    pub network: Option<PathBuf>,
    /// What the member has to wait for before it can go on.
    pub waiting: Option<Waiting>,
    /// Whether nothing is left for this member to do in the change.
    pub finished: bool,
    /// Whether this member's former validator may be switched off, and its key erased.
    pub may_retire: bool,
    /// The error that stopped the call. The steps before the error were still taken, so `files`
    /// must still be sent.
    #[serde(skip)]
    pub failure: Option<Error>,
}
