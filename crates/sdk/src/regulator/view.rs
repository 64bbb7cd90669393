//! The policy as people read it.

use std::collections::BTreeSet;

use paxpay_client::internal::PolicySurvey;
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{Limits, Owner, Policy, PolicyHeader};
use serde::Serialize;

use super::Regulator;
use super::holders::Holders;
use crate::listing::Listing;
use crate::payment::discreet_debug;
use crate::vault::Transaction;
use crate::{Amount, Result};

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
#[derive(Clone, Serialize)]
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
    /// After an edit of sanctions, the addresses that it changed without being named, one to a
    /// line.
    pub warning: Option<String>,
}
discreet_debug!(PolicyView, epoch, in_force, limits, entries, root);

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
    /// Its holder has given it up, and it may neither pay nor be paid.
    pub closed: bool,
}
discreet_debug!(ListEntry, sanctioned, lowest_generation, closed);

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
            per_transfer: self.network.currency().amount(limits.per_transfer),
            lifetime: self.network.currency().amount(limits.lifetime),
        };
        let terms = header.terms;
        let (limits, root) = (
            (0..).zip(terms.limits).map(tier).collect(),
            Bytes(terms.root.to_bytes()).to_string(),
        );
        PolicyView {
            epoch: terms.epoch,
            in_force,
            limits,
            entries: terms.entries,
            root,
            warning: None,
        }
    }

    pub(super) fn is_in_force(&self, survey: &PolicySurvey, header: &PolicyHeader) -> bool {
        let quorum = self.network.file().quorum();
        let mut held = survey.0.iter();
        held.any(|(other, holders)| other == header && holders.len() >= quorum)
    }

    fn entry(&self, store: &Transaction, owner: Owner, listing: Listing) -> Result<ListEntry> {
        let Listing {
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

    /// The list's entries. An attested address that has the list key of an entry is shown with it,
    /// since the circuit cannot tell them apart. The first release let such entries in.
    fn entries(&self, store: &Transaction, policy: &Policy) -> Result<Vec<ListEntry>> {
        let (holders, mut entries) = (Holders::of(store)?, Vec::new());
        for (listed, restriction) in &policy.list {
            let twins = holders
                .with_key_of(*listed)?
                .into_iter()
                .filter(|twin| !policy.list.contains_key(twin));
            for owner in [*listed].into_iter().chain(twins) {
                entries.push(self.entry(store, owner, (*restriction).into())?);
            }
        }
        Ok(entries)
    }

    /// Each policy that some validator holds, the latest first, with its holders' numbers from 1.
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
                    self.view(&header, holders.len() >= self.network.file().quorum()),
                    numbers(&holders),
                )
            })
            .collect())
    }

    /// The latest policy, and its list.
    pub async fn policy(&self) -> Result<(PolicyView, Vec<ListEntry>)> {
        let (survey, policy) = self.latest().await?;
        let view = self.view(&policy.header, self.is_in_force(&survey, &policy.header));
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
        let (before, after) = (
            self.policy_of_epoch(store, from)?,
            self.policy_of_epoch(store, to)?,
        );
        let limits_of = |policy: &Policy| self.view(&policy.header, false).limits;
        let tiers = limits_of(&before).into_iter().zip(limits_of(&after));
        let limits = tiers.filter(|(old, new)| old != new).collect();

        let owners: BTreeSet<_> = before.list.keys().chain(after.list.keys()).collect();
        let mut entries = Vec::new();
        for &owner in owners {
            if before.list.get(&owner) != after.list.get(&owner) {
                let entry_in =
                    |policy: &Policy| self.entry(store, owner, Listing::of(&policy.list, owner));
                entries.push((entry_in(&before)?, entry_in(&after)?));
            }
        }
        Ok(PolicyChange {
            from,
            to,
            limits,
            entries,
        })
    }
}
