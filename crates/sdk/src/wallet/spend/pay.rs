//! A payment, from the caller to the validators: plan, prove, reserve, send, record.
//!
//! [`Session::pay`] is the whole path. It sends through [`Sender::advance`], which hands the request to
//! `Committee::submit` in `paxpay-client`.

use futures::future::OptionFuture;
use paxpay_client::{Error, ErrorKind, Fault, Result, require};
use paxpay_common::{Payment, Sent, Status, expect_unexpired};
use paxpay_protocol::{Destination, PlannedPayment, Rho};

use super::drafted::Drafted;
use super::early_proof::EarlyProof;
use super::orders::{Orders, RedemptionOrder, nothing_paid};
use super::plan::PaymentPlan;
use super::planner::{Leg, Planner, Route, Source, earlier_payment, expect_invoices_unpaid};
use super::reserving::{Way, clear_the_way};
use super::sender::Sender;
use super::session::{Reading, Session};
use crate::wallet::ledger::reports::Reports;
use crate::wallet::state::changes::payment_with_key;
use crate::wallet::state::{Transfer, Wallet};

const NOTHING_SENT: &str = "Nothing was sent; a retry is safe";

/// # Paying
impl Wallet {
    /// Makes a payment, merging coins first if that is necessary. To show it to the user first,
    /// call [`Wallet::plan`] and [`Wallet::execute`] instead.
    ///
    /// An error means that nothing was paid, unless its message says otherwise. On success, check
    /// the [`Status`]: a payment that is `pending` is finished by a later call, and must not be
    /// made again. With an [idempotency key](Payment::key), repeating the call is safe.
    ///
    /// ```
    /// use paxpay_sdk::{Payment, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// // The wallet holds 100.00.
    /// let lunch = Payment::to(bob, "12.50".parse()?).memo("lunch").key("order-17");
    /// let sent = wallet.pay(lunch.clone()).await?;
    /// assert_eq!(sent.status, Status::Confirmed);
    ///
    /// // A retry with the same key reports the first payment, and pays nothing more.
    /// let retry = wallet.pay(lunch).await?;
    /// assert!(retry.replay && retry.id == sent.id);
    /// assert_eq!(wallet.balance()?.available.to_string(), "87.50");
    /// # Ok(()) }
    /// ```
    pub async fn pay(&self, payment: Payment) -> Result<Sent> {
        let may_share = payment.share_proof && payment.direct.is_none();
        let payment = self
            .offload(|wallet| Orders(wallet).payment_due(payment))
            .await?;
        if may_share {
            return Box::pin(self.pay_shared(payment)).await;
        }
        Box::pin(pay_once(self, Order::of(payment))).await
    }

    /// Makes the checks of [`Wallet::pay`], and returns a plan that can be shown to the user and
    /// then passed to [`Wallet::execute`]. Planning proves nothing and reserves nothing. As a rule,
    /// it reads the logs only if the known coins fall short.
    ///
    /// ```
    /// use paxpay_sdk::{Payment, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// // The wallet holds one coin of 100.00.
    /// let plan = wallet.plan(Payment::to(bob, "12.50".parse()?)).await?;
    /// assert_eq!(plan.change().to_string(), "87.50");
    /// assert_eq!(plan.proofs(), 1);
    /// assert_eq!(wallet.balance()?.available.to_string(), "100.00");
    ///
    /// assert_eq!(wallet.execute(plan).await?.status, Status::Confirmed);
    /// assert_eq!(wallet.balance()?.available.to_string(), "87.50");
    /// # Ok(()) }
    /// ```
    pub async fn plan(&self, payment: Payment) -> Result<PaymentPlan> {
        let expires = payment.expires;
        let payment = self
            .offload(|wallet| Orders(wallet).payment_due(payment))
            .await?;
        let mut plan = show_plan(self, payment).await?;
        plan.expires = expires;
        Ok(plan)
    }

