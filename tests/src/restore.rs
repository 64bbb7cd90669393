//! Lost, copied and restored wallets, and the logs that they rely on.

use std::sync::Arc;

use paxpay_protocol::{Action, Cursor, LogEntry, LogPage, Purpose, Version};
use paxpay_sdk::{ErrorKind, Status, Wallet};
use paxpay_testkit::Behaviour;

use crate::support::*;

fn books(wallet: &Wallet) -> Vec<String> {
    let line = |entry: paxpay_sdk::HistoryEntry| {
        format!(
            "{} {} {} {} {}",
            entry.id, entry.direction, entry.amount, entry.memo, entry.status
        )
    };
    let mut lines: Vec<_> = wallet.history().unwrap().into_iter().map(line).collect();
    lines.sort();
    lines.push(format!(
        "{} {}",
        wallet.balance().unwrap().available,
        wallet.allowance().unwrap().sent
    ));
    lines
}

#[tokio::test]
async fn w5_the_phrase_restores_coins_account_history_and_keys() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let rent = || to(&bob, "30").memo("rent").key("march");
    let first = pay(&alice, rent()).await;
    pay(&bob, to(&alice, "4").memo("change")).await;
    alice.redeem_to(amount("6"), "IBAN 1", None).await.unwrap();
    alice.sync().await.unwrap();
    let before = books(&alice);
    assert_eq!(before.len(), 5);
    std::fs::remove_dir_all(alice.folder()).unwrap();

    let alice = restored(&net, &alice).await.unwrap();
    assert_eq!(books(&alice), before);
    assert_eq!(pay(&alice, rent()).await.id, first.id);
    pay(&alice, to(&bob, "68")).await;
    assert_eq!(synced(&bob).await, "94.00");
}

#[tokio::test]
async fn a_restore_finishes_the_transfer_that_was_under_way_but_asks_after_a_policy_change() {
    for policy_changes in [false, true] {
        let net = scripted_devnet().await;
        let (alice, bob) = alice_and_bob(&net).await;
        behave(&net, 1..4, Behaviour::IgnoreSubmissions);
        let id = alice.pay(to(&bob, "30")).await.unwrap().id;
        behave(&net, 1..4, Behaviour::Honest);
        if policy_changes {
            net.regulator()
                .unwrap()
                .set_limits(0, Some(amount("50")), None)
                .await
                .unwrap();
        }
        let alice = restored(&net, &alice).await.unwrap();
        if policy_changes {
            assert_eq!(alice.status(id).unwrap().status, Status::Held);
            alice.resume(id, None).await.unwrap();
        }
        assert_eq!(
            (alice.status(id).unwrap().status, synced(&bob).await),
            (Status::Confirmed, "30.00".into())
        );
    }
}

#[tokio::test]
async fn a_transfer_whose_proof_is_withheld_counts_only_if_an_honest_validator_has_signed_it() {
    for signers in [1, 2] {
        let net = scripted_devnet().await;
        let (alice, bob) = alice_and_bob(&net).await;
        behave(&net, signers..4, Behaviour::IgnoreSubmissions);
        let id = alice.pay(to(&bob, "30")).await.unwrap().id;
        behave(&net, signers..4, Behaviour::Honest);
        behave(&net, 0..signers, Behaviour::FindNothing);
        let alice = restored(&net, &alice).await.unwrap();
        assert_eq!(synced(&bob).await, "0.00");
        if signers == 1 {
            // With the viewing key, that one validator could have made it up.
            failure(alice.resume(id, None).await, ErrorKind::NotFound);
            assert_eq!(alice.history().unwrap().len(), 1);
            assert_eq!(synced(&alice).await, "100.00");
            continue;
        }
        let report = alice.status(id).unwrap();
        assert_eq!(report.status, Status::Held);
        assert!(
            report
                .reason
                .unwrap()
                .contains("no validator gives its proof")
        );
        assert_eq!(
            alice.resume(id, None).await.unwrap().status,
            Status::Confirmed
        );
        assert_eq!(
            [synced(&alice).await, synced(&bob).await],
            ["70.00", "30.00"]
        );
    }
}

