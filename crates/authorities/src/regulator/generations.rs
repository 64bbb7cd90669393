//! Retiring an account's generation, and opening its next.

use paxpay_client::{Error, ErrorKind, Result, invalid, require};
use paxpay_common::Admission;
use paxpay_common::pasted::armored;
use paxpay_protocol::{Counters, MAX_GENERATION, OpenedTransfer, ReopeningRequest, Version};
use paxpay_vault::Transaction;

use super::edited_list::EditedList;
use super::holders::Holders;
use super::person::{Carried, Person};
use super::{Account, PolicyView, Regulator, as_warning};
use crate::authority::Authority;

/// A holder's request to reopen an account, and the checked contents of the transfer in it.
struct Shown {
    request: ReopeningRequest,
    opened: OpenedTransfer,
}

impl Shown {
    /// The account's counters for the period, leaving out the transfer that the request is made of.
    fn counters(&self) -> Counters {
        Counters {
            transfers: self.opened.counters.transfers.saturating_sub(1),
            ..self.opened.counters
        }
    }
}

fn outdated() -> Error {
    invalid(
        "the account has made a transfer since that request, or has one under way; ask its holder for a new \
         one. If the account is frozen, add --forget",
    )
}

fn no_account() -> Error {
    ErrorKind::NotFound.because("that identity has no account to reopen or retire")
}

fn next_generation(person: &Person) -> Result<u32> {
    (person.generation < MAX_GENERATION)
        .then(|| person.generation + 1)
        .ok_or_else(|| invalid("that account has no generations left"))
}

fn retire_in(list: &mut EditedList, person: &Person) -> Result<()> {
    let next = next_generation(person)?;
    list.change(person.payee.owner, |listing| {
        listing.lowest_generation = listing.lowest_generation.max(next)
    });
    Ok(())
}

