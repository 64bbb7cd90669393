//! Invoices, refunds and statements.

use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{
    Days, ErrorKind, Invoice, InvoiceState, InvoiceTerms, Payment, PaymentRequest, Refund,
    Statement, Wallet,
};
use paxpay_testkit::Devnet;

use super::column;
use crate::support::*;

const DAY: i64 = 24 * 3600;
/// The Unix time of noon on 1 June 2021.
const JUNE_1: i64 = 1_622_548_800;

/// The validators' clocks differ by some seconds, so the order in which a wallet reads them could matter.
fn go_to_day(net: &Devnet, day: i64) {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    for (skew, member) in (0..).zip(net.members()) {
        member.shift_clock(JUNE_1 + (day - 1) * DAY + 7 * skew - now);
    }
}

fn days(from: &str, to: &str) -> Days {
    Days::new(from.parse().ok(), to.parse().ok()).unwrap()
}

fn request(invoice: &Invoice) -> PaymentRequest {
    invoice.uri.parse().unwrap()
}

fn in_full(invoice: &Invoice) -> Payment {
    request(invoice).payment(None).unwrap().reply_address(true)
}

/// As a wallet would pay that knows nothing of invoices or their expiry.
fn by_hand(invoice: &Invoice, text: &str) -> Payment {
    let request = request(invoice);
    Payment::to(request.address, amount(text))
        .memo(request.memo.unwrap())
        .reply_address(true)
}

async fn invoice(shop: &Wallet, text: &str) -> Invoice {
    shop.create_invoice(
        InvoiceTerms::new(amount(text))
            .memo("=tea")
            .ask_reply_address(true),
    )
    .await
    .unwrap()
}

async fn standing(shop: &Wallet, invoice: &Invoice) -> String {
    let invoice = shop.check_invoice(&invoice.id).await.unwrap();
    format!("{} {}", invoice.state, invoice.received)
}

fn totals(statement: &Statement) -> String {
    format!(
        "{} +{} -{} = {}",
        statement.opening, statement.received, statement.sent, statement.closing
    )
}

#[tokio::test]
async fn a_month_in_a_shop_adds_up_and_a_restore_has_the_same_lines_and_times() {
    let net = devnet().await;
    let (ann, shop) = alice_and_bob(&net).await;
    let ben = net.funded_wallet(amount("100")).await.unwrap();
    let paid = invoice(&shop, "10").await;
    let short = invoice(&shop, "20").await;
    let over = invoice(&shop, "5").await;
    let twice = invoice(&shop, "7").await;
    assert_eq!(standing(&shop, &paid).await, "unpaid 0.00");

    go_to_day(&net, 1);
    let first = pay(&ann, in_full(&paid)).await;
    let event = shop.events(0).next().await.unwrap().unwrap();
    assert_eq!(event.invoice.as_ref(), Some(&paid.id));
    assert!(
        failure(ann.pay(in_full(&paid)).await, ErrorKind::AlreadyExists)
            .contains(&first.id.to_string())
    );
    failure(
        restored(&net, &ann)
            .await
            .unwrap()
            .pay(in_full(&paid).key("new"))
            .await,
        ErrorKind::AlreadyExists,
    );
    go_to_day(&net, 8);
    pay(&ann, by_hand(&short, "15")).await;
    go_to_day(&net, 15);
    let too_much = pay(&ben, by_hand(&over, "8")).await;
    go_to_day(&net, 22);
    pay(&ann, in_full(&twice)).await;
    let second = pay(&ben, in_full(&twice)).await;
    for (invoice, expected) in [
        (&paid, "paid 10.00"),
        (&short, "underpaid 15.00"),
        (&over, "overpaid 8.00"),
        (&twice, "overpaid 14.00"),
    ] {
        assert_eq!(standing(&shop, invoice).await, expected);
    }
    go_to_day(&net, 30);
    pay(
        &ann,
        request(&short)
            .again()
            .unwrap()
            .payment(Some(amount("5")))
            .unwrap(),
    )
    .await;
    assert_eq!(standing(&shop, &short).await, "paid 20.00");

    let brief = InvoiceTerms::new(amount("9")).expires_in(Duration::from_secs(3));
    let missed = shop.create_invoice(brief).await.unwrap();
    let prepared = in_full(&missed);
    assert_eq!(
        shop.wait_for_invoice(&missed.id, None).await.unwrap().state,
        InvoiceState::Expired
    );
    assert!(failure(ann.pay(prepared).await, ErrorKind::InvalidInput).contains("expired"));
    let ids_in = |state| {
        Vec::from_iter(
            shop.invoices(Some(state))
                .unwrap()
                .into_iter()
                .map(|invoice| invoice.id),
        )
    };
    assert_eq!(ids_in(InvoiceState::Expired), [&*missed.id]);
    assert_eq!(ids_in(InvoiceState::Overpaid), [&*over.id, &*twice.id]);
    assert!(ids_in(InvoiceState::Unpaid).is_empty());

    shop.refund_once(too_much.id, Some(amount("3")))
        .await
        .unwrap();
    shop.refund_once(second.id, None).await.unwrap();
    for (key, text) in [("dent", "1"), ("late", "2")] {
        shop.refund_with(Refund::of(first.id).amount(amount(text)).key(key))
            .await
            .unwrap();
    }
    assert_eq!(shop.invoice(&paid.id).unwrap().refunded, amount("3"));
    assert_eq!(synced(&shop).await, "39.00");

    let whole = shop.statement(Days::default()).unwrap();
    assert_eq!(totals(&whole), "0.00 +52.00 -13.00 = 39.00");
    assert_eq!(
        totals(&shop.statement(days("2021-06-08", "2021-06-22")).unwrap()),
        "10.00 +37.00 -0.00 = 47.00"
    );
    assert_eq!(
        totals(&shop.statement(days("2021-06-23", "2021-06-29")).unwrap()),
        "47.00 +0.00 -0.00 = 47.00"
    );
    let csv = whole.to_csv().unwrap();
    assert_eq!(
        column(&csv, "balance")[..6],
        ["10.00", "25.00", "33.00", "40.00", "47.00", "52.00"]
    );
    assert!(
        column(&csv, "memo")[0].starts_with("'=tea")
            && column(&csv, "time")[0].starts_with("2021-06-01T12:00")
    );
    assert_eq!(column(&csv, "address")[2], ben.address().to_string());

    let copy = restored(&net, &shop).await.unwrap();
    let csv_of = async |wallet: &Wallet| {
        wallet
            .sync()
            .await
            .and_then(|_| wallet.statement(Days::default())?.to_csv())
            .unwrap()
    };
    eventually(async || csv_of(&copy).await == csv_of(&shop).await).await;
    failure(copy.invoice(&paid.id), ErrorKind::NotFound);
    let rest = Refund::of(first.id).key("rest");
    assert!(
        failure(
            copy.refund_with(rest.clone().amount(amount("7.01"))).await,
            ErrorKind::InvalidInput
        )
        .contains("only 7.00")
    );
    assert!(
        copy.refund_with(Refund::of(first.id).amount(amount("1")).key("dent"))
            .await
            .unwrap()
            .replay
    );
    assert_eq!(copy.refund_with(rest).await.unwrap().amount, amount("7"));
}

