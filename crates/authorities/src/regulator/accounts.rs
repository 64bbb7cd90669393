//! The register of identities, and the attestations that follow from it.

use paxpay_client::{Amount, Error, ErrorKind, Result, invalid, require};
use paxpay_common::{Admission, MAX_ROWS, discreet_debug, unix_time};
use paxpay_protocol::Address;
use paxpay_protocol::armor::Armored;
use paxpay_vault::Transaction;
use serde::Serialize;

use super::holders::Holder;
use super::journal::Deed;
use super::person::{Attested, Carried, Person};
use super::{KnownAddress, Regulator, check_tier};
use crate::policy_copy;

/// One person's account, as the regulator's register holds it.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The identity, as it was first written.
    pub identity: String,
    /// The latest address.
    pub address: Address,
    /// The latest tier.
    pub tier: u8,
    /// How many times the account has been reopened.
    pub generation: u32,
    /// The attestation's text, which the person's wallet passes to `Wallet::register`.
    pub attestation: String,
    /// What counted against the lifetime limit when this generation began.
    pub opening_total: Amount,
    /// Whether the person is sanctioned, by the latest policy that this register has seen.
    pub sanctioned: bool,
    /// After [`Regulator::reopen`], any warnings for the regulator, one sentence to a line.
    pub warning: Option<String>,
}
discreet_debug!(Account, tier, generation);

/// Many people who were admitted together.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Admissions {
    /// The people's accounts, in the order given.
    pub accounts: Vec<Account>,
    /// How many of the people had no account before.
    pub new: usize,
}

impl Regulator {
    pub(super) fn account(&self, store: &Transaction, person: Person) -> Result<Account> {
        let Person {
            tag,
            identity,
            payee,
            generation,
            tier,
            opening_total,
        } = person;
        let carried = store.get::<Carried>(&(tag, generation))?;
        let listed = policy_copy::entries_for(store, payee.owner)?;
        let admission = paxpay_protocol::Admission {
            identity_tag: tag,
            owner: payee.owner,
            generation,
            tier,
            opening_total,
            counters: carried.map(|carried| carried.counters).unwrap_or_default(),
        };
        let attestation = admission
            .sign(&self.current_key()?, self.network.id())
            .to_text(self.network.id());
        let address = self.network.address_of(payee);
        let opening_total = self.network.currency().amount(opening_total);
        Ok(Account {
            identity,
            address,
            tier,
            generation,
            attestation,
            opening_total,
            sanctioned: paxpay_protocol::ListStatus::of(&listed, payee.owner).sanctioned,
            warning: None,
        })
    }

    /// Returns the person as `admission` describes them, and the register's earlier record of them
    /// if it has one. Fails if the address was attested for someone else.
    pub(super) fn look_up(
        &self,
        store: &Transaction,
        admission: &Admission,
    ) -> Result<(Person, Option<Person>)> {
        let tag = self.identity_tag(&admission.identity)?;
        admission.tier.map(check_tier).transpose()?;
        let payee = admission.address.payee(self.network.id())?;
        if store
            .get::<Holder>(&payee.owner)?
            .is_some_and(|holder| holder.tag != tag)
        {
            return Err(
                ErrorKind::AlreadyExists.because("that address was attested for another identity")
            );
        }
        let known = store.get::<Person>(&tag)?;
        let new = || Person {
            tag,
            identity: admission.identity.trim().into(),
            payee,
            generation: 0,
            tier: 0,
            opening_total: 0,
        };
        let last = known.clone().unwrap_or_else(new);
        let opening_total = admission
            .opening_total
            .map(|total| total.to_minor_units(self.network.decimals()))
            .transpose()?;
        let tier = admission.tier.unwrap_or(last.tier);
        let opening_total = opening_total.unwrap_or(last.opening_total);
        Ok((
            Person {
                payee,
                tier,
                opening_total,
                ..last
            },
            known,
        ))
    }

    /// Makes the person the holder of their address.
    pub(super) fn claim_address(&self, store: &Transaction, person: &Person) -> Result<()> {
        store.put(&KnownAddress(person.payee))?;
        self.expect_own_list_key(store, person.payee.owner)?;
        store.put(&Holder {
            owner: person.payee.owner,
            tag: person.tag,
        })
    }

