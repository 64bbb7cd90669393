//! All that the register knows of one person, and what the policy says of them.

use paxpay_client::{Amount, Error, ErrorKind, Result, invalid};
use paxpay_common::{discreet_debug, timestamp};
use paxpay_protocol::{Address, Bytes, ListStatus, Owner, hashes};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use super::holders::{Holder, Holders};
use super::person::{Attested, Person};
use super::{Account, KnownAddress, PolicyView, Regulator};
use crate::authority::Authority;
use crate::policy_copy;

/// Whether an account may pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Standing {
    /// The account may pay and be paid.
    Active,
    /// The account may neither pay nor be paid.
    Sanctioned,
    /// The account's address is being given up, and may not be paid.
    Closed,
    /// This generation may no longer pay.
    Retired,
}

impl Standing {
    fn of(listing: ListStatus, generation: u32) -> Self {
        match listing {
            ListStatus {
                sanctioned: true, ..
            } => Self::Sanctioned,
            ListStatus { closed: true, .. } => Self::Closed,
            _ if generation < listing.lowest_generation => Self::Retired,
            _ => Self::Active,
        }
    }
}

/// One generation of an account.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Generation {
    /// The generation's number, counted from 0.
    pub generation: u32,
    /// The address that this generation was attested for.
    pub address: Address,
    /// The tier whose limits apply to this generation.
    pub tier: u8,
    /// What counted against the lifetime limit when this generation began.
    pub opening_total: Amount,
    /// When this generation was attested, in RFC 3339. A register of format 1 did not note the
    /// time.
    pub attested: Option<String>,
    /// Whether this generation may pay.
    pub standing: Standing,
}
discreet_debug!(Generation, generation, standing);

/// One address of a person's, and what the list says of it.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct AddressStanding {
    /// An address that was attested for the person.
    pub address: Address,
    /// Whether the address may neither pay nor be paid.
    pub sanctioned: bool,
    /// Whether the address has been given up, so that nobody can pay it.
    pub closed: bool,
}
discreet_debug!(AddressStanding, sanctioned, closed);

/// One person's account, with its past.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AccountFile {
    /// The account in its latest generation.
    #[serde(flatten)]
    pub account: Account,
    /// Whether the latest generation may pay.
    pub standing: Standing,
    /// The epoch of the policy from which the standings were read.
    pub epoch: u64,
    /// The account's generations, oldest first. A register of format 1 kept only the last
    /// generation, so any before that one are missing.
    pub generations: Vec<Generation>,
    /// Every address that was ever attested for the person.
    pub addresses: Vec<AddressStanding>,
}

fn nobody() -> Error {
    ErrorKind::NotFound.because("this register has attested no such person")
}

impl Regulator {
    fn addresses_of(&self, store: &Transaction, tag: Bytes<32>) -> Result<Vec<(Owner, Address)>> {
        let known = |owner: Owner| {
            let KnownAddress(payee) = store.get(&owner)?.ok_or_else(damaged)?;
            Ok((owner, self.network.address_of(payee)))
        };
        Holders::of(store)?
            .of_person(tag)?
            .into_iter()
            .map(known)
            .collect()
    }

    fn file_of(&self, store: &Transaction, latest: Person) -> Result<AccountFile> {
        let listing = |owner: Owner| {
            Ok::<_, Error>(ListStatus::of(
                &policy_copy::entries_for(store, owner)?,
                owner,
            ))
        };
        let mut generations = Vec::new();
        for number in 0..=latest.generation {
            let unnoted = (number == latest.generation).then(|| Attested {
                person: latest.clone(),
                time: None,
            });
            if let Some(Attested { person, time }) = store.get(&(latest.tag, number))?.or(unnoted) {
                generations.push(Generation {
                    generation: number,
                    address: self.network.address_of(person.payee),
                    tier: person.tier,
                    opening_total: self.network.currency().amount(person.opening_total),
                    attested: time.map(timestamp),
                    standing: Standing::of(listing(person.payee.owner)?, number),
                });
            }
        }
        let mut addresses = Vec::new();
        for (owner, address) in self.addresses_of(store, latest.tag)? {
            let ListStatus {
                sanctioned, closed, ..
            } = listing(owner)?;
            addresses.push(AddressStanding {
                address,
                sanctioned,
                closed,
            });
        }
        Ok(AccountFile {
            standing: Standing::of(listing(latest.payee.owner)?, latest.generation),
            epoch: policy_copy::header(store, &self.network)?.terms.epoch,
            account: self.account(store, latest)?,
            generations,
            addresses,
        })
    }

