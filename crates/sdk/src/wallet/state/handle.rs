//! An open wallet: its database, its keys, its network and its copy of the policy. Every other part
//! of the wallet works through this handle.
//!
//! A policy with a long list takes megabytes, so the handle caches it, and decodes it again only
//! when it has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use paxpay_client::{Feed, HeadStart, Network, Result};
use paxpay_common::{LaterNetwork, load_placed_list, save_placed_list};
use paxpay_protocol::{
    Address, Body, CheckedNetwork, CheckedPolicy, Draft, Id, PolicyHeader, Request, ViewingKey,
};
use paxpay_vault::{Transaction, Vault, record};
use tokio::task::JoinSet;

use super::records::Identity;
use super::transfer::Intent;
use super::turn::{Turn, Turns, Waiting};

struct Shared {
    folder: PathBuf,
    network: Network,
    vault: Arc<Vault>,
    identity: Identity,
    turns: Turns,
    waiting: Waiting,
    policy: KnownPolicy,
    /// The shared download of the logs. The wallet keeps it from the first wait for events on, so
    /// that the download continues between two waits.
    feed: Mutex<Option<Arc<Feed>>>,
    /// A version of the network file that the vault is known to have reached.
    saved_version: AtomicU64,
    /// Certificates on their way to the validators.
    posting: Mutex<JoinSet<()>>,
    /// The part of a proof that `Wallet::prepare` last did in advance. It shortens a later proof as
    /// far as it fits that proof, and never changes the result.
    head_start: Mutex<Option<Arc<HeadStart>>>,
}

/// An open wallet, which holds one owner's keys and money in an encrypted folder.
///
/// Get one from [`Wallet::create`], [`Wallet::open`] or [`Wallet::restore`]. Clones share the same
/// wallet, and calls from any number of tasks or processes take turns.
///
/// The async methods never decrypt or sync to disk on the async threads. The other methods read the
/// wallet's file on the thread that calls them.
#[derive(Clone)]
pub struct Wallet(Arc<Shared>);

impl std::fmt::Debug for Wallet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Wallet").field(&self.folder()).finish()
    }
}

impl Wallet {
    pub(crate) fn new(folder: PathBuf, network: Network, vault: Vault, identity: Identity) -> Self {
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self(Arc::new(Shared {
            turns: Turns::new(folder.join("wallet.lock")),
            folder,
            network,
            vault: Arc::new(vault),
            identity,
            waiting: Waiting::default(),
            policy: KnownPolicy::default(),
            feed: Mutex::default(),
            saved_version: AtomicU64::new(1),
            posting: Mutex::default(),
            head_start: Mutex::default(),
        }))
    }

    /// The folder that holds the wallet.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// The network that the wallet belongs to.
    pub fn network(&self) -> &Network {
        &self.0.network
    }

    pub(crate) fn vault(&self) -> &Arc<Vault> {
        &self.0.vault
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// The viewing key itself, which opens this wallet's notes.
    pub(crate) fn viewer(&self) -> &ViewingKey {
        &self.0.identity.viewing
    }

    /// The address at which the wallet is paid.
    pub fn address(&self) -> Address {
        self.viewer().address(self.network().id())
    }

    /// Checks that there is a route to the validators, and waits for the wallet's turn.
    pub(crate) async fn take_turn(&self) -> Result<Turn> {
        self.network().expect_route().await?;
        self.take_turn_offline().await
    }

    pub(crate) async fn take_turn_offline(&self) -> Result<Turn> {
        self.0.turns.take().await
    }

    pub(crate) fn feed(&self) -> &Mutex<Option<Arc<Feed>>> {
        &self.0.feed
    }

    pub(crate) fn posting(&self) -> &Mutex<JoinSet<()>> {
        &self.0.posting
    }

    pub(crate) fn head_start(&self) -> &Mutex<Option<Arc<HeadStart>>> {
        &self.0.head_start
    }

    pub(crate) fn waiting(&self) -> &Waiting {
        &self.0.waiting
    }

    /// Runs work that computes, decrypts or touches the disk, off the async threads.
    pub(crate) async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let wallet = self.clone();
        self.network()
            .settings()
            .offload(move || work(&wallet))
            .await
    }

    /// Like [`Wallet::offload`], and keeps the turn until the work has ended.
    pub(crate) async fn offload_in_turn<T: Send + 'static>(
        &self,
        turn: &Turn,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = turn.clone();
        self.offload(move |wallet| {
            let _turn = turn;
            work(wallet)
        })
        .await
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(|wallet| wallet.vault().read(work)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        turn: &Turn,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload_in_turn(turn, |wallet| wallet.vault().write(work))
            .await
    }

