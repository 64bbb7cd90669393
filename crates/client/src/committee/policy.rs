//! Finding the policy that the validators hold, and handing them a new one.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{
    CheckedNetwork, CheckedPolicy, Error, HeldList, HeldPolicy, PlacedList, Policy, PolicyHeader,
    Refusal, SentList,
};
use paxpay_rpc::{CallError, Link, PolicyUpdate, SelfReport, fetch_policy_update};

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
    /// The policy has another list, which was downloaded whole or as a difference.
    Downloaded(T),
}

/// Checks a download, given the placed list that the caller has.
type Check<T> = fn(PolicyUpdate, Option<&PlacedList>, &CheckedNetwork) -> Result<T, Error>;

fn unasked_difference() -> Error {
    Error::invalid("list difference", "none was asked for")
}

fn with_trees(
    update: PolicyUpdate,
    base: Option<&PlacedList>,
    file: &CheckedNetwork,
) -> Result<CheckedPolicy, Error> {
    match update {
        PolicyUpdate::Whole(policy) => policy.verify(file),
        PolicyUpdate::Difference(difference) => {
            let list = difference.verify(base.ok_or_else(unasked_difference)?, file)?;
            Ok(CheckedPolicy::placed(difference.header, list))
        }
    }
}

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
    /// `lowest_epoch` are left, `known` itself is returned. `base` is the list of `known`, if a
    /// difference from it will do.
    async fn find_policy<T: Send + 'static>(
        &self,
        survey: &PolicySurvey,
        known: PolicyHeader,
        base: Option<&PlacedList>,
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
                .download_policy(header, holders, base, check)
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
        self.find_policy(survey, known, None, 0, |update, _, file| match update {
            PolicyUpdate::Whole(policy) => policy.check_list(file).map(|()| policy),
            PolicyUpdate::Difference(_) => Err(unasked_difference()),
        })
        .await
    }

    /// The latest policy of `survey`, in the form that the next edit starts from.
    pub async fn latest_to_edit(
        &self,
        survey: &PolicySurvey,
        known: HeldPolicy,
    ) -> Result<HeldPolicy> {
        let check: Check<HeldPolicy> = |update, base, file| {
            let header = *update.header();
            let list = match update {
                PolicyUpdate::Whole(
                    policy @ Policy {
                        list: SentList::Sorted(_),
                        ..
                    },
                ) => {
                    policy.check_list(file)?;
                    HeldList::Sorted(policy.list.into_entries())
                }
                placed => with_trees(placed, base, file)?.list,
            };
            Ok(HeldPolicy { header, list })
        };
        let found = self.find_policy(survey, known.header, known.list.placed(), 0, check);
        Ok(match found.await? {
            Found::SameList(header) => HeldPolicy {
                header: *header,
                ..known
            },
            Found::Downloaded(policy) => policy,
        })
    }

    /// Downloads the policy from the first of its `holders` to supply one that passes `check`. Each
    /// is asked a little later than the last, so that a slow one costs little.
    async fn download_policy<T: Send + 'static>(
        &self,
        header: &PolicyHeader,
        holders: &[u16],
        base: Option<&PlacedList>,
        check: Check<T>,
    ) -> Option<T> {
        let (settings, terms) = (self.settings(), header.terms);
        let base_hash = base.filter(|_| terms.keeps_places()).map(PlacedList::hash);
        let download = |&holder: &u16| async move {
            let validator = self.validator(holder).ok()?;
            let fetch = fetch_policy_update(validator, self.file(), settings.scheduler, base_hash);
            // A placed list keeps its vacant places, so it may have more pages than its entries fill.
            let pages = terms.pages() + if terms.keeps_places() { 4 } else { 0 };
            let fetch = tokio::time::timeout(settings.patience() * pages, fetch);
            let policy = fetch.await.ok()?.ok()?;
            (policy.header().terms.epoch >= terms.epoch).then_some(policy)
        };
        let checked = |policy| {
            let (committee, base) = (self.clone(), base.cloned());
            let outcome =
                settings.offload(move || Ok(check(policy, base.as_ref(), committee.file())?));
            async { outcome.await.ok() }
        };
        let downloads = holders.iter().map(download).collect();
        first_checked(downloads, settings.patience() / 8, checked).await
    }

    /// The policy to prove under. Passing the `known` policy spares a download if the list is
    /// unchanged, and the result is never of an earlier epoch.
    pub async fn current_policy(&self, known: &Arc<CheckedPolicy>) -> Result<Arc<CheckedPolicy>> {
        let (survey, epoch) = (self.survey_policy().await?, known.header.terms.epoch);
        let found = self.find_policy(
            &survey,
            known.header,
            known.list.placed(),
            epoch,
            with_trees,
        );
        Ok(match found.await? {
            Found::SameList(header) if *header == known.header => known.clone(),
            Found::SameList(header) => Arc::new(CheckedPolicy {
                header: *header,
                ..CheckedPolicy::clone(known)
            }),
            Found::Downloaded(policy) => Arc::new(policy),
        })
    }

    /// Succeeds once a quorum holds `policy`, which puts it in force. A validator that has the list
    /// `base` is sent only the difference, where there is one.
    pub async fn publish_policy(&self, policy: &HeldPolicy, base: &HeldList) -> Result<()> {
        // A validator that is sent the whole list builds its tree before it answers.
        let timeout = self.settings().patience()
            + Duration::from_secs(u64::from(policy.header.terms.pages() - 1));
        let difference = &policy.difference_from(base);
        let publish = || {
            self.gather(self.call_all_within(timeout, move |validator| async move {
                if let Some(difference) = difference
                    && validator.publish_difference(difference.clone()).await?
                {
                    return Ok(());
                }
                let (header, list) = (policy.header, policy.list.to_sent());
                validator.publish_policy(Policy { header, list }).await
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