    /// The status of the payment with this idempotency key, offline. `None` means that this wallet has begun no
    /// such payment, or has dropped it.
    pub fn status_of_key(&self, key: &str) -> Result<Option<Status>> {
        let hash = self.viewer().hash_idempotency_key(key);
        let found = self.vault().read(|store| payment_with_key(store, &hash))?;
        Ok(found.map(|(transfer, _)| transfer.status()))
    }

    /// Starts the plan's proof in the background, and returns at once. Call it before you show the plan, so
    /// that [`Wallet::execute`] has little left to do by the time that the user says yes.
    ///
    /// Dropping the plan stops the proof. Until the plan is executed, the wallet stores and reserves
    /// nothing for it. A proving key that is missing is fetched from the validators into the cache.
    /// If the policy changes meanwhile, or ten minutes pass, `execute` proves again. Of a plan with
    /// merges, only the first merge is proved early.
    ///
    /// With helpers this does nothing, since they would hear of a payment that may never be made. A
    /// [`Prover`](crate::Prover) of your own is handed the witness at once.
    ///
    /// ```
    /// # use paxpay_sdk::{Payment, Status};
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// let mut plan = wallet.plan(Payment::to(bob, "12.50".parse()?)).await?;
    /// wallet.start_proof(&mut plan).await?;
    /// println!("Pay {}?", plan.amount());
    /// assert_eq!(wallet.execute(plan).await?.status, Status::Confirmed);
    /// # Ok(()) }
    /// ```
    pub async fn start_proof(&self, plan: &mut PaymentPlan) -> Result<()> {
        require(
            plan.payer == self.address(),
            "that plan is another wallet's",
        )?;
        if let Some(route) = plan.route.clone()
            && plan.early_proof.is_none()
            && !self.network().settings().has_helpers()
        {
            let early = EarlyProof::start(self, route, plan.payment.clone()).await;
            plan.early_proof = Some(early.map_err(nothing_paid)?);
        }
        Ok(())
    }

    /// Makes a planned payment, with exactly the plan's coins. If one of them is no longer
    /// available, this fails with [`StalePlan`](crate::ErrorKind::StalePlan). The policy is checked
    /// again, since it may have changed. Errors and statuses mean the same as for [`Wallet::pay`].
    ///
    /// [`Wallet::plan`] has an example.
    pub async fn execute(&self, plan: PaymentPlan) -> Result<Sent> {
        require(
            plan.payer == self.address(),
            "that plan is another wallet's. Nothing was paid",
        )?;
        let PaymentPlan {
            mut payment,
            route,
            expires,
            early_proof,
            ..
        } = plan;
        let mut session = Session::begin(self, Reading::before(self, &payment)).await?;
        session.early_proof = early_proof;
        // The issuer's key may have been replaced since the plan was made.
        if let Destination::Issuer(note_key) = &mut payment.to {
            *note_key = self.network().file().issuer().note_key;
        }
        let order = Order {
            shown: Some(Shown { route, expires }),
            ..Order::of(payment)
        };
        Box::pin(session.pay(&order)).await?.report(self).await
    }

    /// Gives money back to the issuer, who pays it out as the order says. The amount is public. On
    /// a regulated network the issuer learns this wallet's address, unless the order is
    /// [anonymous](RedemptionOrder::anonymous). A mistyped IBAN is refused.
    ///
    /// ```
    /// use paxpay_sdk::{Days, RedemptionOrder, RedemptionState, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// // The wallet holds 100.00.
    /// let order = RedemptionOrder::new("40.00".parse()?, "DE89 3704 0044 0532 0130 00");
    /// assert_eq!(wallet.redeem(order).await?.status, Status::Confirmed);
    /// assert_eq!(wallet.balance()?.available.to_string(), "60.00");
    ///
    /// // The redemption stays open until the issuer settles or rejects it.
    /// let redemptions = wallet.redemptions(Days::default())?;
    /// assert_eq!(redemptions[0].state, RedemptionState::Open);
    /// # Ok(()) }
    /// ```
    pub async fn redeem(&self, order: RedemptionOrder) -> Result<Sent> {
        let redemption = self
            .offload(|wallet| Orders(wallet).redemption(order))
            .await?;
        Box::pin(pay_once(self, Order::of(redemption))).await
    }

