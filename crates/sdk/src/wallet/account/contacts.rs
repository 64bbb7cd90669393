//! Names for addresses. They stay in this wallet folder, and a restore does not bring them back.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result, quoted, require};
use paxpay_common::{PaymentRequest, check_text, discreet_debug, pasted};
use paxpay_protocol::{Address, Payee};
use paxpay_vault::{Transaction, record};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::wallet::state::Wallet;

/// A name is shorter than any address, so that no name can be mistaken for one.
const MAX_NAME_BYTES: usize = 64;

/// An address, and what this wallet calls it.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Contact {
    /// The name as it was written. Lookups ignore its case.
    pub name: String,
    /// The contact's address.
    pub address: Address,
}
discreet_debug!(Contact);

/// The form in which names are compared.
fn folded(name: &str) -> String {
    name.trim().to_lowercase().nfkc().collect()
}

/// A stored contact, which is found by its name.
#[derive(BorshSerialize, BorshDeserialize)]
struct Named {
    name: String,
    payee: Payee,
}
record!(Named, "contact", 1, |this| -> String { folded(&this.name) });

/// The reverse of `Named`: a contact's name, which is found by its address.
#[derive(BorshSerialize, BorshDeserialize)]
struct NameOf(Payee, String);
record!(NameOf, "name of address", 1, |this| -> Payee { this.0 });

pub(crate) fn name_of(store: &Transaction, payee: Payee) -> Result<Option<String>> {
    Ok(store.get(&payee)?.map(|NameOf(_, name)| name))
}

/// # Contacts
impl Wallet {
    fn contact_of(&self, Named { name, payee }: Named) -> Contact {
        Contact {
            name,
            address: self.network().address_of(payee),
        }
    }

    /// Gives an address a name of up to 64 bytes. A name or an address that is taken is refused.
    pub fn add_contact(&self, name: &str, address: Address) -> Result<Contact> {
        let (name, payee) = (name.trim().to_owned(), address.payee(self.network().id())?);
        check_text("name", &name, MAX_NAME_BYTES)?;
        require(
            name.contains(char::is_alphanumeric) && !name.contains(char::is_control),
            "a name has a letter or a digit, and stands on one line",
        )?;
        self.vault().write(|store| {
            // Replacing an address in silence would send later payments elsewhere.
            let taken = match (store.get::<Named>(&folded(&name))?, name_of(store, payee)?) {
                (Some(named), _) if named.payee == payee => return Ok(self.contact_of(named)),
                (Some(named), _) => format!("{} has another address", quoted(&named.name)),
                (None, Some(other)) => format!("that address is called {}", quoted(&other)),
                (None, None) => {
                    store.put(&NameOf(payee, name.clone()))?;
                    let named = Named { name, payee };
                    return store.put(&named).map(|()| self.contact_of(named));
                }
            };
            Err(ErrorKind::AlreadyExists.because(format!("{taken}; remove that contact first")))
        })
    }

    /// Forgets a contact, and returns it.
    pub fn remove_contact(&self, name: &str) -> Result<Contact> {
        self.vault().write(|store| {
            let unknown =
                || ErrorKind::NotFound.because(format!("no contact is called {}", quoted(name)));
            let named = store.get::<Named>(&folded(name))?.ok_or_else(unknown)?;
            store.delete::<Named>(&folded(name))?;
            store
                .delete::<NameOf>(&named.payee)
                .map(|()| self.contact_of(named))
        })
    }

    /// All the contacts, sorted by name.
    pub fn contacts(&self) -> Result<Vec<Contact>> {
        let mut all = self.vault().read(|store| store.all::<Named>(0))?;
        all.sort_by_cached_key(|named| folded(&named.name));
        Ok(all
            .into_iter()
            .map(|named| self.contact_of(named))
            .collect())
    }

    /// Works out whom a user means by `text`: the contact with that name, or else the address or
    /// payment request that is [pasted](crate::pasted::request) in it.
    pub async fn payee(&self, text: &str) -> Result<PaymentRequest> {
        let text = text.to_owned();
        self.offload(move |wallet| wallet.request_for(&text)).await
    }

    fn request_for(&self, text: &str) -> Result<PaymentRequest> {
        let pasted = || pasted::request(text, self.network());
        if text.trim().len() > MAX_NAME_BYTES {
            return pasted();
        }
        match self.vault().read(|store| store.get(&folded(text)))? {
            Some(named) => PaymentRequest::new(self.contact_of(named).address, None, None),
            None => pasted().map_err(|error| error.so("No contact has that name either")),
        }
    }
}
