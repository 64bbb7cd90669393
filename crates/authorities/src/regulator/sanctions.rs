//! Sanctioning people, and closing addresses.

use std::collections::HashSet;

use paxpay_client::{Result, invalid};
use paxpay_common::discreet_debug;
use paxpay_protocol::{Address, Owner};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::edited_list::EditedList;
use super::holders::Holders;
use super::policy::{Edited, check_list_length};
use super::{KnownAddress, PolicyView, Regulator, as_warning};
use crate::authority::Authority;

/// The most warnings that an edit gives about addresses which it changes without their being named.
const MAX_WARNINGS: usize = 1000;

/// What an import of a list has changed or, in a dry run, would change.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct SanctionsChange {
    /// The policy after the import. After a dry run, this is the unchanged policy.
    #[serde(flatten)]
    pub policy: PolicyView,
    /// The addresses that were not sanctioned before.
    pub added: Vec<String>,
    /// The addresses whose sanctions are lifted.
    pub lifted: Vec<String>,
}
discreet_debug!(SanctionsChange, policy);

/// What an edit does with the addresses that it names.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    Remove,
    /// Sanctions the named addresses, and lifts every other sanction.
    Replace,
}

impl Regulator {
    /// Wraps an edit of the list for the named addresses. The wrapper first stores the whole
    /// addresses, so that the list's entries can be shown as addresses.
    fn edit_of<E>(
        &self,
        addresses: &[Address],
        edit: E,
    ) -> Result<impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + use<E>>
    where
        E: FnOnce(&Self, &Transaction, &mut Edited, &[Owner]) -> Result<()>,
    {
        let payees: Result<Vec<_>, _> = addresses
            .iter()
            .map(|address| address.payee(self.network.id()))
            .collect();
        let payees = payees?;
        if payees.is_empty() {
            return Err(invalid("no address was given"));
        }
        let owners: Vec<_> = payees.iter().map(|payee| payee.owner).collect();
        check_list_length(HashSet::<&Owner>::from_iter(&owners).len())?;
        Ok(
            move |regulator: &Self, store: &Transaction, edited: &mut Edited| {
                payees
                    .iter()
                    .try_for_each(|payee| store.put_new(&KnownAddress(*payee)).map(drop))?;
                edit(regulator, store, edited, &owners)
            },
        )
    }

    /// Sets or lifts sanctions. A sanction is on a person, so it covers every address that the
    /// person was ever attested with. Nobody proves that an address is theirs, so the regulator is
    /// warned of each further address that the edit reaches.
    fn sanction(
        &self,
        store: &Transaction,
        Edited { list, warnings, .. }: &mut Edited,
        owners: &[Owner],
        action: Action,
    ) -> Result<()> {
        let sanctioned = action != Action::Remove;
        let verb = if sanctioned { "sanctions" } else { "frees" };
        let holders = Holders::of(store)?;
        let named = HashSet::from_iter(owners.iter().copied());
        let mut reached = HashSet::new();
        for owner in owners {
            reached.extend(holders.with_same_holder(*owner)?);
        }
        let is_changed = |owner: &&Owner| list.status(**owner).sanctioned != sanctioned;
        for owner in reached
            .difference(&named)
            .filter(is_changed)
            .take(MAX_WARNINGS)
        {
            let (address, identity) = (self.name_of(store, *owner)?, holders.identity_of(*owner)?);
            warnings.push(format!(
                "This also {verb} {address}, another address of {identity:?}."
            ));
        }
        warnings.sort();
        if action == Action::Replace {
            for owner in list
                .base()
                .select(|owner| !reached.contains(&owner))
                .into_keys()
            {
                list.change(owner, |listing| listing.sanctioned = false);
            }
        }
        for owner in reached {
            list.change(owner, |listing| listing.sanctioned = sanctioned);
        }
        Ok(())
    }

    fn sanctions_edit(
        &self,
        addresses: &[Address],
        action: Action,
    ) -> Result<impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + use<>> {
        self.edit_of(addresses, move |regulator, store, edited, owners| {
            edited.act = match action {
                Action::Add => "sanction",
                Action::Remove => "lift",
                Action::Replace => "replace sanctions",
            };
            regulator.sanction(store, edited, owners, action)
        })
    }

