//! One turn of spending, which runs the other parts in order: plan, prove, send, record.

use std::sync::Arc;

use paxpay_client::{Error, ErrorKind, Fault, Result};
use paxpay_common::payment::{Sent, Status, expect_unexpired};
use paxpay_protocol::{
    Attestation, CheckedPolicy, ClaimPlan, Destination, Draft, Id, PlannedPayment, Rho, Waiver,
};
use paxpay_vault::Transaction;

use super::drafted::Drafted;
use super::orders::nothing_paid;
use super::plan::PaymentPlan;
use super::planner::{Leg, Planner, Route, Source, earlier_payment, expect_invoices_unpaid};
use super::reserving::{Way, clear_the_way};
use super::rules::check_claim;
use super::sender::Sender;
use crate::wallet::ledger::reports::{Reports, TransferReport};
use crate::wallet::state::changes;
use crate::wallet::state::changes::invoice_key;
use crate::wallet::state::handle::Books;
use crate::wallet::state::records::ReadWhole;
use crate::wallet::state::transfer::{Intent, OPEN, Transfer};
use crate::wallet::state::turn::Turn;
use crate::wallet::sync::syncing::{refresh_if_reachable, sync_if_reachable};

/// Whether a turn begins by reading the logs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Always,
    /// Only if a transfer or a restore is unfinished.
    IfNeeded,
}

impl Reading {
    /// On a regulated network, the lock of the compliance coin tells whether another copy of the
    /// wallet has paid. On a plain one, a copy may have paid this key or invoice from other coins, and
    /// only the logs show that.
    pub(crate) fn before(books: &Books, payment: &PlannedPayment) -> Self {
        let must_be_once =
            payment.key.is_some() || payment.rest_of.is_some() || invoice_key(payment).is_some();
        if must_be_once && !books.network().is_regulated() {
            Self::Always
        } else {
            Self::IfNeeded
        }
    }
}

fn is_unfinished(store: &Transaction) -> Result<bool> {
    let open = store.all::<Transfer>(OPEN)?;
    Ok(open.iter().any(|transfer| !transfer.is_claim()) || store.get::<ReadWhole>(&())?.is_some())
}

fn outdated() -> Error {
    ErrorKind::StalePlan.because("another copy of this wallet has spent meanwhile; try again")
}

/// A further check of a payment, which runs whenever the policy's do.
pub(crate) type Condition = fn(&Books, &PlannedPayment) -> Result<()>;

const NO_CONDITION: Condition = |_, _| Ok(());

/// One turn of spending.
pub(crate) struct Session<'a> {
    pub(crate) books: &'a Books,
    sender: &'a Sender,
    turn: Turn,
    policy: Arc<CheckedPolicy>,
    /// Why the validators could not be reached. A transfer is then journalled but not sent, because
    /// this might be an outdated copy of the wallet.
    unsynced: Option<Error>,
    has_read_logs: bool,
    /// Whether anything was sent since the validators were last asked for news.
    needs_news: bool,
    /// The validators that failed the last transfer.
    faults: Vec<Fault>,
    condition: Condition,
}

impl<'a> Session<'a> {
    /// Waits for the wallet's turn, and asks the validators for news.
    pub(crate) async fn begin(
        books: &'a Books,
        sender: &'a Sender,
        reading: Reading,
    ) -> Result<Self> {
        books.identity().spending_key()?;
        let mut session = Self {
            books,
            sender,
            turn: books.take_turn().await?,
            policy: books.offload(Books::known_policy).await?,
            unsynced: None,
            has_read_logs: false,
            needs_news: false,
            faults: Vec::new(),
            condition: NO_CONDITION,
        };
        session.get_news(reading).await?;
        Ok(session)
    }

    async fn get_news(&mut self, reading: Reading) -> Result<()> {
        let (books, sender, turn) = (self.books, self.sender, &self.turn);
        let reads_logs = reading == Reading::Always || books.read(is_unfinished).await?;
        (self.policy, self.unsynced) = if reads_logs {
            Box::pin(sync_if_reachable(books, sender, turn)).await?
        } else {
            Box::pin(refresh_if_reachable(books, sender, turn)).await?
        };
        self.has_read_logs |= reads_logs;
        self.needs_news = false;
        Ok(())
    }

    pub(crate) async fn freshen(&mut self) -> Result<()> {
        if self.needs_news {
            self.get_news(Reading::IfNeeded).await?;
        }
        Ok(())
    }

