//! One turn of spending, which runs the other parts in order: plan, prove, send, record.

use std::sync::Arc;

use paxpay_protocol::live::{
    Attestation, CheckedPolicy, Destination, Draft, PlannedPayment, Rho, Waiver,
};

use super::bookings;
use super::books::Books;
use super::drafted::Drafted;
use super::machine::{Intent, Transfer};
use super::orders::nothing_paid;
use super::plan::PaymentPlan;
use super::planner::{Leg, Planner, Route, Source, earlier_payment};
use super::reports::{Reports, TransferReport};
use super::scanner::Scanner;
use super::sender::Sender;
use super::syncing::sync_if_reachable;
use super::turn::Turn;
use crate::{Error, ErrorKind, Fault, Id, Result, Sent, Status};

/// One turn of spending.
pub(super) struct Session<'a> {
    pub(super) books: &'a Books,
    sender: &'a Sender,
    turn: Turn,
    policy: Arc<CheckedPolicy>,
    /// Why the last sync failed. A transfer is then journalled but not sent, because this might be
    /// an outdated copy of the wallet.
    unsynced: Option<Error>,
    /// Whether anything was sent since the last sync.
    needs_sync: bool,
    /// The validators that failed the last transfer.
    faults: Vec<Fault>,
}

impl<'a> Session<'a> {
    /// Waits for the wallet's turn, and syncs.
    pub(super) async fn begin(books: &'a Books, sender: &'a Sender) -> Result<Self> {
        books.identity().spending_key()?;
        let turn = books.take_turn().await?;
        let (policy, unsynced) = sync_if_reachable(books, sender, &turn).await?;
        Ok(Self {
            books,
            sender,
            turn,
            policy,
            unsynced,
            needs_sync: false,
            faults: Vec::new(),
        })
    }

    async fn freshen(&mut self) -> Result<()> {
        if std::mem::take(&mut self.needs_sync) {
            (self.policy, self.unsynced) =
                sync_if_reachable(self.books, self.sender, &self.turn).await?;
        }
        Ok(())
    }

    pub(super) fn expect_synced(&self) -> Result<()> {
        self.unsynced.clone().map_or(Ok(()), Err)
    }

