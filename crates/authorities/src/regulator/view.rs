//! The policy as people read it.

use std::collections::BTreeSet;
use std::fmt;

use paxpay_client::{Amount, PolicySurvey, Result};
use paxpay_common::{Month, Redemptions, discreet_debug, null_if_unlimited};
use paxpay_protocol::{
    Bytes, HeldPolicy, ListStatus, Owner, PolicyHeader, SecondTerms, TIERS, Version,
};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::holders::Holders;
use super::{Regulator, as_warning};
use crate::authority::Authority;

/// The limits of one tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TierLimits {
    /// The tier's number, from 0 to 3.
    pub tier: u8,
    /// The most that one transfer may send. In JSON it is null if it [is unlimited](Amount::is_unlimited).
    #[serde(serialize_with = "null_if_unlimited")]
    pub per_transfer: Amount,
    /// The most that an account may ever send. In JSON it is null if it is unlimited.
    #[serde(serialize_with = "null_if_unlimited")]
    pub lifetime: Amount,
    /// The most that an account may send in one period, if there is such a limit.
    pub per_period: Option<Amount>,
    /// The most that an account may take in during one period, if there is a cap.
    pub intake: Option<Amount>,
    /// The most transfers that an account may make in one period, if there is a quota.
    pub transfers: Option<u32>,
    /// Whether what an account redeems counts as sent.
    pub redemptions: Redemptions,
}

impl fmt::Display for TierLimits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (per_transfer, lifetime) = (self.per_transfer.as_limit(), self.lifetime.as_limit());
        write!(
            f,
            "tier {}: {per_transfer} per transfer, {lifetime} in a lifetime",
            self.tier
        )?;
        if let Some(limit) = self.per_period {
            write!(f, ", {limit} sent per period")?;
        }
        if let Some(cap) = self.intake {
            write!(f, ", {cap} taken in per period")?;
        }
        if let Some(quota) = self.transfers {
            write!(
                f,
                ", {quota} transfer{} per period",
                if quota == 1 { "" } else { "s" }
            )?;
        }
        if self.redemptions == Redemptions::Exempt {
            f.write_str(", redemptions exempt")?;
        }
        Ok(())
    }
}

/// A policy without its list.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct PolicyView {
    /// The policy's number, which rises with each change.
    pub epoch: u64,
    /// Whether a quorum of validators holds this policy.
    pub in_force: bool,
    /// The limits of each tier, in the order of the tiers.
    pub limits: Vec<TierLimits>,
    /// The number of entries in the policy's list.
    pub entries: u32,
    /// The root of the list's tree under the oldest relation that the policy admits, in
    /// hexadecimal.
    pub root: String,
    /// The current period, once one is set.
    pub period: Option<Month>,
    /// Whether the period before the current one is still open.
    pub earlier_open: bool,
    /// The earlier period that is still open. This is `None` if none is, or if what is open is the
    /// time before any period was set.
    pub earlier_period: Option<Month>,
    /// The relations that the policy admits, and that the network has keys for.
    pub relations: Vec<u32>,
    /// Warnings for the regulator, one sentence to a line. After an edit of sanctions, they list
    /// the addresses that the edit changed without their being named.
    pub warning: Option<String>,
}
discreet_debug!(PolicyView, epoch, in_force, limits, entries, root);

/// What the list says of one address.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListEntry {
    /// The address if the register knows it, else `apk` in hexadecimal.
    pub address: String,
    /// Whether the address may neither pay nor be paid.
    pub sanctioned: bool,
    /// The lowest generation of the account that may still pay.
    pub lowest_generation: u32,
    /// Whether the holder is giving the address up, so that it may not be paid. Before relation 3,
    /// a closed address cannot pay either.
    pub closed: bool,
}
discreet_debug!(ListEntry, sanctioned, lowest_generation, closed);

impl fmt::Display for ListEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.sanctioned { "" } else { "not " };
        let closed = if self.closed { ", closed" } else { "" };
        write!(f, "{}: {not}sanctioned{closed}", self.address)?;
        match self.lowest_generation {
            0 => Ok(()),
            lowest => write!(f, ", pays from generation {lowest} on"),
        }
    }
}

