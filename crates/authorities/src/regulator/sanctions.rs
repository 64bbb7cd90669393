//! Sanctioning people, and closing addresses.

use std::collections::HashSet;

use paxpay_client::{Result, invalid};
use paxpay_common::discreet_debug;
use paxpay_protocol::{Address, List, ListStatus, Owner};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::holders::Holders;
use super::policy::{Edited, check_list_length};
use super::{KnownAddress, PolicyView, Regulator, as_warning};

/// Beyond this many, further addresses that an edit reaches are not spelled out.
const MAX_WARNINGS: usize = 1000;

/// What an import of a list has changed, or would.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct SanctionsChange {
    /// The policy afterwards. After a dry run it is the one that stays.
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
    /// Sanctions them, and nobody else.
    Replace,
}

impl Regulator {
    /// An edit of the list for the named addresses. It notes them, so that the list can be shown with
    /// their names.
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

    /// A sanction is on a person, so it is set or lifted for every address that they were ever
    /// attested with. Nobody proves that an address is theirs, so the regulator is told whom
    /// that reaches.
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
        let is_changed = |owner: &&Owner| ListStatus::of(list, **owner).sanctioned != sanctioned;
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
        for restriction in list.values_mut().filter(|_| action == Action::Replace) {
            *restriction = ListStatus {
                sanctioned: false,
                ..ListStatus::from(*restriction)
            }
            .into();
        }
        for owner in reached {
            ListStatus::change(list, owner, |listing| listing.sanctioned = sanctioned);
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

    /// The addresses that `list` sanctions and `other` does not.
    fn sanctioned_only_in(
        &self,
        store: &Transaction,
        list: &List,
        other: &List,
    ) -> Result<Vec<String>> {
        let is_only_here = |owner: &&Owner| {
            ListStatus::of(list, **owner).sanctioned && !ListStatus::of(other, **owner).sanctioned
        };
        let owners = list.keys().filter(is_only_here);
        owners.map(|owner| self.name_of(store, *owner)).collect()
    }

    /// Like [`Regulator::add_sanctions`] or, with `replace`, [`Regulator::replace_sanctions`], and
    /// says whom that adds and lifts. A dry run makes every check, and publishes nothing.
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
            let added = regulator.sanctioned_only_in(store, &edited.list, &base.list)?;
            let lifted = regulator.sanctioned_only_in(store, &base.list, &edited.list)?;
            Ok((base, edited, added, lifted))
        };
        let (base, edited, added, lifted) = self.read(compare).await?;
        let policy = if dry_run {
            let view = PolicyView {
                warning: as_warning(&edited.warnings),
                ..self.view(&base.header, self.is_in_force(&survey, &base.header))
            };
            let check = move |regulator: &Self| regulator.next_policy(&base, edited);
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
    pub async fn add_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_policy(self.sanctions_edit(addresses, Action::Add)?)
            .await
    }

    /// Lifts their holders' sanctions. Retired generations stay retired, and closed addresses
    /// closed.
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
            owners.iter().for_each(|owner| {
                ListStatus::change(list, *owner, |listing| listing.closed = closed)
            });
            Ok(())
        });
        self.edit_policy(edit?).await
    }

    /// Closes addresses that their holders have lost or are giving up, so that nobody pays into them. From
    /// relation 3 on they can still pay, redeem, claim and get a return. The holders' other addresses are
    /// not affected.
    pub async fn close_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, true).await
    }

    /// Undoes [`Regulator::close_addresses`]. Sanctions and retired generations stay.
    pub async fn open_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, false).await
    }
}
