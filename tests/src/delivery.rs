//! Payments through validators that are down, slow or lying.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::LogEntry;
use paxpay_rpc::{CallError, Link, fetch_certificates};
use paxpay_sdk::{ErrorKind, Regulator, Status, Wallet};
use paxpay_testkit::{Behaviour, Factory, Message, Tap};

use crate::running::{Live, blueprint, simulating};
use crate::support::*;

#[tokio::test]
async fn w3_a_payment_that_one_validator_took_is_finished_unchanged_before_any_other() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, 1..4, Behaviour::IgnoreSubmissions);
    let sent = alice.pay(to(&bob, "30")).await.unwrap();
    let balance = alice.balance().unwrap();
    assert_eq!(
        (
            sent.status,
            [balance.available, balance.pending, balance.outgoing]
        ),
        (Status::Pending, ["0", "70", "30"].map(amount))
    );
    assert_eq!(
        (synced(&bob).await, bob.balance().unwrap().pending),
        ("0.00".into(), amount("30"))
    );
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::EarlierTransfer);

    behave(&net, 1..4, Behaviour::Honest);
    let next = pay(&alice, to(&bob, "1")).await;
    assert_eq!(alice.status(sent.id).unwrap().status, Status::Confirmed);
    let mut logs = Vec::new();
    for member in &net.members()[..2] {
        let log = whole_log(&**member)
            .await
            .into_iter()
            .map(|entry| entry.submission);
        logs.push(
            log.filter(|submission| id_of(submission, net.network().file()) == sent.id)
                .map(|submission| submission.request)
                .next(),
        );
    }
    assert!(logs[0].is_some() && logs[0] == logs[1] && next.id != sent.id);
    assert_eq!(synced(&bob).await, "31.00");
}

#[tokio::test]
async fn a_payment_arrives_although_its_sender_vanishes_after_one_validator() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, 1..4, Behaviour::IgnoreSubmissions);
    assert_eq!(
        alice.pay(to(&bob, "30")).await.unwrap().status,
        Status::Pending
    );
    drop(alice);
    net.start_catch_up();
    eventually(async || synced(&bob).await == "30.00").await;
}

#[tokio::test]
async fn a_validator_that_missed_a_payment_and_holds_a_later_policy_assembles_its_certificate() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let request = Factory::newest(net.network().file())
        .many(1)
        .unwrap()
        .remove(0);
    for member in &net.members()[..3] {
        member.submit(request.clone()).await.unwrap();
    }
    net.regulator()
        .unwrap()
        .add_sanctions(&[alice.address(), bob.address()])
        .await
        .unwrap();
    net.start_catch_up();
    let (late, id) = (&*net.members()[3], id_of(&request, net.network().file()));
    let is_signed = |entry: &LogEntry| entry.submission.request == request.request;
    eventually(async || whole_log(late).await.iter().any(is_signed)).await;
    assert_eq!(fetch_certificates(late, &[id]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_payment_that_a_signer_hides_arrives_once_its_sender_posts_the_certificate_again() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, [0], Behaviour::IgnoreSubmissions);
    behave(&net, [3], Behaviour::SignAnything);
    let without_certificates = Tap::new(net.transport(), |_, message| {
        std::future::ready(match message {
            Message::Submission(submission) if submission.certificate.is_some() => {
                Err(CallError::Unavailable("lost".into()))
            }
            _ => Ok(()),
        })
    });
    let cut_off = reopened(
        &alice,
        net.settings()
            .timeout(SHORT_TIMEOUT)
            .transport(without_certificates),
    )
    .await;
    pay(&cut_off, to(&bob, "30")).await;
    cut_off.flush().await;
    behave(&net, [0], Behaviour::Honest);
    assert_eq!(
        (synced(&bob).await, bob.balance().unwrap().pending),
        ("0.00".into(), amount("30"))
    );

    alice.sync().await.unwrap();
    alice.flush().await;
    eventually(async || synced(&bob).await == "30.00").await;
}

