//! Finding the policy that the validators hold, and handing them a new one.

use std::cmp::Reverse;

use paxpay_protocol::Refusal;
use paxpay_protocol::policy::{CheckedPolicy, PolicyHeader};
use paxpay_rpc::{CallError, ValidatorApi, ValidatorStatus, fetch_policy};

use super::refusals;
use crate::{ErrorKind, Network, Result, blocking};

/// The authentic policies that a quorum reported, each with its holders: the latest epoch first
/// and, within an epoch, the most widely held.
pub(crate) struct PolicySurvey(pub(crate) Vec<(PolicyHeader, Vec<u16>)>);

impl Network {
    async fn held_policy(&self, validator: &dyn ValidatorApi) -> Result<PolicyHeader, CallError> {
        let ValidatorStatus { policy: header, network_version, .. } = validator.status().await?;
        self.keep_up(validator, network_version).await?;
        header.verify(self.file(), self.file().regulator_keys()).map_err(CallError::bad_answer)?;
        header.terms.waiver_for.map_or(Ok(header), |_| Err(CallError::bad_answer("its policy is a waiver")))
    }

    pub(crate) async fn survey_policy(&self) -> Result<PolicySurvey> {
        let outcomes = self.gather(self.isolated()?.call_all(|validator| self.held_policy(validator))).await;
        self.expect_quorum(&outcomes)?;
        let mut held: Vec<(PolicyHeader, Vec<u16>)> = Vec::new();
        for (validator, header) in
            outcomes.into_iter().filter_map(|(validator, outcome)| Some((validator, outcome.ok()?)))
        {
            match held.iter_mut().find(|(other, _)| *other == header) {
                Some((_, holders)) => holders.push(validator),
                None => held.push((header, vec![validator])),
            }
        }
        held.sort_by_key(|(header, holders)| Reverse((header.terms.epoch, holders.len())));
        Ok(PolicySurvey(held))
    }

    /// The latest policy of `survey` that can be had. `known` spares a download, and is never
    /// given up for an earlier one.
    pub(crate) async fn latest_policy(
        &self,
        survey: &PolicySurvey,
        known: Option<CheckedPolicy>,
    ) -> Result<CheckedPolicy> {
        let known = known.unwrap_or_else(|| self.file().first_policy().clone());
        for (header, holders) in &survey.0 {
            if *header == known.header || header.terms.epoch < known.header.terms.epoch {
                return Ok(known);
            }
            if let Some(policy) = self.isolated()?.download_policy(header, holders).await {
                return Ok(policy);
            }
            // One faulty validator may show a header and withhold its list; more than that is an outage.
            if holders.len() > self.tolerance() {
                break;
            }
        }
        Err(ErrorKind::Unavailable.because("no validator would hand over the policy's list"))
    }

    /// Asks each holder in turn, a little later than the last, so that a slow one costs little.
    async fn download_policy(&self, header: &PolicyHeader, holders: &[u16]) -> Option<CheckedPolicy> {
        let attempt = |(turn, holder): (u32, &u16)| {
            let (network, holder) = (self.clone(), *holder);
            Box::pin(async move {
                tokio::time::sleep(self.settings().timeout / 8 * turn).await;
                let pages = header.terms.pages();
                let download = tokio::time::timeout(
                    self.settings().timeout * pages,
                    fetch_policy(self.validator(holder), self.file()),
                );
                let policy = download.await.map_err(drop)?.map_err(drop)?;
                if policy.header.terms.epoch < header.terms.epoch {
                    return Err(());
                }
                blocking(move || Ok(policy.verify(network.file())?)).await.map_err(drop)
            })
        };
        let attempts: Vec<_> = (0..).zip(holders).map(attempt).collect();
        futures::future::select_ok(attempts).await.ok().map(|(policy, _)| policy)
    }

    pub(crate) async fn current_policy(&self, known: Option<CheckedPolicy>) -> Result<CheckedPolicy> {
        self.latest_policy(&self.survey_policy().await?, known).await
    }

    /// Succeeds once a quorum holds `policy`, which puts it in force.
    pub(crate) async fn publish_policy(&self, policy: &CheckedPolicy) -> Result<()> {
        let outcomes =
            self.gather(self.call_all(|validator| validator.publish_policy(policy.to_policy()))).await;
        let epoch = policy.header.terms.epoch;
        self.expect_quorum(&outcomes).map_err(|error| {
            if refusals(&outcomes).any(|refusal| matches!(refusal, Refusal::PolicyReplaced { .. })) {
                ErrorKind::PolicyConflict.because(format!(
                    "another edit took epoch {epoch} first, so this one is not in force; run it again"
                ))
            } else {
                error.so("The edit is not in force yet, but may spread; running it again is safe")
            }
        })
    }
}
