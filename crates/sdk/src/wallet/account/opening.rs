//! Creating a wallet's folder, and unlocking one.

use std::path::Path;

use paxpay_client::{ErrorKind, Network, Result, Settings, create_private_folder, require};
use paxpay_common::{Cursors, DAY_SECONDS, Date, LaterNetwork, unix_time};
use paxpay_protocol::{SpendingKey, ViewingKey};
use paxpay_vault::{Indexed, Transaction, Vault};

use super::phrase::Phrase;
use super::unlock::Unlock;
use crate::wallet::coins::index::CoinIndex;
use crate::wallet::invoices::matching::SnapshotsTaken;
use crate::wallet::invoices::paid::InvoicesIndexed;
use crate::wallet::payouts::run_index::TwinsIndexed;
use crate::wallet::state::{
    ChosenProxy, CursorBase, Identity, ReadBodies, ReadSince, UPGRADES, Wallet, index_older_records,
};
use crate::wallet::sync::syncing::rewind;

pub(super) const DATABASE: &str = "wallet.db";

fn identity_on(
    network: &Network,
    viewing: ViewingKey,
    spending: Option<(SpendingKey, String)>,
) -> Identity {
    let folders = network.settings().key_folders().iter();
    Identity {
        network_file: network.file().text().into(),
        key_folders: folders
            .filter_map(|folder| folder.to_str().map(str::to_owned))
            .collect(),
        viewing,
        spending,
    }
}

fn identity_of(phrase: &Phrase, network: &Network) -> Identity {
    let key = SpendingKey::from_seed(&phrase.seed(), network.id());
    identity_on(
        network,
        key.viewing_key(),
        Some((key, phrase.words().to_string())),
    )
}

/// The point in the logs from which a new wallet folder starts to read.
enum Beginning {
    /// The wallet is new, and these are the logs' ends.
    Birthday(Cursors),
    /// The wallet is older than its folder, and everything is read.
    Start,
    /// The wallet is said to be no older than this time, at which the logs stood at these cursors.
    Since(ReadSince, Cursors),
}

impl Beginning {
    fn store(&self, store: &Transaction) -> Result<()> {
        match self {
            Self::Birthday(cursors) => store.put(cursors),
            Self::Start => store.put(&ReadBodies),
            Self::Since(since, cursors) => {
                store.put(since)?;
                store.put(cursors)?;
                store.put(&ReadBodies)
            }
        }
    }
}

fn chosen_proxy(settings: &Settings) -> Option<ChosenProxy> {
    settings
        .lasting_proxy()
        .map(|proxy| ChosenProxy(proxy.into()))
}

async fn create_as(
    identity: Identity,
    beginning: Beginning,
    folder: &Path,
    network: &Network,
    unlock: Unlock,
) -> Result<Wallet> {
    network.file().expect_agreed()?;
    let (folder, owned) = (folder.to_owned(), network.clone());
    let create = move || {
        let path = folder.join(DATABASE);
        if path.exists() {
            let cause = format!(
                "{} already holds a wallet, which was left as it is",
                folder.display()
            );
            return Err(ErrorKind::AlreadyExists.because(cause));
        }
        create_private_folder(&folder)?;
        let vault = Vault::create(&path, unlock.credential(), |store| {
            CoinIndex::create(store, &[])?;
            store.put(&Indexed)?;
            store.put(&InvoicesIndexed)?;
            store.put(&SnapshotsTaken(0))?;
            store.put(&TwinsIndexed)?;
            store.put(&CursorBase::random())?;
            chosen_proxy(owned.settings())
                .iter()
                .try_for_each(|choice| store.put(choice))?;
            beginning.store(store)?;
            store.put(&identity)
        })?;
        Ok(Wallet::new(folder, owned, vault, identity))
    };
    network.settings().offload(create).await
}

pub(crate) async fn create(
    folder: &Path,
    network: &Network,
    phrase: &Phrase,
    unlock: Unlock,
) -> Result<Wallet> {
    network.expect_route().await?;
    let birthday = Beginning::Birthday(Cursors(network.committee().log_ends().await?));
    create_as(
        identity_of(phrase, network),
        birthday,
        folder,
        network,
        unlock,
    )
    .await
}

