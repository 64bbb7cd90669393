//! Edits of the policy. Each reads the latest one, changes what it names, and takes the next epoch.

use std::collections::HashSet;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::list::{List, Restriction};
use paxpay_protocol::policy::{CheckedPolicy, Limits, Policy, PolicyTerms, TIERS};

use super::{KnownAddress, PolicyView, Regulator, check_tier};
use crate::error::invalid;
use crate::network::PolicySurvey;
use crate::vault::record;
use crate::{Address, Amount, ErrorKind, Result, blocking};

/// A policy that this register has seen, kept for comparing.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct PastPolicy(pub(super) Policy);
record!(PastPolicy, "past policy", |this| -> u64 { this.0.header.terms.epoch });

impl Regulator {
    /// The validators' latest policy, noted in the register.
    pub(super) async fn latest(&self) -> Result<(PolicySurvey, CheckedPolicy)> {
        let survey = self.network.survey_policy().await?;
        let policy = self.network.latest_policy(&survey, None).await?;
        self.remember(&policy)?;
        Ok((survey, policy))
    }

    fn remember(&self, policy: &CheckedPolicy) -> Result<()> {
        self.register.write(|store| store.put(&PastPolicy(policy.to_policy())))
    }

    /// Whether another policy of this one's epoch could still come into force. Building on this one
    /// would then undo an edit that was reported as won.
    fn may_be_overtaken(&self, survey: &PolicySurvey, policy: &CheckedPolicy) -> bool {
        let of_epoch =
            || survey.0.iter().filter(|(header, _)| header.terms.epoch == policy.header.terms.epoch);
        let undecided =
            self.network.file().size() - of_epoch().map(|(_, holders)| holders.len()).sum::<usize>();
        let rivals =
            of_epoch().filter(|(header, _)| *header != policy.header).map(|(_, holders)| holders.len());
        undecided + rivals.max().unwrap_or(0) >= self.network.file().quorum()
    }

    async fn settled_policy(&self) -> Result<(PolicySurvey, CheckedPolicy)> {
        for _ in 0..3 {
            let (survey, policy) = self.latest().await?;
            if !self.may_be_overtaken(&survey, &policy) || self.network.publish_policy(&policy).await.is_ok()
            {
                return Ok((survey, policy));
            }
        }
        Err(ErrorKind::PolicyConflict
            .because("other edits of the policy are under way, so this one was not made; run it again"))
    }

    /// Succeeds only once the edited policy is in force.
    pub(super) async fn edit_policy(
        &self,
        edit: impl FnOnce(&mut [Limits; TIERS], &mut List),
    ) -> Result<PolicyView> {
        let (survey, base) = self.settled_policy().await?;
        let (terms, mut list) = (base.header.terms, base.list.clone());
        let mut limits = terms.limits;
        edit(&mut limits, &mut list);
        list.retain(|_, restriction| *restriction != Restriction::default());
        // After a race that nobody won, even an edit that changes nothing needs a new epoch.
        let contested =
            survey.0.iter().any(|(header, _)| header.terms.epoch == terms.epoch && *header != base.header);
        let lowest_epoch = self.network.file().first_current_epoch();
        let policy =
            if (limits, &list) == (terms.limits, &base.list) && !contested && terms.epoch >= lowest_epoch {
                base
            } else {
                let regulator = self.clone();
                blocking(move || {
                    let file = regulator.network.file();
                    let (terms, tree) = PolicyTerms::new(
                        terms.epoch.saturating_add(1).max(lowest_epoch),
                        limits,
                        &list,
                        file.list_depth(),
                    )?;
                    Ok(CheckedPolicy { header: terms.sign(&regulator.current_key()?, file.id()), list, tree })
                })
                .await?
            };
        self.network.publish_policy(&policy).await?;
        self.remember(&policy)?;
        Ok(self.view(&policy.header, true))
    }

    /// Signs the latest policy with the current key, if a former one signed it. Do this right after
    /// the key has been replaced: validators that are behind take no policy of a former key.
    pub async fn renew_policy(&self) -> Result<PolicyView> {
        self.edit_policy(|_, _| ()).await
    }

    /// Sets one or both limits of one tier. Both are inclusive.
    pub async fn set_limits(
        &self,
        tier: u8,
        per_transfer: Option<Amount>,
        lifetime: Option<Amount>,
    ) -> Result<PolicyView> {
        let units = |amount: Option<Amount>| {
            amount.map(|amount| amount.to_minor_units(self.network.decimals())).transpose()
        };
        let (tier, per_transfer, lifetime) = (check_tier(tier)?, units(per_transfer)?, units(lifetime)?);
        self.edit_policy(|limits, _| {
            let old = limits[tier];
            limits[tier] = Limits {
                per_transfer: per_transfer.unwrap_or(old.per_transfer),
                lifetime: lifetime.unwrap_or(old.lifetime),
            };
        })
        .await
    }

    async fn edit_sanctions(
        &self,
        addresses: &[Address],
        sanctioned: bool,
        lift_others: bool,
    ) -> Result<PolicyView> {
        let payees = addresses
            .iter()
            .map(|address| address.payee(self.network.id()))
            .collect::<Result<HashSet<_>, _>>()?;
        if payees.is_empty() {
            return Err(invalid("no address was given"));
        }
        self.register.write(|store| {
            payees.iter().try_for_each(|payee| store.put_new(&KnownAddress(*payee)).map(drop))
        })?;
        self.edit_policy(|_, list| {
            list.values_mut().for_each(|restriction| restriction.sanctioned &= !lift_others);
            payees.iter().for_each(|payee| list.entry(payee.owner).or_default().sanctioned = sanctioned);
        })
        .await
    }

    /// Bars the addresses from paying and from being paid.
    pub async fn add_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, true, false).await
    }

    /// Lifts their sanctions. Retired generations stay retired.
    pub async fn remove_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, false, false).await
    }

    /// Sanctions exactly these addresses, of which there must be at least one.
    pub async fn replace_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, true, true).await
    }
}
