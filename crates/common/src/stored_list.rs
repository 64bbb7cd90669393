//! A vault's copy of a list whose leaves keep their places.
//!
//! Each page is a record, with its part of the tree. So a process that starts builds no tree, and a
//! new epoch rewrites only the pages that it changes.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::{Bytes, LeafPage, PlacedList, PolicyTerms};
use paxpay_vault::{Transaction, record};

#[derive(BorshSerialize, BorshDeserialize)]
struct StoredPage(u32, LeafPage);
record!(StoredPage, "placed list page", 1, |this| -> u32 { this.0 });

/// The digest of each stored page, which shows the pages that a new list changes.
#[derive(BorshSerialize, BorshDeserialize)]
struct PageDigests(Vec<Bytes<32>>);
record!(PageDigests, "placed list digests", 1, |_| -> () {});

fn digests(store: &Transaction) -> Result<Vec<Bytes<32>>> {
    Ok(store.get(&())?.map_or(Vec::new(), |PageDigests(all)| all))
}

fn pages(store: &Transaction, numbers: impl Iterator<Item = u32>) -> Result<Vec<LeafPage>> {
    let page = |number: u32| store.get::<StoredPage>(&number).transpose();
    numbers.filter_map(page).map(|page| Ok(page?.1)).collect()
}

/// The numbers of the pages in which `list` differs from the stored list, which has these `digests`.
fn changed(digests: &[Bytes<32>], list: &PlacedList) -> Vec<u32> {
    let differs = |number: &usize| {
        digests.get(*number).copied() != list.pages().get(*number).map(|page| page.digest())
    };
    let numbers = 0..digests.len().max(list.pages().len());
    numbers
        .filter(differs)
        .map(|number| number as u32)
        .collect()
}

/// The stored list, which must be the one that `terms` name.
pub fn load_placed_list(store: &Transaction, terms: &PolicyTerms) -> Result<PlacedList> {
    let pages = pages(store, 0..digests(store)?.len() as u32)?;
    Ok(PlacedList::from_stored(pages, terms)?)
}

/// The stored pages that saving `list` would replace or delete, and the pages that it would write.
pub fn differing_pages(store: &Transaction, list: &PlacedList) -> Result<[Vec<LeafPage>; 2]> {
    let numbers = changed(&digests(store)?, list);
    let new = numbers
        .iter()
        .filter_map(|number| list.pages().get(*number as usize))
        .map(|page| LeafPage::clone(page))
        .collect();
    Ok([pages(store, numbers.into_iter())?, new])
}

/// Makes `list` the stored list.
pub fn save_placed_list(store: &Transaction, list: &PlacedList) -> Result<()> {
    for number in changed(&digests(store)?, list) {
        match list.pages().get(number as usize) {
            Some(page) => store.put(&StoredPage(number, LeafPage::clone(page)))?,
            None => store.delete::<StoredPage>(&number)?,
        }
    }
    let digests = list.pages().iter().map(|page| page.digest());
    store.put(&PageDigests(digests.collect()))
}
