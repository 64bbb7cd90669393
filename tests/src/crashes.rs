//! A wallet that dies, or whose disk is full, at each step of a payment.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use paxpay_sdk::{ErrorKind, Payment, Result, Settings, Transport, Wallet};
use paxpay_testkit::{Devnet, Message, Tap};

use crate::running::{Live, simulating};
use crate::support::*;

/// Makes a call on another opening of the wallet, which is dropped at the `fatal`th of the messages
/// that `counts`. Says whether it survived.
pub async fn until_message<F: Future<Output = Result<()>>>(
    wallet: &Wallet,
    settings: Settings,
    transport: Arc<dyn Transport>,
    fatal: usize,
    counts: fn(Message) -> bool,
    call: impl FnOnce(Wallet) -> F,
) -> bool {
    let (seen, death) = (AtomicUsize::new(0), Arc::new(tokio::sync::Notify::new()));
    let signal = death.clone();
    let tap = Tap::new(transport, move |_, message| {
        let step = usize::from(counts(message));
        let dead = seen.fetch_add(step, Ordering::Relaxed) + step > fatal;
        let signal = signal.clone();
        async move {
            if dead {
                signal.notify_one();
                std::future::pending::<()>().await;
            }
            Ok(())
        }
    });
    let doomed = reopened(wallet, settings.transport(tap)).await;
    tokio::select! {
        outcome = call(doomed) => outcome.is_ok(),
        () = death.notified() => false,
    }
}

async fn pay_until(
    net: &Devnet,
    wallet: &Wallet,
    payment: Payment,
    fatal: usize,
    counts: fn(Message) -> bool,
) -> bool {
    let pay = |wallet: Wallet| async move { wallet.pay(payment).await.map(drop) };
    until_message(wallet, net.settings(), net.transport(), fatal, counts, pay).await
}

/// Makes a wallet's writes fail.
pub struct Disk(rusqlite::Connection);

impl Disk {
    pub fn of(wallet: &Wallet) -> Self {
        let database = rusqlite::Connection::open(wallet.folder().join("wallet.db")).unwrap();
        let mut setup = "CREATE TABLE IF NOT EXISTS room AS SELECT 1e9 AS writes;".to_owned();
        for write in ["INSERT", "UPDATE", "DELETE"] {
            setup += &format!(
                "CREATE TRIGGER IF NOT EXISTS on_{write} AFTER {write} ON records BEGIN \
                 SELECT raise(ABORT, 'the disk is full') FROM room WHERE writes = 0; \
                 UPDATE room SET writes = writes - 1; END;"
            );
        }
        database.execute_batch(&setup).unwrap();
        Self(database)
    }

    pub fn fill_after(&self, writes: usize) {
        self.0
            .execute("UPDATE room SET writes = ?", [writes as u32])
            .unwrap();
    }

    pub fn free(&self) {
        self.fill_after(1_000_000_000);
    }
}

async fn assert_paid_once_each(alice: &Wallet, bob: &Wallet, payments: usize) {
    assert_eq!(
        (synced(alice).await, synced(bob).await),
        (format!("{}.00", 100 - payments), format!("{payments}.00"))
    );
    assert!(alice.balance().unwrap().pending.is_zero());
}

#[tokio::test]
async fn w4_dying_at_every_message_pays_once_or_not_at_all() {
    let net = builder().without_catch_up().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    for fatal in 0.. {
        let payment = to(&bob, "1").key(fatal.to_string());
        let survived = pay_until(&net, &alice, payment.clone(), fatal, |_| true).await;
        pay(&alice, payment).await;
        assert_paid_once_each(&alice, &bob, fatal + 1).await;
        if survived {
            return assert!(fatal >= 20, "a payment has more messages than that");
        }
    }
}

#[tokio::test]
async fn w4_a_disk_that_is_full_at_every_write_pays_once_or_not_at_all() {
    let net = builder().without_catch_up().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    let disk = Disk::of(&alice);
    let mut warnings = 0;
    for writes in 0.. {
        let payment = to(&bob, "1").key(writes.to_string());
        disk.fill_after(writes);
        let outcome = alice.pay(payment.clone()).await;
        disk.free();
        let reopened = reopened(&alice, net.settings()).await;
        let survived = outcome.is_ok();
        if !survived && failure(outcome, ErrorKind::Storage).contains("may have gone through") {
            warnings += 1;
        } else if !survived {
            assert_paid_once_each(&reopened, &bob, writes).await;
        }
        pay(&reopened, payment).await;
        assert_paid_once_each(&reopened, &bob, writes + 1).await;
        if survived {
            return assert!(warnings >= 5 && writes > warnings);
        }
    }
}

#[tokio::test]
async fn w4_real_proofs_a_process_killed_while_it_sends_is_finished_by_the_next() {
    let mut live = Live::start(false, 4).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "100").await;
    alice.sync().await.unwrap();
    // The write that marks the coin spent never ends, so the kill falls between sending and
    // recording.
    let database = rusqlite::Connection::open(alice.folder().join("wallet.db")).unwrap();
    let stall = "WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) \
                 SELECT count(*) FROM forever";
    database
        .execute_batch(&format!(
            "CREATE TRIGGER stall AFTER UPDATE ON records WHEN new.kind = 'coin' AND new.state = \
             1 BEGIN SELECT ({stall}); END"
        ))
        .unwrap();
    let mut process = live
        .shell
        .paxpay(&format!(
            "wallet --dir alice pay {} 1 --key once",
            bob.address()
        ))
        .spawn()
        .unwrap();
    eventually(async || synced(&bob).await == "1.00").await;
    process.kill().await.unwrap();
    database.execute_batch("DROP TRIGGER stall").unwrap();

    live.cluster.kill(0).await.unwrap();
    assert_eq!(alice.balance().unwrap().outgoing, amount("1"));
    let alice = reopened(&alice, simulating()).await;
    pay(&alice, to(&bob, "1").key("once")).await;
    assert_paid_once_each(&alice, &bob, 1).await;
}

#[tokio::test]
async fn w10_one_payment_merges_many_coins_resumes_and_uses_up_no_limit() {
    let net = devnet().await;
    let (alice, bob) = (net.wallet().await.unwrap(), net.wallet().await.unwrap());
    for _ in 0..16 {
        net.fund(&alice, amount("1")).await.unwrap();
    }
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("11")), Some(amount("11")))
        .await
        .unwrap();
    let payment = to(&bob, "11").key("all");
    assert!(
        !pay_until(&net, &alice, payment.clone(), 5, |message| matches!(
            message,
            Message::Submission(_)
        ))
        .await
    );
    assert!(alice.balance().unwrap().coins < 16);
    pay(&alice, payment).await;
    assert!(alice.consolidate().await.unwrap() > 0);
    let balance = alice.balance().unwrap();
    assert_eq!(
        (
            balance.coins,
            balance.available,
            alice.allowance().unwrap().sent
        ),
        (1, amount("5"), amount("11"))
    );
    assert_eq!(synced(&bob).await, "11.00");
}
