//! One turn of spending: the wallet's lock, and the validators' latest news.
//!
//! The steps of a payment are in `pay`. This file also has the rarer requests: registrations, claims and resumed
//! transfers.

use std::sync::Arc;

use paxpay_client::{Error, ErrorKind, Fault, Result};
use paxpay_common::Status;
use paxpay_protocol::{Attestation, CheckedPolicy, ClaimPlan, Draft, Id, PlannedPayment, Waiver};
use paxpay_vault::Transaction;

use super::drafted::Drafted;
use super::early_proof::EarlyProof;
use super::planner::Planner;
use super::rules::check_claim;
use super::sender::Sender;
use crate::wallet::ledger::reports::{Reports, TransferReport};
use crate::wallet::state::changes::invoice_key;
use crate::wallet::state::{Intent, OPEN, ReadBodies, Transfer, Turn, Wallet, changes};
use crate::wallet::sync::syncing::{refresh_if_reachable, sync_if_reachable};

/// Whether a turn begins by reading the logs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Always,
    /// The logs are read only if a transfer or a restore is unfinished.
    IfNeeded,
}

impl Reading {
    /// Decides whether the logs must be read before `payment`.
    ///
    /// On a regulated network, the lock on the compliance coin shows whether another copy of the
    /// wallet has paid. On a plain network, a copy may have paid the same key or invoice from other
    /// coins, and only the logs show that.
    pub(crate) fn before(wallet: &Wallet, payment: &PlannedPayment) -> Self {
        let must_be_once =
            payment.key.is_some() || payment.rest_of.is_some() || invoice_key(payment).is_some();
        if must_be_once && !wallet.network().is_regulated() {
            Self::Always
        } else {
            Self::IfNeeded
        }
    }
}

fn is_unfinished(store: &Transaction) -> Result<bool> {
    let open = store.all::<Transfer>(OPEN)?;
    Ok(open.iter().any(|transfer| !transfer.is_claim()) || store.get::<ReadBodies>(&())?.is_some())
}

/// One turn of spending, which holds the wallet's lock and the latest policy.
pub(crate) struct Session<'a> {
    pub(crate) wallet: &'a Wallet,
    pub(super) turn: Turn,
    pub(super) policy: Arc<CheckedPolicy>,
    /// Why the validators could not be reached. A transfer is then journalled but not sent, because
    /// this might be an outdated copy of the wallet.
    pub(super) unsynced: Option<Error>,
    pub(super) has_read_logs: bool,
    /// Whether anything was sent since the validators were last asked for news.
    pub(super) needs_news: bool,
    /// The validators that failed the last transfer.
    pub(super) faults: Vec<Fault>,
    /// The proof that the plan under execution has started.
    pub(super) early_proof: Option<EarlyProof>,
}

impl<'a> Session<'a> {
    /// Waits for the wallet's turn, asks the validators for news, and sends any transfer that an
    /// earlier call has left pending.
    pub(crate) async fn begin(wallet: &'a Wallet, reading: Reading) -> Result<Self> {
        wallet.identity().spending_key()?;
        let mut session = Self {
            wallet,
            turn: wallet.take_turn().await?,
            policy: wallet.offload(Wallet::known_policy).await?,
            unsynced: None,
            has_read_logs: false,
            needs_news: false,
            faults: Vec::new(),
            early_proof: None,
        };
        session.get_news(reading).await?;
        Ok(session)
    }

    /// Fetches the latest policy and network file, reads the logs if `reading` calls for it, and
    /// advances open transfers. An unreachable quorum is noted in `unsynced`, and is not an error.
    pub(super) async fn get_news(&mut self, reading: Reading) -> Result<()> {
        let (wallet, turn) = (self.wallet, &self.turn);
        let reads_logs = reading == Reading::Always || wallet.read(is_unfinished).await?;
        (self.policy, self.unsynced) = if reads_logs {
            Box::pin(sync_if_reachable(wallet, turn)).await?
        } else {
            Box::pin(refresh_if_reachable(wallet, turn)).await?
        };
        self.has_read_logs |= reads_logs;
        self.needs_news = false;
        Ok(())
    }

