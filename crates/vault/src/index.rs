//! An ordered index with sums, so that nothing has to read all the records of a kind.
//!
//! SQLite cannot sort what it cannot decrypt, so the index is a B-tree whose nodes are encrypted
//! records. Each key has a weight, such as an amount, and each node knows the sum of the weights
//! beneath it. A vault has one such tree. The tree is divided into shelves: separate lists, whose
//! keys share a prefix.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::digest;

use crate::database::damaged;
use crate::record;
use crate::transaction::Transaction;

/// A node that grows past this many items is split in two.
const MOST_ITEMS: usize = 32;
/// An upper bound for ranges. It sorts after every real key, since no key is as long.
pub const END: &[u8] = &[u8::MAX; 64];

type NodeName = [u8; 16];
const ROOT: NodeName = [0; 16];

/// One of the lists that the index holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Shelf([u8; 16]);

impl Shelf {
    /// The shelf that is named by a `kind` of list and a `value`, such as the payments of one
    /// invoice. Both are part of the stored format.
    pub fn of(kind: &str, value: &impl BorshSerialize) -> Self {
        let hash = digest("shelf", &(kind, value));
        Self(std::array::from_fn(|place| hash.0[place]))
    }

    fn key(self, key: &[u8]) -> Vec<u8> {
        [&self.0, key].concat()
    }
}

/// The order in which [`Index::walk`] visits keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    /// From the smallest key on.
    Up,
    /// From the largest key on.
    Down,
}

/// One item of a node. In a leaf it is a key and its weight. In any other node it is a child, with
/// the first key and the total weight beneath that child.
#[derive(BorshSerialize, BorshDeserialize)]
struct Item {
    key: Vec<u8>,
    weight: i128,
    child: Option<NodeName>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Node {
    name: NodeName,
    items: Vec<Item>,
}
record!(Node, "index node", 1, |this| -> NodeName { this.name });

fn weight_of(items: &[Item]) -> i128 {
    items.iter().map(|item| item.weight).sum()
}

/// The index, within one transaction.
pub struct Index<'a>(pub &'a Transaction<'a>);

impl Index<'_> {
    fn items_of(&self, name: NodeName) -> Result<Vec<Item>> {
        match self.0.get::<Node>(&name)? {
            Some(node) => Ok(node.items),
            None if name == ROOT => Ok(Vec::new()),
            None => Err(damaged()),
        }
    }

    /// Stores `items` as the node `name`, which is deleted if it is empty and split if it is too
    /// large. Returns the items by which the parent must refer to the resulting nodes.
    fn save(&self, name: NodeName, mut items: Vec<Item>) -> Result<Vec<Item>> {
        if items.len() > MOST_ITEMS {
            let upper_half = items.split_off(items.len() / 2);
            let mut halves = self.save(name, items)?;
            halves.extend(self.save(rand::random(), upper_half)?);
            return Ok(halves);
        }
        let Some(first) = items.first() else {
            return self.0.delete::<Node>(&name).map(|()| Vec::new());
        };
        let summary = Item {
            key: first.key.clone(),
            weight: weight_of(&items),
            child: Some(name),
        };
        self.0.put(&Node { name, items }).map(|()| vec![summary])
    }