    /// Like [`Wallet::plan`], for [`Wallet::redeem`].
    pub async fn plan_redemption(&self, order: RedemptionOrder) -> Result<PaymentPlan> {
        let redemption = self
            .offload(|wallet| Orders(wallet).redemption(order))
            .await?;
        show_plan(self, redemption).await
    }
}

/// The payments that one transfer is to make.
#[derive(Clone)]
pub(crate) struct Order {
    pub(crate) payments: Vec<PlannedPayment>,
    /// A further check of each payment, which runs whenever the policy's checks do.
    pub(crate) condition: fn(&Wallet, &PlannedPayment) -> Result<()>,
    /// The plan that the caller has been shown. No other coins may then be spent.
    pub(crate) shown: Option<Shown>,
}

/// The parts of a `PaymentPlan` that bind its execution.
#[derive(Clone)]
pub(crate) struct Shown {
    /// The planned transfers, or `None` if the plan found that the payment had been made already.
    route: Option<Route>,
    /// When the payment's request expires, in Unix seconds.
    expires: Option<u64>,
}

/// The transfer that makes an order's payments, as it stands.
pub(crate) struct Made {
    pub(crate) transfer: Transfer,
    /// The payment's place among the transfer's outputs.
    output: u8,
    /// Whether an earlier call, or another copy of the wallet, made the transfer.
    pub(crate) is_repeat: bool,
    /// The validators that failed the transfer during this call.
    pub(crate) faults: Vec<Fault>,
}

/// The result of planning an order.
enum Course {
    /// A payment's idempotency key has been used, so nothing more is paid.
    Repeat(Box<Made>),
    Follow(Route),
}

/// Takes the wallet's turn, and makes an order of one payment.
pub(crate) async fn pay_once(wallet: &Wallet, order: Order) -> Result<Sent> {
    // A repeat of a payment that has ended needs neither a turn nor the network.
    let made = match order.find_earlier(wallet).await? {
        Some(made) if !made.transfer.is_open() => made,
        _ => {
            let mut session =
                Session::begin(wallet, Reading::before(wallet, &order.payments[0])).await?;
            session.pay(&order).await?
        }
    };
    made.report(wallet).await
}

