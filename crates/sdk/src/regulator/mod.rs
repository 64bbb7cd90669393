//! The regulator: who may join, limits, sanctions and waivers. It sees no payment.

mod accounts;
mod generations;
mod history;
mod holders;
mod policy;
mod sanctions;
mod view;
mod waivers;

use std::path::Path;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::address::Payee;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::authority::RegulatorKey;
use paxpay_protocol::policy::TIERS;
use paxpay_protocol::{Element, Secret};
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::files::write_private;
use crate::payment::discreet_debug;
use crate::text::read_armored;
use crate::vault::{Transaction, Vault, record};
use crate::{Network, Result};
pub use accounts::{Account, Admission};
pub use view::{ListEntry, PolicyChange, PolicyView, TierLimits};
pub use waivers::WaiverReview;

/// The list holds only `apk`; this remembers the address that it came from.
#[derive(BorshSerialize, BorshDeserialize)]
struct KnownAddress(Payee);
record!(KnownAddress, "address", |this| -> Element { this.0.owner });

/// The holder of the regulator's key.
#[derive(Clone)]
pub struct Regulator {
    network: Network,
    key: RegulatorKey,
    register: Arc<Vault>,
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

impl Regulator {
    /// Reads the key file. The register of identities is kept beside it, in a file that ends in
    /// `.db`.
    pub async fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        network.expect_regulated()?;
        let key: RegulatorKey = read_armored(key_file.as_ref(), network.id())?;
        let register = Arc::new(Vault::beside(key_file.as_ref(), key.0.first())?);
        Ok(Self {
            network: network.clone(),
            register,
            key,
        })
    }

    /// Adds a new secret to the key file, and returns its public key for a
    /// [`Proposal`](crate::Proposal). The regulator goes on with the old secret until the
    /// network file names the new one.
    pub fn replace_key(network: &Network, key_file: impl AsRef<Path>) -> Result<String> {
        let mut key: RegulatorKey = read_armored(key_file.as_ref(), network.id())?;
        key.0.replace(Secret::random(&mut rand::thread_rng()));
        write_private(key_file, Zeroizing::new(key.to_text(network.id())))?;
        Ok(key.signer().public().to_string())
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

    fn name_of(&self, store: &Transaction, owner: Element) -> Result<String> {
        Ok(match store.get(&owner)? {
            Some(KnownAddress(payee)) => self.network.address_of(payee).to_string(),
            None => paxpay_protocol::Bytes(owner.to_bytes()).to_string(),
        })
    }
}
