//! Edits of the policy. Each reads the latest one, changes what it names, and takes the next epoch.

use paxpay_protocol::live::{Limits, List, Policy, PolicyHeader, PolicyTerms, Restriction, TIERS};

use super::{PolicyView, Regulator, as_warning, check_tier};
use crate::vault::Transaction;
use crate::{Amount, ErrorKind, Result, policy_copy};
use paxpay_client::internal::{Found, PolicySurvey};

/// What an edit may change, and what it has to tell the regulator.
pub(super) struct Edited {
    pub(super) limits: [Limits; TIERS],
    pub(super) list: List,
    pub(super) warnings: Vec<String>,
}

impl Regulator {
    /// The validators' latest policy, noted in the register.
    pub(super) async fn latest(&self) -> Result<(PolicySurvey, Policy)> {
        let survey = self.network.committee().survey_policy().await?;
        let known = self
            .write(|regulator, store| {
                regulator.adopt_past_policies(store)?;
                policy_copy::policy(store, &regulator.network)
            })
            .await?;
        let policy = match self
            .network
            .committee()
            .latest_list(&survey, known.header)
            .await?
        {
            Found::SameList(header) => Policy {
                header: *header,
                ..known
            },
            Found::Downloaded(policy) => policy,
        };
        Ok((survey, self.note(policy).await?))
    }

    /// Keeps the policy in the register, and hands it back.
    async fn note(&self, policy: Policy) -> Result<Policy> {
        self.write(move |regulator, store| regulator.remember(store, &policy).map(|()| policy))
            .await
    }

    /// Whether another policy of this one's epoch could still come into force. Building on this one
    /// would then undo an edit that was reported as won.
    fn may_be_overtaken(&self, survey: &PolicySurvey, policy: &Policy) -> bool {
        let of_epoch = || {
            survey
                .0
                .iter()
                .filter(|(header, _)| header.terms.epoch == policy.header.terms.epoch)
        };
        let undecided = self.network.file().size()
            - of_epoch().map(|(_, holders)| holders.len()).sum::<usize>();
        let rivals = of_epoch()
            .filter(|(header, _)| *header != policy.header)
            .map(|(_, holders)| holders.len());
        undecided + rivals.max().unwrap_or(0) >= self.network.file().quorum()
    }

    pub(super) async fn settled_policy(&self) -> Result<(PolicySurvey, Policy)> {
        for _ in 0..3 {
            let (survey, policy) = self.latest().await?;
            if !self.may_be_overtaken(&survey, &policy)
                || self
                    .network
                    .committee()
                    .publish_policy(&policy)
                    .await
                    .is_ok()
            {
                return Ok((survey, policy));
            }
        }
        Err(ErrorKind::PolicyConflict.because(
            "other edits of the policy are under way, so this one was not made; run it again",
        ))
    }

    /// Signs the policy that follows `base`. The tree takes seconds for a long list, so it is built
    /// only if the list has changed.
    pub(super) fn next_policy(
        &self,
        base: &Policy,
        limits: [Limits; TIERS],
        list: List,
    ) -> Result<Policy> {
        let file = self.network.file();
        let epoch = base
            .header
            .terms
            .epoch
            .saturating_add(1)
            .max(file.first_current_epoch());
        let terms = if list == base.list {
            PolicyTerms {
                epoch,
                limits,
                ..base.header.terms
            }
        } else {
            PolicyTerms::new(epoch, limits, &list, file.list_depth())?.0
        };
        Ok(Policy {
            header: terms.sign(&self.current_key()?, file.id()),
            list,
        })
    }

    /// Makes an edit on a copy of `base`, and hands `base` back with it.
    pub(super) async fn apply_edit(
        &self,
        base: Policy,
        edit: impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + Send + 'static,
    ) -> Result<(Policy, Edited)> {
        let apply = move |regulator: &Self, store: &Transaction| {
            let mut edited = Edited {
                limits: base.header.terms.limits,
                list: base.list.clone(),
                warnings: Vec::new(),
            };
            edit(regulator, store, &mut edited)?;
            edited
                .list
                .retain(|_, restriction| *restriction != Restriction::default());
            regulator.expect_no_bystander(store, &base.list, &edited.list)?;
            Ok((base, edited))
        };
        self.write(apply).await
    }

    /// Succeeds only once the edited policy is in force.
    pub(super) async fn edit_policy(
        &self,
        edit: impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + Send + 'static,
    ) -> Result<PolicyView> {
        let (survey, base) = self.settled_policy().await?;
        let (base, edited) = self.apply_edit(base, edit).await?;
        self.publish_edit(&survey, base, edited).await
    }

    pub(super) async fn publish_edit(
        &self,
        survey: &PolicySurvey,
        base: Policy,
        edited: Edited,
    ) -> Result<PolicyView> {
        let Edited {
            limits,
            list,
            warnings,
        } = edited;
        // After a race that nobody won, even an edit that changes nothing needs a new epoch.
        let terms = base.header.terms;
        let is_rival =
            |header: &PolicyHeader| header.terms.epoch == terms.epoch && *header != base.header;
        let is_contested = survey.0.iter().any(|(header, _)| is_rival(header));
        let has_current_key = terms.epoch >= self.network.file().first_current_epoch();
        let is_unchanged = (limits, &list) == (terms.limits, &base.list);
        let policy = if is_unchanged && has_current_key && !is_contested {
            base
        } else {
            self.offload(move |regulator| regulator.next_policy(&base, limits, list))
                .await?
        };
        self.network.committee().publish_policy(&policy).await?;
        let header = self.note(policy).await?.header;
        Ok(PolicyView {
            warning: as_warning(&warnings),
            ..self.view(&header, true)
        })
    }

    /// Signs the latest policy with the current key, if a former one signed it. Do this right after
    /// the key has been replaced: validators that are behind take no policy of a former key.
    pub async fn renew_policy(&self) -> Result<PolicyView> {
        self.edit_policy(|_, _, _| Ok(())).await
    }

    /// Sets one or both limits of one tier. Both are inclusive.
    pub async fn set_limits(
        &self,
        tier: u8,
        per_transfer: Option<Amount>,
        lifetime: Option<Amount>,
    ) -> Result<PolicyView> {
        let units = |amount: Option<Amount>| {
            amount
                .map(|amount| amount.to_minor_units(self.network.decimals()))
                .transpose()
        };
        let (tier, per_transfer, lifetime) =
            (check_tier(tier)?, units(per_transfer)?, units(lifetime)?);
        self.edit_policy(move |_, _, Edited { limits, .. }| {
            let old = limits[tier];
            limits[tier] = Limits {
                per_transfer: per_transfer.unwrap_or(old.per_transfer),
                lifetime: lifetime.unwrap_or(old.lifetime),
            };
            Ok(())
        })
        .await
    }
}
