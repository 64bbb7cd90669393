//! Paying in two steps: a plan that can be shown, and then its execution.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use paxpay_protocol::Version;
use paxpay_rpc::Scheduler;
use paxpay_sdk::extension::{ProofBytes, Witness, async_trait};
use paxpay_sdk::{
    Admission, ErrorKind, Issuer, Network, Payment, PaymentPlan, Prover, Regulator, Result,
    Settings, Status, Wallet,
};
use paxpay_testkit::{Devnet, Simulator, dev_keys};
use tokio::sync::Semaphore;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::running::Live;
use crate::support::*;

async fn log_length(net: &Devnet) -> usize {
    whole_log(&*net.members()[0]).await.len()
}

#[tokio::test]
async fn a_plan_shows_coins_proofs_and_limits_and_its_execution_does_just_that() {
    let net = devnet().await;
    let alice = holder_of(&net, &["1", "5", "6", "7"]).await;
    let bob = net.wallet().await.unwrap();
    let limits = net
        .regulator()
        .unwrap()
        .set_limits(0, Some(amount("20")), Some(amount("50")));
    limits.await.unwrap();
    let entries = log_length(&net).await;

    let plan = alice.plan(to(&bob, "17").memo("rent")).await.unwrap();
    assert_eq!(
        (plan.to(), plan.amount(), plan.memo()),
        (Some(bob.address()), amount("17"), "rent")
    );
    assert_eq!(plan.coins(), ["7", "6", "5"].map(amount));
    assert_eq!(
        (plan.change(), plan.proofs(), plan.earlier()),
        (amount("1"), 2, None)
    );
    assert_eq!(
        (plan.per_transfer(), plan.remaining()),
        (Some(amount("20")), Some(amount("33")))
    );
    assert_eq!(format!("{plan:?}"), "PaymentPlan { proofs: 2, .. }");
    assert_eq!(
        (synced(&alice).await, log_length(&net).await),
        ("19.00".into(), entries)
    );

    // A coin that arrives meanwhile would suit the payment better, but it is not in the plan.
    net.fund(&alice, amount("17")).await.unwrap();
    assert_eq!(alice.execute(plan).await.unwrap().status, Status::Confirmed);
    assert_eq!(
        (synced(&bob).await, synced(&alice).await),
        ("17.00".into(), "19.00".into())
    );
    assert_eq!(alice.balance().unwrap().coins, 3);
    assert_eq!(alice.allowance().unwrap().remaining, amount("33"));
}

#[tokio::test]
async fn a_plan_is_refused_as_a_payment_is_and_is_checked_again_when_it_is_executed() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    failure(
        alice.plan(to(&bob, "101")).await,
        ErrorKind::InsufficientFunds,
    );
    let plan = async || alice.plan(to(&bob, "10")).await.unwrap();

    let (first, second) = (plan().await, plan().await);
    failure(bob.execute(plan().await).await, ErrorKind::InvalidInput);
    assert_eq!(
        alice.execute(first).await.unwrap().status,
        Status::Confirmed
    );
    assert!(
        failure(alice.execute(second).await, ErrorKind::StalePlan).ends_with("Nothing was paid")
    );

    let overtaken = plan().await;
    net.regulator()
        .unwrap()
        .add_sanctions(&[bob.address()])
        .await
        .unwrap();
    failure(alice.execute(overtaken).await, ErrorKind::Sanctioned);
    assert_eq!(
        (synced(&alice).await, synced(&bob).await),
        ("90.00".into(), "10.00".into())
    );
}

