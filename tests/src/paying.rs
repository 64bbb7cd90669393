//! Paying and being paid, with nothing going wrong but the caller.

use futures::StreamExt;
use paxpay_protocol::Version;
use paxpay_sdk::{Auditor, ErrorKind, Payment, PaymentRequest, Status, Wallet, history_csv};

use crate::support::*;

#[tokio::test]
async fn w1_a_key_pays_once_and_never_for_other_details() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let order = |text| to(&bob, text).memo("lunch").key("order-17");
    let first = pay(&alice, order("12.50")).await;
    let alice = reopened(&alice, net.settings()).await;
    let again = pay(&alice, order("12.5")).await;
    assert_eq!((first.id, first.token), (again.id, again.token));
    for other in [
        order("12.51"),
        order("12.50").memo("dinner"),
        to(&alice, "12.50").memo("lunch").key("order-17"),
    ] {
        failure(alice.pay(other).await, ErrorKind::KeyConflict);
    }
    assert_eq!(
        (synced(&alice).await, synced(&bob).await),
        ("87.50".into(), "12.50".into())
    );
}

#[tokio::test]
async fn w2_what_cannot_succeed_is_refused_before_proving() {
    struct NoProver;
    #[async_trait::async_trait]
    impl paxpay_sdk::Prover for NoProver {
        async fn prove(
            &self,
            _: &paxpay_sdk::Network,
            _: paxpay_protocol::Witness,
        ) -> paxpay_sdk::Result<paxpay_protocol::ProofBytes> {
            Err(ErrorKind::Internal.because("it began to prove"))
        }
    }
    let net = devnet().await;
    let ((alice, bob), mallory) = (alice_and_bob(&net).await, stranger(net.network()));
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("150")), None)
        .await
        .unwrap();
    net.regulator()
        .unwrap()
        .add_sanctions(&[mallory])
        .await
        .unwrap();
    let unable = reopened(&alice, net.settings().prover(std::sync::Arc::new(NoProver))).await;
    for (payment, kind) in [
        (to(&bob, "150.01"), ErrorKind::OverLimit),
        (Payment::to(mallory, amount("1")), ErrorKind::Sanctioned),
        (to(&bob, "100.01"), ErrorKind::InsufficientFunds),
        (to(&bob, "0"), ErrorKind::InvalidInput),
        (to(&bob, "0.001"), ErrorKind::InvalidInput),
        (to(&bob, "1").memo("é".repeat(65)), ErrorKind::InvalidInput),
    ] {
        assert!(failure(unable.pay(payment).await, kind).ends_with("Nothing was paid"));
    }
    failure(unable.pay(to(&bob, "1")).await, ErrorKind::Internal);
    pay(&alice, to(&bob, "100").memo("é".repeat(64))).await;
}

under_first_and_newest_relation!(w9_and_attack_10_a_token_can_be_exported_again_and_credits_once);
async fn w9_and_attack_10_a_token_can_be_exported_again_and_credits_once(relation: Version) {
    let net = devnet_under(relation).await;
    let (alice, bob) = alice_and_bob(&net).await;
    let sent = pay(&alice, to(&bob, "5").memo("for you")).await;
    let token = alice
        .status(sent.id)
        .unwrap()
        .payments
        .remove(0)
        .token
        .unwrap();
    failure(alice.receive(&token).await, ErrorKind::InvalidInput);
    failure(
        bob.receive(&token[..token.len() - 1]).await,
        ErrorKind::InvalidInput,
    );

    let (incoming, is_new) = bob.receive(&token).await.unwrap();
    assert!(
        is_new && incoming.memo == "for you" && bob.balance().unwrap().unrecoverable == amount("5")
    );
    for again in [
        sent.token.unwrap(),
        alice.proof_of_payment(sent.id, 0).unwrap(),
    ] {
        assert!(!bob.receive(&again).await.unwrap().1);
    }
    assert_eq!(synced(&bob).await, "5.00");
    assert!(bob.balance().unwrap().unrecoverable.is_zero());
    pay(&bob, to(&alice, "5")).await;
    assert!(!bob.receive(&token).await.unwrap().1);
    assert_eq!(synced(&bob).await, "0.00");
}

