//! The methods of the first release, in its types. Each converts, and calls its hidden twin.

use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::live::Released;
use paxpay_protocol::policy::{Policy, PolicyHeader};
use rand::{CryptoRng, Rng};

use crate::{Failure, Recovery, StoreError, Validator};

fn released<T: Released>(live: &T::Live) -> Result<T, StoreError> {
    T::from_live(live).map_err(|cause| StoreError(cause.to_string()))
}

impl Validator {
    /// Answers each submission, with one batch verification per circuit and at most one write.
    /// `rng` must be unpredictable to clients.
    pub fn process(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<Result<Answer, Failure>> {
        let batch: Vec<_> = batch.iter().map(Submission::to_live).collect();
        let outcomes = self.answer(&batch, rng).into_iter();
        outcomes.map(|outcome| Ok(released(&outcome?)?)).collect()
    }

    /// The entries after `cursor`, or from the start if the cursor belongs to another log.
    pub fn read_log(&self, cursor: Cursor) -> Result<LogPage, StoreError> {
        released(&self.log_page(cursor)?)
    }

    /// The header of its policy. A plain network stays at the first, and never uses it.
    pub fn policy_header(&self) -> Result<PolicyHeader, StoreError> {
        released(&self.held_policy()?)
    }

    /// The header, with one page of the list. The policy may change between two calls, which the
    /// reader notices from the list's hash.
    pub fn policy_page(&self, page: u32) -> Result<Policy, StoreError> {
        released(&self.held_policy_page(page)?)
    }

    /// Moves on to a later policy. Taking the one that it holds again is no error; another one for
    /// the same epoch is.
    pub fn accept_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.take_policy(&policy.to_live())
    }
}

impl Recovery {
    /// Takes a peer's policy, even one that a former key signed, unless it holds a later one.
    pub fn accept_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.take_policy(&policy.to_live())
    }

    /// Locks what the requests in a peer's log spend. It skips a request that a certified one has
    /// displaced. If the batch holds one that no honest peer logs, it refuses them all.
    pub fn lock(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), Failure> {
        let batch: Vec<_> = batch.iter().map(Submission::to_live).collect();
        self.lock_logged(&batch, rng)
    }
}
