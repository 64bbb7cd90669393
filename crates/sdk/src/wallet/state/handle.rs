//! An open wallet: its database, its keys and its network. Every other part works through this.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use paxpay_client::{Feed, Network, Result};
use paxpay_common::later_network::LaterNetwork;
use paxpay_protocol::{Address, Body, CheckedPolicy, Draft, Id, Request, ViewingKey};
use paxpay_vault::{Transaction, Vault};

use super::identity::Identity;
use super::known_policy::KnownPolicy;
use super::transfer::Intent;
use super::turn::{Turn, Turns};
use crate::wallet::spend::share_queue::Waiting;

struct Shared {
    folder: PathBuf,
    network: Network,
    vault: Arc<Vault>,
    identity: Identity,
    turns: Turns,
    waiting: Waiting,
    policy: KnownPolicy,
    /// Kept from the first wait for events on, so that it goes on between two waits.
    feed: Mutex<Option<Arc<Feed>>>,
    /// A version of the network file that the vault is known to have reached.
    saved_version: AtomicU64,
}

/// Clones share one wallet. The methods that are not async and read the vault block.
#[derive(Clone)]
pub(crate) struct Books(Arc<Shared>);

impl Books {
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
        }))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }

    pub(crate) fn vault(&self) -> &Arc<Vault> {
        &self.0.vault
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub(crate) fn viewing_key(&self) -> &ViewingKey {
        &self.0.identity.viewing
    }

    pub(crate) fn address(&self) -> Address {
        self.viewing_key().address(self.network().id())
    }

    /// The turn to talk to validators.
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

    pub(crate) fn waiting(&self) -> &Waiting {
        &self.0.waiting
    }

    /// Runs work that computes, decrypts or touches the disk, off the async threads.
    pub(crate) async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let books = self.clone();
        self.network()
            .settings()
            .offload(move || work(&books))
            .await
    }

    /// Like [`Books::offload`], and keeps the turn until the work has ended.
    pub(crate) async fn offload_in_turn<T: Send + 'static>(
        &self,
        turn: &Turn,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = turn.clone();
        self.offload(move |books| {
            let _turn = turn;
            work(books)
        })
        .await
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(|books| books.vault().read(work)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        turn: &Turn,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload_in_turn(turn, |books| books.vault().write(work))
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
            let save = move |books: &Self| books.0.policy.save(books.vault(), saved);
            self.offload_in_turn(turn, save).await?;
        }
        Ok(latest)
    }

    /// Stores the network's file if it has moved on.
    pub(crate) fn save_network(&self) -> Result<()> {
        let version = self.network().version();
        if self.0.saved_version.load(Ordering::Relaxed) < version {
            LaterNetwork::keep(self.vault(), self.network())?;
            self.0.saved_version.fetch_max(version, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Whether a request that a validator has shown is validly proved. It blocks.
    pub(crate) fn is_proved(&self, request: &Request, id: &Id) -> bool {
        let network = self.network();
        network.verifiers().is_proved(network.file(), request, id)
    }

    /// Makes the request that `intent` stands for again. `body` is that of the stored or logged
    /// one.
    pub(crate) fn redraft(&self, intent: &Intent, body: &Body) -> Result<Draft> {
        let (key, file) = (self.viewing_key(), self.network().file());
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