impl Session<'_> {
    /// Makes the order's payments, unless their keys show that they have been made. If another copy of the
    /// wallet takes the coins meanwhile, this plans again.
    pub(crate) async fn pay(&mut self, order: &Order) -> Result<Made> {
        loop {
            let route = match self.plan(order).await? {
                Course::Repeat(made) => return Ok(*made),
                Course::Follow(route) => route,
            };
            let attempt = async {
                let drafted = self.merge_and_draft(&route, order).await?;
                let mut transfer = self.prove(drafted).await?;
                let way = self.reserve(&transfer).await?;
                self.send_and_record(&mut transfer, way).await?;
                Ok::<_, Error>(transfer)
            };
            // These futures are large, and every caller's would hold them if they were not boxed.
            let gave_way = match Box::pin(attempt).await {
                Ok(transfer) if transfer.status() != Status::Dropped => {
                    return Ok(self.made(transfer));
                }
                Err(error) if error.kind() != ErrorKind::StalePlan => return Err(error),
                gave_way => gave_way,
            };
            // If another copy of the wallet has made the payment with the same key, that payment is
            // the result.
            match order.find_earlier(self.wallet).await? {
                Some(made) => return Ok(made),
                None if gave_way.is_err() && order.shown.is_none() => {}
                None => return gave_way.map(|dropped| self.made(dropped)),
            }
        }
    }

    /// The steps of [`Session::pay`] after the plan, for a request that pays nobody, such as a merge.
    pub(crate) async fn launch(&mut self, drafted: Drafted) -> Result<Transfer> {
        let mut transfer = Box::pin(self.prove(drafted)).await?;
        let way = Box::pin(self.reserve(&transfer)).await?;
        Box::pin(self.send_and_record(&mut transfer, way)).await?;
        Ok(transfer)
    }

    /// Plans from what the wallet already knows. If that fails and the logs are unread, this reads
    /// them and plans again.
    async fn plan(&mut self, order: &Order) -> Result<Course> {
        let plan = |order: Order| move |planner: &Planner| order.course(planner);
        self.freshen().await?;
        let mut course = self.with_planner(plan(order.clone())).await;
        let logs_may_help = !self.has_read_logs && self.unsynced.is_none() && order.shown.is_none();
        if course.is_err() && logs_may_help {
            self.get_news(Reading::Always).await.map_err(nothing_paid)?;
            course = self.with_planner(plan(order.clone())).await;
        }
        course.map_err(nothing_paid)
    }

    /// Makes the route's merges of coins, and drafts the transfer that pays.
    async fn merge_and_draft(&mut self, route: &Route, order: &Order) -> Result<Drafted> {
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
            let merge = self.draft(leg, &changes, order, Vec::new()).await?;
            changes.push(merge.change());
            let merged = self
                .launch(merge)
                .await?
                .expect_confirmed("a merge of coins");
            merged.map_err(|error| error.so("Nothing was paid; a retry is safe"))?;
        }
        self.draft(&route.paying, &changes, order, order.payments.clone())
            .await
    }

    /// Drafts one transfer of a route, which makes the `carried` payments. `changes` holds the
    /// `rho` of the change of each earlier transfer of the route. The order is checked before a
    /// merge too, so that no merge is made for a payment that cannot follow.
    async fn draft(
        &mut self,
        leg: &Leg,
        changes: &[Rho],
        order: &Order,
        carried: Vec<PlannedPayment>,
    ) -> Result<Drafted> {
        self.freshen().await?;
        let rho_of = |source: &Source| match *source {
            Source::Held(rho) => rho,
            Source::ChangeOf(place) => changes[place],
        };
        let rhos: Vec<_> = leg.sources.iter().map(rho_of).collect();
        let (shape, order) = (leg.shape, order.clone());
        let drafted = self.with_planner(move |planner| {
            expect_invoices_unpaid(planner.wallet, &order.payments)?;
            order.check_condition(planner.wallet)?;
            planner.expect_ready()?;
            planner.rules()?.check_transfer(&order.payments)?;
            Drafted::new(planner, shape, planner.coins(&rhos)?, carried, None)
        });
        let fresh = drafted.await.map_err(nothing_paid)?;
        let early = self.early_proof.as_ref();
        let early = early.and_then(|early| early.in_place_of(&fresh, &self.policy, self.wallet));
        Ok(early.unwrap_or(fresh))
    }

    async fn prove(&mut self, Drafted(intent, draft): Drafted) -> Result<Transfer> {
        let (sender, early) = (Sender(self.wallet), self.early_proof.take());
        let proved = async {
            let early = OptionFuture::from(early.map(|early| early.finish(&draft.id))).await;
            let request = match early.flatten() {
                Some(request) => request,
                None => {
                    sender
                        .prove(&intent, &draft, self.policy.header, &self.policy)
                        .await?
                }
            };
            sender.new_transfer(draft.id, intent, request).await
        };
        proved.await.map_err(|error| error.so(NOTHING_SENT))
    }

    /// Keeps other copies of the wallet from spending the transfer's coins at the same moment.
    ///
    /// If another copy has taken its coins or its key, this fails with [`ErrorKind::StalePlan`]. The wallet then
    /// has that copy's transfer.
    async fn reserve(&mut self, transfer: &Transfer) -> Result<Way> {
        let way = match self.unsynced {
            None => clear_the_way(self.wallet, &self.turn, transfer).await,
            Some(_) => Ok(Way::Unreachable),
        };
        let way = way.map_err(|error| error.so(NOTHING_SENT))?;
        self.needs_news = way != Way::Unreachable;
        if way == Way::Taken {
            let cause = "another copy of this wallet has spent meanwhile; try again";
            return Err(ErrorKind::StalePlan.because(cause).so(NOTHING_SENT));
        }
        Ok(way)
    }

    /// Journals the transfer, so that no crash can lose it. If the `way` is clear, this then sends it, and records
    /// what the validators answer.
    async fn send_and_record(&mut self, transfer: &mut Transfer, way: Way) -> Result<()> {
        let sender = Sender(self.wallet);
        let journalled = sender.journal(&self.turn, transfer).await;
        journalled.map_err(|error| error.so(NOTHING_SENT))?;
        self.faults.clear();
        if way == Way::Clear {
            let warning = format!(
                "Transfer {} is journalled and may have gone through: sync, and do not pay again",
                transfer.id
            );
            let sent = sender.advance(&self.turn, transfer, &mut self.policy).await;
            self.faults = sent.map_err(|error| error.so(&warning))?;
        }
        Ok(())
    }

    fn made(&mut self, transfer: Transfer) -> Made {
        Made {
            transfer,
            output: 0,
            is_repeat: false,
            faults: std::mem::take(&mut self.faults),
        }
    }
}