    /// Runs `work` with a planner, off the async threads.
    pub(super) async fn with_planner<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Planner) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (policy, unsynced) = (self.policy.clone(), self.unsynced.clone());
        self.books
            .offload(move |books| work(&Planner::new(books, &policy, unsynced)?))
            .await
    }

    /// Proves a transfer, journals it, and sends it unless the last sync failed.
    pub(super) async fn launch(&mut self, Drafted(intent, draft): Drafted) -> Result<Transfer> {
        let transfer = self
            .sender
            .journal(&self.turn, intent, &draft, &self.policy)
            .await?;
        if self.unsynced.is_some() {
            return Ok(transfer);
        }
        self.needs_sync = true;
        let warning = format!(
            "Transfer {} is journalled and may have gone through: sync, and do not pay again",
            transfer.id
        );
        self.send(transfer)
            .await
            .map_err(|error| error.so(&warning))
    }

    async fn send(&mut self, journalled: Transfer) -> Result<Transfer> {
        self.faults.clear();
        // Proving took seconds, in which another copy of the wallet may have spent.
        let grace = self.books.network().settings().grace();
        match Scanner(self.books).scan(&self.turn, grace).await {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Ok(journalled),
            scanned => scanned?,
        };
        let mut transfer = self.stored(journalled.id).await?;
        if transfer.is_open() {
            self.faults = self
                .sender
                .advance(&self.turn, &mut transfer, &mut self.policy)
                .await?;
        }
        Ok(transfer)
    }

    async fn stored(&self, id: Id) -> Result<Transfer> {
        self.books
            .read(move |store| bookings::transfer(store, &id))
            .await
    }

    /// Drafts one transfer of a route. `changes` are those of the route's earlier transfers. The
    /// payments are checked before a merge too, so that none is made for a payment that cannot
    /// follow.
    async fn draft_leg(
        &mut self,
        leg: &Leg,
        changes: &[Rho],
        payments: &[PlannedPayment],
        pays: bool,
    ) -> Result<Drafted> {
        self.freshen().await?;
        let rho_of = |source: &Source| match *source {
            Source::Held(rho) => rho,
            Source::ChangeOf(place) => changes[place],
        };
        let rhos: Vec<_> = leg.sources.iter().map(rho_of).collect();
        let (shape, payments) = (leg.shape, payments.to_vec());
        let drafted = self.with_planner(move |planner| {
            planner.expect_ready()?;
            planner.rules().check_transfer(&payments)?;
            let carried = if pays { payments } else { Vec::new() };
            Drafted::new(planner, shape, planner.coins(&rhos)?, carried, None)
        });
        drafted.await.map_err(nothing_paid)
    }

    /// Makes the route's merges, and then the transfer that pays.
    async fn follow(&mut self, route: &Route, payments: &[PlannedPayment]) -> Result<Transfer> {
        if !route.merges.is_empty() {
            // Each transfer checks its own coins, but no merge should be made for a stale plan.
            let held = route.held_rhos();
            let check = self.with_planner(move |planner| {
                planner.expect_ready()?;
                planner.coins(&held)
            });
            check.await.map_err(nothing_paid)?;
        }
        let mut changes = Vec::new();
        for leg in &route.merges {
            let merge = self.draft_leg(leg, &changes, payments, false).await?;
            changes.push(merge.change());
            let merged = self
                .launch(merge)
                .await?
                .expect_confirmed("a merge of coins");
            merged.map_err(|error| error.so("Nothing was paid; a retry is safe"))?;
        }
        let paying = self
            .draft_leg(&route.paying, &changes, payments, true)
            .await?;
        self.launch(paying).await
    }

    /// Plans the payments as one transfer, and makes it. If another copy of the wallet spends one
    /// of the chosen coins during the merges, this plans again.
    pub(super) async fn pay_together(&mut self, payments: &[PlannedPayment]) -> Result<Transfer> {
        loop {
            self.freshen().await?;
            let planned = payments.to_vec();
            let route = self
                .with_planner(move |planner| planner.route(&planned))
                .await;
            match self.follow(&route.map_err(nothing_paid)?, payments).await {
                Err(error) if error.kind() == ErrorKind::StalePlan => {}
                outcome => return outcome,
            }
        }
    }

    pub(super) async fn plan(&self, payment: PlannedPayment) -> Result<PaymentPlan> {
        let plan = self.with_planner(move |planner| {
            if let Some((earlier, _)) = earlier_payment(planner.books, &payment)? {
                return Ok(PaymentPlan::repeat(planner.books, payment, earlier.id));
            }
            let route = planner.route(std::slice::from_ref(&payment))?;
            Ok(PaymentPlan::new(planner, payment, route))
        });
        plan.await.map_err(nothing_paid)
    }

    pub(super) async fn execute(&mut self, plan: PaymentPlan) -> Result<Sent> {
        let PaymentPlan {
            mut payment, route, ..
        } = plan;
        // The issuer's key may have been replaced since the plan was made.
        if let Destination::Issuer(note_key) = &mut payment.to {
            *note_key = self.books.network().file().issuer().note_key;
        }
        let (transfer, output) = match (earlier(self.books, &payment).await?, route) {
            (Some(earlier), _) => earlier,
            (None, Some(route)) => {
                let own = self.follow(&route, std::slice::from_ref(&payment)).await?;
                // If it gave way to another copy's payment with the same key, that one is the
                // answer.
                earlier(self.books, &payment).await?.unwrap_or((own, 0))
            }
            (None, None) => {
                let cause = "the earlier payment with this key has been dropped since; plan again";
                return Err(nothing_paid(ErrorKind::StalePlan.because(cause)));
            }
        };
        let faults = std::mem::take(&mut self.faults);
        self.books
            .offload(move |books| Reports(books).payment(&transfer, output, faults))
            .await
    }

    /// Plans a payment and executes that plan, or a new one if it has gone stale.
    pub(super) async fn pay(
        books: &'a Books,
        sender: &'a Sender,
        payment: PlannedPayment,
    ) -> Result<Sent> {
        // A repeat of a payment that has ended needs neither a turn nor the network.
        if let Some((transfer, output)) = earlier(books, &payment).await?
            && !transfer.is_open()
        {
            return books
                .offload(move |books| Reports(books).payment(&transfer, output, Vec::new()))
                .await;
        }
        let mut session = Self::begin(books, sender).await?;
        loop {
            let plan = session.plan(payment.clone()).await?;
            match session.execute(plan).await {
                Err(error) if error.kind() == ErrorKind::StalePlan => {}
                outcome => return outcome,
            }
        }
    }

    /// Merges all available coins into one, and returns how many transfers that took.
    pub(super) async fn consolidate(&mut self) -> Result<usize> {
        let next_merge = |planner: &Planner| {
            planner.expect_ready()?;
            let Some((shape, coins)) = planner.next_merge() else {
                return Ok(None);
            };
            Drafted::new(planner, shape, coins, Vec::new(), None).map(Some)
        };
        let mut merges = 0;
        loop {
            self.freshen().await?;
            self.expect_synced()?;
            let Some(merge) = self.with_planner(next_merge).await? else {
                return Ok(merges);
            };
            self.launch(merge)
                .await?
                .expect_confirmed("a merge of coins")?;
            merges += 1;
        }
    }

    /// Makes the registration, unless an earlier call has made it.
    pub(super) async fn register(
        &mut self,
        attestation: Attestation,
        draft: Draft,
    ) -> Result<TransferReport> {
        let id = draft.id;
        let transfer = match self
            .books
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

    pub(super) async fn resume(
        &mut self,
        id: Id,
        waiver: Option<Waiver>,
    ) -> Result<TransferReport> {
        let mut transfer = self.stored(id).await?;
        if transfer.is_open() {
            self.sender
                .release(&self.turn, &mut transfer, waiver)
                .await?;
            if self.unsynced.is_none() {
                self.sender
                    .advance(&self.turn, &mut transfer, &mut self.policy)
                    .await?;
            }
        }
        self.report(transfer).await
    }

    async fn report(&self, transfer: Transfer) -> Result<TransferReport> {
        self.books
            .offload(move |books| Reports(books).transfer(&transfer))
            .await
    }
}

async fn earlier(books: &Books, payment: &PlannedPayment) -> Result<Option<(Transfer, u8)>> {
    let payment = payment.clone();
    let earlier = books
        .offload(move |books| earlier_payment(books, &payment))
        .await;
    earlier.map_err(nothing_paid)
}
