//! The regulator, who decides on admissions, limits, sanctions and waivers. The regulator sees no
//! payment, unless its sender asks for a waiver.

mod accounts;
mod deeds;
mod edited_list;
mod enquiry;
mod files;
mod generations;
mod history;
mod holders;
mod identities;
mod journal;
mod key_change;
mod limits;
mod person;
mod policy;
mod sanctions;
mod view;
mod waivers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Network, Result, invalid, read_armored};
use paxpay_common::{LaterNetwork, discreet_debug};
use paxpay_protocol::{Owner, Payee, RegulatorKey, TIERS};
use paxpay_vault::{Transaction, Vault, record};

use crate::authority::Authority;

pub use accounts::{Account, Admissions};
pub use files::{AccountFile, AddressStanding, Generation, Standing};
pub use journal::{Act, RegulatorJournal};
pub use limits::LimitsChange;
pub use sanctions::SanctionsChange;
pub use view::{ListEntry, PolicyChange, PolicyView, TierLimits};
pub use waivers::{CheckedWaiver, WaiverReview};

/// The whole address behind an `apk`. The list holds only the `apk`, and this record lets an entry
/// be shown as an address.
#[derive(BorshSerialize, BorshDeserialize)]
struct KnownAddress(Payee);
record!(KnownAddress, "address", 1, |this| -> Owner { this.0.owner });

/// The holder of the regulator's key.
#[derive(Clone)]
pub struct Regulator {
    network: Network,
    key: RegulatorKey,
    key_file: PathBuf,
    register: Arc<Vault>,
    /// The reason that the journal gives for this regulator's acts.
    reason: Option<String>,
}
discreet_debug!(Regulator, network);

fn as_warning(sentences: &[String]) -> Option<String> {
    (!sentences.is_empty()).then(|| sentences.join("\n"))
}

fn check_tier(tier: u8) -> Result<usize> {
    Some(usize::from(tier))
        .filter(|tier| *tier < TIERS)
        .ok_or_else(|| invalid(format!("the tiers are 0 to {}", TIERS - 1)))
}

impl Authority for Regulator {
    fn network_and_register(&self) -> (&Network, &Vault) {
        (&self.network, &self.register)
    }
}

impl Regulator {
    /// Reads the key file. The register of identities is kept beside it, in a file that ends in
    /// `.db`.
    pub async fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        network.expect_regulated()?;
        let (key_file, owned) = (key_file.as_ref().to_owned(), network.clone());
        let unlock = move || Self::unlock(owned, &key_file);
        let mut regulator = network.settings().offload(unlock).await?;
        LaterNetwork::adopt(
            regulator.read(|_, store| store.get(&())).await?,
            &regulator.network,
        )?;
        regulator.network = regulator.network.in_the_open()?;
        regulator.keep_network().await.map(|()| regulator)
    }

    fn unlock(network: Network, key_file: &Path) -> Result<Self> {
        let key: RegulatorKey = read_armored(key_file, network.id())?;
        let register = Arc::new(Vault::beside(key_file, key.0.first(), &[])?);
        // A register of format 1 has no journal, so there is nothing older to index.
        register.index_once(|_| Ok(()))?;
        let regulator = Self {
            network,
            register,
            key,
            key_file: key_file.into(),
            reason: None,
        };
        regulator.index_older_looks().map(|()| regulator)
    }

    fn current_key(&self) -> Result<RegulatorKey> {
        let current = self
            .network
            .file()
            .regulator_keys()
            .first()
            .and_then(|public| self.key.0.as_of(public));
        current
            .map(RegulatorKey)
            .ok_or_else(|| invalid("that is not this network's current regulator key"))
    }

    /// The address of `owner` as text if the register knows it, and otherwise the `apk` in
    /// hexadecimal.
    fn name_of(&self, store: &Transaction, owner: Owner) -> Result<String> {
        Ok(match store.get(&owner)? {
            Some(KnownAddress(payee)) => self.network.address_of(payee).to_string(),
            None => paxpay_protocol::Bytes(owner.to_bytes()).to_string(),
        })
    }
}