under_first_and_newest_relation!(
    w6_and_attack_16_a_log_that_is_empty_cut_repeated_reordered_or_endless_costs_no_money
);
async fn w6_and_attack_16_a_log_that_is_empty_cut_repeated_reordered_or_endless_costs_no_money(
    relation: Version,
) {
    let net = builder_under(relation)
        .settings(|settings| settings.timeout(2 * SHORT_TIMEOUT))
        .start()
        .await
        .unwrap();
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "30")).await;
    pay(&bob, to(&alice, "4")).await;
    alice.sync().await.unwrap();
    let edits: [fn(Cursor, &mut LogPage); 5] = [
        |_, page| page.entries.clear(),
        |_, page| page.entries.truncate(3),
        |_, page| page.entries.extend(page.entries.clone()),
        |_, page| page.entries.reverse(),
        |_, page| (page.next, page.more) = (Cursor::default(), true),
    ];
    for edit in edits {
        behave(&net, [0], Behaviour::EditLog(Arc::new(edit)));
        assert_eq!(books(&restored(&net, &alice).await.unwrap()), books(&alice));
    }
    behave(&net, 0..2, Behaviour::Down);
    failure(restored(&net, &alice).await, ErrorKind::Unavailable);
}

#[tokio::test]
async fn attack_16_a_forged_transfer_under_way_is_not_resumed() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let carol = net.funded_wallet(amount("9")).await.unwrap();
    pay(&alice, to(&bob, "30")).await;
    let genuine = whole_log(&*net.members()[0]).await.pop().unwrap();
    pay(&carol, to(&bob, "9")).await;
    let other = whole_log(&*net.members()[0]).await.pop().unwrap();

    // Her own note to herself, under new ids, with the liar's valid receipts.
    let (mut new_context, mut transplanted) = (genuine.clone(), other);
    new_context.submission.request.body.context.0[0] ^= 1;
    let (Action::Transfer(hers), Action::Transfer(others)) = (
        genuine.submission.request.body.action,
        &mut transplanted.submission.request.body.action,
    ) else {
        unreachable!()
    };
    others.self_note = hers.self_note;
    let file = net.network().file();
    let forged = [new_context, transplanted].map(|mut entry: LogEntry| {
        entry.answer.receipt = net.members()[0].key().signer().sign(
            Purpose::Receipt,
            file.id(),
            &entry.submission.request.body.id(file.id()),
        );
        entry
    });
    behave(
        &net,
        [0],
        Behaviour::EditLog(Arc::new(move |_, page| page.entries = forged.to_vec())),
    );
    let twin = restored(&net, &alice).await.unwrap();
    assert_eq!(books(&twin), books(&alice));
    assert_eq!(
        (synced(&bob).await, bob.balance().unwrap().pending),
        ("39.00".into(), amount("0"))
    );
    pay(&twin, to(&bob, "70")).await;
}

#[tokio::test]
async fn w7_a_copied_folder_notices_and_syncs_before_it_locks_anything() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let copy = copied(&net, &alice).await;
    let first = pay(&alice, to(&bob, "30").key("one")).await;
    assert_eq!(pay(&copy, to(&bob, "30").key("one")).await.id, first.id);
    pay(&copy, to(&bob, "20")).await;
    failure(
        alice.pay(to(&bob, "50.01")).await,
        ErrorKind::InsufficientFunds,
    );
    pay(&alice, to(&bob, "50")).await;
    assert_eq!(synced(&bob).await, "100.00");
}

#[tokio::test]
async fn a_restore_posts_nothing_that_would_link_its_past_transfers() {
    let net = scripted_devnet().await;
    behave(&net, [0], Behaviour::Down);
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "1")).await;
    let posted = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let seen = posted.clone();
    let tap = paxpay_testkit::Tap::new(net.transport(), move |_, message| {
        seen.fetch_or(
            matches!(message, paxpay_testkit::Message::Submission(_)),
            std::sync::atomic::Ordering::Relaxed,
        );
        std::future::ready(Ok(()))
    });
    let network =
        paxpay_sdk::Network::from_text(net.network().file().text(), net.settings().transport(tap))
            .await
            .unwrap();
    let twin = Wallet::restore(
        net.new_path(),
        &network,
        &alice.phrase().unwrap(),
        PASSPHRASE,
    )
    .await
    .unwrap();
    twin.flush().await;
    assert!(books(&twin) == books(&alice) && !posted.load(std::sync::atomic::Ordering::Relaxed));
}
