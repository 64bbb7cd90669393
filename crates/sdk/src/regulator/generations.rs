//! Retiring an account's generation, and opening its next.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{List, Period};

use super::holders::Holders;
use super::person::Person;
use super::{Account, Admission, PolicyView, Regulator, as_warning};
use crate::listing::{Listing, MAX_GENERATION};
use crate::vault::{Transaction, record};
use crate::{Error, ErrorKind, Result};
use paxpay_client::internal::invalid;

/// A person's generation that was retired as a step of its own. The list cannot tell that from a
/// reopening that failed halfway, whose proof of the total was taken earlier.
#[derive(BorshSerialize, BorshDeserialize)]
struct Retired(Bytes<32>, u32);
record!(Retired, "retired", 1, |this| -> (Bytes<32>, u32) {
    (this.0, this.1)
});

fn no_account() -> Error {
    ErrorKind::NotFound.because("that identity has no account to reopen or retire")
}

fn next_generation(person: &Person) -> Result<u32> {
    (person.generation < MAX_GENERATION)
        .then(|| person.generation + 1)
        .ok_or_else(|| invalid("that account has no generations left"))
}

fn retire_in(list: &mut List, person: &Person) -> Result<()> {
    let next = next_generation(person)?;
    Listing::change(list, person.payee.owner, |listing| {
        listing.lowest_generation = listing.lowest_generation.max(next)
    });
    Ok(())
}

impl Regulator {
    /// Stops a person's current generation from paying. It can still prove what it has sent, and
    /// that figure can no longer rise. So retire, take the proof, and then
    /// [`Regulator::reopen`] with it as the opening total.
    pub async fn retire(&self, identity: &str) -> Result<PolicyView> {
        let tag = self.identity_tag(identity)?;
        let person: Person = self
            .read(move |_, store| store.get(&tag))
            .await?
            .ok_or_else(no_account)?;
        let retired = Retired(tag, person.generation);
        let policy = self
            .edit_policy(move |_, _, edited| {
                edited.act = "retire";
                retire_in(&mut edited.list, &person)
            })
            .await?;
        self.write(move |_, store| store.put(&retired)).await?;
        let mut warnings = Vec::from_iter(policy.warning.clone());
        if policy.relations == [1, 2] {
            warnings.push(
                "While relation 1 is admitted, a retired generation can still merge its coins."
                    .into(),
            );
        }
        Ok(PolicyView {
            warning: as_warning(&warnings),
            ..policy
        })
    }

    /// Edits the list for a person who goes from `old` to `new`, and returns what the regulator
    /// should know.
    fn move_on(
        &self,
        store: &Transaction,
        list: &mut List,
        admission: &Admission,
        [old, new]: [&Person; 2],
    ) -> Result<Vec<String>> {
        retire_in(list, old)?;
        let (was_retired, mut warnings) = (
            store.get::<Retired>(&(old.tag, old.generation))?.is_some(),
            Vec::new(),
        );
        if admission.opening_total.is_none() {
            warnings.push(format!(
                "No opening total was given, so what the last generation sent is forgotten: the \
                 lifetime total starts again at {}.",
                self.network.currency().money(new.opening_total)
            ));
        } else if !was_retired {
            warnings.push(
                "The last generation could pay until now, so it may have sent more than the \
                 opening total. Retire an account before you take the proof of its total."
                    .into(),
            );
        }

        let addresses = Holders::of(store)?.of_person(new.tag)?;
        if addresses
            .iter()
            .any(|owner| Listing::of(list, *owner).sanctioned)
        {
            addresses.iter().for_each(|owner| {
                Listing::change(list, *owner, |listing| listing.sanctioned = true)
            });
            warnings.push(
                "This person is sanctioned, and the sanction covers all of their addresses.".into(),
            );
        }

        Listing::change(list, new.payee.owner, |listing| listing.closed = false);
        Listing::change(list, old.payee.owner, |listing| {
            listing.closed |= admission.close_old_address
        });
        if old.payee.owner != new.payee.owner && !Listing::of(list, old.payee.owner).closed {
            warnings.push(format!(
                "Money that is paid to the old address can never be spent. To stop such payments, \
                 close {}.",
                self.network.address_of(old.payee)
            ));
        }
        Ok(warnings)
    }

    /// For an account that is frozen, lost or changing tier: retires the person's last generation,
    /// and once that is in force, attests the next. A sanction carries over. Show the account's
    /// `warning` to the user.
    pub async fn reopen(&self, admission: &Admission) -> Result<Account> {
        let asked = admission.clone();
        let (new, old) = self
            .read(move |regulator, store| regulator.look_up(store, &asked))
            .await?;
        let old = old.ok_or_else(no_account)?;
        if admission.close_old_address && old.payee.owner == new.payee.owner {
            return Err(invalid(
                "the account is reopened at the same address, so there is no old one to close",
            ));
        }
        let (last_generation, generation) = (old.generation, next_generation(&old)?);
        let (asked, person) = (admission.clone(), new.clone());
        let policy = self.edit_policy(move |regulator, store, edited| {
            // The address is the person's from here on, so that a sanction which races this edit
            // finds it.
            regulator.look_up(store, &asked)?;
            regulator.claim_address(store, &person)?;
            edited.act = "retire";
            edited.warnings =
                regulator.move_on(store, &mut edited.list, &asked, [&old, &person])?;
            if edited.periods.current != Period::NONE {
                edited.warnings.push(
                    "The new generation starts with the whole allowance of the open periods."
                        .into(),
                );
            }
            Ok(())
        });
        let warning = policy.await?.warning;
        let asked = admission.clone();
        let account =
            self.write(
                move |regulator, store| match regulator.look_up(store, &asked)? {
                    (_, Some(now)) if now.generation == last_generation => {
                        regulator.enrol(store, Person { generation, ..new })
                    }
                    _ => Err(ErrorKind::AlreadyExists
                        .because("that account was reopened by someone else meanwhile")),
                },
            );
        Ok(Account {
            warning,
            ..account.await?
        })
    }
}
