//! A register's copy of the latest policy that it has seen.
//!
//! The list is kept in buckets, so that looking an address up reads one of them, and a new policy
//! rewrites only those that it changes.

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Network, Result};
use paxpay_common::list_key;
use paxpay_protocol::{List, Owner, Policy, PolicyHeader, Restriction};
use paxpay_vault::{Transaction, record};

/// With this many buckets, the longest list, of a million entries, has 54 KB in each.
const BUCKETS: u16 = 1024;

#[derive(BorshSerialize, BorshDeserialize)]
struct Header(PolicyHeader);
record!(Header, "policy header", 1, |_| -> () {});

#[derive(BorshSerialize, BorshDeserialize)]
struct Bucket {
    number: u16,
    list: List,
}
record!(Bucket, "list bucket", 1, |this| -> u16 { this.number });

/// The number of the bucket that holds `owner`. Addresses with one list key share a bucket.
fn bucket_of(owner: Owner) -> u16 {
    let key = list_key(owner);
    u16::from_le_bytes([key[0], key[1]]) % BUCKETS
}

/// The changes that turn a policy back into the one that it replaced.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Undo {
    header: PolicyHeader,
    /// The former entry of each address that changed, or `None` if the address was not listed.
    entries: Vec<(Owner, Option<Restriction>)>,
}

impl Undo {
    pub(crate) fn apply(self, policy: &mut Policy) {
        policy.header = self.header;
        for (owner, restriction) in self.entries {
            match restriction {
                Some(restriction) => policy.list.insert(owner, restriction),
                None => policy.list.remove(&owner),
            };
        }
    }
}

/// The header of the stored policy. Until a policy has been saved, this is the header of the
/// network's first policy.
pub(crate) fn header(store: &Transaction, network: &Network) -> Result<PolicyHeader> {
    Ok(store
        .get(&())?
        .map_or(network.file().first_policy().header, |Header(header)| {
            header
        }))
}

fn list(store: &Transaction) -> Result<List> {
    Ok(store
        .all::<Bucket>(0)?
        .into_iter()
        .flat_map(|bucket| bucket.list)
        .collect())
}

pub(crate) fn policy(store: &Transaction, network: &Network) -> Result<Policy> {
    Ok(Policy {
        header: header(store, network)?,
        list: list(store)?,
    })
}

/// The entries that the circuit applies to `owner`: its own, and those of other addresses with the
/// same list key. The list key is the part of an address by which relation 1 looks it up.
pub(crate) fn entries_for(store: &Transaction, owner: Owner) -> Result<List> {
    let mut list = store
        .get::<Bucket>(&bucket_of(owner))?
        .map(|bucket| bucket.list)
        .unwrap_or_default();
    let key = list_key(owner);
    list.retain(|other, _| list_key(*other) == key);
    Ok(list)
}

/// Stores a policy whose signature the caller has checked, unless the register already holds that
/// policy or a later one. If the copy changes, the result can undo the change.
pub(crate) fn save(
    store: &Transaction,
    network: &Network,
    policy: &Policy,
) -> Result<Option<Undo>> {
    let held = header(store, network)?;
    if held == policy.header || held.terms.epoch > policy.header.terms.epoch {
        return Ok(None);
    }
    store.put(&Header(policy.header))?;
    let entries = if held.terms.has_list_of(&policy.header.terms) {
        Vec::new()
    } else {
        save_list(store, &policy.list)?
    };
    Ok(Some(Undo {
        header: held,
        entries,
    }))
}

/// Rewrites the buckets in which `new` differs from the stored list, and returns the former entry
/// of each address that changes.
fn save_list(store: &Transaction, new: &List) -> Result<Vec<(Owner, Option<Restriction>)>> {
    let old = list(store)?;
    let changed: BTreeSet<_> = old
        .keys()
        .chain(new.keys())
        .filter(|owner| old.get(owner) != new.get(owner))
        .collect();
    let mut buckets: BTreeMap<_, _> = changed
        .iter()
        .map(|owner| (bucket_of(**owner), List::new()))
        .collect();
    for (owner, restriction) in new {
        if let Some(bucket) = buckets.get_mut(&bucket_of(*owner)) {
            bucket.insert(*owner, *restriction);
        }
    }
    buckets
        .into_iter()
        .try_for_each(|(number, list)| store.put(&Bucket { number, list }))?;
    Ok(changed
        .into_iter()
        .map(|owner| (*owner, old.get(owner).copied()))
        .collect())
}