    /// Sets a key's weight among `items` or beneath them, or removes the key if `weight` is `None`.
    /// Returns whether anything changed.
    fn update(&self, items: &mut Vec<Item>, key: Vec<u8>, weight: Option<i128>) -> Result<bool> {
        let found = items.binary_search_by(|item| item.key.cmp(&key));
        let nearest = found.unwrap_or_else(|next| next.saturating_sub(1));
        if let Some(child) = items.get(nearest).and_then(|item| item.child) {
            let mut beneath = self.items_of(child)?;
            let has_changed = self.update(&mut beneath, key, weight)?;
            if has_changed {
                items.splice(nearest..=nearest, self.save(child, beneath)?);
            }
            return Ok(has_changed);
        }
        match (found, weight) {
            (Ok(place), Some(weight)) if items[place].weight != weight => {
                items[place].weight = weight
            }
            (Ok(place), None) => drop(items.remove(place)),
            (Err(place), Some(weight)) => items.insert(
                place,
                Item {
                    key,
                    weight,
                    child: None,
                },
            ),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn set(&self, key: Vec<u8>, weight: Option<i128>) -> Result<()> {
        let mut items = self.items_of(ROOT)?;
        if !self.update(&mut items, key, weight)? {
            return Ok(());
        }
        if items.len() > MOST_ITEMS {
            items = self.save(rand::random(), items)?;
        }
        self.save(ROOT, items).map(drop)
    }

    /// Adds the key, or gives it another weight.
    pub fn put(&self, shelf: Shelf, key: &[u8], weight: i128) -> Result<()> {
        self.set(shelf.key(key), Some(weight))
    }

    /// Removes the key, if the shelf has it.
    pub fn remove(&self, shelf: Shelf, key: &[u8]) -> Result<()> {
        self.set(shelf.key(key), None)
    }

    /// The total weight of the keys that sort before `key`, across all shelves.
    fn weight_before(&self, key: &[u8]) -> Result<i128> {
        let (mut name, mut sum) = (ROOT, 0);
        loop {
            let items = self.items_of(name)?;
            let earlier = &items[..items.partition_point(|item| *item.key < *key)];
            match earlier.split_last() {
                Some((
                    Item {
                        child: Some(child), ..
                    },
                    whole,
                )) => (name, sum) = (*child, sum + weight_of(whole)),
                _ => return Ok(sum + weight_of(earlier)),
            }
        }
    }

    /// The weight of the shelf's keys before `end`.
    pub fn sum(&self, shelf: Shelf, end: &[u8]) -> Result<i128> {
        Ok(self.weight_before(&shelf.key(end))? - self.weight_before(&shelf.0)?)
    }

    /// Passes the keys beneath a node that lie in `keys` to `wants_more`. Returns false once
    /// `wants_more` has asked to stop.
    fn walk_node(
        &self,
        name: NodeName,
        keys: &Range<Vec<u8>>,
        order: Walk,
        wants_more: &mut dyn FnMut(Item) -> Result<bool>,
    ) -> Result<bool> {
        let mut items = self.items_of(name)?;
        items.truncate(items.partition_point(|item| item.key < keys.end));
        // The last child that begins at or before the start may hold keys after it.
        let first = items.partition_point(|item| item.key <= keys.start);
        items.drain(..first.saturating_sub(1));
        if order == Walk::Down {
            items.reverse();
        }
        for item in items {
            let goes_on = match item.child {
                Some(child) => self.walk_node(child, keys, order, wants_more)?,
                None => item.key < keys.start || wants_more(item)?,
            };
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Passes each of the shelf's keys in a range to `wants_more`, with its weight, until
    /// `wants_more` returns false.
    pub fn walk(
        &self,
        shelf: Shelf,
        keys: Range<&[u8]>,
        order: Walk,
        mut wants_more: impl FnMut(&[u8], i128) -> Result<bool>,
    ) -> Result<()> {
        let keys = shelf.key(keys.start)..shelf.key(keys.end);
        let mut show = |item: Item| wants_more(&item.key[shelf.0.len()..], item.weight);
        self.walk_node(ROOT, &keys, order, &mut show).map(drop)
    }

    /// The first `limit` of the shelf's keys in a range, each with its weight.
    pub fn range(
        &self,
        shelf: Shelf,
        keys: Range<&[u8]>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, i128)>> {
        let mut found = Vec::new();
        self.walk(shelf, keys, Walk::Up, |key, weight| {
            found.push((key.to_vec(), weight));
            Ok(found.len() < limit)
        })?;
        found.truncate(limit);
        Ok(found)
    }

    /// All the keys of a shelf, as the values that they encode.
    pub fn all<T: BorshDeserialize>(&self, shelf: Shelf) -> Result<Vec<T>> {
        let keys = self.range(shelf, &[][..]..END, usize::MAX)?;
        keys.iter()
            .map(|(key, _)| T::try_from_slice(key).map_err(|_| damaged()))
            .collect()
    }
}

/// A marker record, which is present once the index covers all the vault's records, including any
/// that were stored before the vault had an index.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Indexed;
record!(Indexed, "indexed", 1, |_| -> () {});

/// The index, for a reader that must not miss any record. This fails if the [`Indexed`] marker is
/// absent, as it is when a damaged record has kept the index from being filled.
pub fn whole_index<'a>(store: &'a Transaction<'a>) -> Result<Index<'a>> {
    store
        .get::<Indexed>(&())?
        .map(|_| Index(store))
        .ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use paxpay_protocol::Secret;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Vault;

    #[test]
    fn the_index_agrees_with_a_sorted_map_as_it_grows_and_empties() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault::beside(&folder.path().join("key"), &Secret([1; 32]), &[]).unwrap();
        let (mut rng, mut model) = (rand::rngs::StdRng::seed_from_u64(1), BTreeMap::new());
        let shelves = [0u8, 1].map(|number| Shelf::of("test", &number));
        let check = |store: &Transaction| {
            let index = Index(store);
            for step in 0..6000 {
                let mut draw = || rng.gen_range(0..2000u16).to_be_bytes().to_vec();
                let (shelf, key, start, end) = (shelves[step % 2], draw(), draw(), draw());
                if step % 7 == 0 {
                    index.remove(shelf, &key)?;
                    model.remove(&(shelf, key));
                } else {
                    let weight = rng.gen_range(-50..50);
                    index.put(shelf, &key, weight)?;
                    model.insert((shelf, key), weight);
                }
                if step % 51 == 0 {
                    let before = model.range((shelf, Vec::new())..(shelf, end.clone()));
                    let before: Vec<_> = before
                        .map(|((_, key), weight)| (key.clone(), *weight))
                        .collect();
                    assert_eq!(
                        index.sum(shelf, &end)?,
                        before.iter().map(|(_, weight)| weight).sum::<i128>()
                    );
                    let within = before
                        .into_iter()
                        .filter(|(key, _)| *key >= start)
                        .take(100);
                    assert_eq!(
                        index.range(shelf, &start[..]..&end[..], 100)?,
                        Vec::from_iter(within)
                    );
                }
            }
            assert!(model.len() > MOST_ITEMS * MOST_ITEMS);
            model
                .keys()
                .try_for_each(|(shelf, key)| index.remove(*shelf, key))?;
            assert!(store.last::<Node>(0)?.is_none());
            Ok(())
        };
        vault.write(check).unwrap();
    }
}
