//! The one round trip of a payment.

use paxpay_protocol::{Answer, CheckedPolicy, Draft, Era, Refusal, Submission};
use paxpay_rpc::{CallError, Link};
use tokio::time::Instant;

use super::answers::{Answers, Signatures, has_good_shares};
use super::calls::{Outcomes, refusals};
use super::members::Committee;
use crate::error::Result;

/// What came of sending a request to every validator.
pub struct Round {
    /// Every valid answer so far.
    pub answers: Answers,
    /// The era of the committee that the request was last sent to.
    pub era: Era,
    /// Whether each member of that committee accepted the request, by seat.
    pub outcomes: Outcomes<()>,
    /// The committee's signatures, which are present once the request is final.
    pub signatures: Option<Signatures>,
}

/// What came of posting a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posting {
    /// A quorum of the present committee has logged a certificate for the request.
    Logged,
    /// The certificate is a former committee's, and an honest member of the present one refuses the
    /// request in spite of it. Only a new proof of the same request can still get it signed.
    Outdated,
    /// Too few validators have answered.
    Unanswered,
}

/// Submits to one validator. If that one is behind on the policy, it is handed `policy` and asked
/// again.
async fn offer(
    validator: &dyn Link,
    submission: &Submission,
    policy: Option<&CheckedPolicy>,
) -> Result<Answer, CallError> {
    match (validator.submit(submission.clone()).await, policy) {
        (Err(CallError::Refused(Refusal::Behind { .. })), Some(policy)) => {
            validator.publish_policy(policy.to_policy()).await?;
            validator.submit(submission.clone()).await
        }
        (outcome, _) => outcome,
    }
}

impl Round {
    /// Adds one validator's answer, and makes the signatures once a quorum's shares are good. Any
    /// validator whose share or receipt proves bad gets an error as its outcome.
    fn take(
        mut self,
        committee: &Committee,
        draft: &Draft,
        validator: u16,
        answer: Answer,
    ) -> Self {
        let (file, mut culprits) = (committee.file(), Vec::new());
        self.outcomes.insert(validator, Ok(()));
        let late_and_bad = self.signatures.is_some()
            && !has_good_shares(file, validator, &answer, &draft.openings);
        if late_and_bad || !self.answers.insert(file, &draft.id, validator, answer) {
            culprits.push(validator);
        } else if self.signatures.is_none() {
            self.signatures = self.answers.finish(file, &draft.openings, &mut culprits);
        }
        for culprit in culprits {
            tracing::warn!(
                validator = culprit + 1,
                "a validator sent a bad share or receipt"
            );
            self.outcomes.insert(
                culprit,
                Err(CallError::bad_answer("its share or receipt is not valid")),
            );
        }
        self
    }
}

impl Committee {
    /// Sends the request of `draft` to every validator, until it is final or no longer can be.
    /// `answers` are any that earlier attempts have collected. If the committee changes, the
    /// request is sent to the new one.
    pub async fn submit(
        &self,
        draft: &Draft,
        submission: &Submission,
        mut answers: Answers,
        policy: Option<&CheckedPolicy>,
    ) -> Result<Round> {
        loop {
            let round = self
                .submit_to_one_committee(draft, submission, answers, policy)
                .await?;
            if round.signatures.is_some() || round.era == self.era() {
                return Ok(round);
            }
            answers = round.answers;
        }
    }

    async fn submit_to_one_committee(
        &self,
        draft: &Draft,
        submission: &Submission,
        answers: Answers,
        policy: Option<&CheckedPolicy>,
    ) -> Result<Round> {
        let (era, route) = (self.era(), self.isolated()?);
        let mut calls = route.call_all(|validator| offer(validator, submission, policy));
        let mut round = Round {
            answers,
            era,
            outcomes: Outcomes::new(),
            signatures: None,
        };
        let mut deadline = None;
        while let Some((validator, outcome)) = calls.next(deadline).await {
            match outcome {
                Ok(answer) => {
                    let (committee, draft) = (self.clone(), draft.clone());
                    round = self
                        .settings()
                        .offload(move || Ok(round.take(&committee, &draft, validator, answer)))
                        .await?;
                }
                Err(error) => drop(round.outcomes.insert(validator, Err(error))),
            }
            let failed = round
                .outcomes
                .values()
                .filter(|outcome| outcome.is_err())
                .count();
            if round.signatures.is_some() {
                deadline.get_or_insert(Instant::now() + self.settings().grace());
            } else if era != self.era() {
                break;
            } else if failed > era.tolerance() {
                // Dropping a transfer takes every validator's word, which is worth a longer wait.
                deadline.get_or_insert(Instant::now() + self.settings().patience() / 4);
            }
        }
        Ok(round)
    }

    /// Sends a submission to every validator, and gathers their answers.
    async fn post(&self, submission: &Submission) -> Outcomes<Answer> {
        let Ok(route) = self.isolated() else {
            return Outcomes::new();
        };
        self.gather(route.call_all(|validator| validator.submit(submission.clone())))
            .await
    }

    async fn post_to_one_committee(&self, submission: &Submission) -> Posting {
        let certificate = submission.certificate.as_ref();
        let is_current = certificate.and_then(|held| held.era(self.file())) == Some(self.era());
        let mut outcomes = self.post(submission).await;
        if !is_current {
            if refusals(&outcomes).count() > self.tolerance() {
                return Posting::Outdated;
            }
            let mut answers = Answers::default();
            let id = submission.request.body.id(self.file().id());
            for (validator, outcome) in outcomes {
                if let Ok(answer) = outcome {
                    answers.insert(self.file(), &id, validator, answer);
                }
            }
            let Some(certificate) = answers.certificate(self.file()) else {
                return Posting::Unanswered;
            };
            let renewed = Submission {
                certificate: Some(certificate),
                ..submission.clone()
            };
            outcomes = self.post(&renewed).await;
        }
        self.expect_quorum(&outcomes)
            .map_or(Posting::Unanswered, |()| Posting::Logged)
    }

    /// Sends a request with its certificate to the validators, so that even those that missed or
    /// refused it sign it, and log the certificate.
    ///
    /// Validators log no certificate of a former committee. So their answers to such a submission
    /// are made into a new certificate, which is then posted too.
    pub async fn post_certificate(&self, submission: &Submission) -> Posting {
        self.in_latest_era(|| self.post_to_one_committee(submission))
            .await
    }
}
