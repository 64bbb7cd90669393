//! How much of the logs a wallet reads, what it asks for, and what a liar can do to that.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use paxpay_protocol::Bytes;
use paxpay_sdk::{Admission, Settings, Stage, Wallet};
use paxpay_testkit::{Behaviour, Devnet, Factory, Message, Tap};

use crate::support::*;

/// Each call's validator, and its position if it lists a log.
pub type Trace = Arc<Mutex<Vec<(usize, Option<u64>)>>>;

pub fn traced(net: &Devnet) -> (Settings, Trace) {
    let trace = Trace::default();
    let record = trace.clone();
    let tap = Tap::new(net.transport(), move |validator, message| {
        match message {
            Message::LogRequest(cursor) => record.lock().push((validator, Some(cursor.position))),
            Message::Reply => {}
            _ => record.lock().push((validator, None)),
        }
        std::future::ready(Ok(()))
    });
    (net.settings().transport(tap), trace)
}

/// The positions that were listed since the last call.
pub fn positions(trace: &Trace) -> Vec<u64> {
    trace
        .lock()
        .drain(..)
        .filter_map(|(_, position)| position)
        .collect()
}

pub async fn log_strangers(net: &Devnet, count: usize) {
    let transfers = Factory::newest(net.network().file()).many(count).unwrap();
    join_all(
        net.members()
            .iter()
            .map(|member| submit_all(&**member, &transfers)),
    )
    .await;
}

async fn unregistered(net: &Devnet) -> Wallet {
    Wallet::create(net.new_path(), net.network(), PASSPHRASE)
        .await
        .unwrap()
        .0
}

#[tokio::test]
async fn registering_and_paying_read_no_log_unless_the_known_coins_fall_short() {
    for net in [devnet().await, plain_devnet().await] {
        let (settings, trace) = traced(&net);
        let alice = reopened(&unregistered(&net).await, settings).await;
        let bob = stranger(net.network());
        if let Ok(regulator) = net.regulator() {
            let account = regulator
                .attest(&Admission::new(alice.address(), "alice"))
                .unwrap();
            alice.register(&account.attestation).await.unwrap();
        }
        assert!(positions(&trace).is_empty());
        net.issuer()
            .mint(alice.address(), amount("12"), "first")
            .await
            .unwrap();
        let order = || paxpay_sdk::Payment::to(bob, amount("3"));
        pay(&alice, order()).await;
        assert!(!positions(&trace).is_empty());
        pay(&alice, order()).await;
        assert!(positions(&trace).is_empty());
        // A liar cannot bring a scan about by saying that the coin is locked.
        let holder = Bytes([1; 32]);
        behave(
            &net,
            [0],
            Behaviour::Refuse(paxpay_protocol::Refusal::Locked { holder }),
        );
        pay(&alice, order()).await;
        assert!(positions(&trace).is_empty());
        pay(&alice, order().key("once")).await;
        assert_eq!(positions(&trace).is_empty(), net.network().is_regulated());
    }
}

#[tokio::test]
async fn a_new_wallet_starts_at_the_logs_ends_or_at_their_starts_if_nobody_answers() {
    let net = builder().without_catch_up().start().await.unwrap();
    log_strangers(&net, 70).await;
    let online = unregistered(&net).await;
    behave(&net, 0..4, Behaviour::Down);
    let offline = unregistered(&net).await;
    behave(&net, 0..4, Behaviour::Honest);
    for (wallet, start) in [(online, 64), (offline, 0)] {
        let (settings, trace) = traced(&net);
        let wallet = reopened(&wallet, settings).await;
        net.fund(&wallet, amount("5")).await.unwrap();
        assert_eq!(positions(&trace), [start; 4]);
        assert_eq!(synced(&wallet).await, "5.00");
    }
}

#[tokio::test]
async fn a_wallet_that_is_paid_and_one_that_is_not_send_the_same_requests() {
    let net = scripted_devnet().await;
    let (bob, carol) = (unregistered(&net).await, unregistered(&net).await);
    let alice = net.funded_wallet(amount("9")).await.unwrap();
    pay(&alice, to(&bob, "1")).await;
    alice.flush().await;
    let mut seen = Vec::new();
    for wallet in [bob, carol] {
        let (settings, trace) = traced(&net);
        let report = reopened(&wallet, settings).await.sync().await.unwrap();
        // Which validator is asked for the contents depends on which of them answers first.
        let calls = trace.lock().len();
        seen.push((report.received.len(), (calls, positions(&trace))));
    }
    assert_eq!((seen[0].0, seen[1].0, &seen[0].1), (1, 0, &seen[1].1));
}

#[tokio::test]
async fn an_idle_copy_learns_from_short_entries_what_another_has_registered_received_and_spent() {
    for net in [devnet().await, plain_devnet().await] {
        let alice = unregistered(&net).await;
        let (early, bob) = (copied(&net, &alice).await, net.wallet().await.unwrap());
        if let Ok(regulator) = net.regulator() {
            let account = regulator
                .attest(&Admission::new(alice.address(), "alice"))
                .unwrap();
            alice.register(&account.attestation).await.unwrap();
        }
        net.fund(&alice, amount("100")).await.unwrap();
        let late = copied(&net, &alice).await;
        pay(&alice, to(&bob, "30")).await;
        pay(&alice, to(&bob, "5")).await;
        for copy in [early, late] {
            assert_eq!(synced(&copy).await, "65.00");
            assert_eq!(copy.history().unwrap().len(), 3);
        }
    }
}

