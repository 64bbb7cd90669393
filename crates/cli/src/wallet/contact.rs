//! `paxpay wallet contact`.

use clap::Subcommand;
use paxpay_sdk::{Result, Wallet, pasted};
use serde_json::json;

use crate::output::Output;
use crate::table::table;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Give an address a name, which `pay` takes and the history shows.
    Add {
        /// Up to 64 bytes. Case does not count.
        name: String,
        /// The address.
        address: String,
    },
    /// Forget a contact.
    Remove {
        /// Its name.
        name: String,
    },
    /// List the contacts.
    List,
}

impl Command {
    pub(super) fn run(self, wallet: &Wallet) -> Result<Output> {
        Ok(match self {
            Self::Add { name, address } => {
                let contact = wallet.add_contact(&name, pasted::address(&address)?)?;
                Output::new(&contact, format!("{} is {}", contact.name, contact.address))
            }
            Self::Remove { name } => {
                let contact = wallet.remove_contact(&name)?;
                Output::new(
                    &contact,
                    format!("Removed {}, which was {}", contact.name, contact.address),
                )
            }
            Self::List => {
                let contacts = wallet.contacts()?;
                let rows = contacts
                    .iter()
                    .map(|contact| [contact.name.clone(), contact.address.to_string()]);
                Output::new(
                    json!({"contacts": contacts}),
                    table(["name", "address"], rows, "No contacts."),
                )
            }
        })
    }
}
