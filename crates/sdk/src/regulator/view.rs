//! The policy as people read it.

use std::collections::BTreeSet;

use paxpay_protocol::list::Restriction;
use paxpay_protocol::policy::{Limits, Policy, PolicyHeader};
use paxpay_protocol::{Bytes, Element};
use serde::Serialize;

use super::Regulator;
use super::policy::PastPolicy;
use crate::payment::discreet_debug;
use crate::vault::Transaction;
use crate::{Amount, ErrorKind, Result};

/// The limits of one tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TierLimits {
    /// The tier.
    pub tier: u8,
    /// The most that one transfer may pay and redeem.
    pub per_transfer: Amount,
    /// The most that an account may ever pay and redeem.
    pub lifetime: Amount,
}

/// A policy without its list.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PolicyView {
    /// Rises with each policy.
    pub epoch: u64,
    /// Whether a quorum holds it.
    pub in_force: bool,
    /// By tier.
    pub limits: Vec<TierLimits>,
    /// The number of entries in its list.
    pub entries: u32,
    /// The root of the list's tree, in hexadecimal.
    pub root: String,
}

/// What the list says of one address.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListEntry {
    /// The address if the register knows it, else `apk` in hexadecimal.
    pub address: String,
    /// It may neither pay nor be paid.
    pub sanctioned: bool,
    /// Earlier generations may no longer pay.
    pub lowest_generation: u32,
}
discreet_debug!(ListEntry, sanctioned, lowest_generation);

/// How two policies differ, as pairs of before and after.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PolicyChange {
    /// The first epoch.
    pub from: u64,
    /// The second.
    pub to: u64,
    /// The tiers whose limits differ.
    pub limits: Vec<(TierLimits, TierLimits)>,
    /// The addresses whose entries differ.
    pub entries: Vec<(ListEntry, ListEntry)>,
}

impl Regulator {
    pub(super) fn view(&self, header: &PolicyHeader, in_force: bool) -> PolicyView {
        let tier = |(tier, limits): (u8, Limits)| TierLimits {
            tier,
            per_transfer: self.network.amount(limits.per_transfer),
            lifetime: self.network.amount(limits.lifetime),
        };
        let terms = header.terms;
        let (limits, root) =
            ((0..).zip(terms.limits).map(tier).collect(), Bytes(terms.root.to_bytes()).to_string());
        PolicyView { epoch: terms.epoch, in_force, limits, entries: terms.entries, root }
    }

    fn entry(&self, store: &Transaction, owner: Element, policy: &Policy) -> Result<ListEntry> {
        let Restriction { sanctioned, lowest_generation } =
            policy.list.get(&owner).copied().unwrap_or_default();
        Ok(ListEntry { address: self.name_of(store, owner)?, sanctioned, lowest_generation })
    }

    /// Each policy that some validator holds, the latest first, with its holders' numbers from 1.
    pub async fn policy_status(&self) -> Result<Vec<(PolicyView, Vec<usize>)>> {
        let held = self.network.survey_policy().await?.0.into_iter();
        let numbers = |holders: &[u16]| holders.iter().map(|holder| usize::from(*holder) + 1).collect();
        Ok(held
            .map(|(header, holders)| {
                (self.view(&header, holders.len() >= self.network.file().quorum()), numbers(&holders))
            })
            .collect())
    }

    /// The latest policy, and its list.
    pub async fn policy(&self) -> Result<(PolicyView, Vec<ListEntry>)> {
        let (survey, policy) = self.latest().await?;
        let in_force = survey.0.iter().any(|(header, holders)| {
            *header == policy.header && holders.len() >= self.network.file().quorum()
        });
        let policy = policy.to_policy();
        let entries = self
            .register
            .read(|store| policy.list.keys().map(|owner| self.entry(store, *owner, &policy)).collect())?;
        Ok((self.view(&policy.header, in_force), entries))
    }

    /// Compares two epochs that this register has seen. By default `to` is the latest, and `from`
    /// the one before `to`.
    pub async fn policy_diff(&self, from: Option<u64>, to: Option<u64>) -> Result<PolicyChange> {
        let latest = self.latest().await?.1.header.terms.epoch;
        let to = to.unwrap_or(latest);
        let from = from.unwrap_or(to.saturating_sub(1));
        self.register.read(|store| {
            let past = |epoch| match store.get(&epoch)? {
                Some(PastPolicy(policy)) => Ok(policy),
                None if epoch == 0 => Ok(self.network.file().first_policy().to_policy()),
                None => Err(ErrorKind::NotFound.because(format!("this register has not seen epoch {epoch}"))),
            };
            let (before, after) = (past(from)?, past(to)?);
            let [old_limits, new_limits] =
                [&before, &after].map(|policy| self.view(&policy.header, false).limits);
            let owners: BTreeSet<_> = before.list.keys().chain(after.list.keys()).collect();
            let changed = owners.into_iter().filter(|owner| before.list.get(owner) != after.list.get(owner));
            Ok(PolicyChange {
                from,
                to,
                limits: old_limits.into_iter().zip(new_limits).filter(|(old, new)| old != new).collect(),
                entries: changed
                    .map(|owner| {
                        Ok((self.entry(store, *owner, &before)?, self.entry(store, *owner, &after)?))
                    })
                    .collect::<Result<_>>()?,
            })
        })
    }
}