    /// Asks for news again, if anything was sent since the last time.
    pub(crate) async fn freshen(&mut self) -> Result<()> {
        if self.needs_news {
            self.get_news(Reading::IfNeeded).await?;
        }
        Ok(())
    }

    pub(crate) fn expect_synced(&self) -> Result<()> {
        self.unsynced.clone().map_or(Ok(()), Err)
    }

    /// Runs `work` with a planner, off the async threads.
    pub(crate) async fn with_planner<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Planner) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (policy, unsynced) = (self.policy.clone(), self.unsynced.clone());
        self.wallet
            .offload(move |wallet| work(&Planner::new(wallet, &policy, unsynced)?))
            .await
    }

    async fn stored(&self, id: Id) -> Result<Transfer> {
        self.wallet
            .read(move |store| changes::transfer(store, &id))
            .await
    }

    /// Makes the registration, unless an earlier call has made it.
    pub(crate) async fn register(
        &mut self,
        attestation: Attestation,
        draft: Draft,
    ) -> Result<TransferReport> {
        let id = draft.id;
        let transfer = match self
            .wallet
            .read(move |store| store.get::<Transfer>(&id))
            .await?
        {
            Some(earlier) if earlier.status() != Status::Dropped => earlier,
            _ => {
                self.launch(Drafted(Intent::Register(Box::new(attestation)), draft))
                    .await?
            }
        };
        if transfer.status() == Status::Dropped {
            transfer.expect_confirmed("the registration")?;
        }
        self.report(transfer).await
    }

    /// Makes the claim or, if an earlier one is held, tries that again.
    pub(crate) async fn claim(&mut self, plan: ClaimPlan) -> Result<()> {
        let prepare = move |wallet: &Wallet| {
            let draft = plan.draft(wallet.viewer(), wallet.network().id())?;
            let earlier = wallet
                .vault()
                .read(|store| store.get::<Transfer>(&draft.id))?;
            Ok((plan, draft, earlier))
        };
        let (plan, draft, earlier) = self.wallet.offload(prepare).await?;
        let claim = match earlier.filter(|earlier| earlier.status() != Status::Dropped) {
            Some(mut held) if held.status() == Status::Held && self.unsynced.is_none() => {
                Box::pin(Sender(self.wallet).advance_stored(
                    &self.turn,
                    &mut held,
                    &mut self.policy,
                ))
                .await?;
                held
            }
            Some(earlier) => earlier,
            None => {
                check_claim(&plan, &self.policy, self.wallet.network())?;
                match self
                    .launch(Drafted(Intent::Claim(Box::new(plan)), draft))
                    .await
                {
                    // The other party has claimed first, and the wallet has now recorded that
                    // claim.
                    Err(error) if error.kind() == ErrorKind::StalePlan => return Ok(()),
                    launched => launched?,
                }
            }
        };
        if claim.is_held_by_rival() {
            // The logs say whether the other party's claim is final.
            self.get_news(Reading::Always).await?;
        }
        Ok(())
    }

    pub(crate) async fn resume(
        &mut self,
        id: Id,
        waiver: Option<Waiver>,
    ) -> Result<TransferReport> {
        let mut transfer = self.stored(id).await?;
        if transfer.is_open() {
            Sender(self.wallet)
                .release(&self.turn, &mut transfer, waiver)
                .await?;
            if self.unsynced.is_none() {
                Sender(self.wallet)
                    .advance_stored(&self.turn, &mut transfer, &mut self.policy)
                    .await?;
            }
        } else if transfer.is_of_former_era(self.wallet.network().file()) {
            self.expect_synced()?;
            let sender = Sender(self.wallet);
            let renewing = sender.resume_final(&self.turn, id, waiver, &mut self.policy);
            transfer = Box::pin(renewing).await?;
        }
        self.report(transfer).await
    }

    async fn report(&self, transfer: Transfer) -> Result<TransferReport> {
        self.wallet
            .offload(move |wallet| Reports(wallet).transfer(&transfer))
            .await
    }
}
