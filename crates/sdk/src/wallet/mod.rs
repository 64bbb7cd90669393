//! The wallet: a folder with one encrypted database.
//!
//! Whatever talks to validators takes a [`Turn`] first, so threads and processes queue. Every
//! change is one database transaction, so a crash or a dropped future leaves a state to go on from.

mod digest;
mod history;
mod machine;
mod packing;
mod payout;
mod phrase;
mod prove;
mod receive;
mod records;
mod reports;
mod rules;
mod selection;
mod spend;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::keys::{SpendingKey, ViewingKey};
use tokio::sync::OwnedMutexGuard;
use tokio::task::JoinSet;
use zeroize::Zeroizing;

use crate::files::{FileLock, create_private_folder, lock_file};
use crate::vault::{Credential, Vault};
use crate::{Address, ErrorKind, Network, Result, Settings, blocking};
pub use history::{Direction, HistoryEntry, history_csv};
pub use phrase::Phrase;
pub use receive::{Incoming, SyncReport};
use records::{Identity, LaterNetwork};
pub use reports::{Allowance, Balance, TransferReport};

const DATABASE: &str = "wallet.db";

struct Inner {
    folder: PathBuf,
    network: Network,
    vault: Vault,
    identity: Identity,
    /// A version of the network file that the vault is known to have reached.
    saved_version: AtomicU64,
    queue: Arc<tokio::sync::Mutex<()>>,
    /// Certificates on their way to the validators.
    posting: Mutex<JoinSet<()>>,
}

/// A wallet. Clones share it, and calls from any number of tasks or processes queue.
#[derive(Clone)]
pub struct Wallet(Arc<Inner>);

/// The sole right to sync and spend. Background work keeps a clone, in case its caller is dropped.
#[derive(Clone)]
struct Turn {
    _held: Arc<(FileLock, OwnedMutexGuard<()>)>,
}

impl std::fmt::Debug for Wallet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Wallet").field(&self.0.folder).finish()
    }
}

impl Wallet {
    /// Creates a wallet in `folder`. Its phrase is the only backup that it needs.
    pub async fn create(
        folder: impl AsRef<Path>,
        network: &Network,
        passphrase: &str,
    ) -> Result<(Self, Phrase)> {
        let phrase = Phrase::generate()?;
        Ok((
            Self::create_from_phrase(folder.as_ref(), network, &phrase, passphrase).await?,
            phrase,
        ))
    }

    /// Rebuilds a wallet from its phrase and the logs: coins, compliance coin, history, idempotency
    /// keys, and any transfer under way. If the logs cannot be read to their end, this fails;
    /// calling it again goes on from where it stopped.
    pub async fn restore(
        folder: impl AsRef<Path>,
        network: &Network,
        phrase: &Phrase,
        passphrase: &str,
    ) -> Result<Self> {
        let wallet =
            match Self::create_from_phrase(folder.as_ref(), network, phrase, passphrase).await {
                Err(taken) if taken.kind() == ErrorKind::AlreadyExists => {
                    let address = SpendingKey::from_seed(&phrase.seed(), network.id())
                        .viewing_key()
                        .address(network.id());
                    let same = Self::open_with(folder, passphrase, network.settings().clone())
                        .await
                        .ok();
                    same.filter(|wallet| wallet.address() == address && !wallet.is_watch_only())
                        .ok_or(taken)?
                }
                created => created?,
            };
        let synced = wallet
            .sync_in_turn(&wallet.turn().await?, network.settings().timeout)
            .await
            .and_then(|(report, _)| {
                // An unread log may hold the last share of a payment.
                let doubtful = report
                    .faults
                    .first()
                    .filter(|_| wallet.has_promises().unwrap_or(true));
                doubtful.map_or(Ok(()), |fault| {
                    Err(ErrorKind::Unavailable.because(format!(
                        "a payment lacks shares, and a log is unread ({fault})"
                    )))
                })
            });
        synced.map_err(|error| error.so("The restore is not complete; run it again, or sync"))?;
        Ok(wallet)
    }

    /// Creates a wallet that reads all that another does, and spends nothing.
    pub async fn watch(
        folder: impl AsRef<Path>,
        network: &Network,
        viewing_key: &str,
        passphrase: &str,
    ) -> Result<Self> {
        Self::create_with_keys(
            folder.as_ref(),
            network,
            ViewingKey::from_text(viewing_key, network.id())?,
            None,
            passphrase,
        )
        .await
    }

    async fn create_from_phrase(
        folder: &Path,
        network: &Network,
        phrase: &Phrase,
        passphrase: &str,
    ) -> Result<Self> {
        let key = SpendingKey::from_seed(&phrase.seed(), network.id());
        Self::create_with_keys(
            folder,
            network,
            key.viewing_key(),
            Some((key, phrase.words().to_string())),
            passphrase,
        )
        .await
    }

    async fn create_with_keys(
        folder: &Path,
        network: &Network,
        viewing: ViewingKey,
        spending: Option<(SpendingKey, String)>,
        passphrase: &str,
    ) -> Result<Self> {
        let key_folders = network
            .settings()
            .key_folders
            .iter()
            .filter_map(|folder| folder.to_str().map(str::to_owned))
            .collect();
        let identity = Identity {
            network_file: network.file().text().into(),
            key_folders,
            viewing,
            spending,
        };
        let (folder, network, passphrase) = (
            folder.to_owned(),
            network.clone(),
            Zeroizing::new(passphrase.to_owned()),
        );
        blocking(move || {
            if folder.join(DATABASE).exists() {
                return Err(ErrorKind::AlreadyExists.because(format!(
                    "{} already holds a wallet, which was left as it is",
                    folder.display()
                )));
            }
            create_private_folder(&folder)?;
            let vault = Vault::create(
                &folder.join(DATABASE),
                Credential::Passphrase(&passphrase),
                |store| store.put(&identity),
            )?;
            Ok(Self::assemble(folder, network, vault, identity))
        })
        .await
    }

