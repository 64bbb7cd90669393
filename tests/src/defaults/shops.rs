//! What a shop and its payers are told.

use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{
    Arbiter, Days, ErrorKind, InvoiceState, InvoiceTerms, Issuer, PaymentRequest, Regulator,
    Wallet, history_csv,
};
use paxpay_testkit::Behaviour;
use serde_json::json;

use crate::running::*;
use crate::support::*;

#[tokio::test]
async fn w21_a_cursor_of_another_folder_is_refused_and_the_folder_s_own_goes_on() {
    let net = plain_devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    for price in ["1", "2"] {
        pay(&alice, to(&shop, price)).await;
    }
    let saved = shop.events(0).next().await.unwrap().unwrap().cursor;
    assert!(saved < 1 << 53);
    let rebuilt = restored(&net, &shop).await.unwrap();
    for (wallet, cursor) in [(&rebuilt, saved), (&shop, 1_000_000_000), (&shop, u64::MAX)] {
        failure(
            wallet.events(cursor).next().await.unwrap(),
            ErrorKind::InvalidInput,
        );
    }
    let again = reopened(&shop, net.settings()).await;
    assert_eq!(
        again.events(saved).next().await.unwrap().unwrap().amount,
        amount("2")
    );
}

#[tokio::test]
async fn w22_an_invoice_expires_only_on_news_from_after_its_expiry() {
    let net = scripted_devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let terms = InvoiceTerms::new(amount("5")).expires_in(Duration::from_secs(1));
    let [paid, unpaid] = [
        shop.create_invoice(terms.clone()).await.unwrap(),
        shop.create_invoice(terms.clone()).await.unwrap(),
    ];
    let direct = shop.create_invoice(terms.direct(true)).await.unwrap();
    let request: PaymentRequest = paid.uri.parse().unwrap();
    pay(&alice, to(&shop, "5").memo(request.memo.clone().unwrap())).await;
    eventually(async || {
        direct
            .uri
            .parse::<PaymentRequest>()
            .unwrap()
            .payment(None)
            .is_err()
    })
    .await;

    let states =
        || [&paid, &unpaid, &direct].map(|invoice| shop.invoice(&invoice.id).unwrap().state);
    behave(&net, 0..2, Behaviour::Down);
    failure(shop.check_invoice(&paid.id).await, ErrorKind::Unavailable);
    assert_eq!(states(), [InvoiceState::Unpaid; 3]);
    assert!(
        shop.invoices(Some(InvoiceState::Expired))
            .unwrap()
            .is_empty()
    );
    behave(&net, 0..2, Behaviour::Honest);
    shop.check_invoice(&direct.id).await.unwrap();
    assert_eq!(
        states(),
        [
            InvoiceState::Unpaid,
            InvoiceState::Unpaid,
            InvoiceState::Expired
        ]
    );
    shop.sync().await.unwrap();
    assert_eq!(
        states(),
        [
            InvoiceState::Paid,
            InvoiceState::Expired,
            InvoiceState::Expired
        ]
    );
}

#[tokio::test]
async fn w22_and_w25_the_command_line_says_when_it_cannot_know_and_refuses_an_ambiguous_duration() {
    let mut live = Live::start(true, 1).await;
    live.registered_wallet("shop").await;
    let wallet = "--timeout 1 wallet --dir shop";
    let refusal = live
        .shell
        .error(&format!("{wallet} invoice create 5 --expires 15M"))
        .await;
    assert!(refusal["message"].as_str().unwrap().contains("ambiguous"));
    let invoice = live
        .shell
        .run(&format!("{wallet} invoice create 5 --expires 15m"))
        .await;
    live.cluster.kill(0).await.unwrap();
    for command in [
        &format!("invoice show {}", invoice["id"].as_str().unwrap()),
        "invoice list",
        "redemptions",
        "limits",
    ] {
        let error = live.shell.error(&format!("{wallet} {command}")).await;
        assert_eq!(error["code"], "unavailable");
        assert!(
            error["message"].as_str().unwrap().contains("newer file"),
            "{error}"
        );
        live.shell
            .run(&format!("{wallet} {command} --offline"))
            .await;
    }
}

#[tokio::test]
async fn w23_a_wallet_pays_what_it_still_owes_of_an_invoice_and_never_through_an_escrow() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let invoice = async || -> PaymentRequest {
        let invoice = shop
            .create_invoice(InvoiceTerms::new(amount("10")))
            .await
            .unwrap();
        invoice.uri.parse().unwrap()
    };
    let part = |request: &PaymentRequest, text| {
        request
            .again()
            .unwrap()
            .payment(Some(amount(text)))
            .unwrap()
    };
    let [in_parts, underpaid] = [invoice().await, invoice().await];
    for (request, text) in [(&in_parts, "6"), (&in_parts, "4"), (&underpaid, "6")] {
        pay(&alice, part(request, text)).await;
    }
    let whole = |request: &PaymentRequest| request.payment(None).unwrap();
    let stale = alice.plan(whole(&underpaid)).await.unwrap();
    assert_eq!(
        pay(&alice, whole(&underpaid).key("rest")).await.amount,
        amount("4")
    );
    assert!(pay(&alice, whole(&underpaid).key("rest")).await.replay);
    failure(alice.execute(stale).await, ErrorKind::AlreadyExists);
    for wallet in [&alice, &restored(&net, &alice).await.unwrap()] {
        for request in [&in_parts, &underpaid] {
            failure(wallet.pay(whole(request)).await, ErrorKind::AlreadyExists);
        }
    }
    let arbiter = Arbiter::create(net.network(), net.new_path())
        .unwrap()
        .key();
    failure(
        alice
            .open_escrow(whole(&invoice().await), &arbiter, None)
            .await,
        ErrorKind::InvalidInput,
    );
    assert_eq!(synced(&shop).await, "20.00");
    assert_eq!(shop.invoices(Some(InvoiceState::Paid)).unwrap().len(), 2);
}