#[tokio::test]
async fn refunds_of_one_transfer_never_exceed_it_or_an_output_and_a_replay_says_so() {
    let net = plain_devnet().await;
    let (ann, shop) = alice_and_bob(&net).await;
    let rows = ["10", "4"].map(|text| to(&shop, text).reply_address(true));
    let id = ann.pay_many(&rows, None).await.unwrap().rows[0].id.unwrap();
    let received = shop.sync().await.unwrap().received;
    let small = received
        .iter()
        .find(|payment| payment.amount == amount("4"))
        .unwrap()
        .output;
    let part = |text: &str, key: &str| Refund::of(id).amount(amount(text)).key(key);

    assert!(
        !shop
            .refund_once(id, Some(amount("1")))
            .await
            .unwrap()
            .replay
    );
    assert!(
        shop.refund_once(id, Some(amount("1")))
            .await
            .unwrap()
            .replay
    );
    assert!(
        failure(
            shop.refund_once(id, Some(amount("2"))).await,
            ErrorKind::KeyConflict
        )
        .contains("key of its own")
    );
    failure(
        shop.refund_with(part("1", "none").output(7)).await,
        ErrorKind::NotFound,
    );
    shop.refund_with(part("3", "a").output(small))
        .await
        .unwrap();
    failure(
        shop.refund_with(part("1.01", "b").output(small)).await,
        ErrorKind::InvalidInput,
    );
    let (one, other) = tokio::join!(
        shop.refund_with(part("6", "c")),
        shop.refund_with(part("6", "d"))
    );
    assert!(one.is_ok() != other.is_ok());
    let rest = || shop.refund_with(Refund::of(id).key("rest"));
    assert_eq!(rest().await.unwrap().amount, amount("4"));
    assert!(rest().await.unwrap().replay);
    assert!(
        failure(
            shop.refund_with(Refund::of(id).key("more")).await,
            ErrorKind::InvalidInput
        )
        .contains("all of that")
    );
    assert_eq!(synced(&ann).await, "100.00");
}

#[tokio::test]
async fn waiting_ends_with_the_payment_and_a_direct_invoice_needs_no_sync() {
    let net = plain_devnet().await;
    let (ann, shop) = alice_and_bob(&net).await;
    for is_direct in [true, false] {
        let invoice = shop
            .create_invoice(InvoiceTerms::new(amount("2")).direct(is_direct))
            .await
            .unwrap();
        let (waited, _) = tokio::join!(
            shop.wait_for_invoice(&invoice.id, None),
            pay(&ann, in_full(&invoice))
        );
        assert_eq!(waited.unwrap().state, InvoiceState::Paid);
        assert_eq!(shop.since_last_sync().unwrap().is_none(), is_direct);
    }
}

#[tokio::test]
async fn a_payment_after_the_expiry_counts_as_late_and_one_from_a_token_is_first_seen() {
    let net = plain_devnet().await;
    let (ann, shop) = alice_and_bob(&net).await;
    let invoice = shop
        .create_invoice(InvoiceTerms::new(amount("2")).expires_in(Duration::from_secs(3600)))
        .await
        .unwrap();
    net.members()
        .iter()
        .for_each(|member| member.shift_clock(DAY));
    let token = pay(&ann, in_full(&invoice)).await.token.unwrap();
    shop.receive(&token).await.unwrap();
    let labels = || {
        column(
            &shop.statement(Days::default()).unwrap().to_csv().unwrap(),
            "time is",
        )
    };
    assert_eq!(labels(), ["first seen"]);
    let invoice = shop.check_invoice(&invoice.id).await.unwrap();
    assert_eq!(
        (invoice.state, invoice.late, labels()),
        (InvoiceState::Paid, true, vec![String::new()])
    );
}
