//! Finding the policy that the validators hold, and handing them a new one.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{CheckedNetwork, CheckedPolicy, Policy, PolicyHeader, Refusal};
use paxpay_rpc::{CallError, Link, SelfReport, fetch_policy};

use super::calls::refusals;
use super::members::Committee;
use super::staggered::first_checked;
use crate::error::{ErrorKind, Result};

/// The authentic policies that a quorum reported, each with the seats that hold it. The latest
/// epoch comes first and, within an epoch, the most widely held.
pub struct PolicySurvey(pub Vec<(PolicyHeader, Vec<u16>)>);

/// The latest policy, as far as it had to be fetched.
pub enum Found<T> {
    /// The policy has the list that the caller already knows, so only its header is given.
    SameList(Box<PolicyHeader>),
    /// The policy has another list, and was downloaded whole.
    Downloaded(T),
}

type Check<T> = fn(Policy, &CheckedNetwork) -> Result<T, paxpay_protocol::Error>;

impl Committee {
    async fn held_policy(&self, validator: &dyn Link) -> Result<PolicyHeader, CallError> {
        let SelfReport {
            policy: header,
            network_version,
            ..
        } = validator.status().await?;
        self.keep_up(validator, network_version).await?;
        header
            .verify(self.file(), self.file().regulator_keys())
            .map_err(CallError::bad_answer)?;
        header.terms.waiver_for.map_or(Ok(header), |_| {
            Err(CallError::bad_answer("its policy is a waiver"))
        })
    }

    /// Asks every validator for the header of its policy.
    pub async fn survey_policy(&self) -> Result<PolicySurvey> {
        self.in_latest_era(|| self.survey_one_committee()).await
    }

    async fn survey_one_committee(&self) -> Result<PolicySurvey> {
        let outcomes = self
            .gather(
                self.isolated()?
                    .call_all(|validator| self.held_policy(validator)),
            )
            .await;
        self.expect_quorum(&outcomes)?;
        let mut held: Vec<(PolicyHeader, Vec<u16>)> = Vec::new();
        for (validator, header) in outcomes
            .into_iter()
            .filter_map(|(validator, outcome)| Some((validator, outcome.ok()?)))
        {
            match held.iter_mut().find(|(other, _)| *other == header) {
                Some((_, holders)) => holders.push(validator),
                None => held.push((header, vec![validator])),
            }
        }
        held.sort_by_key(|(header, holders)| Reverse((header.terms.epoch, holders.len())));
        Ok(PolicySurvey(held))
    }

    /// The latest policy of `survey` that can be had. A downloaded policy must pass `check`.
    ///
    /// Nothing is downloaded for a policy that has the list of `known`. If only policies below
    /// `lowest_epoch` are left, `known` itself is returned.
    async fn find_policy<T: Send + 'static>(
        &self,
        survey: &PolicySurvey,
        known: PolicyHeader,
        lowest_epoch: u64,
        check: Check<T>,
    ) -> Result<Found<T>> {
        for (header, holders) in &survey.0 {
            if header.terms.epoch < lowest_epoch {
                return Ok(Found::SameList(Box::new(known)));
            }
            if header.terms.has_list_of(&known.terms) {
                return Ok(Found::SameList(Box::new(*header)));
            }
            if let Some(policy) = self
                .isolated()?
                .download_policy(header, holders, check)
                .await
            {
                return Ok(Found::Downloaded(policy));
            }
            // One faulty validator may show a header and withhold its list; more than that is an
            // outage.
            if holders.len() > self.tolerance() {
                break;
            }
        }
        Err(ErrorKind::Unavailable.because("no validator would hand over the policy's list"))
    }

    /// The latest policy of `survey`, for callers that only look addresses up. It spares building
    /// the list's Merkle tree, which only proofs need.
    pub async fn latest_list(
        &self,
        survey: &PolicySurvey,
        known: PolicyHeader,
    ) -> Result<Found<Policy>> {
        self.find_policy(survey, known, 0, |policy, file| {
            policy.check_list(file).map(|()| policy)
        })
        .await
    }

    /// Downloads the policy from the first of its `holders` to supply one that passes `check`. Each
    /// is asked a little later than the last, so that a slow one costs little.
    async fn download_policy<T: Send + 'static>(
        &self,
        header: &PolicyHeader,
        holders: &[u16],
        check: Check<T>,
    ) -> Option<T> {
        let (settings, terms) = (self.settings(), header.terms);
        let download = |&holder: &u16| async move {
            let validator = self.validator(holder).ok()?;
            let fetch = fetch_policy(validator, self.file(), settings.scheduler);
            let fetch = tokio::time::timeout(settings.patience() * terms.pages(), fetch);
            let policy = fetch.await.ok()?.ok()?;
            (policy.header.terms.epoch >= terms.epoch).then_some(policy)
        };
        let checked = |policy| {
            let committee = self.clone();
            let outcome = settings.offload(move || Ok(check(policy, committee.file())?));
            async { outcome.await.ok() }
        };
        let downloads = holders.iter().map(download).collect();
        first_checked(downloads, settings.patience() / 8, checked).await
    }

    /// The policy to prove under. Passing the `known` policy spares a download if the list is
    /// unchanged, and the result is never of an earlier epoch.
    pub async fn current_policy(&self, known: &Arc<CheckedPolicy>) -> Result<Arc<CheckedPolicy>> {
        let (survey, epoch) = (self.survey_policy().await?, known.header.terms.epoch);
        let found = self.find_policy(&survey, known.header, epoch, Policy::verify);
        Ok(match found.await? {
            Found::SameList(header) if *header == known.header => known.clone(),
            Found::SameList(header) => Arc::new(CheckedPolicy {
                header: *header,
                ..CheckedPolicy::clone(known)
            }),
            Found::Downloaded(policy) => Arc::new(policy),
        })
    }

    /// Succeeds once a quorum holds `policy`, which puts it in force.
    pub async fn publish_policy(&self, policy: &Policy) -> Result<()> {
        // Each validator builds the list's tree before it answers.
        let timeout = self.settings().patience()
            + Duration::from_secs(u64::from(policy.header.terms.pages() - 1));
        let publish = || {
            self.gather(self.call_all_within(timeout, |validator| {
                validator.publish_policy(policy.clone())
            }))
        };
        let outcomes = self.in_latest_era(publish).await;
        let epoch = policy.header.terms.epoch;
        self.expect_quorum(&outcomes).map_err(|error| {
            if refusals(&outcomes).any(|refusal| matches!(refusal, Refusal::PolicyReplaced { .. }))
            {
                ErrorKind::PolicyConflict.because(format!(
                    "another edit took epoch {epoch} first, so this one is not in force; run it \
                     again"
                ))
            } else {
                error.so("The edit is not in force yet, but may spread; running it again is safe")
            }
        })
    }
}