#[tokio::test]
async fn plans_with_one_key_pay_once_and_a_plain_network_shows_no_limits() {
    let net = plain_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let plan = async || alice.plan(to(&bob, "10").key("order")).await.unwrap();
    let (first, second) = (plan().await, plan().await);
    assert_eq!((first.per_transfer(), first.remaining()), (None, None));
    let id = alice.execute(first).await.unwrap().id;

    let repeat = plan().await;
    assert_eq!(
        (repeat.earlier(), repeat.proofs(), repeat.coins()),
        (Some(id), 0, &[][..])
    );
    for plan in [second, repeat] {
        assert_eq!(alice.execute(plan).await.unwrap().id, id);
    }
    failure(
        alice.plan(to(&bob, "11").key("order")).await,
        ErrorKind::KeyConflict,
    );

    let redemption = alice
        .plan_redemption(paxpay_sdk::RedemptionOrder::new(amount("5"), "DE02"))
        .await
        .unwrap();
    assert_eq!((redemption.to(), redemption.change()), (None, amount("85")));
    alice.execute(redemption).await.unwrap();
    assert_eq!(net.issuer().supply().await.unwrap().redeemed, amount("5"));
}

#[tokio::test]
async fn a_dry_run_of_one_payment_shows_its_plan_and_pays_nothing() {
    let live = Live::start(false, 1).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "100").await;
    let plan = live
        .shell
        .run(&format!(
            "wallet --dir alice pay {} 12.50 --dry-run",
            bob.address()
        ))
        .await;
    assert_eq!(
        (&plan["amount"], &plan["change"], &plan["proofs"]),
        (&"12.50".into(), &"87.50".into(), &1.into())
    );
    assert_eq!(
        (synced(&alice).await, synced(&bob).await),
        ("100.00".into(), "0.00".into())
    );
}

#[tokio::test]
async fn a_settlement_that_is_dropped_while_it_is_written_is_taken_back() {
    let net = plain_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let id = alice.redeem_to(amount("5"), "DE02", None).await.unwrap().id;
    net.issuer().redemptions().await.unwrap();
    let register = rusqlite::Connection::open(net.folder().join("issuer.key.db")).unwrap();
    let log = "CREATE TABLE writes (kind TEXT);
               CREATE TRIGGER log AFTER UPDATE ON records BEGIN INSERT INTO writes VALUES \
               (new.kind); END";
    register.execute_batch(log).unwrap();
    let writes = || -> u32 {
        let count = "SELECT count(*) FROM writes WHERE kind = 'attempt'";
        register.query_row(count, [], |row| row.get(0)).unwrap()
    };

    // Under this scheduler a call always pauses after a write, and before it learns how that went. It is
    // polled by hand, and never again once the register says that the settlement has been reported.
    let stepwise = Scheduler {
        run: |work| {
            work();
            Box::pin(tokio::task::yield_now())
        },
        ..Scheduler::THREADS
    };
    let settings = net.settings().with_scheduler(stepwise);
    let network = Network::from_text(net.network().file().text(), settings)
        .await
        .unwrap();
    let issuer = Issuer::open(&network, net.folder().join("issuer.key"))
        .await
        .unwrap();
    let mut settling = Box::pin(issuer.settle_one(id));
    while writes() == 0 {
        assert!(futures::poll!(&mut settling).is_pending());
        tokio::task::yield_now().await;
    }
    drop(settling);
    eventually(async || writes() == 2).await;
    assert!(!net.issuer().redemptions().await.unwrap()[0].settled);
    assert!(net.issuer().settle_one(id).await.unwrap().settled);
}

/// Counts the vault's transactions on the thread that it is installed for.
struct Transactions(Arc<AtomicUsize>);

