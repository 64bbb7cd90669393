//! The regulator's list while an edit changes it. Only the changes are kept apart, so that an edit
//! of a few entries neither copies nor compares a long list.

use std::collections::BTreeSet;

use paxpay_common::list_key;
use paxpay_protocol::{HeldList, List, ListStatus, Owner, Restriction};

pub(super) struct EditedList {
    base: HeldList,
    /// The new restriction of each address that differs from `base`.
    changes: List,
}

impl EditedList {
    pub(super) fn of(base: HeldList) -> Self {
        let changes = List::new();
        Self { base, changes }
    }

    pub(super) fn base(&self) -> &HeldList {
        &self.base
    }

    /// The new restriction of each address that has changed. The default removes an entry.
    pub(super) fn changes(&self) -> &List {
        &self.changes
    }

    pub(super) fn status(&self, owner: Owner) -> ListStatus {
        let changed = self.changes.get(&owner);
        changed.map_or_else(|| self.base.status(owner), |entry| (*entry).into())
    }

    pub(super) fn change(&mut self, owner: Owner, change: impl FnOnce(&mut ListStatus)) {
        let mut status = self.status(owner);
        change(&mut status);
        if status == self.base.status(owner) {
            self.changes.remove(&owner);
        } else {
            self.changes.insert(owner, status.into());
        }
    }

    /// How many entries the list has with the changes, if `base` has `before`.
    pub(super) fn length(&self, before: usize) -> usize {
        let restricts = |entry: &Restriction| *entry != Restriction::default();
        let old = self
            .changes
            .keys()
            .map(|owner| self.base.restriction(*owner));
        let new = self.changes.values().copied();
        (before + new.filter(restricts).count()).saturating_sub(old.filter(restricts).count())
    }

    fn applied_to(&self, mut list: List) -> List {
        list.extend(&self.changes);
        list.retain(|_, restriction| *restriction != Restriction::default());
        list
    }

    /// The whole list with the changes.
    pub(super) fn sorted(&self) -> List {
        self.applied_to(self.base.sorted().clone())
    }

    /// The entries that share a list key with a changed address, before and after the changes.
    pub(super) fn around_changes(&self) -> [List; 2] {
        let keys: BTreeSet<_> = self.changes.keys().copied().map(list_key).collect();
        let before = self.base.select(|owner| keys.contains(&list_key(owner)));
        [before.clone(), self.applied_to(before)]
    }
}