    /// Stores the person, and signs their attestation. A new person or a new generation also gets a
    /// line in the journal.
    pub(super) fn enrol(&self, store: &Transaction, person: Person) -> Result<Account> {
        self.claim_address(store, &person)?;
        let earlier = store.get::<Person>(&person.tag)?;
        let account = self.account(store, person.clone())?;
        store.put(&person)?;
        let act = match earlier {
            None => "attest",
            Some(earlier) if earlier.generation == person.generation => return Ok(account),
            Some(earlier) => store
                .put_new(&Attested {
                    person: earlier,
                    time: None,
                })
                .map(|_| "reopen")?,
        };
        let Account {
            identity,
            address,
            tier,
            generation,
            opening_total,
            ..
        } = &account;
        let details = format!(
            "{identity}: {address}, tier {tier}, generation {generation}, opening total {opening_total}"
        );
        self.record(
            store,
            Deed {
                act,
                details,
                people: vec![person.tag],
                policy: None,
            },
        )?;
        store
            .put(&Attested {
                person,
                time: Some(unix_time()),
            })
            .map(|()| account)
    }

    /// Admits one person, and returns their account and whether it is new.
    fn admit(&self, store: &Transaction, admission: &Admission) -> Result<(Account, bool)> {
        if admission.close_old_address == Some(true)
            || admission.request.is_some()
            || admission.forgets
        {
            return Err(invalid(
                "only the next generation of an account has an old address to close, or a past to carry over",
            ));
        }
        let (person, known) = self.look_up(store, admission)?;
        let terms = |person: &Person| (person.payee.owner, person.tier, person.opening_total);
        if known
            .as_ref()
            .is_some_and(|known| terms(known) != terms(&person))
        {
            let advice = "that identity has an account with another address, tier or opening \
                          total; attest its next generation to change it";
            return Err(ErrorKind::AlreadyExists.because(advice));
        }
        if known.is_none() {
            if !admission.is_another_person {
                self.expect_no_look_alike(store, &person)?;
            }
            self.note_look(store, &person)?;
        }
        Ok((self.enrol(store, person)?, known.is_none()))
    }

    /// Admits a person, offline, and returns the attestation that their wallet registers with. A
    /// repeated call gives the same attestation. To change an account, use [`Regulator::reopen`].
    ///
    /// ```
    /// use paxpay_sdk::{Admission, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (regulator, passphrase) = (net.regulator()?, paxpay_testkit::Devnet::PASSPHRASE);
    /// # let (folder, network) = (net.new_path(), net.network());
    /// # let (wallet, _) = paxpay_sdk::Wallet::create(folder, network, passphrase).await?;
    /// let admission = Admission::new(wallet.address(), "DE passport C01X00T47").tier(1);
    /// let account = regulator.attest(&admission)?;
    /// assert_eq!(account.tier, 1);
    ///
    /// // The person opens the account with the attestation.
    /// let registration = wallet.register(&account.attestation).await?;
    /// assert_eq!(registration.status, Status::Confirmed);
    /// # Ok(()) }
    /// ```
    pub fn attest(&self, admission: &Admission) -> Result<Account> {
        Ok(self.register.write(|store| self.admit(store, admission))?.0)
    }

    /// Admits up to 10,000 people, offline: all of them, or none and an error that names every bad row.
    /// A repeat gives the same attestations. A dry run makes every check, and gives no attestation.
    pub fn attest_many(&self, admissions: &[Admission], dry_run: bool) -> Result<Admissions> {
        require(
            (1..=MAX_ROWS).contains(&admissions.len()),
            format!("one call admits 1 to {MAX_ROWS} people"),
        )?;
        let admit_all = |store: &Transaction| {
            let (mut all, mut problems) = (
                Admissions {
                    accounts: Vec::new(),
                    new: 0,
                },
                Vec::new(),
            );
            for (number, admission) in (1..).zip(admissions) {
                match self.admit(store, admission) {
                    Ok((mut account, is_new)) => {
                        if dry_run {
                            account.attestation.clear();
                        }
                        all.accounts.push(account);
                        all.new += usize::from(is_new);
                    }
                    Err(problem) => problems.push(match admission.line {
                        Some(line) => problem.at(format!("line {line}")),
                        None => problem.at(format!("row {number}")),
                    }),
                }
            }
            Error::all(problems)
                .map_err(|error| error.so("Nobody was admitted"))
                .map(|()| all)
        };
        if dry_run {
            self.register.rehearse(admit_all)
        } else {
            self.register.write(admit_all)
        }
    }

    /// Every account in the register, oldest first.
    pub fn accounts(&self) -> Result<Vec<Account>> {
        self.register.write(|store| {
            self.adopt_past_policies(store)?;
            let people = store.all(0)?.into_iter();
            people.map(|person| self.account(store, person)).collect()
        })
    }
}
