//! What one member has done in a change of committee, and what it waits for.

use std::path::PathBuf;

use paxpay_client::{Error, Fault};
use serde::Serialize;

/// Something that a member does in a change of committee, in the order in which they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeStep {
    /// Accepting the plan by its fingerprint.
    Accept,
    /// Dealing its share to the new members.
    Deal,
    /// Checking the deals, and confirming them.
    Confirm,
    /// Taking a later network file, into the exchange or into its private folder.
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
    /// Having a new validator read the former logs no more.
    Close,
}

/// Why a member can go no further for now.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// The step that has to be taken next.
    pub step: ChangeStep,
    /// Who has to take it: new members by the names on their cards, and present ones as `validator-1`. It is
    /// empty if the step is this member's own, and only lacks its operator's word.
    pub parties: Vec<String>,
    /// The same in words, which complete "It waits for".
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
    /// The steps that it took.
    pub done: Vec<ChangeStep>,
    /// The files that it added to the exchange, which every member must get.
    pub files: Vec<PathBuf>,
    /// The configuration of this member's new validator, if that has yet to be started.
    pub config: Option<PathBuf>,
    /// The present validators that did not take the file which it published. They get it from their peers.
    pub faults: Vec<Fault>,
    /// The agreed network file, once the handover has begun. The issuer, the regulator and users need it.
    pub network: Option<PathBuf>,
    /// Why it went no further.
    pub waiting: Option<Waiting>,
    /// Whether nothing is left for this member to do in the change.
    pub finished: bool,
    /// Whether this member's former validator may be switched off, and its key erased.
    pub may_retire: bool,
    /// The error that stopped it. The steps before that were taken all the same, and their files are due.
    #[serde(skip)]
    pub failure: Option<Error>,
}