#[tokio::test]
async fn w24_and_w25_both_sides_show_the_validators_time_and_exports_have_a_signed_amount() {
    let net = devnet().await;
    // To the validators, this machine's clock is a year slow.
    net.members()
        .iter()
        .for_each(|member| member.shift_clock(365 * 24 * 3600));
    let (alice, shop) = alice_and_bob(&net).await;
    let invoice = shop
        .create_invoice(InvoiceTerms::new(amount("20")))
        .await
        .unwrap();
    let sent = pay(
        &alice,
        invoice
            .uri
            .parse::<PaymentRequest>()
            .unwrap()
            .payment(None)
            .unwrap(),
    )
    .await;
    let balances = |wallet: &Wallet| {
        let lines = wallet.statement(Days::default()).unwrap().entries;
        Vec::from_iter(lines.iter().map(|line| line.balance.to_string()))
    };
    assert_eq!(balances(&alice), ["100.00", "80.00"]);
    assert!(alice.history().unwrap()[1].first_seen);

    let mut times = Vec::new();
    for wallet in [&alice, &shop, &restored(&net, &alice).await.unwrap()] {
        wallet.sync().await.unwrap();
        let entry = wallet
            .history()
            .unwrap()
            .into_iter()
            .find(|entry| entry.id == sent.id)
            .unwrap();
        times.push((entry.time, entry.first_seen));
    }
    assert_eq!(times, vec![(times[1].0.clone(), false); 3]);
    let csv = history_csv(&alice.history().unwrap()).unwrap();
    assert!(
        csv.starts_with("time,type,amount,status,address,memo,id,output,signed amount,invoice\n")
    );
    assert!(
        csv.ends_with(&format!("{},0,-20.00,{}\n", sent.id, invoice.id)),
        "{csv}"
    );
}

#[tokio::test]
async fn w25_and_w27_everything_can_be_paid_and_an_output_names_its_token_real_proofs() {
    let live = Live::start(false, 1).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "12.34").await;
    let pay_all = format!("wallet --dir alice pay {} all", bob.address());
    let sent = live.shell.run(&pay_all).await;
    assert_eq!(sent["amount"], "12.34");
    assert_eq!(
        live.shell.error(&pay_all).await["code"],
        "insufficient_funds"
    );
    let token = format!(
        "wallet --dir alice token {} --output 0",
        sent["id"].as_str().unwrap()
    );
    assert_eq!(
        live.shell.run(&token).await,
        json!({"token": sent["token"]})
    );
}

#[tokio::test]
async fn w26_a_later_network_file_is_taken_by_a_resumed_restore_and_kept_by_the_authorities() {
    let net = scripted_devnet().await;
    let alice = net.funded_wallet(amount("5")).await.unwrap();
    let first = net.network().file().text().to_owned();
    let outdated = async || {
        paxpay_sdk::Network::from_text(&first, net.settings())
            .await
            .unwrap()
    };
    let (folder, phrase) = (net.new_path(), alice.phrase().unwrap());
    behave(&net, 0..4, Behaviour::Down);
    failure(
        Wallet::restore(&folder, &outdated().await, &phrase, PASSPHRASE).await,
        ErrorKind::Unavailable,
    );
    behave(&net, 0..4, Behaviour::Honest);
    publish(
        &net,
        [paxpay_sdk::Change::Endpoint(1, "127.0.0.1:9".into())],
    )
    .await;
    net.issuer().supply().await.unwrap();
    net.regulator().unwrap().policy().await.unwrap();

    behave(&net, 0..4, Behaviour::Down);
    failure(
        Wallet::restore(&folder, net.network(), &phrase, PASSPHRASE).await,
        ErrorKind::Unavailable,
    );
    let resumed = Wallet::open_with(&folder, PASSPHRASE, net.settings())
        .await
        .unwrap();
    let [for_issuer, for_regulator] = [outdated().await, outdated().await];
    Issuer::open(&for_issuer, net.folder().join("issuer.key"))
        .await
        .unwrap();
    Regulator::open(&for_regulator, net.folder().join("regulator.key"))
        .await
        .unwrap();
    assert_eq!(
        [resumed.network(), &for_issuer, &for_regulator].map(paxpay_sdk::Network::version),
        [2; 3]
    );
}
