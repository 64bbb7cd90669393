//! How the regulator changes entries while it moves as few leaves as it can.

use std::collections::BTreeMap;

use ark_ff::Field as _;

use super::difference::MAX_DIFFERENCE_LEAVES;
use super::leaf::{PlacedLeaf, Range};
use super::list::{PlacedList, expect_size};
use crate::regulation::list::{List, Restriction};
use crate::regulation::whole_tree::cuts;
use crate::values::Owner;
use crate::{Error, Field};

/// A list, and the leaves that an edit has changed so far. Each entry changes at most two leaves.
struct Edit<'a> {
    base: &'a PlacedList,
    leaves: BTreeMap<u32, PlacedLeaf>,
    leaf_count: u32,
}

impl Edit<'_> {
    fn place_of(&self, owner: Owner) -> u32 {
        let mut changed = self.leaves.iter();
        changed
            .find_map(|(place, leaf)| leaf.range_over(owner).map(|_| *place))
            .unwrap_or_else(|| self.base.place_of(owner) as u32)
    }

    fn ranges_at(&self, place: u32) -> Vec<Range> {
        let leaf = self.leaves.get(&place).or(self.base.leaf(place as usize));
        leaf.into_iter().flat_map(PlacedLeaf::ranges).collect()
    }

    /// Gives the leaf at `place` the first two `ranges`. A third one gets a new leaf at the end.
    fn put(&mut self, place: u32, ranges: &[Range]) {
        self.leaves.insert(place, PlacedLeaf::of(ranges));
        if let [_, _, third] = ranges {
            self.leaves
                .insert(self.leaf_count, PlacedLeaf::of(&[*third]));
            self.leaf_count += 1;
        }
    }

    fn set(&mut self, owner: Owner, restriction: Restriction) {
        let place = self.place_of(owner);
        let mut ranges = self.ranges_at(place);
        let Some(side) = ranges.iter().position(|range| range.span().covers(owner)) else {
            return;
        };
        let Range { start, end, .. } = ranges[side];
        let needs_range = restriction != Restriction::default() || cuts().contains(&owner);
        match (start == owner, needs_range) {
            (false, false) => {}
            (true, true) => {
                ranges[side].restriction = restriction;
                self.put(place, &ranges);
            }
            (false, true) => {
                ranges[side].end = owner;
                let start = owner;
                ranges.insert(
                    side + 1,
                    Range {
                        start,
                        end,
                        restriction,
                    },
                );
                self.put(place, &ranges);
            }
            // The range before takes this one over, so that the list no longer names the address.
            (true, false) => {
                let place_before = self.place_of(Owner::from_field(owner.field() - Field::ONE));
                ranges.remove(side);
                self.put(place, &ranges);
                let mut before = self.ranges_at(place_before);
                for range in before.iter_mut().filter(|range| range.end == owner) {
                    range.end = end;
                }
                self.put(place_before, &before);
            }
        }
    }
}

impl PlacedList {
    /// The list with each address of `changes` restricted as given there. The default restriction
    /// removes an entry.
    ///
    /// Leaves keep their places, unless the changes might not fit one difference, or the list would
    /// have too many spare leaves. Then it is repacked.
    pub fn edited(&self, changes: &List) -> Result<Self, Error> {
        if 2 * changes.len() <= MAX_DIFFERENCE_LEAVES {
            let mut edit = Edit {
                base: self,
                leaves: BTreeMap::new(),
                leaf_count: self.leaf_count() as u32,
            };
            for (owner, restriction) in changes {
                edit.set(*owner, *restriction);
            }
            let list = self.finish(self.pages_with(&edit.leaves)?, &edit.leaves)?;
            if expect_size(list.len(), list.leaf_count()).is_ok() {
                return Ok(list);
            }
        }
        let mut list = self.sorted().clone();
        list.extend(changes);
        Self::packed(&list)
    }
}