#[tokio::test]
async fn a_proof_of_payment_convinces_a_third_party_and_pays_only_its_payee() {
    use paxpay_protocol::armor::Armored;
    use paxpay_protocol::{Owner, Voucher};
    let net = plain_devnet().await;
    let ((alice, bob), auditor) = (alice_and_bob(&net).await, Auditor::new(net.network()));
    let sent = pay(&alice, to(&bob, "7").memo("invoice 9")).await;
    let proof = alice.proof_of_payment(sent.id, 0).unwrap();
    let shown = auditor.verify_payment(&proof).unwrap();
    assert_eq!(
        (shown.id, shown.to, shown.amount, &*shown.memo),
        (sent.id, bob.address(), amount("7"), "invoice 9")
    );

    let forgeries: [fn(&mut Voucher); 4] = [
        |voucher| voucher.note.value += 1,
        |voucher| voucher.note.memo.push('0'),
        |voucher| voucher.payee.owner = Owner::from_field(voucher.note.rho.field()),
        |voucher| voucher.output = 1,
    ];
    for forge in forgeries {
        let mut voucher = Voucher::from_text(&proof, net.network().id()).unwrap();
        forge(&mut voucher);
        failure(
            auditor.verify_payment(&voucher.to_text(net.network().id())),
            ErrorKind::InvalidInput,
        );
    }
    failure(alice.receive(&proof).await, ErrorKind::InvalidInput);
    assert!(bob.receive(&proof).await.unwrap().1);
}

#[tokio::test]
async fn a_checkout_asks_follows_events_and_refunds_once() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let uri = shop
        .request(Some(amount("19.9")), Some("order 7 & more?".into()))
        .unwrap()
        .to_string();
    assert_eq!(
        uri,
        format!(
            "paxpay:{}?amount=19.90&memo=order%207%20%26%20more%3F",
            shop.address()
        )
    );
    let request: PaymentRequest = uri.parse().unwrap();
    failure(request.payment(Some(amount("1"))), ErrorKind::InvalidInput);
    failure(
        format!("{uri}&req-expiry=1").parse::<PaymentRequest>(),
        ErrorKind::InvalidInput,
    );

    let mut events = shop.events(0);
    pay(&alice, request.payment(None).unwrap().reply_address(true)).await;
    let first = events.next().await.unwrap().unwrap();
    assert_eq!(
        (&*first.memo, first.reply_to),
        ("order 7 & more?", Some(alice.address()))
    );
    pay(&alice, to(&shop, "1").memo("=cmd()")).await;
    let second = reopened(&shop, net.settings())
        .await
        .events(first.cursor)
        .next()
        .await
        .unwrap()
        .unwrap();
    assert_eq!((second.amount, second.reply_to), (amount("1"), None));

    failure(
        shop.refund_once(second.id, None).await,
        ErrorKind::InvalidInput,
    );
    failure(
        shop.refund_once(first.id, Some(amount("20"))).await,
        ErrorKind::InvalidInput,
    );
    assert_eq!(
        shop.refund_once(first.id, None).await.unwrap().id,
        shop.refund_once(first.id, None).await.unwrap().id
    );
    assert_eq!(synced(&alice).await, "99.00");
    assert!(
        history_csv(&shop.history().unwrap())
            .unwrap()
            .contains(",'=cmd(),")
    );
}

#[tokio::test]
async fn a_viewing_key_reads_everything_and_spends_nothing() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "30").memo("rent")).await;
    let watcher = Wallet::watch(
        net.new_path(),
        net.network(),
        &alice.viewing_key(),
        PASSPHRASE,
    )
    .await
    .unwrap();
    assert_eq!(synced(&watcher).await, "70.00");
    let last = watcher.history().unwrap().pop().unwrap();
    assert_eq!(
        (last.address, &*last.memo, last.status),
        (Some(bob.address()), "rent", Status::Confirmed)
    );
    failure(watcher.pay(to(&bob, "1")).await, ErrorKind::WatchOnly);
    failure(watcher.phrase(), ErrorKind::WatchOnly);
}

#[tokio::test]
async fn v7_a_wallet_of_a_newer_format_is_refused_and_left_untouched() {
    let net = plain_devnet().await;
    let wallet = net.wallet().await.unwrap();
    let path = wallet.folder().join("wallet.db");
    failure(
        Wallet::open(wallet.folder(), "another").await,
        ErrorKind::WrongPassphrase,
    );
    failure(
        Wallet::create(wallet.folder(), net.network(), PASSPHRASE).await,
        ErrorKind::AlreadyExists,
    );
    rusqlite::Connection::open(&path)
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = std::fs::read(&path).unwrap();
    failure(
        Wallet::open(wallet.folder(), PASSPHRASE).await,
        ErrorKind::NewerFormat,
    );
    assert!(std::fs::read(&path).unwrap() == before);
}