    async fn file(&self, tag: Option<Bytes<32>>) -> Result<AccountFile> {
        let tag = tag.ok_or_else(nobody)?;
        let find = move |regulator: &Self, store: &Transaction| {
            regulator.adopt_past_policies(store)?;
            Ok((
                store.get::<Person>(&tag)?.ok_or_else(nobody)?,
                policy_copy::header(store, &regulator.network)?,
            ))
        };
        let ((person, known), committee) = (self.write(find).await?, self.network.committee());
        // If the policy has not changed, its list is neither downloaded nor read.
        let survey = committee.survey_policy().await?;
        if survey.0.first().is_none_or(|(latest, _)| *latest != known) {
            self.latest().await?;
        }
        self.write(move |regulator, store| regulator.file_of(store, person))
            .await
    }

    /// The account of a person, under the latest policy.
    pub async fn account_of(&self, identity: &str) -> Result<AccountFile> {
        self.file(Some(self.identity_tag(identity)?)).await
    }

    /// The account of the person for whom an address was attested, in any generation.
    pub async fn account_at(&self, address: Address) -> Result<AccountFile> {
        let owner = address.payee(self.network.id())?.owner;
        let holder = self
            .read(move |_, store| store.get::<Holder>(&owner))
            .await?;
        self.file(holder.map(|holder| holder.tag)).await
    }

    /// Finds an account from what an audit, a contract or a waiver shows of an address: the
    /// fingerprint that `Auditor::fingerprint` gives, or the `apk`, in hexadecimal.
    pub async fn account_behind(&self, digits: &str) -> Result<AccountFile> {
        let fingerprint = |owner: Owner| hashes::payee_bits(owner.field());
        let bytes = match digits.trim().parse::<Bytes<32>>() {
            Ok(short) => [&short.0[..], &[0; 16]].concat(),
            Err(_) => {
                let advice =
                    |_| invalid("a fingerprint has 64 hexadecimal digits, and an `apk` has 96");
                digits.trim().parse::<Bytes<48>>().map_err(advice)?.0.into()
            }
        };
        let named = Owner::from_slice(&bytes, "apk")?;
        let find = move |_: &Self, store: &Transaction| {
            let mut candidates = Holders::of(store)?.with_key_of(named)?.into_iter();
            let owner =
                candidates.find(|owner| *owner == named || fingerprint(*owner) == named.field());
            owner.map_or(Ok(None), |owner| store.get::<Holder>(&owner))
        };
        self.file(self.write(find).await?.map(|holder| holder.tag))
            .await
    }

    async fn addresses_of_person(&self, identity: &str) -> Result<Vec<Address>> {
        let tag = self.identity_tag(identity)?;
        let found = self
            .write(move |regulator, store| regulator.addresses_of(store, tag))
            .await?;
        let addresses: Vec<_> = found.into_iter().map(|(_, address)| address).collect();
        Some(addresses)
            .filter(|addresses| !addresses.is_empty())
            .ok_or_else(nobody)
    }

    /// Sanctions every address that was ever attested for a person.
    pub async fn sanction_person(&self, identity: &str) -> Result<PolicyView> {
        self.add_sanctions(&self.addresses_of_person(identity).await?)
            .await
    }

    /// Lifts a person's sanction.
    pub async fn free_person(&self, identity: &str) -> Result<PolicyView> {
        self.remove_sanctions(&self.addresses_of_person(identity).await?)
            .await
    }
}
