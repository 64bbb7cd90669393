//! Describes an edit of the policy in words, for the regulator's journal.

use std::collections::BTreeSet;

use paxpay_client::Result;
use paxpay_protocol::{List, ListStatus, PolicyHeader};
use paxpay_vault::Transaction;

use super::Regulator;
use super::holders::Holder;
use super::journal::Deed;

/// How many changed addresses one line of the journal names. An import may change a million, and
/// [`Regulator::policy_diff`] shows them all.
const MOST_NAMED: usize = 100;

impl Regulator {
    /// Records an edit before it is sent, since one that gets no answer may still come into force.
    pub(super) fn record_edit(
        &self,
        store: &Transaction,
        act: &'static str,
        [before, after]: [&PolicyHeader; 2],
        changed: &List,
    ) -> Result<()> {
        let [old, new] = [before, after].map(|header| self.view(header, false));
        let tiers = new.limits.iter().filter(|tier| !old.limits.contains(tier));
        let mut changes: Vec<_> = tiers.map(ToString::to_string).collect();
        if let Some(period) = new
            .period
            .filter(|_| (old.period, old.earlier_open) != (new.period, new.earlier_open))
        {
            let earlier = if new.earlier_open { "open" } else { "closed" };
            changes.push(format!("period {period}, with the one before {earlier}"));
        }

        let mut people = BTreeSet::new();
        for (place, owner) in changed.keys().enumerate() {
            people.extend(store.get::<Holder>(owner)?.map(|holder| holder.tag));
            if place < MOST_NAMED {
                changes.push(
                    self.entry(store, *owner, ListStatus::of(changed, *owner))?
                        .to_string(),
                );
            }
        }
        if changed.len() > MOST_NAMED {
            changes.push(format!("and {} more addresses", changed.len() - MOST_NAMED));
        }
        self.record(
            store,
            Deed {
                act,
                details: changes.join(". "),
                people: people.into_iter().collect(),
                policy: Some(*after),
            },
        )
    }
}