impl Regulator {
    /// Stops a person's current generation from paying, as when its phrase has been stolen. The
    /// holder can still answer audits, and ask for the account to be [reopened](Regulator::reopen).
    pub async fn retire(&self, identity: &str) -> Result<PolicyView> {
        let tag = self.identity_tag(identity)?;
        let person: Person = self
            .read(move |_, store| store.get(&tag))
            .await?
            .ok_or_else(no_account)?;
        let policy = self
            .edit_policy(move |_, _, edited| {
                edited.act = "retire";
                retire_in(&mut edited.list, &person)
            })
            .await?;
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

    /// Edits the list for a person whose account goes from `old` to `new`, and returns warnings for
    /// the regulator.
    fn move_on(
        &self,
        store: &Transaction,
        list: &mut EditedList,
        admission: &Admission,
        [old, new]: [&Person; 2],
    ) -> Result<Vec<String>> {
        retire_in(list, old)?;
        let mut warnings = Vec::new();
        let addresses = Holders::of(store)?.of_person(new.tag)?;
        if addresses.iter().any(|owner| list.status(*owner).sanctioned) {
            addresses
                .iter()
                .for_each(|owner| list.change(*owner, |listing| listing.sanctioned = true));
            warnings.push(
                "This person is sanctioned, and the sanction covers all of their addresses.".into(),
            );
        }

        // A closed address stays closed if the account is reopened at it with nothing forgotten. It
        // may have been closed for a move, and its holder may need another tier to empty it.
        let moves = old.payee.owner != new.payee.owner;
        list.change(new.payee.owner, |listing| {
            listing.closed &= !moves && !admission.forgets
        });
        list.change(old.payee.owner, |listing| {
            listing.closed |= admission.close_old_address.unwrap_or(moves)
        });
        if moves && !list.status(old.payee.owner).closed {
            warnings.push(format!(
                "Money that is paid to the old address can never be spent. To stop such payments, \
                 close {}.",
                self.network.address_of(old.payee)
            ));
        }
        Ok(warnings)
    }

    /// Checks a reopening request's proof and the contents that it discloses, and that it comes
    /// from the person's last generation.
    fn open_reopening(&self, text: &str, [old, new]: [&Person; 2]) -> Result<Shown> {
        let file = self.network.file();
        let request = armored::<ReopeningRequest>(text, self.network.id())?;
        let opened = self.open_request(&request.opening)?;
        let is_proved = *request.opening.body() == request.request.body
            && !file.keys_of(&request.request)?.retired
            && self
                .network
                .verifiers()
                .verify_request(file, &request.request, &opened.id)?;
        require(is_proved, "the reopening request has no valid proof")?;
        require(
            (opened.sender, opened.generation) == (old.payee.owner, old.generation),
            "that request is not from the latest generation of that person's account",
        )?;
        require(
            request.moving_to.unwrap_or(old.payee) == new.payee,
            "that request is for another address. To move, its holder empties the old wallet, and names the new \
             address in the request (--to)",
        )?;
        Ok(Shown { request, opened })
    }

    /// Fails if the validators show that the account has made a transfer since the request.
    /// Checking this first avoids retiring a generation whose holder would then have to make
    /// another request.
    async fn expect_current(&self, Shown { request, opened }: &Shown) -> Result<()> {
        let tally = self
            .ask_validators(&request.request.body, &opened.id)
            .await?;
        if tally.locked_by_rival > self.network.committee().tolerance() {
            return Err(outdated());
        }
        Ok(())
    }

    /// Fails unless a quorum of validators hold a policy of at least `epoch`, which retires the
    /// generation, and have no lock on the request's compliance coin. Too few validators are then
    /// left to sign any other transfer of that coin, so the request shows the generation's final
    /// total.
    async fn expect_last(&self, Shown { request, opened }: &Shown, epoch: u64) -> Result<()> {
        let tally = self
            .ask_validators(&request.request.body, &opened.id)
            .await?;
        let free = tally.free_under.iter().filter(|held| **held >= epoch);
        if free.count() >= self.network.file().quorum() {
            return Ok(());
        }
        let error = match tally.locked_by_rival {
            0 => ErrorKind::Unavailable.because(
                "too few validators have said that the request is up to date; run this again",
            ),
            _ => outdated(),
        };
        Err(error.so("The last generation is retired, and the next is not attested yet"))
    }

    /// Changes a person's tier or address: retires the last generation and, once that is in force,
    /// attests the next. The total, the period's counters and a sanction carry over.
    ///
    /// The admission must have the holder's [request](Admission::request), or permission to
    /// [forget](Admission::forget) the account's past.
    pub async fn reopen(&self, admission: &Admission) -> Result<Account> {
        let asked = admission.clone();
        let examine = move |regulator: &Self, store: &Transaction| {
            let (new, old) = regulator.look_up(store, &asked)?;
            let old = old.ok_or_else(no_account)?;
            let shown = asked
                .request
                .map(|text| regulator.open_reopening(&text, [&old, &new]));
            Ok((new, old, shown.transpose()?))
        };
        let (mut new, old, shown) = self.read(examine).await?;
        require(
            admission.close_old_address != Some(true) || old.payee.owner != new.payee.owner,
            "the account is reopened at the same address, so there is no old one to close",
        )?;
        require(
            admission.forgets || shown.is_some() && admission.opening_total.is_none(),
            "the next generation takes its total and its counters from the holder's `wallet reopen-request` \
             (--request). To do without, which renews the account's allowances, add --forget",
        )?;
        let counters = shown.as_ref().map(Shown::counters).unwrap_or_default();
        // Software that lacks relation 3 cannot read an attestation that has counters.
        let can_carry = self.network.file().is_live(Version::THIRD);
        require(
            can_carry || admission.forgets || counters == Counters::default(),
            "the period's counters carry over only once the network has relation 3. To carry only the total, \
             which renews the period's allowances, add --forget",
        )?;
        let counters = if can_carry {
            counters
        } else {
            Counters::default()
        };
        if let Some(shown) = shown.as_ref().filter(|_| admission.opening_total.is_none()) {
            new.opening_total = shown.opened.total;
        }
        let to_check = shown.filter(|_| !admission.forgets);
        if let Some(shown) = &to_check {
            self.expect_current(shown).await?;
        }

        let (last_generation, generation) = (old.generation, next_generation(&old)?);
        let (asked, person) = (admission.clone(), new.clone());
        let policy = self.edit_policy(move |regulator, store, edited| {
            require(
                counters.period <= edited.periods.current,
                "the request names a period that no policy has opened",
            )?;
            // The address is the person's from here on, so that a sanction which races this edit
            // finds it.
            regulator.look_up(store, &asked)?;
            regulator.claim_address(store, &person)?;
            edited.act = "retire";
            edited.warnings =
                regulator.move_on(store, &mut edited.list, &asked, [&old, &person])?;
            Ok(())
        });
        let policy = policy.await?;
        if let Some(shown) = &to_check {
            self.expect_last(shown, policy.epoch).await?;
        }

        let asked = admission.clone();
        let attest =
            move |regulator: &Self, store: &Transaction| match regulator.look_up(store, &asked)? {
                (_, Some(now)) if now.generation == last_generation => {
                    store.put(&Carried {
                        tag: new.tag,
                        generation,
                        counters,
                    })?;
                    regulator.enrol(store, Person { generation, ..new })
                }
                _ => Err(ErrorKind::AlreadyExists
                    .because("that account was reopened by someone else meanwhile")),
            };
        Ok(Account {
            warning: policy.warning,
            ..self.write(attest).await?
        })
    }
}