/// How two policies differ, as pairs of before and after.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PolicyChange {
    /// The epoch of the policy before the change.
    pub from: u64,
    /// The epoch of the policy after the change.
    pub to: u64,
    /// The two policies, if their periods or relations differ.
    pub periods: Option<(PolicyView, PolicyView)>,
    /// The tiers whose limits differ.
    pub limits: Vec<(TierLimits, TierLimits)>,
    /// The addresses whose entries differ.
    pub entries: Vec<(ListEntry, ListEntry)>,
}

/// A warning for the regulator, if the current period has passed or lies more than a month ahead.
pub(super) fn against_the_clock(current: Month, now: Month) -> Option<String> {
    if current < now {
        return Some(format!(
            "The period {current} has passed, and it is {now} now. No limit renews until you set the new period."
        ));
    }
    // A regulator east of UTC enters a month before this clock does, so one month ahead is normal.
    (Some(current) > now.next())
        .then(|| format!("The period {current} lies ahead: by this machine's clock it is {now}."))
}

impl Regulator {
    pub(super) fn view(&self, header: &PolicyHeader, in_force: bool) -> PolicyView {
        let (terms, currency) = (header.terms, self.network.currency());
        let second = SecondTerms::or_unset(&terms);
        let if_set = |units: u64| (units != u64::MAX).then(|| currency.amount(units));
        let of_tier = |tier: u8| {
            let older = terms.limits[usize::from(tier)];
            let renewing = second.limits[usize::from(tier)];
            TierLimits {
                tier,
                per_transfer: currency.amount(older.per_transfer),
                lifetime: currency.amount(older.lifetime),
                per_period: if_set(renewing.sending),
                intake: if_set(renewing.intake),
                transfers: Some(renewing.transfers).filter(|quota| *quota != u32::MAX),
                redemptions: Redemptions::of(&renewing),
            }
        };
        let root = if terms.admits(Version::FIRST) {
            terms.root
        } else {
            second.root
        };
        let is_usable =
            |relation: &Version| terms.admits(*relation) && self.network.file().is_live(*relation);
        let relations = Version::RELATIONS.into_iter().filter(is_usable);
        let earlier_open = second.periods.oldest != second.periods.current;
        PolicyView {
            epoch: terms.epoch,
            in_force,
            limits: (0..TIERS as u8).map(of_tier).collect(),
            entries: terms.entries,
            root: Bytes(root.to_bytes()).to_string(),
            period: Month::of(second.periods.current),
            earlier_open,
            earlier_period: Month::of(second.periods.oldest).filter(|_| earlier_open),
            relations: relations.map(Version::number).collect(),
            warning: None,
        }
    }

    /// Like `view`, but with a warning if the policy has fallen behind the calendar or the network
    /// file.
    fn status_of(&self, header: &PolicyHeader, in_force: bool) -> PolicyView {
        let view = self.view(header, in_force);
        let mut warnings = Vec::from_iter(
            view.period
                .zip(Month::now().ok())
                .and_then(|(current, now)| against_the_clock(current, now)),
        );
        let file = self.network.file();
        if let Some(newest) = Version::RELATIONS
            .into_iter()
            .rfind(|relation| file.is_live(*relation))
        {
            if !header.terms.admits(newest) {
                warnings.push(format!(
                    "The network has relation {newest}, which no wallet can use until you renew the policy."
                ));
            } else if newest >= Version::THIRD && view.relations.len() > 1 {
                warnings.push(format!(
                    "A cheat can use a relation before {newest} until you run `policy renew`."
                ));
            }
        }
        PolicyView {
            warning: as_warning(&warnings),
            ..view
        }
    }

    pub(super) fn is_in_force(&self, survey: &PolicySurvey, header: &PolicyHeader) -> bool {
        let quorum = self.network.file().quorum();
        let mut held = survey.0.iter();
        held.any(|(other, holders)| other == header && holders.len() >= quorum)
    }

    pub(super) fn entry(
        &self,
        store: &Transaction,
        owner: Owner,
        listing: ListStatus,
    ) -> Result<ListEntry> {
        let ListStatus {
            sanctioned,
            closed,
            lowest_generation,
        } = listing;
        Ok(ListEntry {
            address: self.name_of(store, owner)?,
            sanctioned,
            lowest_generation,
            closed,
        })
    }

