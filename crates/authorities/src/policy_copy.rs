//! A register's copy of the latest policy that it has seen.
//!
//! The list is kept in buckets, so that looking an address up reads one of them, and a new policy
//! rewrites only those that it changes. The regulator also keeps the pages of a placed list, since
//! its next edit starts from their places and their tree.

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Network, Result};
use paxpay_common::{differing_pages, list_key, load_placed_list, save_placed_list};
use paxpay_protocol::{
    HeldList, HeldPolicy, LeafPage, List, Owner, PlacedLeaf, PolicyHeader, Restriction,
};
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

/// The former entry of each address that changed, or `None` if the address was not listed.
type FormerEntries = Vec<(Owner, Option<Restriction>)>;

/// The changes that turn a policy back into the one that it replaced.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Undo {
    header: PolicyHeader,
    entries: FormerEntries,
}

impl Undo {
    pub(crate) fn apply(self, header: &mut PolicyHeader, list: &mut List) {
        *header = self.header;
        for (owner, restriction) in self.entries {
            match restriction {
                Some(restriction) => list.insert(owner, restriction),
                None => list.remove(&owner),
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

pub(crate) fn list(store: &Transaction) -> Result<List> {
    Ok(store
        .all::<Bucket>(0)?
        .into_iter()
        .flat_map(|bucket| bucket.list)
        .collect())
}

/// The policy that [`save_to_edit`] has stored.
pub(crate) fn policy(store: &Transaction, network: &Network) -> Result<HeldPolicy> {
    let header = header(store, network)?;
    let list = if header.terms.keeps_places() {
        HeldList::Placed(load_placed_list(store, &header.terms)?)
    } else {
        HeldList::Sorted(list(store)?)
    };
    Ok(HeldPolicy { header, list })
}

fn bucket(store: &Transaction, number: u16) -> Result<List> {
    let bucket = store.get::<Bucket>(&number)?;
    Ok(bucket.map(|bucket| bucket.list).unwrap_or_default())
}

/// The entries that the circuit applies to `owner`: its own, and those of other addresses with the
/// same list key. The list key is the part of an address by which relation 1 looks it up.
pub(crate) fn entries_for(store: &Transaction, owner: Owner) -> Result<List> {
    let mut list = bucket(store, bucket_of(owner))?;
    let key = list_key(owner);
    list.retain(|other, _| list_key(*other) == key);
    Ok(list)
}

/// Stores the entries of a policy whose signature the caller has checked, unless the register
/// already holds that policy or a later one.
pub(crate) fn save(
    store: &Transaction,
    network: &Network,
    header: PolicyHeader,
    entries: &List,
) -> Result<()> {
    let save_list = |_: &PolicyHeader| save_changes(store, &list(store)?, entries);
    replace(store, network, header, save_list).map(drop)
}

/// Like [`save`], but it also keeps what an edit needs. If the copy changes, the result can undo the
/// change.
pub(crate) fn save_to_edit(
    store: &Transaction,
    network: &Network,
    policy: &HeldPolicy,
) -> Result<Option<Undo>> {
    let entries_of = |pages: Vec<LeafPage>| -> List {
        let leaves = pages.iter().flat_map(LeafPage::leaves);
        leaves.flat_map(PlacedLeaf::entries).collect()
    };
    replace(store, network, policy.header, |held| {
        let placed = policy.list.placed();
        let former = match placed.filter(|_| held.terms.keeps_places()) {
            Some(placed) => {
                let [old, new] = differing_pages(store, placed)?.map(entries_of);
                save_changes(store, &old, &new)?
            }
            None => save_changes(store, &list(store)?, policy.list.sorted())?,
        };
        placed.map_or(Ok(()), |placed| save_placed_list(store, placed))?;
        Ok(former)
    })
}

/// Stores `new` if it is news. If it has another list, `save_list` is called with the held header.
fn replace(
    store: &Transaction,
    network: &Network,
    new: PolicyHeader,
    save_list: impl FnOnce(&PolicyHeader) -> Result<FormerEntries>,
) -> Result<Option<Undo>> {
    let held = header(store, network)?;
    if held == new || held.terms.epoch > new.terms.epoch {
        return Ok(None);
    }
    store.put(&Header(new))?;
    let entries = if held.terms.has_list_of(&new.terms) {
        Vec::new()
    } else {
        save_list(&held)?
    };
    Ok(Some(Undo {
        header: held,
        entries,
    }))
}

/// Replaces the stored entries `old` by `new`, and rewrites only the buckets in which they differ.
fn save_changes(store: &Transaction, old: &List, new: &List) -> Result<FormerEntries> {
    let changed: BTreeSet<_> = old
        .keys()
        .chain(new.keys())
        .filter(|owner| old.get(owner) != new.get(owner))
        .collect();
    let mut by_bucket = BTreeMap::<_, Vec<_>>::new();
    for owner in &changed {
        by_bucket
            .entry(bucket_of(**owner))
            .or_default()
            .push(**owner);
    }
    for (number, owners) in by_bucket {
        let mut list = bucket(store, number)?;
        for owner in owners {
            match new.get(&owner) {
                Some(restriction) => list.insert(owner, *restriction),
                None => list.remove(&owner),
            };
        }
        store.put(&Bucket { number, list })?;
    }
    Ok(changed
        .into_iter()
        .map(|owner| (*owner, old.get(owner).copied()))
        .collect())
}