impl<S: tracing::Subscriber> Layer<S> for Transactions {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        if event.metadata().target() == "paxpay::vault" {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// This test's runtime has one async thread, which is the test's own.
#[tokio::test]
async fn no_async_call_touches_a_vault_on_the_async_thread() {
    let net = devnet().await;
    let ((alice, bob), carol) = (alice_and_bob(&net).await, stranger(net.network()));
    net.regulator()
        .unwrap()
        .attest(&Admission::new(carol, "carol"))
        .unwrap();
    let count = Arc::new(AtomicUsize::new(0));
    let counter = || tracing_subscriber::registry().with(Transactions(count.clone()));
    // With a single subscriber, tracing would let another thread decide that nobody listens.
    let _second = tracing::Dispatch::new(counter());
    let _counting = tracing::subscriber::set_default(counter());

    let alice = reopened(&alice, net.settings()).await;
    let sent = pay(&alice, to(&bob, "1").key("one").reply_address(true)).await;
    alice
        .execute(alice.plan(to(&bob, "2")).await.unwrap())
        .await
        .unwrap();
    alice
        .pay_many(&[to(&bob, "3"), to(&bob, "4")], None)
        .await
        .unwrap();
    let redeemed = alice.redeem_to(amount("5"), "DE02", None).await.unwrap();
    bob.receive(&sent.token.unwrap()).await.unwrap();
    bob.refund_once(sent.id, None).await.unwrap();
    bob.consolidate().await.unwrap();
    bob.events(0).next().await.unwrap().unwrap();
    bob.change_passphrase("another").await.unwrap();
    restored(&net, &alice).await.unwrap().flush().await;

    let issuer = Issuer::open(net.network(), net.folder().join("issuer.key"))
        .await
        .unwrap();
    issuer
        .mint(bob.address(), amount("1"), "one")
        .await
        .unwrap();
    issuer.mint_many(&[to(&bob, "2")], None).await.unwrap();
    issuer.settle_one(redeemed.id).await.unwrap();
    let regulator = Regulator::open(net.network(), net.folder().join("regulator.key"))
        .await
        .unwrap();
    regulator.add_sanctions(&[carol]).await.unwrap();
    regulator.retire("carol").await.unwrap();
    regulator
        .reopen(&Admission::new(carol, "carol").forget(true))
        .await
        .unwrap();
    regulator.policy().await.unwrap();
    regulator.policy_diff(None, None).await.unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 0);

    alice.balance().unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 1);
}

async fn with_the_real_prover(net: &Devnet, wallet: &Wallet) -> Wallet {
    let settings = Settings::default()
        .transport(net.transport())
        .key_folder(dev_keys::folder());
    reopened(wallet, settings).await
}

#[tokio::test]
async fn a_regulated_payment_is_prepared_under_each_relation_real_proofs() {
    for relation in [Version::FIRST, Version::NEWEST] {
        let net = devnet_under(relation).await;
        let (alice, bob) = alice_and_bob(&net).await;
        let alice = with_the_real_prover(&net, &alice).await;
        alice.prepare(amount("1")).await.unwrap();
        pay(&alice, to(&bob, "2")).await;
        assert_eq!(synced(&bob).await, "2.00");
    }
}

#[tokio::test]
async fn preparing_sends_and_reserves_nothing_and_a_lost_bet_still_pays_real_proofs() {
    let net = plain_devnet().await;
    let alice = holder_of(&net, &["5", "50"]).await;
    let bob = net.wallet().await.unwrap();
    let alice = with_the_real_prover(&net, &alice).await;
    failure(
        alice.prepare(amount("56")).await,
        ErrorKind::InsufficientFunds,
    );
    alice.prepare(amount("1")).await.unwrap();
    assert_eq!(alice.balance().unwrap().available, amount("55"));
    assert_only_mints_are_logged(&net).await;

    // The first payment spends the coin that was bet on. The second finds it spent.
    pay(&alice, to(&bob, "2")).await;
    pay(&alice, to(&bob, "40")).await;
    assert_eq!(
        [synced(&alice).await, synced(&bob).await],
        ["13.00", "42.00"]
    );
}

/// Counts the proofs that have begun, and those that still run. None ends before it is let through.
struct GatedProver {
    gate: Semaphore,
    begun: AtomicUsize,
    running: Arc<()>,
}

#[async_trait]
impl Prover for GatedProver {
    async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes> {
        let _running = self.running.clone();
        self.begun.fetch_add(1, Ordering::Relaxed);
        drop(self.gate.acquire().await);
        Simulator.prove(network, witness).await
    }
}

impl GatedProver {
    async fn serving(net: &Devnet, wallet: &Wallet, is_open: bool) -> (Wallet, Arc<Self>) {
        let prover = Arc::new(Self {
            gate: Semaphore::new(is_open.into()),
            begun: AtomicUsize::new(0),
            running: Arc::default(),
        });
        (
            reopened(wallet, net.settings().prover(prover.clone())).await,
            prover,
        )
    }

