//! The validator's copy of a list whose leaves keep their places, and the differences that it
//! serves.
//!
//! Each page is stored with its part of the tree, so an edit rewrites only the pages that it
//! changes, and a restart builds no tree.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{
    Bytes, LeafPage, MAX_DIFFERENCE_LEAVES, PlacedList, PolicyDifference, PolicyHeader,
};

use crate::ledger::{Ledger, numbered_key};
use crate::{StoreError, Table, Validator};

const INDEX_KEY: &[u8] = b"placed list";
/// How many earlier lists a validator can give the difference from.
const MAX_STEPS: usize = 1024;

/// One change of the list.
#[derive(BorshSerialize, BorshDeserialize)]
struct Step {
    /// The hash of the list before the change.
    base: Bytes<32>,
    places: Vec<u32>,
}

/// The digest of each stored page, and the steps that led to the list, the oldest first. The steps
/// have no more places in all than one difference holds.
#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Index {
    digests: Vec<Bytes<32>>,
    steps: Vec<Step>,
}

impl Index {
    fn add(&mut self, step: Step) {
        self.steps.push(step);
        let mut places = 0;
        let fits = |step: &&Step| {
            places += step.places.len();
            places <= MAX_DIFFERENCE_LEAVES
        };
        let kept = self
            .steps
            .iter()
            .rev()
            .take(MAX_STEPS)
            .take_while(fits)
            .count();
        self.steps.drain(..self.steps.len() - kept);
    }
}

fn page_key(number: usize) -> Vec<u8> {
    numbered_key("placed list page", number)
}

impl Ledger<'_> {
    fn list_index(&self) -> Result<Index, StoreError> {
        Ok(self.get(Table::Meta, INDEX_KEY)?.unwrap_or_default())
    }

    fn load_placed_list(&mut self, header: &PolicyHeader) -> Result<PlacedList, StoreError> {
        let keys: Vec<_> = (0..self.list_index()?.digests.len())
            .map(page_key)
            .collect();
        self.fetch(keys.iter().map(|key| (Table::Meta, key.clone())).collect())?;
        let page = |key: &Vec<u8>| self.get::<LeafPage>(Table::Meta, key).transpose();
        let pages = keys.iter().filter_map(page).collect::<Result<_, _>>()?;
        PlacedList::from_stored(pages, &header.terms).map_err(|cause| StoreError(cause.to_string()))
    }

    /// Stores `list`, or deletes the stored list if it is `None`. `before` is the stored list, if
    /// the caller has it. Without it, no difference is served from any earlier list.
    pub(crate) fn set_placed_list(
        &mut self,
        list: Option<&PlacedList>,
        before: Option<&PlacedList>,
    ) -> Result<(), StoreError> {
        let mut index = self.list_index()?;
        let pages = list.map_or(&[][..], PlacedList::pages);
        for number in 0..index.digests.len().max(pages.len()) {
            let page = pages.get(number).map(|page| &**page);
            if index.digests.get(number).copied() != page.map(LeafPage::digest) {
                self.put_or_delete(page_key(number), page);
            }
        }
        index.digests = pages.iter().map(|page| page.digest()).collect();
        let step = list.zip(before).and_then(|(list, before)| {
            Some(Step {
                base: before.hash(),
                places: list.places_changed_since(before)?,
            })
        });
        match step {
            Some(step) => index.add(step),
            None => index.steps.clear(),
        }
        self.put_or_delete(INDEX_KEY.to_vec(), list.map(|_| &index));
        Ok(())
    }
}

impl Validator {
    /// The held policy's header and, if its leaves keep their places, its list.
    pub(crate) fn held_placed_list(
        &self,
    ) -> Result<(PolicyHeader, Option<PlacedList>), StoreError> {
        let mut cached = self.placed_list.lock();
        let mut read = || {
            let header = self.held_policy()?;
            if !header.terms.keeps_places() {
                *cached = None;
            } else if cached.as_ref().map(PlacedList::hash) != Some(header.terms.list_hash) {
                *cached = Some(self.ledger().load_placed_list(&header)?);
            }
            Ok((header, cached.clone()))
        };
        // The pages do not match the header if a new policy was stored between the two reads.
        read().or_else(|_: StoreError| read())
    }

    /// The held policy, as its difference from the list with the hash `base`. It is `None` if that
    /// list is unknown or too old, and the caller must then fetch the whole policy.
    pub fn held_policy_difference(
        &self,
        base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, StoreError> {
        let (header, Some(list)) = self.held_placed_list()? else {
            return Ok(None);
        };
        // If a later list has been stored meanwhile, its steps only add places that do no harm.
        let steps = self.ledger().list_index()?.steps;
        let first = if base == list.hash() {
            Some(steps.len())
        } else {
            steps.iter().rposition(|step| step.base == base)
        };
        Ok(first.map(|first| {
            let places = steps[first..].iter().flat_map(|step| &step.places);
            PolicyDifference::new(header, base, &list, BTreeSet::from_iter(places.copied()))
        }))
    }
}