    /// The validators that failed the last transfer.
    pub(crate) fn take_faults(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.faults)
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
        self.books
            .offload(move |books| work(&Planner::new(books, &policy, unsynced)?))
            .await
    }

    /// Proves a transfer and journals it. It also sends it, if the validators can be reached.
    ///
    /// If another copy of the wallet has taken its coins or its key, this fails with
    /// [`ErrorKind::StalePlan`]. The books then have that copy's transfer.
    pub(crate) async fn launch(&mut self, Drafted(intent, draft): Drafted) -> Result<Transfer> {
        let prepare = async {
            let transfer = self.sender.prove_new(intent, &draft, &self.policy).await?;
            let way = match self.unsynced {
                None => clear_the_way(self.books, &self.turn, &transfer).await?,
                Some(_) => Way::Unreachable,
            };
            self.needs_news = way != Way::Unreachable;
            if way == Way::Taken {
                return Err(outdated());
            }
            self.sender.journal(&self.turn, &transfer).await?;
            Ok((transfer, way))
        };
        let nothing_happened = |error: Error| error.so("Nothing was sent; a retry is safe");
        // These futures are large, and every caller's would hold them if they were not boxed.
        let (mut transfer, way) = Box::pin(prepare).await.map_err(nothing_happened)?;
        self.faults.clear();
        if way == Way::Unreachable {
            return Ok(transfer);
        }
        let warning = format!(
            "Transfer {} is journalled and may have gone through: sync, and do not pay again",
            transfer.id
        );
        let sending = self
            .sender
            .advance(&self.turn, &mut transfer, &mut self.policy);
        self.faults = Box::pin(sending)
            .await
            .map_err(|error| error.so(&warning))?;
        Ok(transfer)
    }

    async fn stored(&self, id: Id) -> Result<Transfer> {
        self.books
            .read(move |store| changes::transfer(store, &id))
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
        let (shape, payments, condition) = (leg.shape, payments.to_vec(), self.condition);
        let drafted = self.with_planner(move |planner| {
            expect_invoices_unpaid(planner.books, &payments)?;
            payments
                .iter()
                .try_for_each(|payment| condition(planner.books, payment))?;
            planner.expect_ready()?;
            planner.rules()?.check_transfer(&payments)?;
            let carried = if pays { payments } else { Vec::new() };
            Drafted::new(planner, shape, planner.coins(&rhos)?, carried, None)
        });
        drafted.await.map_err(nothing_paid)
    }

    /// Makes the route's merges, and then the transfer that pays.
    pub(crate) async fn follow(
        &mut self,
        route: &Route,
        payments: &[PlannedPayment],
    ) -> Result<Transfer> {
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

    /// Plans the payments as one transfer, and makes it. If another copy of the wallet spends
    /// meanwhile, this plans again.
    pub(crate) async fn pay_together(&mut self, payments: &[PlannedPayment]) -> Result<Transfer> {
        loop {
            self.freshen().await?;
            let planned = payments.to_vec();
            let route = self
                .with_planner(move |planner| {
                    planner.expect_unpaid(&planned)?;
                    planner.route(&planned)
                })
                .await;
            match self.follow(&route.map_err(nothing_paid)?, payments).await {
                Err(error) if error.kind() == ErrorKind::StalePlan => {}
                outcome => return outcome,
            }
        }
    }

    /// Plans from what the wallet knows, and reads the logs only if that will not do.
    pub(crate) async fn plan(&mut self, payment: PlannedPayment) -> Result<PaymentPlan> {
        self.freshen().await?;
        let plan = self.plan_as_known(payment.clone()).await;
        if plan.is_ok() || self.has_read_logs || self.unsynced.is_some() {
            return plan;
        }
        self.get_news(Reading::Always).await.map_err(nothing_paid)?;
        self.plan_as_known(payment).await
    }

    async fn plan_as_known(&self, payment: PlannedPayment) -> Result<PaymentPlan> {
        let condition = self.condition;
        let plan = self.with_planner(move |planner| {
            if let Some((earlier, _)) = earlier_payment(planner.books, &payment)? {
                return Ok(PaymentPlan::repeat(planner.books, payment, earlier.id));
            }
            condition(planner.books, &payment)?;
            let route = planner.route(std::slice::from_ref(&payment))?;
            PaymentPlan::new(planner, payment, route)
        });
        plan.await.map_err(nothing_paid)
    }

    pub(crate) async fn execute(&mut self, plan: PaymentPlan) -> Result<Sent> {
        let PaymentPlan {
            mut payment,
            route,
            expires,
            ..
        } = plan;
        // The issuer's key may have been replaced since the plan was made.
        if let Destination::Issuer(note_key) = &mut payment.to {
            *note_key = self.books.network().file().issuer().note_key;
        }
        let mut own_id = None;
        let (transfer, output) = match (earlier(self.books, &payment).await?, route) {
            (Some(earlier), _) => earlier,
            (None, Some(route)) => {
                expect_unexpired(expires).map_err(nothing_paid)?;
                let own = self.follow(&route, std::slice::from_ref(&payment)).await;
                own_id = own.as_ref().ok().map(|own| own.id);
                // If it gave way to another copy's payment with the same key, that one is the
                // answer.
                match own {
                    Err(error) if error.kind() == ErrorKind::StalePlan => {
                        earlier(self.books, &payment).await?.ok_or(error)?
                    }
                    Ok(own) if own.status() == Status::Dropped => {
                        earlier(self.books, &payment).await?.unwrap_or((own, 0))
                    }
                    own => (own?, 0),
                }
            }
            (None, None) => {
                let cause = "the earlier payment with this key has been dropped since; plan again";
                return Err(nothing_paid(ErrorKind::StalePlan.because(cause)));
            }
        };
        let (faults, replay) = (self.take_faults(), own_id != Some(transfer.id));
        let sent = self
            .books
            .offload(move |books| Reports(books).payment(&transfer, output, faults));
        Ok(Sent {
            replay,
            ..sent.await?
        })
    }

    /// Plans a payment and executes that plan, or a new one if it has gone stale.
    pub(crate) async fn pay(
        books: &'a Books,
        sender: &'a Sender,
        payment: PlannedPayment,
    ) -> Result<Sent> {
        Self::pay_if(books, sender, payment, NO_CONDITION).await
    }

    pub(crate) async fn pay_if(
        books: &'a Books,
        sender: &'a Sender,
        payment: PlannedPayment,
        condition: Condition,
    ) -> Result<Sent> {
        // A repeat of a payment that has ended needs neither a turn nor the network.
        if let Some((transfer, output)) = earlier(books, &payment).await?
            && !transfer.is_open()
        {
            let sent =
                books.offload(move |books| Reports(books).payment(&transfer, output, Vec::new()));
            return Ok(Sent {
                replay: true,
                ..sent.await?
            });
        }
        let mut session = Self::begin(books, sender, Reading::before(books, &payment)).await?;
        session.condition = condition;
        session.plan_and_execute(payment).await
    }

    pub(crate) async fn plan_and_execute(&mut self, payment: PlannedPayment) -> Result<Sent> {
        loop {
            let plan = self.plan(payment.clone()).await?;
            match self.execute(plan).await {
                Err(error) if error.kind() == ErrorKind::StalePlan => {}
                outcome => return outcome,
            }
        }
    }

    /// Makes the registration, unless an earlier call has made it.
    pub(crate) async fn register(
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

    /// Makes the claim or, if an earlier one is held, tries that again.
    pub(crate) async fn claim(&mut self, plan: ClaimPlan) -> Result<()> {
        let prepare = move |books: &Books| {
            let draft = plan.draft(books.viewing_key(), books.network().id())?;
            let earlier = books
                .vault()
                .read(|store| store.get::<Transfer>(&draft.id))?;
            Ok((plan, draft, earlier))
        };
        let (plan, draft, earlier) = self.books.offload(prepare).await?;
        let claim = match earlier.filter(|earlier| earlier.status() != Status::Dropped) {
            Some(mut held) if held.status() == Status::Held && self.unsynced.is_none() => {
                Box::pin(
                    self.sender
                        .advance_stored(&self.turn, &mut held, &mut self.policy),
                )
                .await?;
                held
            }
            Some(earlier) => earlier,
            None => {
                check_claim(&plan, &self.policy, self.books.network())?;
                match self
                    .launch(Drafted(Intent::Claim(Box::new(plan)), draft))
                    .await
                {
                    // It has given way to the other party's claim, which the books now have.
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
            self.sender
                .release(&self.turn, &mut transfer, waiver)
                .await?;
            if self.unsynced.is_none() {
                self.sender
                    .advance_stored(&self.turn, &mut transfer, &mut self.policy)
                    .await?;
            }
        } else if transfer.is_of_former_era(self.books.network().file()) {
            self.expect_synced()?;
            let renewing = self
                .sender
                .resume_final(&self.turn, id, waiver, &mut self.policy);
            transfer = Box::pin(renewing).await?;
        }
        self.report(transfer).await
    }

    async fn report(&self, transfer: Transfer) -> Result<TransferReport> {
        self.books
            .offload(move |books| Reports(books).transfer(&transfer))
            .await
    }
}

pub(crate) async fn earlier(
    books: &Books,
    payment: &PlannedPayment,
) -> Result<Option<(Transfer, u8)>> {
    let payment = payment.clone();
    let earlier = books
        .offload(move |books| earlier_payment(books, &payment))
        .await;
    earlier.map_err(nothing_paid)
}