#[tokio::test]
async fn w13_and_attack_15_one_bad_validator_is_named_and_never_waited_for() {
    // A wallet that waited for the fourth validator would take an hour.
    let net = builder()
        .settings(|settings| settings.timeout(Duration::from_secs(3600)))
        .start()
        .await
        .unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    for behaviour in [
        Behaviour::Down,
        Behaviour::Hang,
        Behaviour::LoseAnswers,
        Behaviour::GarbageShares,
        Behaviour::TaggingKey,
    ] {
        behave(&net, [0], behaviour);
        let sent = pay(&alice, to(&bob, "1")).await;
        assert_eq!(
            sent.faults
                .iter()
                .map(|fault| fault.validator)
                .collect::<Vec<_>>(),
            [1]
        );
        alice.flush().await;
        pay(&bob, to(&alice, "1")).await;
        bob.flush().await;
    }
    assert_eq!(synced(&alice).await, "100.00");
}

#[tokio::test]
async fn w13_with_two_of_four_down_a_payment_is_pending_and_then_finishes() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, 0..2, Behaviour::Down);
    let sent = alice.pay(to(&bob, "1")).await.unwrap();
    assert_eq!(sent.status, Status::Pending);
    behave(&net, [0], Behaviour::Honest);
    let resumed = alice.sync().await.unwrap().resumed.remove(0);
    assert_eq!((resumed.id, resumed.status), (sent.id, Status::Confirmed));
}

#[tokio::test]
async fn w11_a_log_of_over_four_mebibytes_is_read_in_pages_from_where_the_connection_dropped() {
    let live = Live::start(true, 1).await;
    let (bob, validator) = (live.wallet("bob").await, live.client(0));
    let filler = Factory::newest(live.network.file()).many(1700).unwrap();
    submit_all(&*validator, &filler).await;
    live.mint(&bob, "5").await;
    assert!(paxpay_protocol::encode(&whole_log(&*validator).await).len() > 4 << 20);

    let asked = Arc::new(parking_lot::Mutex::new(Vec::new()));
    let through = async |last_position: u64| -> Wallet {
        let asked = asked.clone();
        let tap = Tap::new(live.transport(), move |_, message| {
            std::future::ready(match message {
                Message::LogRequest(cursor) if cursor.position > last_position => {
                    Err(CallError::Unavailable("connection reset".into()))
                }
                Message::LogRequest(cursor) => {
                    asked.lock().push(cursor.position);
                    Ok(())
                }
                _ => Ok(()),
            })
        });
        reopened(&bob, simulating().timeout(SHORT_TIMEOUT).transport(tap)).await
    };
    failure(through(600).await.sync().await, ErrorKind::Unavailable);
    assert_eq!(synced(&through(u64::MAX).await).await, "5.00");
    assert_eq!(*asked.lock(), [0, 256, 512, 768, 1024, 1280, 1536]);
}

#[tokio::test]
async fn w11_a_list_of_over_four_mebibytes_travels_in_pages() {
    let live = Live::with(&blueprint(true, 1), &["standard"]).await;
    let network = paxpay_sdk::Network::open_with(
        live.shell.path("net/network.toml"),
        simulating().timeout(Duration::from_secs(300)),
    )
    .await
    .unwrap();
    let regulator = Regulator::open(&network, live.shell.path("net/regulator.key"))
        .await
        .unwrap();
    regulator
        .add_sanctions(&strangers(&network, 80_000))
        .await
        .unwrap();
    let policy = paxpay_rpc::fetch_policy(
        &*live.client(0),
        network.file(),
        network.settings().scheduler(),
    )
    .await
    .unwrap();
    let list = policy.list.into_entries();
    assert!(list.len() == 80_000 && paxpay_protocol::encode(&list).len() > 4 << 20);
}

#[tokio::test]
async fn a_liars_empty_log_cannot_hide_a_payment_behind_a_slow_honest_one() {
    let net = plain_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "30")).await;
    behave(
        &net,
        [0],
        Behaviour::EditLog(Arc::new(|_, page| page.entries.clear())),
    );
    let slow = Tap::new(net.transport(), |validator, message| {
        let delay = if validator == 3 && matches!(message, Message::LogRequest(_)) {
            700
        } else {
            0
        };
        async move {
            tokio::time::sleep(Duration::from_millis(delay)).await;
            Ok(())
        }
    });
    let bob = reopened(&bob, net.settings().transport(slow)).await;
    eventually(async || synced(&bob).await == "30.00").await;
}