    /// The addresses that the edit of `list` sanctions or, if `sanctioned` is false, frees.
    fn newly(
        &self,
        store: &Transaction,
        list: &EditedList,
        sanctioned: bool,
    ) -> Result<Vec<String>> {
        let has_turned = |owner: &&Owner| {
            list.status(**owner).sanctioned == sanctioned
                && list.base().status(**owner).sanctioned != sanctioned
        };
        let owners = list.changes().keys().filter(has_turned);
        owners.map(|owner| self.name_of(store, *owner)).collect()
    }

    /// Like [`Regulator::add_sanctions`] or, with `replace`, like [`Regulator::replace_sanctions`],
    /// but also lists the addresses that are added and lifted. A dry run makes every check, and
    /// publishes nothing.
    pub async fn import_sanctions(
        &self,
        addresses: &[Address],
        replace: bool,
        dry_run: bool,
    ) -> Result<SanctionsChange> {
        let action = if replace {
            Action::Replace
        } else {
            Action::Add
        };
        let edit = self.sanctions_edit(addresses, action)?;
        let (survey, base) = if dry_run {
            self.latest().await?
        } else {
            self.settled_policy().await?
        };
        let (base, edited) = self.apply_edit(base, edit).await?;
        let compare = move |regulator: &Self, store: &Transaction| {
            let added = regulator.newly(store, &edited.list, true)?;
            let lifted = regulator.newly(store, &edited.list, false)?;
            Ok((base, edited, added, lifted))
        };
        let (base, edited, added, lifted) = self.read(compare).await?;
        let policy = if dry_run {
            let view = PolicyView {
                warning: as_warning(&edited.warnings),
                ..self.view(&base.header, self.is_in_force(&survey, &base.header))
            };
            let check = move |regulator: &Self| regulator.next_policy(&base.header, &edited);
            self.offload(check).await.map(|_| view)?
        } else {
            self.publish_edit(&survey, base, edited).await?
        };
        Ok(SanctionsChange {
            policy,
            added,
            lifted,
        })
    }

    /// Bars the addresses from paying and from being paid, and with them every other address of
    /// their holders.
    ///
    /// ```
    /// use paxpay_sdk::{ErrorKind, Payment};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let regulator = net.regulator()?;
    /// # let (alice, bob) = (net.funded_wallet("100.00".parse()?).await?, net.wallet().await?);
    /// let policy = regulator.add_sanctions(&[alice.address()]).await?;
    /// assert_eq!(policy.entries, 1);
    ///
    /// let refused = alice.pay(Payment::to(bob.address(), "1.00".parse()?)).await;
    /// assert_eq!(refused.unwrap_err().kind(), ErrorKind::Sanctioned);
    /// # Ok(()) }
    /// ```
    pub async fn add_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_policy(self.sanctions_edit(addresses, Action::Add)?)
            .await
    }

    /// Lifts the sanctions on the holders of these addresses. Retired generations stay retired, and
    /// closed addresses stay closed.
    pub async fn remove_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_policy(self.sanctions_edit(addresses, Action::Remove)?)
            .await
    }

    /// Sanctions exactly the holders of these addresses, of which there must be at least one.
    pub async fn replace_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_policy(self.sanctions_edit(addresses, Action::Replace)?)
            .await
    }

    async fn set_closed(&self, addresses: &[Address], closed: bool) -> Result<PolicyView> {
        let edit = self.edit_of(addresses, move |_, _, Edited { act, list, .. }, owners| {
            *act = if closed { "close" } else { "open" };
            owners
                .iter()
                .for_each(|owner| list.change(*owner, |listing| listing.closed = closed));
            Ok(())
        });
        self.edit_policy(edit?).await
    }

    /// Closes addresses that their holders have lost or are giving up, so that nobody pays into
    /// them. From relation 3 on, a closed address can still pay, redeem, claim, and get back a
    /// rejected redemption. The holders' other addresses are not affected.
    pub async fn close_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, true).await
    }

    /// Undoes [`Regulator::close_addresses`]. Sanctions and retired generations stay.
    pub async fn open_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, false).await
    }
}
