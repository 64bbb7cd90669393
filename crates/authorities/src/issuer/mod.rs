//! The issuer: mints, pays out redemptions, and totals the supply.

mod books;
mod deciding;
mod journal;
mod keys;
mod mint;
mod postings;
mod records;
mod rejecting;
mod settling;
mod standing;

use std::path::Path;
use std::sync::Arc;

use paxpay_client::{Network, Result, read_armored, write_private};
use paxpay_common::{LaterNetwork, discreet_debug, upgrade_sightings};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{IssuerKey, Secret};
use paxpay_vault::{Upgrade, Vault};
use zeroize::Zeroizing;

use crate::authority::Authority;

pub use journal::{IssuerJournal, JournalEntry, JournalFilter};
pub use mint::{MintRun, Reference};
pub use postings::JournalKind;
pub use rejecting::Rejection;
pub use settling::{Settlement, Settlements};
pub use standing::Redemption;

const UPGRADES: &[Upgrade] = &[Upgrade {
    format: 2,
    rewrite: upgrade_sightings,
}];

/// The holder of the issuer's key.
#[derive(Clone)]
pub struct Issuer {
    network: Network,
    key: IssuerKey,
    register: Arc<Vault>,
}
discreet_debug!(Issuer, network);

impl Authority for Issuer {
    fn network_and_register(&self) -> (&Network, &Vault) {
        (&self.network, &self.register)
    }
}

impl Issuer {
    /// Reads the key file. The register, with its journal, is kept beside it, in a file that ends in `.db`.
    pub async fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        paxpay_client::require(
            network.file().genesis().pool.is_none(),
            "this network has a pool, and no issuer",
        )?;
        let (key_file, owned) = (key_file.as_ref().to_owned(), network.clone());
        let unlock = move || Self::unlock(owned, &key_file);
        let mut issuer = network.settings().offload(unlock).await?;
        LaterNetwork::adopt(
            issuer.read(|_, store| store.get(&())).await?,
            &issuer.network,
        )?;
        issuer.network = issuer.network.in_the_open()?;
        issuer.keep_network().await.map(|()| issuer)
    }

    fn unlock(network: Network, key_file: &Path) -> Result<Self> {
        let key: IssuerKey = read_armored(key_file, network.id())?;
        let register = Arc::new(Vault::beside(key_file, key.0.first(), UPGRADES)?);
        let issuer = Self {
            network,
            register,
            key,
        };
        issuer.index_older_records().map(|()| issuer)
    }

    /// Adds a new secret to the key file, and returns its public keys for a
    /// [`Proposal`](crate::Proposal). The issuer goes on with the old secret until the network
    /// file names the new one.
    pub fn replace_key(network: &Network, key_file: impl AsRef<Path>) -> Result<String> {
        let mut key: IssuerKey = read_armored(key_file.as_ref(), network.id())?;
        key.0.replace(Secret::random(&mut rand::thread_rng()));
        write_private(key_file, Zeroizing::new(key.to_text(network.id())))?;
        Ok(format!(
            "{}{}",
            key.public().signing_key,
            key.public().note_key
        ))
    }
}
