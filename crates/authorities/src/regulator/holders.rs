//! Which person each address was attested for, and which addresses share a list key.
//!
//! Under relation 1 the regulator's list knows an address only by a part of it, the list key.
//! Anyone can forge an address with another's list key, and restricting one restricts both.

use std::collections::HashMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Error, Result, invalid};
use paxpay_common::{ListKey, list_key};
use paxpay_protocol::{Bytes, List, Owner};
use paxpay_vault::{Transaction, record};

use super::Regulator;
use super::person::Person;
use crate::policy_copy;

/// The most refusals that one error lists, since more would only bury the first.
const MAX_PROBLEMS: usize = 100;

/// Ties an address to the identity tag of the first person that it was attested for, for good.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Holder {
    pub(super) owner: Owner,
    pub(super) tag: Bytes<32>,
}
record!(Holder, "holder", 1, |this| -> Owner { this.owner });

/// Every address of one person.
#[derive(BorshSerialize, BorshDeserialize)]
struct OfPerson(Bytes<32>, Vec<Owner>);
record!(OfPerson, "addresses of person", 1, |this| -> Bytes<32> {
    this.0
});

/// Every attested address with one list key. Only a register from format 1 can have more than one.
#[derive(BorshSerialize, BorshDeserialize)]
struct WithKey(ListKey, Vec<Owner>);
record!(WithKey, "addresses with list key", 1, |this| -> ListKey {
    this.0
});

/// The position of the last [`Holder`] that [`OfPerson`] and [`WithKey`] include.
#[derive(BorshSerialize, BorshDeserialize)]
struct Indexed(u64);
record!(Indexed, "indexed holders", 1, |_| -> () {});

/// The register's addresses, looked up by person or by list key.
pub(super) struct Holders<'a>(&'a Transaction<'a>);

impl<'a> Holders<'a> {
    /// Opens the lookup, after indexing the addresses that are new or come from a register of
    /// format 1. The transaction must therefore allow writes.
    pub(super) fn of(store: &'a Transaction<'a>) -> Result<Self> {
        let holders = Self(store);
        let indexed = store.get(&())?.map_or(0, |Indexed(place)| place);
        for (place, Holder { owner, tag }) in store.page(0, indexed, u32::MAX)? {
            store.put(&OfPerson(
                tag,
                [holders.of_person(tag)?, vec![owner]].concat(),
            ))?;
            store.put(&WithKey(
                list_key(owner),
                [holders.with_key_of(owner)?, vec![owner]].concat(),
            ))?;
            store.put(&Indexed(place))?;
        }
        Ok(holders)
    }

    pub(super) fn of_person(&self, tag: Bytes<32>) -> Result<Vec<Owner>> {
        Ok(self
            .0
            .get(&tag)?
            .map(|OfPerson(_, owners)| owners)
            .unwrap_or_default())
    }

    /// The address, and every other that was attested for the same person.
    pub(super) fn with_same_holder(&self, owner: Owner) -> Result<Vec<Owner>> {
        self.0
            .get::<Holder>(&owner)?
            .map_or(Ok(vec![owner]), |holder| self.of_person(holder.tag))
    }

    /// The identity that the address was attested for, or an empty string if there is none.
    pub(super) fn identity_of(&self, owner: Owner) -> Result<String> {
        let Some(holder) = self.0.get::<Holder>(&owner)? else {
            return Ok(String::new());
        };
        Ok(self
            .0
            .get::<Person>(&holder.tag)?
            .map(|person| person.identity)
            .unwrap_or_default())
    }

    /// The attested addresses that have the list key of `owner`, including `owner` if it is
    /// attested.
    pub(super) fn with_key_of(&self, owner: Owner) -> Result<Vec<Owner>> {
        Ok(self
            .0
            .get(&list_key(owner))?
            .map(|WithKey(_, owners)| owners)
            .unwrap_or_default())
    }
}

impl Regulator {
    fn shared_key(&self, store: &Transaction, owner: Owner, twin: Owner) -> Result<Error> {
        let (address, twin) = (self.name_of(store, owner)?, self.name_of(store, twin)?);
        Ok(invalid(format!(
            "{address} shares its list key with {twin}, so whatever restricts one would restrict \
             the other. One of the two is forged; nothing was changed"
        )))
    }

    /// Refuses to attest a new address that has the list key of one that is attested, or listed in
    /// the latest policy that this register has seen.
    pub(super) fn expect_own_list_key(&self, store: &Transaction, owner: Owner) -> Result<()> {
        let attested = Holders::of(store)?.with_key_of(owner)?;
        if attested.contains(&owner) {
            return Ok(());
        }
        self.adopt_past_policies(store)?;
        let listed = policy_copy::entries_for(store, owner)?.into_keys();
        match attested
            .into_iter()
            .chain(listed)
            .find(|twin| *twin != owner)
        {
            Some(twin) => Err(self.shared_key(store, owner, twin)?),
            None => Ok(()),
        }
    }

    /// Refuses an edit that restricts an address with the list key of another.
    pub(super) fn expect_no_bystander(
        &self,
        store: &Transaction,
        before: &List,
        after: &List,
    ) -> Result<()> {
        let is_stricter = |owner: &Owner, list: &List, other: &Owner| {
            let [new, old] =
                [after.get(owner), list.get(other)].map(|entry| entry.copied().unwrap_or_default());
            new.sanctioned && !old.sanctioned || new.lowest_generation > old.lowest_generation
        };
        let mut listed: HashMap<ListKey, Vec<Owner>> = HashMap::new();
        after
            .keys()
            .for_each(|owner| listed.entry(list_key(*owner)).or_default().push(*owner));

        let (holders, mut problems) = (Holders::of(store)?, Vec::new());
        for owner in after
            .keys()
            .filter(|owner| is_stricter(owner, before, owner))
        {
            let attested = holders.with_key_of(*owner)?;
            // A register of format 1 may have attested two addresses with one list key, and those
            // must stay manageable. So one of them may be restricted as far as the other is.
            let is_in_step = |twin: &Owner| {
                attested.contains(owner)
                    && attested.contains(twin)
                    && !is_stricter(owner, after, twin)
            };
            let mut twins = attested
                .iter()
                .chain(&listed[&list_key(*owner)])
                .filter(|twin| *twin != owner);
            if let Some(twin) = twins.find(|twin| !is_in_step(twin))
                && problems.len() < MAX_PROBLEMS
            {
                problems.push(self.shared_key(store, *owner, *twin)?);
            }
        }
        Error::all(problems)
    }
}