    /// Opens a wallet, with the default [`Settings`].
    pub async fn open(folder: impl AsRef<Path>, passphrase: &str) -> Result<Self> {
        Self::open_with(folder, passphrase, Settings::default()).await
    }

    /// Opens a wallet. It keeps its own copy of the network file.
    pub async fn open_with(
        folder: impl AsRef<Path>,
        passphrase: &str,
        settings: Settings,
    ) -> Result<Self> {
        let (folder, passphrase) = (
            folder.as_ref().to_owned(),
            Zeroizing::new(passphrase.to_owned()),
        );
        let path = folder.join(DATABASE);
        if !path.exists() {
            return Err(
                ErrorKind::NotFound.because(format!("there is no wallet in {}", folder.display()))
            );
        }
        let vault =
            blocking(move || Vault::open(&path, Credential::Passphrase(&passphrase))).await?;
        let identity: Identity = vault
            .read(|store| store.get(&()))?
            .ok_or_else(|| ErrorKind::Storage.because("the database is not a wallet's"))?;
        let later = vault.read(|store| store.get::<LaterNetwork>(&()))?;
        let network = Network::from_text(
            later
                .as_ref()
                .map_or(&identity.network_file, |later| &later.text),
            identity
                .key_folders
                .iter()
                .fold(settings, Settings::key_folder),
        )
        .await?;
        Ok(Self::assemble(folder, network, vault, identity))
    }

    fn assemble(folder: PathBuf, network: Network, vault: Vault, identity: Identity) -> Self {
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self(Arc::new(Inner {
            folder,
            network,
            vault,
            identity,
            saved_version: AtomicU64::new(1),
            queue: Arc::default(),
            posting: Mutex::default(),
        }))
    }

    /// The network that it belongs to.
    pub fn network(&self) -> &Network {
        &self.0.network
    }

    /// Takes a later network file by hand. A wallet finds one by itself while it can still reach
    /// any validator.
    pub async fn update_network(&self, text: &str) -> Result<()> {
        self.network()
            .update(text)
            .and_then(|()| self.save_network())
    }

    fn save_network(&self) -> Result<()> {
        let file = self.network().file();
        let version = file.config().version;
        if self.0.saved_version.load(Ordering::Relaxed) < version {
            self.vault()
                .write(|store| match store.get::<LaterNetwork>(&())? {
                    Some(saved) if saved.version >= version => Ok(()),
                    _ => store.put(&LaterNetwork {
                        version,
                        text: file.text().into(),
                    }),
                })?;
            self.0.saved_version.fetch_max(version, Ordering::Relaxed);
        }
        Ok(())
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Where it is paid.
    pub fn address(&self) -> Address {
        self.viewing().address(self.network().id())
    }

    /// Whether it has only a viewing key.
    pub fn is_watch_only(&self) -> bool {
        self.0.identity.spending.is_none()
    }

    /// The key for [`Wallet::watch`]. It shows every past and future payment, and cannot be
    /// revoked.
    pub fn viewing_key(&self) -> Zeroizing<String> {
        Zeroizing::new(self.viewing().to_text(self.network().id()))
    }

    /// Its recovery phrase.
    pub fn phrase(&self) -> Result<Phrase> {
        self.spending()?.1.parse()
    }

    /// Encrypts it under another passphrase. Copies made earlier still open with the old one.
    pub async fn change_passphrase(&self, passphrase: &str) -> Result<()> {
        let (wallet, passphrase) = (self.clone(), Zeroizing::new(passphrase.to_owned()));
        blocking(move || {
            wallet
                .vault()
                .set_credential(Credential::Passphrase(&passphrase))
        })
        .await
    }

    /// Waits until the certificates of recent payments have been posted, which helps their payees
    /// when a validator is faulty. Call it before the process exits; else the next call posts them.
    pub async fn flush(&self) {
        let mut posting = std::mem::take(&mut *self.0.posting.lock());
        while posting.join_next().await.is_some() {}
    }

    fn has_promises(&self) -> Result<bool> {
        Ok(!self
            .vault()
            .read(|store| store.page::<records::Promise>(0, 0, 1))?
            .is_empty())
    }

    fn vault(&self) -> &Vault {
        &self.0.vault
    }

    fn viewing(&self) -> &ViewingKey {
        &self.0.identity.viewing
    }

    fn spending(&self) -> Result<&(SpendingKey, String)> {
        self.0.identity.spending.as_ref().ok_or_else(|| {
            ErrorKind::WatchOnly.because("this wallet has only a viewing key, and cannot spend")
        })
    }

    fn spending_key(&self) -> Result<&SpendingKey> {
        Ok(&self.spending()?.0)
    }

    async fn turn(&self) -> Result<Turn> {
        let among_tasks = self.0.queue.clone().lock_owned().await;
        let among_processes =
            lock_file(&self.0.folder.join("wallet.lock"), "is using this wallet").await?;
        Ok(Turn {
            _held: Arc::new((among_processes, among_tasks)),
        })
    }

    /// Runs CPU-bound work off the async threads, keeping the turn until it ends.
    async fn compute<T: Send + 'static>(
        &self,
        turn: &Turn,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (wallet, turn) = (self.clone(), turn.clone());
        blocking(move || {
            let _turn = turn;
            work(&wallet)
        })
        .await
    }
}
