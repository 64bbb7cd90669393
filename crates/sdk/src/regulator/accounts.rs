//! The register of identities, and the attestations that follow from it.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::address::Payee;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Bytes, Element, attestation};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{KnownAddress, Regulator, check_tier};
use crate::error::invalid;
use crate::payment::{check_text, discreet_debug};
use crate::vault::{Transaction, record};
use crate::{Address, Amount, ErrorKind, Result};

/// A person's latest admission.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct Person {
    tag: Bytes<32>,
    /// As it was first written.
    identity: String,
    payee: Payee,
    generation: u32,
    tier: u8,
    opening_total: u64,
}
record!(Person, "person", |this| -> Bytes<32> { this.tag });

/// An address stays with the first person that it was attested for.
#[derive(BorshSerialize, BorshDeserialize)]
struct Holder {
    owner: Element,
    tag: Bytes<32>,
}
record!(Holder, "holder", |this| -> Element { this.owner });

/// Whom to admit.
#[derive(Clone)]
pub struct Admission {
    address: Address,
    identity: String,
    tier: Option<u8>,
    opening_total: Option<Amount>,
}
discreet_debug!(Admission, tier);

impl Admission {
    /// `identity` is whatever names one person for good, such as a passport's country and number.
    /// Case, accents, spaces and punctuation do not count.
    pub fn new(address: Address, identity: impl Into<String>) -> Self {
        Self { address, identity: identity.into(), tier: None, opening_total: None }
    }

    /// From 0 to 3. By default a person keeps their tier, and a new one gets 0.
    #[must_use]
    pub fn tier(self, tier: u8) -> Self {
        Self { tier: Some(tier), ..self }
    }

    /// What counts against the lifetime limit from the start; by default, the last opening total.
    #[must_use]
    pub fn opening_total(self, total: Amount) -> Self {
        Self { opening_total: Some(total), ..self }
    }
}

/// A line of the register.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The identity, as it was first written.
    pub identity: String,
    /// The latest address.
    pub address: Address,
    /// The latest tier.
    pub tier: u8,
    /// Counts the times that the account has been reopened.
    pub generation: u32,
    /// What the wallet registers with.
    pub attestation: String,
}
discreet_debug!(Account, tier, generation);

/// One spelling for all of a person's: letters and digits alone, in lower case, without accents.
fn normalise(identity: &str) -> String {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let counts = |c: &char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(*c);
    // Through upper case, so that ß meets ss and final sigma meets sigma.
    identity
        .nfkd()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .filter(|c| !is_accent(c) && counts(c))
        .collect()
}

impl Regulator {
    fn account(&self, person: Person) -> Result<Account> {
        let Person { tag, identity, payee, generation, tier, opening_total } = person;
        let admission =
            attestation::Admission { identity_tag: tag, owner: payee.owner, generation, tier, opening_total };
        let attestation = admission.sign(&self.current_key()?, self.network.id()).to_text(self.network.id());
        Ok(Account { identity, address: self.network.address_of(payee), tier, generation, attestation })
    }

    /// The person as `admission` describes them, and as the register has them.
    fn look_up(&self, store: &Transaction, admission: &Admission) -> Result<(Person, Option<Person>)> {
        check_text("identity", &admission.identity, 1024)?;
        admission.tier.map(check_tier).transpose()?;
        let normalised = Some(normalise(&admission.identity)).filter(|text| !text.is_empty());
        let tag = self
            .key
            .0
            .first()
            .tag("identity", &normalised.ok_or_else(|| invalid("the identity has no letter or digit"))?);
        let payee = admission.address.payee(self.network.id())?;
        if store.get::<Holder>(&payee.owner)?.is_some_and(|holder| holder.tag != tag) {
            return Err(ErrorKind::AlreadyExists.because("that address was attested for another identity"));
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
        let opening_total =
            admission.opening_total.map(|total| total.to_minor_units(self.network.decimals())).transpose()?;
        let (tier, opening_total) =
            (admission.tier.unwrap_or(last.tier), opening_total.unwrap_or(last.opening_total));
        Ok((Person { payee, tier, opening_total, ..last }, known))
    }

    fn enrol(&self, store: &Transaction, person: Person) -> Result<Account> {
        store.put(&Holder { owner: person.payee.owner, tag: person.tag })?;
        store.put(&KnownAddress(person.payee))?;
        store.put(&person).and_then(|()| self.account(person))
    }

    /// Admits a person, offline. A repeat gives the same attestation; a change needs [`Regulator::reopen`].
    pub fn attest(&self, admission: &Admission) -> Result<Account> {
        self.register.write(|store| {
            let (person, known) = self.look_up(store, admission)?;
            let terms = |person: &Person| (person.payee.owner, person.tier, person.opening_total);
            if known.is_some_and(|known| terms(&known) != terms(&person)) {
                let advice = "that identity has an account with another address, tier or opening total; attest its next generation to change it";
                return Err(ErrorKind::AlreadyExists.because(advice));
            }
            self.enrol(store, person)
        })
    }

    /// For an account that is frozen, lost or changing tier: retires the person's last generation,
    /// and once that is in force, attests the next.
    pub async fn reopen(&self, admission: &Admission) -> Result<Account> {
        let (person, known) = self.register.read(|store| self.look_up(store, admission))?;
        let known =
            known.ok_or_else(|| ErrorKind::NotFound.because("that identity has no account to reopen"))?;
        let generation =
            known.generation.checked_add(1).ok_or_else(|| invalid("that account has no generations left"))?;
        self.edit_policy(|_, list| {
            let entry = list.entry(known.payee.owner).or_default();
            entry.lowest_generation = entry.lowest_generation.max(generation);
        })
        .await?;
        self.register.write(|store| match self.look_up(store, admission)? {
            (_, Some(now)) if now.generation == known.generation => {
                self.enrol(store, Person { generation, ..person })
            }
            _ => Err(ErrorKind::AlreadyExists.because("that account was reopened by someone else meanwhile")),
        })
    }

    /// The register, oldest first.
    pub fn accounts(&self) -> Result<Vec<Account>> {
        self.register.read(|store| store.all(0))?.into_iter().map(|person| self.account(person)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn spelling_variants_are_one_person_and_other_people_are_not() {
        for variant in [
            "DE: José Weiß, C01X-00T47",
            " de jose\u{301} WEISS c01x00t47\n",
            "ＤＥ\u{200b}JOSE\u{a0}WEIẞ C01X 00T47",
        ] {
            assert_eq!(normalise(variant), "dejoseweissc01x00t47");
        }
        assert_ne!(normalise("か"), normalise("が"));
    }
}
