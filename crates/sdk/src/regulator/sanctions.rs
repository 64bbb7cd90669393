//! Sanctioning people, and closing addresses.

use std::collections::HashSet;

use paxpay_protocol::live::Owner;

use super::holders::Holders;
use super::policy::Edited;
use super::{KnownAddress, PolicyView, Regulator};
use crate::listing::Listing;
use crate::vault::Transaction;
use crate::{Address, Result};
use paxpay_client::internal::invalid;

/// Beyond this many, further addresses that an edit reaches are not spelled out.
const MAX_WARNINGS: usize = 1000;

impl Regulator {
    /// Edits the list for the named addresses, and notes them so that it can be shown with their
    /// names.
    async fn edit_addresses(
        &self,
        addresses: &[Address],
        edit: impl FnOnce(&Self, &Transaction, &mut Edited, &[Owner]) -> Result<()> + Send + 'static,
    ) -> Result<PolicyView> {
        let payees: Result<Vec<_>, _> = addresses
            .iter()
            .map(|address| address.payee_on(self.network.id()))
            .collect();
        let payees = payees?;
        if payees.is_empty() {
            return Err(invalid("no address was given"));
        }
        let owners: Vec<_> = payees.iter().map(|payee| payee.owner).collect();
        self.edit_policy(move |regulator, store, edited| {
            payees
                .iter()
                .try_for_each(|payee| store.put_new(&KnownAddress(*payee)).map(drop))?;
            edit(regulator, store, edited, &owners)
        })
        .await
    }

    /// A sanction is on a person, so it is set or lifted for every address that they were ever
    /// attested with. Nobody proves that an address is theirs, so the regulator is told whom
    /// that reaches.
    async fn edit_sanctions(
        &self,
        addresses: &[Address],
        sanctioned: bool,
        lift_others: bool,
    ) -> Result<PolicyView> {
        let verb = if sanctioned { "sanctions" } else { "frees" };
        let edit =
            move |regulator: &Self, store: &Transaction, edited: &mut Edited, owners: &[Owner]| {
                let Edited { list, warnings, .. } = edited;
                let (holders, named) = (
                    Holders::of(store)?,
                    owners.iter().copied().collect::<HashSet<_>>(),
                );
                let mut reached = HashSet::new();
                for owner in owners {
                    reached.extend(holders.with_same_holder(*owner)?);
                }
                let is_changed =
                    |owner: &&Owner| Listing::of(list, **owner).sanctioned != sanctioned;
                for owner in reached
                    .difference(&named)
                    .filter(is_changed)
                    .take(MAX_WARNINGS)
                {
                    let (address, identity) = (
                        regulator.name_of(store, *owner)?,
                        holders.identity_of(*owner)?,
                    );
                    warnings.push(format!(
                        "This also {verb} {address}, another address of {identity:?}."
                    ));
                }
                warnings.sort();
                for restriction in list.values_mut().filter(|_| lift_others) {
                    *restriction = Listing {
                        sanctioned: false,
                        ..Listing::from(*restriction)
                    }
                    .into();
                }
                reached.iter().for_each(|owner| {
                    Listing::change(list, *owner, |listing| listing.sanctioned = sanctioned)
                });
                Ok(())
            };
        self.edit_addresses(addresses, edit).await
    }

    /// Bars the addresses from paying and from being paid, and with them every other address of
    /// their holders.
    pub async fn add_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, true, false).await
    }

    /// Lifts their holders' sanctions. Retired generations stay retired, and closed addresses
    /// closed.
    pub async fn remove_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, false, false).await
    }

    /// Sanctions exactly the holders of these addresses, of which there must be at least one.
    pub async fn replace_sanctions(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.edit_sanctions(addresses, true, true).await
    }

    async fn set_closed(&self, addresses: &[Address], closed: bool) -> Result<PolicyView> {
        self.edit_addresses(addresses, move |_, _, Edited { list, .. }, owners| {
            owners
                .iter()
                .for_each(|owner| Listing::change(list, *owner, |listing| listing.closed = closed));
            Ok(())
        })
        .await
    }

    /// Closes addresses that their holders have lost or given up, so that nobody pays money into
    /// them that could never be spent. They cannot pay either. The holders' other addresses are
    /// not affected.
    pub async fn close_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, true).await
    }

    /// Undoes [`Regulator::close_addresses`]. Sanctions and retired generations stay.
    pub async fn open_addresses(&self, addresses: &[Address]) -> Result<PolicyView> {
        self.set_closed(addresses, false).await
    }
}