    fn begun(&self) -> usize {
        self.begun.load(Ordering::Relaxed)
    }

    /// A plan whose proof has begun.
    async fn plan(&self, wallet: &Wallet, payment: Payment) -> PaymentPlan {
        let (mut plan, before) = (wallet.plan(payment).await.unwrap(), self.begun());
        wallet.start_proof(&mut plan).await.unwrap();
        eventually(async || self.begun() == before + 1).await;
        plan
    }
}

#[tokio::test]
async fn a_proof_that_a_plan_has_started_is_the_one_that_is_sent() {
    let net = devnet().await;
    let (alice, bob) = (
        holder_of(&net, &["1"; 6]).await,
        net.wallet().await.unwrap(),
    );
    let (alice, prover) = GatedProver::serving(&net, &alice, true).await;
    let mut proofs = Vec::new();
    for paid in ["5", "0.50"] {
        let plan = prover.plan(&alice, to(&bob, paid)).await;
        proofs.push(plan.proofs());
        assert_eq!(alice.execute(plan).await.unwrap().status, Status::Confirmed);
        assert_eq!(prover.begun(), proofs.iter().sum::<usize>());
    }
    assert!(proofs[0] > 1 && proofs[1] == 1);
    assert_eq!([synced(&alice).await, synced(&bob).await], ["0.50", "5.50"]);
}

#[tokio::test]
async fn a_plan_that_is_dropped_stops_its_proof_and_has_sent_and_stored_nothing() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let (alice, prover) = GatedProver::serving(&net, &alice, false).await;
    let file = || std::fs::read(alice.folder().join("wallet.db")).unwrap();
    alice.plan(to(&bob, "1")).await.unwrap();
    let (stored, logged) = (file(), log_length(&net).await);

    let plan = prover.plan(&alice, to(&bob, "1")).await;
    assert_eq!(Arc::strong_count(&prover.running), 2);
    drop(plan);
    eventually(async || Arc::strong_count(&prover.running) == 1).await;
    assert!(file() == stored);
    assert_eq!(log_length(&net).await, logged);
    prover.gate.add_permits(1);
    pay(&alice, to(&bob, "2")).await;
    assert_eq!(synced(&bob).await, "2.00");
}

#[tokio::test]
async fn an_early_proof_is_made_again_or_refused_if_the_policy_has_changed() {
    let net = devnet().await;
    let (alice, bob) = (
        holder_of(&net, &["10", "500"]).await,
        net.wallet().await.unwrap(),
    );
    let (alice, prover) = GatedProver::serving(&net, &alice, true).await;
    let regulator = net.regulator().unwrap();

    let plan = prover.plan(&alice, to(&bob, "400")).await;
    regulator
        .set_limits(0, Some(amount("450")), None)
        .await
        .unwrap();
    assert_eq!(alice.execute(plan).await.unwrap().status, Status::Confirmed);
    assert_eq!(prover.begun(), 2);

    let plan = prover.plan(&alice, to(&bob, "3")).await;
    regulator.add_sanctions(&[bob.address()]).await.unwrap();
    failure(alice.execute(plan).await, ErrorKind::Sanctioned);
    assert_eq!(synced(&bob).await, "400.00");
}

#[tokio::test]
async fn real_proofs_use_tables_once_a_wallet_with_a_budget_has_paid() {
    let net = Devnet::builder().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    let file = alice.network().file();
    let keys = file.current_keys(Version::NEWEST, "standard").unwrap();
    let key = alice.network().prover().key(keys).await.unwrap();
    pay(&alice, to(&bob, "1")).await;
    assert!(!key.has_tables());

    let alice = reopened(&alice, net.settings().table_memory_mb(200)).await;
    pay(&alice, to(&bob, "2")).await;
    eventually(async || key.has_tables()).await;
    pay(&alice, to(&bob, "3")).await;
    assert_eq!(synced(&bob).await, "6.00");
    drop(alice);
    eventually(async || !key.has_tables()).await;
}
