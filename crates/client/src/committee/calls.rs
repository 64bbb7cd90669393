//! Calling every validator at once, with deadlines and backoff.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use paxpay_protocol::Refusal;
use paxpay_rpc::{CallError, Link};
use tokio::time::{Instant, timeout_at};

use super::members::Committee;
use crate::error::{Error, ErrorKind};

/// A validator that was down, slow or wrong.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The validator's number, counted from 1.
    pub validator: usize,
    /// What went wrong with the validator.
    pub problem: String,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "validator {}: {}", self.validator, self.problem)
    }
}

/// The outcome of each validator's call so far, by seat.
pub type Outcomes<T> = BTreeMap<u16, Result<T, CallError>>;

/// One call per validator, under way.
pub struct Calls<'a, T>(pub FuturesUnordered<BoxFuture<'a, (u16, Result<T, CallError>)>>);

impl<T> Calls<'_, T> {
    /// The seat and the outcome of the next call to finish. `None` when all have finished, or at
    /// `deadline`.
    pub async fn next(&mut self, deadline: Option<Instant>) -> Option<(u16, Result<T, CallError>)> {
        match deadline {
            Some(deadline) if deadline <= Instant::now() => None,
            Some(deadline) => timeout_at(deadline, self.0.next()).await.ok()?,
            None => self.0.next().await,
        }
    }
}

impl Committee {
    /// Repeats a call while its failure is transient, until the timeout.
    pub async fn patiently<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, CallError> {
        self.settings()
            .scheduler
            .retry(self.settings().patience(), CallError::is_transient, call)
            .await
    }

    /// Starts the same call to every validator. Each is repeated while its failure is transient,
    /// until the timeout. A validator that says it has handed over is asked for the next
    /// committee's file.
    pub fn call_all<'a, T, F>(
        &'a self,
        call: impl Fn(&'a dyn Link) -> F + Copy + Send + Sync + 'a,
    ) -> Calls<'a, T>
    where
        T: Send + 'a,
        F: Future<Output = Result<T, CallError>> + Send + 'a,
    {
        self.call_all_within(self.settings().patience(), call)
    }

    /// Like [`Committee::call_all`], for a call that needs another timeout.
    pub(super) fn call_all_within<'a, T, F>(
        &'a self,
        timeout: Duration,
        call: impl Fn(&'a dyn Link) -> F + Copy + Send + Sync + 'a,
    ) -> Calls<'a, T>
    where
        T: Send + 'a,
        F: Future<Output = Result<T, CallError>> + Send + 'a,
    {
        let start = |(validator, _)| -> BoxFuture<'a, _> {
            let (scheduler, call) = (self.settings().scheduler, move || async move {
                let link = self.validator(validator)?;
                let outcome = call(link).await;
                if matches!(outcome, Err(CallError::Refused(Refusal::Sealed))) {
                    self.follow_seal(validator, link).await?;
                }
                outcome
            });
            Box::pin(async move {
                (
                    validator,
                    scheduler
                        .retry(timeout, CallError::is_transient, call)
                        .await,
                )
            })
        };
        Calls(self.validators().map(start).collect())
    }

    /// Waits until a quorum has succeeded or no longer can, then briefly for the rest. It gives up
    /// if the committee changes.
    pub async fn gather<T>(&self, calls: Calls<'_, T>) -> Outcomes<T> {
        self.gather_with_grace(calls, self.settings().grace()).await
    }

    /// Like [`Committee::gather`], but waits for `grace` for the remaining validators.
    pub async fn gather_with_grace<T>(
        &self,
        mut calls: Calls<'_, T>,
        grace: Duration,
    ) -> Outcomes<T> {
        let (mut outcomes, mut deadline) = (Outcomes::new(), None);
        while let Some((validator, outcome)) = calls.next(deadline).await
            && !self.is_former(validator)
        {
            outcomes.insert(validator, outcome);
            let failed = outcomes.values().filter(|outcome| outcome.is_err()).count();
            if outcomes.len() - failed >= self.file().quorum() || failed > self.tolerance() {
                deadline.get_or_insert(Instant::now() + grace);
            }
        }
        outcomes
    }

    /// Every validator that did not succeed.
    pub fn faults<T>(&self, outcomes: &Outcomes<T>) -> Vec<Fault> {
        let fault = |(validator, _): (u16, _)| {
            let problem = match outcomes.get(&validator) {
                Some(Ok(_)) => return None,
                Some(Err(error)) => error.to_string(),
                None => "no answer in time".into(),
            };
            tracing::debug!(validator = validator + 1, "a validator failed a call");
            Some(Fault {
                validator: usize::from(validator) + 1,
                problem,
            })
        };
        self.validators().filter_map(fault).collect()
    }

    /// An error that names the faults, unless a quorum succeeded.
    pub fn expect_quorum<T>(&self, outcomes: &Outcomes<T>) -> Result<(), Error> {
        let era = self.era();
        let successes = outcomes
            .range(era.seats())
            .filter(|(_, outcome)| outcome.is_ok());
        if successes.count() >= era.quorum() {
            return Ok(());
        }
        let foreign = refusals(outcomes)
            .filter(|refusal| **refusal == Refusal::WrongNetwork)
            .count()
            > self.tolerance();
        let faults: Vec<_> = self.faults(outcomes).iter().map(Fault::to_string).collect();
        let kind = if foreign {
            ErrorKind::WrongNetwork
        } else {
            ErrorKind::Unavailable
        };
        let error = kind.because(format!(
            "no quorum of {} validators ({})",
            self.file().quorum(),
            faults.join("; ")
        ));
        let has_no_answer = outcomes
            .values()
            .all(|outcome| matches!(outcome, Err(CallError::Unavailable(_))));
        Err(if has_no_answer {
            error.so("If they have moved or retired, get the network's newer file (`wallet update-network`)")
        } else {
            error
        })
    }
}

/// The refusals among the outcomes.
pub fn refusals<T>(outcomes: &Outcomes<T>) -> impl Iterator<Item = &Refusal> {
    outcomes.values().filter_map(|outcome| match outcome {
        Err(CallError::Refused(refusal)) => Some(refusal),
        _ => None,
    })
}
