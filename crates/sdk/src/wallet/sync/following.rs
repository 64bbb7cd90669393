//! Waits for incoming payments. The logs come from a feed that all the wallets of a process share,
//! and a wallet syncs by itself only for what the feed cannot do.

use std::sync::Arc;
use std::time::Duration;

use paxpay_client::{Feed, Result};
use paxpay_common::{Findings, Sift, Status, unix_time};
use paxpay_vault::Transaction;
use tokio::time::{sleep, timeout};

use super::inbox::{Inbox, Incoming};
use super::promises::lapse_promises;
use super::scanner::Scanner;
use super::sieve::Sieve;
use crate::wallet::invoices::matching::would_expire;
use crate::wallet::state::{OPEN, ReadBodies, Transfer, UNPOSTED, Wallet, has_untried_renewal};

/// How often the wallet's own file is looked at, since a token or another process may have credited
/// a payment. It is also the pause before each sync, and after an error.
pub(crate) const POLL: Duration = Duration::from_millis(500);
/// Other people's entries are worth a write only once there are this many.
const ENTRIES_PER_SAVE: usize = 4096;

/// The result of checking the feed once.
enum Look {
    /// The feed had entries for this wallet, which have been taken in.
    Found,
    Nothing,
    /// The feed does not reach back to the wallet's cursors, or there is other work for a sync.
    NeedsSync,
}

/// Whether a transfer or a restore is unfinished.
fn has_work(store: &Transaction) -> Result<bool> {
    let open = store.all::<Transfer>(OPEN)?;
    Ok(open
        .iter()
        .any(|transfer| transfer.status() == Status::Pending)
        || store.last::<Transfer>(UNPOSTED)?.is_some()
        || has_untried_renewal(store)?
        || store.get::<ReadBodies>(&())?.is_some())
}

/// Takes in what the feed has for this wallet. This call blocks, and needs the wallet's turn.
fn look(wallet: &Wallet, feed: &Feed, findings: &mut Findings<Sieve>) -> Result<Look> {
    // A sync that was interrupted may have moved the cursors past entries that it only filed.
    Scanner(wallet).take_in_all(&findings.sieve)?;
    findings.reload()?;
    let Some(pages) = feed.after(findings.cursors()) else {
        findings.save()?;
        return Ok(Look::NeedsSync);
    };
    if !pages.is_empty() {
        findings.sieve.refresh()?;
    }
    let mut can_follow = findings.sieve.depth() == feed.depth();
    for (validator, page) in pages {
        can_follow = can_follow && findings.add(validator, page)?;
    }
    let has_found = findings.has_found();
    if has_found || !can_follow || findings.unsaved() >= ENTRIES_PER_SAVE {
        findings.save()?;
    }
    if has_found {
        Scanner(wallet).take_in_all(&findings.sieve)?;
        lapse_promises(wallet.vault(), unix_time())?;
        if can_follow {
            return Ok(Look::Found);
        }
    }
    let standing = feed.status();
    let is_outdated = standing.policy_epoch > wallet.known_policy()?.header.terms.epoch
        || standing.network_version > wallet.network().version();
    let can_spend = !wallet.identity().is_watch_only();
    let has_work = can_spend && wallet.vault().read(has_work)?;
    if can_follow && standing.has_quorum && !is_outdated && !has_work {
        return Ok(Look::Nothing);
    }
    findings.save().map(|()| Look::NeedsSync)
}

/// Waits for one wallet's incoming payments, by reading the shared feed and syncing when that is
/// not enough.
pub(crate) struct Follower {
    wallet: Wallet,
    /// The progress through the logs. It is lost if a wait is dropped at the wrong moment, and is
    /// then read from the vault again.
    findings: Option<Findings<Sieve>>,
    minds_expiries: bool,
}

impl Follower {
    pub(crate) fn new(wallet: Wallet) -> Self {
        Self {
            wallet,
            findings: None,
            minds_expiries: false,
        }
    }

    /// Has the follower sync when an invoice's time is up. Only a sync shows that no payment came in time.
    pub(crate) fn minding_expiries(mut self) -> Self {
        self.minds_expiries = true;
        self
    }

    /// Syncs, and then joins the feed at the depth that the wallet needs now.
    async fn sync_and_join(&mut self) -> Result<()> {
        self.wallet.sync().await?;
        let findings = self.wallet.offload(load).await?;
        let committee = self.wallet.network().committee();
        let feed = Feed::shared(committee, findings.sieve.depth(), findings.cursors())?;
        self.findings = Some(findings);
        *self.wallet.feed().lock() = Some(feed);
        Ok(())
    }

    async fn look(&mut self, feed: Arc<Feed>) -> Result<Look> {
        let (turn, findings) = (self.wallet.take_turn().await?, self.findings.take());
        let work = move |wallet: &Wallet| {
            let mut findings = findings.map_or_else(|| load(wallet), Ok)?;
            Ok((look(wallet, &feed, &mut findings)?, findings))
        };
        let (outcome, findings) = self.wallet.offload_in_turn(&turn, work).await?;
        self.findings = Some(findings);
        Ok(outcome)
    }

    /// The first payment after a caller's cursor, once there is one.
    pub(crate) async fn after_cursor(&mut self, cursor: u64) -> Result<Incoming> {
        let place = self
            .wallet
            .offload(move |wallet| Inbox(wallet).place_of(cursor));
        self.next(place.await?).await
    }

    /// The first payment after the record at `place`, once there is one.
    pub(crate) async fn next(&mut self, place: u64) -> Result<Incoming> {
        self.until(move |wallet| Ok(Inbox(wallet).after(place, 1)?.pop()))
            .await
    }

    /// Follows the logs until `find`, which may block, finds something in the wallet.
    pub(crate) async fn until<T: Send + 'static>(
        &mut self,
        find: impl Fn(&Wallet) -> Result<Option<T>> + Copy + Send + 'static,
    ) -> Result<T> {
        let mut needed_sync = false;
        loop {
            if let Some(found) = self.wallet.offload(find).await? {
                return Ok(found);
            }
            if self.minds_expiries
                && self
                    .wallet
                    .read(|store| would_expire(store, unix_time()))
                    .await?
            {
                self.sync_and_join().await?;
                continue;
            }
            let committee = self.wallet.network().committee();
            let feed = self.wallet.feed().lock().clone();
            let Some(feed) = feed.filter(|feed| feed.is_current(committee)) else {
                self.sync_and_join().await?;
                continue;
            };
            let change = feed.next_change();
            needed_sync = match self.look(feed).await? {
                Look::Found => needed_sync,
                Look::Nothing => {
                    drop(timeout(POLL, change).await);
                    false
                }
                // The need may pass by itself, as when a certificate is just being posted.
                Look::NeedsSync if !needed_sync => {
                    sleep(POLL).await;
                    true
                }
                Look::NeedsSync => self.sync_and_join().await.map(|()| false)?,
            };
        }
    }
}

fn load(wallet: &Wallet) -> Result<Findings<Sieve>> {
    let mut sieve = Sieve::new(wallet);
    sieve.refresh()?;
    Findings::load(wallet.vault().clone(), wallet.network().file(), sieve)
}