pub(crate) async fn create_watch_only(
    folder: &Path,
    network: &Network,
    key: ViewingKey,
    unlock: Unlock,
) -> Result<Wallet> {
    create_as(
        identity_on(network, key, None),
        Beginning::Start,
        folder,
        network,
        unlock,
    )
    .await
}

/// The time from which the logs are read for a wallet that was created on `date`.
fn time_before(date: Date) -> Result<u64> {
    // The owner's time zone may be ahead of UTC, and a validator's clock may have been slow.
    let time = date.unix_time().saturating_sub(DAY_SECONDS);
    let cause = format!("{date} is in the future; give the day on which the wallet was created");
    require(time <= unix_time(), cause).map(|()| time)
}

/// Creates the phrase's wallet, or opens the one that an interrupted restore has left in `folder`.
pub(crate) async fn create_or_resume(
    folder: &Path,
    network: &Network,
    phrase: &Phrase,
    unlock: Unlock,
    created: Option<Date>,
) -> Result<Wallet> {
    network.expect_route().await?;
    let identity = identity_of(phrase, network);
    let address = identity.viewing.address(network.id());
    let since = created.map(time_before).transpose()?;
    let beginning = match since {
        Some(time) => {
            let cursors = network.committee().logs_at(time).await?;
            Beginning::Since(ReadSince(time), Cursors(cursors))
        }
        None => Beginning::Start,
    };
    let taken = match create_as(identity, beginning, folder, network, unlock.clone()).await {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => error,
        created => return created,
    };
    let found = open(folder, unlock, network.settings().clone()).await;
    let is_same =
        |wallet: &Wallet| wallet.address() == address && !wallet.identity().is_watch_only();
    let wallet = found.ok().filter(is_same).ok_or(taken)?;
    wallet.network().update(network.file().text())?;
    wallet.offload(Wallet::save_network).await?;
    let reach_back = move |store: &Transaction| match store.get::<ReadSince>(&())? {
        Some(ReadSince(earlier_run)) if since < Some(earlier_run) => rewind(store),
        _ => Ok(()),
    };
    wallet.write(&wallet.take_turn().await?, reach_back).await?;
    Ok(wallet)
}

/// Unlocks a wallet's database. Returns the vault, the wallet's identity, the text of the latest
/// network file that it holds, and the proxy that its user last chose.
fn read_vault(
    path: &Path,
    unlock: &Unlock,
) -> Result<(Vault, Identity, String, Option<ChosenProxy>)> {
    let vault = Vault::open(path, unlock.credential(), UPGRADES)?;
    let read = |store: &Transaction| {
        Ok((
            store.get::<Identity>(&())?,
            store.get::<LaterNetwork>(&())?,
            store.get(&())?,
        ))
    };
    let (identity, later, proxy) = vault.read(read)?;
    let identity =
        identity.ok_or_else(|| ErrorKind::Storage.because("the database is not a wallet's"))?;
    let text = later.map_or_else(|| identity.network_file.clone(), |later| later.text);
    Ok((vault, identity, text, proxy))
}

pub(crate) async fn open(folder: &Path, unlock: Unlock, settings: Settings) -> Result<Wallet> {
    let path = folder.join(DATABASE);
    if !path.exists() {
        return Err(
            ErrorKind::NotFound.because(format!("there is no wallet in {}", folder.display()))
        );
    }
    let (vault, identity, text, remembered) =
        settings.offload(move || read_vault(&path, &unlock)).await?;
    let new_choice = chosen_proxy(&settings).filter(|choice| Some(choice) != remembered.as_ref());
    let settings = match remembered {
        Some(ChosenProxy(proxy)) if settings.chosen_proxy().is_none() => settings.proxy(proxy),
        _ => settings,
    };
    let settings = identity
        .key_folders
        .iter()
        .fold(settings, Settings::key_folder);
    let network = Network::from_text(&text, settings).await?;
    let wallet = Wallet::new(folder.to_owned(), network, vault, identity);
    if let Some(choice) = new_choice {
        wallet
            .offload(move |wallet| wallet.vault().write(|store| store.put(&choice)))
            .await?;
    }
    wallet.offload(index_older_records).await.map(|()| wallet)
}