impl Order {
    pub(crate) fn of(payment: PlannedPayment) -> Self {
        Self::together(vec![payment])
    }

    pub(crate) fn together(payments: Vec<PlannedPayment>) -> Self {
        Self {
            payments,
            condition: |_, _| Ok(()),
            shown: None,
        }
    }

    /// Restricts the order to spending the coins of `route`.
    pub(super) fn along(self, route: Route) -> Self {
        Self {
            shown: Some(Shown {
                route: Some(route),
                expires: None,
            }),
            ..self
        }
    }

    fn check_condition(&self, wallet: &Wallet) -> Result<()> {
        self.payments
            .iter()
            .try_for_each(|payment| (self.condition)(wallet, payment))
    }

    /// Finds the transfer that has already used the idempotency key of one of the payments. This
    /// call blocks.
    fn earlier(&self, wallet: &Wallet) -> Result<Option<Made>> {
        for payment in &self.payments {
            if let Some((transfer, output)) = earlier_payment(wallet, payment)? {
                return Ok(Some(Made {
                    transfer,
                    output,
                    is_repeat: true,
                    faults: Vec::new(),
                }));
            }
        }
        Ok(None)
    }

    /// Like [`Order::earlier`], off the async threads.
    pub(crate) async fn find_earlier(&self, wallet: &Wallet) -> Result<Option<Made>> {
        let order = self.clone();
        wallet
            .offload(move |wallet| order.earlier(wallet))
            .await
            .map_err(nothing_paid)
    }

    fn course(&self, planner: &Planner) -> Result<Course> {
        if let Some(made) = self.earlier(planner.wallet)? {
            return Ok(Course::Repeat(Box::new(made)));
        }
        let route = match &self.shown {
            None => {
                self.check_condition(planner.wallet)?;
                planner.route(&self.payments)?
            }
            Some(Shown {
                route: Some(route),
                expires,
            }) => expect_unexpired(*expires).map(|()| route.clone())?,
            Some(Shown { route: None, .. }) => {
                let cause = "the earlier payment with this key has been dropped since; plan again";
                return Err(ErrorKind::StalePlan.because(cause));
            }
        };
        Ok(Course::Follow(route))
    }
}

impl Made {
    /// Builds the result for the caller of a single payment.
    pub(crate) async fn report(self, wallet: &Wallet) -> Result<Sent> {
        let report = move |wallet: &Wallet| {
            let sent = Reports(wallet).payment(&self.transfer, self.output, self.faults)?;
            Ok(Sent {
                replay: self.is_repeat,
                ..sent
            })
        };
        wallet.offload(report).await
    }
}

pub(crate) async fn show_plan(wallet: &Wallet, payment: PlannedPayment) -> Result<PaymentPlan> {
    let mut session = Session::begin(wallet, Reading::before(wallet, &payment)).await?;
    match session.plan(&Order::of(payment.clone())).await? {
        Course::Repeat(made) => Ok(PaymentPlan::repeat(wallet, payment, made.transfer.id)),
        Course::Follow(route) => {
            let plan = session.with_planner(|planner| PaymentPlan::new(planner, payment, route));
            plan.await.map_err(nothing_paid)
        }
    }
}