#[tokio::test]
async fn attack_19_a_wallet_sends_back_no_exact_position() {
    let net = builder().without_catch_up().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "1")).await;
    log_strangers(&net, 70).await;
    let (settings, trace) = traced(&net);
    let watched = reopened(&alice, settings).await;
    watched.sync().await.unwrap();
    watched.sync().await.unwrap();
    assert_eq!(positions(&trace), [0, 0, 0, 0, 64, 64, 64, 64]);
}

/// The first validator names its log anew for each reader. Only a call for whole entries has a field in which
/// that name could come back.
#[tokio::test]
async fn attack_19_a_wallet_sends_back_no_incarnation() {
    let net = builder().without_catch_up().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    let handed_out = AtomicU64::new(0);
    net.members()[0].behave(Behaviour::EditLog(Arc::new(move |_, page| {
        page.next.incarnation = 1 + handed_out.fetch_add(1, Relaxed);
    })));
    let sent_back = Arc::new(Mutex::new(Vec::new()));
    let noted = sent_back.clone();
    let tap = Tap::new(net.transport(), move |validator, message| {
        if let (0, Message::LogRequest(cursor)) = (validator, message) {
            noted.lock().push(cursor.incarnation);
        }
        async { Ok(()) }
    });
    let alice = reopened(&alice, net.settings().transport(tap)).await;
    for _ in 0..2 {
        assert!(alice.sync().await.unwrap().faults.is_empty());
        pay(&alice, to(&bob, "1")).await;
    }
    assert_eq!(*sent_back.lock(), [0, 0]);
}

#[tokio::test]
async fn attack_21_a_validator_that_alters_withholds_or_makes_up_contents_hides_nothing() {
    let net = builder().without_catch_up().start().await.unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    // The liar answers first, so it is the one that is asked for the contents.
    let head_start = Tap::new(net.transport(), |validator, message| {
        let is_late = validator > 0 && matches!(message, Message::LogRequest(_));
        async move {
            tokio::time::sleep(Duration::from_millis(if is_late { 100 } else { 0 })).await;
            Ok(())
        }
    });
    let bob = reopened(&bob, net.settings().transport(head_start)).await;
    let pages = Arc::new(AtomicU64::new(0));
    let counted = pages.clone();
    let hashes_of_nothing = Behaviour::EditLog(Arc::new(move |_, page| {
        counted.fetch_add(1, Relaxed);
        for entry in &mut page.entries {
            entry.submission.request.body.context = Bytes(rand::random());
        }
        page.more = true;
    }));
    for lie in [
        Behaviour::AlterContents,
        Behaviour::WithholdContents,
        hashes_of_nothing,
    ] {
        pay(&alice, to(&bob, "1").memo("rent")).await;
        alice.flush().await;
        behave(&net, [0], lie);
        let report = bob.sync().await.unwrap();
        behave(&net, [0], Behaviour::Honest);
        let memos: Vec<_> = report.received.iter().map(|found| &*found.memo).collect();
        let named: Vec<_> = report.faults.iter().map(|fault| fault.validator).collect();
        assert_eq!((memos, named), (vec!["rent"], vec![1]));
    }
    assert_eq!(
        pages.load(Relaxed),
        2,
        "one listing, and one call for its contents"
    );
    assert!(bob.balance().unwrap().pending.is_zero());
}

#[tokio::test]
async fn a_rescan_finds_what_the_cursors_have_passed_and_counts_nothing_twice() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(synced(&bob).await, "1.00");
    pay(&alice, to(&bob, "2")).await;
    alice.flush().await;
    behave(
        &net,
        0..4,
        Behaviour::EditLog(Arc::new(|_, page| page.entries.clear())),
    );
    bob.sync().await.unwrap();
    behave(&net, 0..4, Behaviour::Honest);
    assert_eq!(synced(&bob).await, "1.00");
    assert_eq!(bob.rescan().await.unwrap().received.len(), 1);
    assert!(alice.rescan().await.unwrap().received.is_empty());
    assert_eq!(
        [synced(&alice).await, synced(&bob).await],
        ["97.00", "3.00"]
    );
    assert_eq!(alice.history().unwrap().len(), 3);
}

#[tokio::test]
async fn a_long_scan_reports_its_progress_from_end_to_end_and_a_short_one_reports_none() {
    let net = builder()
        .without_catch_up()
        .blueprint(|blueprint| blueprint.validators = 1);
    let net = net.start().await.unwrap();
    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = reports.clone();
    let settings = net.settings().on_progress(move |progress| {
        heard
            .lock()
            .extend((progress.stage == Stage::Scan).then_some(progress.fraction));
    });
    let wallet = reopened(&unregistered(&net).await, settings).await;
    log_strangers(&net, 520).await;
    wallet.sync().await.unwrap();
    let fractions = std::mem::take(&mut *reports.lock());
    assert!(fractions.len() > 3 && fractions.is_sorted());
    assert_eq!((fractions[0], fractions.last()), (0.0, Some(&1.0)));
    wallet.sync().await.unwrap();
    assert!(reports.lock().is_empty());
}