    /// The list's entries. An attested address that shares the list key of an entry is shown with
    /// the same restrictions, since the circuit cannot tell the two apart. Only a register of
    /// format 1 let such entries in.
    fn entries(&self, store: &Transaction, policy: &HeldPolicy) -> Result<Vec<ListEntry>> {
        let (holders, mut entries) = (Holders::of(store)?, Vec::new());
        for (listed, restriction) in policy.list.sorted() {
            let twins = holders
                .with_key_of(*listed)?
                .into_iter()
                .filter(|twin| !policy.list.sorted().contains_key(twin));
            for owner in [*listed].into_iter().chain(twins) {
                entries.push(self.entry(store, owner, (*restriction).into())?);
            }
        }
        Ok(entries)
    }

    /// Each policy that some validator holds, the latest first, with the numbers of the validators
    /// that hold it, counted from 1.
    pub async fn policy_status(&self) -> Result<Vec<(PolicyView, Vec<usize>)>> {
        let held = self
            .network
            .committee()
            .survey_policy()
            .await?
            .0
            .into_iter();
        let numbers = |holders: &[u16]| {
            holders
                .iter()
                .map(|holder| usize::from(*holder) + 1)
                .collect()
        };
        Ok(held
            .map(|(header, holders)| {
                (
                    self.status_of(&header, holders.len() >= self.network.file().quorum()),
                    numbers(&holders),
                )
            })
            .collect())
    }

    /// The latest policy, and its list.
    pub async fn policy(&self) -> Result<(PolicyView, Vec<ListEntry>)> {
        let (survey, policy) = self.latest().await?;
        let view = self.status_of(&policy.header, self.is_in_force(&survey, &policy.header));
        let entries = self
            .write(move |regulator, store| regulator.entries(store, &policy))
            .await?;
        Ok((view, entries))
    }

    /// Compares two epochs that this register has seen. By default `to` is the latest, and `from`
    /// the one before `to`.
    pub async fn policy_diff(&self, from: Option<u64>, to: Option<u64>) -> Result<PolicyChange> {
        let latest = self.latest().await?.1.header.terms.epoch;
        let to = to.unwrap_or(latest);
        let from = from.unwrap_or(to.saturating_sub(1));
        self.read(move |regulator, store| regulator.change_between(store, from, to))
            .await
    }

    fn change_between(&self, store: &Transaction, from: u64, to: u64) -> Result<PolicyChange> {
        let before = self.policy_of_epoch(store, from)?;
        let after = self.policy_of_epoch(store, to)?;
        let [old, new] = [&before, &after].map(|policy| self.view(&policy.header, false));
        let tiers = old.limits.clone().into_iter().zip(new.limits.clone());
        let limits = tiers.filter(|(old, new)| old != new).collect();

        let periods_of = |view: &PolicyView| {
            (
                view.period,
                view.earlier_open,
                view.earlier_period,
                view.relations.clone(),
            )
        };
        let periods = (periods_of(&old) != periods_of(&new)).then_some((old, new));

        let owners: BTreeSet<_> = before
            .list
            .sorted()
            .keys()
            .chain(after.list.sorted().keys())
            .collect();
        let mut entries = Vec::new();
        for &owner in owners {
            if before.list.restriction(owner) != after.list.restriction(owner) {
                let entry_in =
                    |policy: &HeldPolicy| self.entry(store, owner, policy.list.status(owner));
                entries.push((entry_in(&before)?, entry_in(&after)?));
            }
        }
        Ok(PolicyChange {
            from,
            to,
            periods,
            limits,
            entries,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_month_that_has_passed_or_lies_well_ahead_draws_a_warning() {
        let warning =
            |current: &str| against_the_clock(current.parse().unwrap(), "2031-12".parse().unwrap());
        assert!(warning("2031-11").unwrap().contains("has passed"));
        assert_eq!((warning("2031-12"), warning("2032-01")), (None, None));
        assert!(warning("2032-02").unwrap().contains("lies ahead"));
    }
}
