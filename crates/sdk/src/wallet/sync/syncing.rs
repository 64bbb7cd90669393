//! A sync: the scanner reads the logs, and then the sender finishes what was under way.

use std::sync::Arc;
use std::time::Duration;

use paxpay_client::{Error, ErrorKind, Fault, Result};
use paxpay_common::Cursors;
use paxpay_protocol::CheckedPolicy;
use paxpay_vault::Transaction;
use serde::Serialize;

use super::inbox::{Inbox, Incoming};
use super::promises::has_promises;
use super::scanner::Scanner;
use crate::wallet::ledger::reports::{Reports, TransferReport};
use crate::wallet::spend::sender::Sender;
use crate::wallet::state::{ReadBodies, ReadSince, Transfer, Turn, UnreadLogs, Wallet};

/// What a sync found and did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    /// The payments that the sync credited.
    pub received: Vec<Incoming>,
    /// The transfers that were under way, as they stand now.
    pub resumed: Vec<TransferReport>,
    /// The validators whose logs could not be read to their end.
    pub faults: Vec<Fault>,
}

/// Reads the logs and the policy, and then takes every open transfer as far as it can go.
async fn sync_in_turn(
    wallet: &Wallet,
    turn: &Turn,
    grace: Duration,
) -> Result<(Vec<Transfer>, Vec<Fault>, Arc<CheckedPolicy>)> {
    let scanner = Scanner(wallet);
    let (faults, policy) = futures::join!(scanner.scan(turn, grace), wallet.refresh_policy(turn));
    let (faults, mut policy) = (faults?, policy?);
    let resumed = Sender(wallet).advance_all(turn, &mut policy).await?;
    Ok((resumed, faults, policy))
}

/// # Syncing
impl Wallet {
    /// Finds and credits this wallet's payments in the validators' logs, and finishes any of its
    /// own transfers that were under way.
    ///
    /// ```
    /// use paxpay_sdk::Payment;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?;
    /// alice.pay(Payment::to(bob.address(), "12.50".parse()?).memo("lunch")).await?;
    /// assert!(bob.balance()?.available.is_zero());
    ///
    /// let report = bob.sync().await?;
    /// assert_eq!(report.received[0].memo, "lunch");
    /// assert_eq!(bob.balance()?.available.to_string(), "12.50");
    /// # Ok(()) }
    /// ```
    pub async fn sync(&self) -> Result<SyncReport> {
        let turn = self.take_turn().await?;
        sync_and_report(self, turn, self.network().settings().grace()).await
    }

    /// Reads every log again from its start, as a restore does. The wallet keeps all that it knows,
    /// and adds whatever it has missed. If the rescan is interrupted, [`Wallet::sync`] continues
    /// it.
    pub async fn rescan(&self) -> Result<SyncReport> {
        let turn = self.take_turn().await?;
        self.write(&turn, rewind).await?;
        // A rescan waits long for every log, as a restore does.
        sync_and_report(self, turn, self.network().settings().patience()).await
    }
}

/// Makes the next scan read every log from its start.
pub(crate) fn rewind(store: &Transaction) -> Result<()> {
    store.delete::<Cursors>(&())?;
    store.delete::<ReadSince>(&())?;
    store.put(&ReadBodies)
}

/// Syncs, and reports what was found.
///
/// A faulty validator's empty log can complete a quorum while a slow, honest log is still being
/// read. So while some log stays unread, every second sync waits twice as long for it, every fourth
/// sync four times as long, and so on.
async fn sync_and_report(wallet: &Wallet, turn: Turn, grace: Duration) -> Result<SyncReport> {
    let (unread, before) = wallet
        .read(|store| Ok((store.get(&())?, store.last_place()?)))
        .await?;
    let misses = unread.map_or(0, |UnreadLogs(misses)| misses);
    let doublings = (misses + 1).trailing_zeros().min(6);
    let grace = (grace * (1 << doublings)).min(wallet.network().settings().patience());

    let (resumed, faults, _) = sync_in_turn(wallet, &turn, grace).await?;
    #[cfg(feature = "pool")]
    Box::pin(crate::wallet::pool::minting::mint_recent_deposits(
        wallet, &turn,
    ))
    .await?;
    let next = if faults.is_empty() {
        0
    } else {
        (misses + 1) % 64
    };
    if next != misses {
        wallet
            .write(&turn, move |store| store.put(&UnreadLogs(next)))
            .await?;
    }
    wallet
        .offload(move |wallet| {
            let report = |transfer| Reports(wallet).transfer(transfer);
            Ok(SyncReport {
                received: Inbox(wallet).after(before, u32::MAX)?,
                resumed: resumed.iter().map(report).collect::<Result<_>>()?,
                faults,
            })
        })
        .await
}

/// The first sync of a restored wallet. It waits long for every log, since an unread one may hold
/// the last share of a payment.
pub(crate) async fn sync_restored(wallet: &Wallet) -> Result<()> {
    let turn = wallet.take_turn().await?;
    let patience = wallet.network().settings().patience();
    let (_, faults, _) = sync_in_turn(wallet, &turn, patience).await?;
    let Some(fault) = faults.first() else {
        return Ok(());
    };
    if !wallet.read(has_promises).await? {
        return Ok(());
    }
    Err(ErrorKind::Unavailable.because(format!(
        "a payment lacks shares, and a log is unread ({fault})"
    )))
}

/// Passes a fetched policy on. If no quorum could be reached, this returns the stored policy
/// instead, together with the error.
async fn unless_unreachable(
    wallet: &Wallet,
    policy: Result<Arc<CheckedPolicy>>,
) -> Result<(Arc<CheckedPolicy>, Option<Error>)> {
    match policy {
        Ok(policy) => Ok((policy, None)),
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            Ok((wallet.offload(Wallet::known_policy).await?, Some(error)))
        }
        Err(error) => Err(error),
    }
}

/// Syncs, and returns the latest policy. If no quorum could be reached, this returns the stored
/// policy together with the error.
pub(crate) async fn sync_if_reachable(
    wallet: &Wallet,
    turn: &Turn,
) -> Result<(Arc<CheckedPolicy>, Option<Error>)> {
    let synced = sync_in_turn(wallet, turn, wallet.network().settings().grace()).await;
    unless_unreachable(wallet, synced.map(|(_, _, policy)| policy)).await
}

/// Like [`sync_if_reachable`], but it reads no log. The wallet must have no open transfer but claims.
pub(crate) async fn refresh_if_reachable(
    wallet: &Wallet,
    turn: &Turn,
) -> Result<(Arc<CheckedPolicy>, Option<Error>)> {
    let refresh = async {
        // On a regulated network, asking for the policy brings any later network file too.
        if !wallet.network().is_regulated() {
            wallet.network().committee().refresh_file().await?;
        }
        let mut policy = wallet.refresh_policy(turn).await?;
        wallet.offload_in_turn(turn, Wallet::save_network).await?;
        Sender(wallet).advance_all(turn, &mut policy).await?;
        Ok(policy)
    };
    unless_unreachable(wallet, refresh.await).await
}