    /// The latest policy that the wallet has stored.
    pub(crate) fn known_policy(&self) -> Result<Arc<CheckedPolicy>> {
        self.vault()
            .read(|store| self.0.policy.get(store, self.network().file()))
    }

    /// Asks the validators for the latest policy, and stores it.
    pub(crate) async fn refresh_policy(&self, turn: &Turn) -> Result<Arc<CheckedPolicy>> {
        let known = self.offload(Self::known_policy).await?;
        if !self.network().is_regulated() {
            return Ok(known);
        }
        let latest = self.network().committee().current_policy(&known).await?;
        if latest.header != known.header {
            let saved = latest.clone();
            let save = move |wallet: &Self| wallet.0.policy.save(wallet.vault(), saved);
            self.offload_in_turn(turn, save).await?;
        }
        Ok(latest)
    }

    /// Stores the network file, if it is newer than the stored one.
    pub(crate) fn save_network(&self) -> Result<()> {
        let version = self.network().version();
        if self.0.saved_version.load(Ordering::Relaxed) < version {
            LaterNetwork::keep(self.vault(), self.network())?;
            self.0.saved_version.fetch_max(version, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Whether a request that a validator has shown has a valid proof. This call blocks.
    pub(crate) fn is_proved(&self, request: &Request, id: &Id) -> bool {
        let network = self.network();
        network.verifiers().is_proved(network.file(), request, id)
    }

    /// Rebuilds the draft of the request that `intent` stands for. `body` is the body of the stored
    /// or logged request.
    pub(crate) fn redraft(&self, intent: &Intent, body: &Body) -> Result<Draft> {
        let (key, file) = (self.viewer(), self.network().file());
        let relation = file.relation(body.relation)?;
        let draft = match intent {
            Intent::Register(attestation) => {
                Draft::registration(relation, attestation, key, file.id())
            }
            Intent::Claim(plan) => plan.draft(key, file.id()),
            Intent::Transfer(plan) => {
                // Serials take the spending key, so a watch-only wallet has to trust the body's.
                let serials = match self.identity().spending_key() {
                    Ok(spending_key) => plan.serials(spending_key),
                    Err(_) => body.action.serials(),
                };
                plan.draft(relation, serials, key, file.id())
            }
        };
        Ok(draft?)
    }
}

/// A policy with a sorted list. A placed list is stored in pages, under the header in [`PolicyStamp`].
#[derive(BorshSerialize, BorshDeserialize)]
struct StoredPolicy(CheckedPolicy);
record!(StoredPolicy, "policy", 1, |_| -> () {});

/// The header of the stored policy. It is written with each policy, so that a process can tell
/// cheaply that another process has stored a new one. A wallet that was upgraded from format 1 has
/// no stamp until its policy next changes.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
struct PolicyStamp(PolicyHeader);
record!(PolicyStamp, "policy mark", 1, |_| -> () {});

/// The policy that was last decoded, and the `PolicyStamp` that the vault had then.
#[derive(Default)]
pub(crate) struct KnownPolicy(Mutex<Option<(Option<PolicyStamp>, Arc<CheckedPolicy>)>>);

impl KnownPolicy {
    /// The latest policy that the wallet has stored, or else the network's first.
    pub(crate) fn get(
        &self,
        store: &Transaction,
        file: &CheckedNetwork,
    ) -> Result<Arc<CheckedPolicy>> {
        let mark = store.get::<PolicyStamp>(&())?;
        if let Some((decoded_at, policy)) = &*self.0.lock()
            && *decoded_at == mark
        {
            return Ok(policy.clone());
        }
        let policy = Arc::new(match mark {
            Some(PolicyStamp(header)) if header.terms.keeps_places() => {
                CheckedPolicy::placed(header, load_placed_list(store, &header.terms)?)
            }
            _ => match store.get(&())? {
                Some(StoredPolicy(policy)) => policy,
                None => file.first_policy().clone(),
            },
        });
        *self.0.lock() = Some((mark, policy.clone()));
        Ok(policy)
    }

    pub(crate) fn save(&self, vault: &Vault, policy: Arc<CheckedPolicy>) -> Result<()> {
        let mark = PolicyStamp(policy.header);
        vault.write(|store| {
            match policy.list.placed() {
                Some(list) => {
                    store.delete::<StoredPolicy>(&())?;
                    save_placed_list(store, list)?;
                }
                None => store.put(&StoredPolicy(CheckedPolicy::clone(&policy)))?,
            }
            store.put(&mark)
        })?;
        *self.0.lock() = Some((Some(mark), policy));
        Ok(())
    }
}
