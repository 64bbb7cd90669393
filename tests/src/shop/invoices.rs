//! Orders, cancelling, pages, events and backups, in the SDK and on the command line.

use std::time::Duration;

use futures::StreamExt;
use paxpay_sdk::{
    Date, Days, ErrorKind, Event, Invoice, InvoiceFilter, InvoiceState, InvoiceTerms, Refund,
    Wallet,
};

use super::rig::{field, pay_request};
use crate::running::Live;
use crate::support::*;

fn order(id: &str, price: &str) -> InvoiceTerms {
    InvoiceTerms::new(amount(price)).order_id(id)
}

async fn make(shop: &Wallet, terms: InvoiceTerms) -> Invoice {
    shop.create_invoice(terms).await.unwrap()
}

fn summary(events: &[Event]) -> Vec<String> {
    let line = |event: &Event| match &event.invoice {
        Some(invoice) => format!(
            "{} {} {} {}",
            event.kind,
            invoice.received,
            invoice.refunded,
            invoice.payments.len()
        ),
        None => format!("{} {}", event.kind, event.payment.as_ref().unwrap().amount),
    };
    events.iter().map(line).collect()
}

#[tokio::test]
async fn an_order_gets_one_invoice_however_many_ask_at_once() {
    let net = plain_devnet().await;
    let shop = net.wallet().await.unwrap();
    let terms = || {
        order("17", "5")
            .memo("tea")
            .expires_in(Duration::from_secs(600))
    };
    let other_handle = reopened(&shop, net.settings()).await;
    let made =
        futures::future::join_all([&shop, &other_handle, &shop].map(|shop| make(shop, terms())))
            .await;
    assert!(made.iter().all(|invoice| invoice.uri == made[0].uri));
    assert_eq!(shop.invoices(None).unwrap().len(), 1);
    for other in [
        order("17", "5.01")
            .memo("tea")
            .expires_in(Duration::from_secs(600)),
        terms().memo("cake"),
        terms().expires_in(Duration::from_secs(601)),
        terms().direct(true),
        terms().ask_reply_address(true),
    ] {
        assert!(
            failure(shop.create_invoice(other).await, ErrorKind::KeyConflict).contains(&made[0].id)
        );
    }
    failure(
        shop.create_invoice(order(" ", "5")).await,
        ErrorKind::InvalidInput,
    );
    assert!(
        !make(&shop, order("private order", "1"))
            .await
            .uri
            .contains("private")
    );
}

#[tokio::test]
async fn each_change_is_one_event_with_the_invoice_as_it_was_then() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let invoice = make(&shop, order("1", "10")).await;
    let first = pay_request(&alice, &invoice.uri, Some("4")).await;
    let rest = shop
        .check_invoice(&invoice.id)
        .await
        .unwrap()
        .due_uri
        .unwrap();
    assert_eq!(pay_request(&alice, &rest, None).await.amount, amount("6"));
    assert!(pay_request(&alice, &rest, None).await.replay);
    shop.sync().await.unwrap();
    failure(
        shop.cancel_invoice(&invoice.id).await,
        ErrorKind::AlreadyExists,
    );
    pay_request(&alice, &invoice.uri, Some("1")).await;
    shop.sync().await.unwrap();
    shop.refund_with(Refund::of(first.id).amount(amount("1")))
        .await
        .unwrap();
    shop.rescan().await.unwrap();

    let events = shop.activity_page(0, 100).unwrap();
    let expected = [
        "payment.received 4.00",
        "invoice.underpaid 4.00 0.00 1",
        "payment.received 6.00",
        "invoice.paid 10.00 0.00 2",
        "payment.received 1.00",
        "invoice.overpaid 11.00 0.00 3",
        "invoice.refunded 11.00 1.00 3",
    ];
    assert_eq!(summary(&events), expected);
    assert_eq!(
        summary(&shop.activity_page(events[2].cursor, 2).unwrap()),
        expected[3..5]
    );
    assert_eq!(shop.latest_cursor().unwrap(), events[6].cursor);
    failure(
        shop.activity_page(events[6].cursor + 1, 1),
        ErrorKind::InvalidInput,
    );
    failure(
        alice.activity_page(events[0].cursor, 1),
        ErrorKind::InvalidInput,
    );
}

#[tokio::test]
async fn an_invoice_expires_only_once_the_validators_answer_and_a_cancelled_one_counts_a_late_payment()
 {
    let net = scripted_devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let cancelled = make(
        &shop,
        order("cancelled", "2").expires_in(Duration::from_secs(600)),
    )
    .await;
    for _ in 0..2 {
        assert_eq!(
            shop.cancel_invoice(&cancelled.id).await.unwrap().state,
            InvoiceState::Cancelled
        );
    }
    assert_eq!(
        shop.wait_for_invoice(&cancelled.id, None)
            .await
            .unwrap()
            .state,
        InvoiceState::Cancelled
    );

    behave(&net, 0..2, paxpay_testkit::Behaviour::Down);
    let lapsing = make(
        &shop,
        order("lapsing", "1").expires_in(Duration::from_secs(1)),
    )
    .await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let mut events = shop.activity(shop.latest_cursor().unwrap());
    failure(events.next().await.unwrap(), ErrorKind::Unavailable);
    assert_eq!(
        shop.invoice(&lapsing.id).unwrap().state,
        InvoiceState::Unpaid
    );
    behave(&net, 0..2, paxpay_testkit::Behaviour::Honest);
    assert_eq!(
        events.next().await.unwrap().unwrap().kind.to_string(),
        "invoice.expired"
    );

    pay_request(&alice, &cancelled.uri, None).await;
    let paid = shop.check_invoice(&cancelled.id).await.unwrap();
    assert!(paid.state == InvoiceState::Paid && paid.late);
    let expected = [
        "invoice.cancelled 0.00 0.00 0",
        "invoice.expired 0.00 0.00 0",
        "payment.received 2.00",
        "invoice.paid 2.00 0.00 1",
    ];
    assert_eq!(summary(&shop.activity_page(0, 100).unwrap()), expected);
}

#[tokio::test]
async fn an_invoice_does_not_expire_while_its_final_payment_shows_in_too_few_logs() {
    let net = scripted_devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let invoice = make(&shop, order("1", "2").expires_in(Duration::from_secs(1))).await;
    // The payer's wallet would refuse the request once it has expired, so the payment is made by its memo.
    let request: paxpay_sdk::PaymentRequest = invoice.uri.parse().unwrap();
    let payment = paxpay_sdk::Payment::to(shop.address(), amount("2"))
        .memo(request.payment(None).unwrap().memo);
    alice.pay(payment).await.unwrap();
    behave(&net, [0], paxpay_testkit::Behaviour::Down);
    behave(
        &net,
        [1],
        paxpay_testkit::Behaviour::EditLog(std::sync::Arc::new(|cursor, page| {
            page.entries.clear();
            (page.next, page.more) = (cursor, false);
        })),
    );
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(
        shop.check_invoice(&invoice.id).await.unwrap().state,
        InvoiceState::Unpaid
    );
    behave(&net, 0..2, paxpay_testkit::Behaviour::Honest);
    shop.sync().await.unwrap();
    assert_eq!(
        summary(&shop.activity_page(0, 9).unwrap()),
        ["payment.received 2.00", "invoice.paid 2.00 0.00 1"]
    );
}

#[tokio::test]
async fn pages_of_invoices_keep_to_their_filter_and_miss_none() {
    let net = plain_devnet().await;
    let shop = net.wallet().await.unwrap();
    for number in 0..7 {
        let invoice = make(&shop, order(&number.to_string(), "1")).await;
        if number % 2 == 1 {
            shop.cancel_invoice(&invoice.id).await.unwrap();
        }
    }
    let listed = |state, order_id: Option<&str>, from: Option<Date>, to: Option<Date>| {
        let filter = InvoiceFilter {
            state,
            order_id: order_id.map(String::from),
            days: Days { from, to },
        };
        let (mut pages, mut before) = (Vec::new(), None);
        while pages.is_empty() || before.is_some() {
            let page = shop.invoice_page(&filter, before, 2).unwrap();
            pages.push(String::from_iter(
                page.invoices
                    .into_iter()
                    .filter_map(|invoice| invoice.order_id),
            ));
            before = page.earlier;
        }
        pages.join(" ")
    };
    let (cancelled, [past, future]) = (
        Some(InvoiceState::Cancelled),
        ["2020-01-01", "2199-01-01"].map(|day| day.parse().ok()),
    );
    assert_eq!(listed(None, None, None, None), "56 34 12 0");
    assert_eq!(
        listed(Some(InvoiceState::Unpaid), None, past, future),
        "46 02"
    );
    assert_eq!(listed(cancelled, None, None, None), "35 1");
    assert_eq!(
        [
            listed(cancelled, Some("3"), None, None),
            listed(cancelled, Some("4"), None, None)
        ],
        ["3", ""]
    );
    assert_eq!(
        [
            listed(None, None, future, None),
            listed(cancelled, None, None, past)
        ],
        ["", ""]
    );
    failure(
        shop.invoice_page(&InvoiceFilter::default(), None, 1001),
        ErrorKind::InvalidInput,
    );
}

#[tokio::test]
async fn a_backup_has_the_invoices_and_contacts_and_finds_later_events_under_the_same_ids() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let (early, late) = (
        make(&shop, order("early", "1")).await,
        make(&shop, order("late", "2")).await,
    );
    shop.add_contact("Alice", alice.address()).unwrap();
    pay_request(&alice, &early.uri, None).await;
    shop.sync().await.unwrap();
    let (folder, cursor) = (net.new_path(), shop.latest_cursor().unwrap());
    shop.back_up(&folder).await.unwrap();
    failure(shop.back_up(&folder).await, ErrorKind::AlreadyExists);
    failure(shop.back_up(shop.folder()).await, ErrorKind::AlreadyExists);
    pay_request(&alice, &late.uri, None).await;
    shop.sync().await.unwrap();

    let copy = Wallet::open_with(folder, paxpay_testkit::Devnet::PASSPHRASE, net.settings())
        .await
        .unwrap();
    assert_eq!(copy.contacts().unwrap().len(), 1);
    assert_eq!(
        copy.check_invoice(&late.id).await.unwrap().state,
        InvoiceState::Paid
    );
    let ids = |wallet: &Wallet| {
        Vec::from_iter(
            wallet
                .activity_page(cursor, 9)
                .unwrap()
                .into_iter()
                .map(|event| event.id),
        )
    };
    assert!(ids(&copy) == ids(&shop) && ids(&copy).len() == 2);
    failure(
        copy.activity_page(shop.latest_cursor().unwrap(), 1),
        ErrorKind::InvalidInput,
    );
}

#[tokio::test]
async fn the_command_line_has_orders_cancelling_pages_events_keys_and_backups() {
    let live = Live::start(false, 1).await;
    live.wallet("shop").await;
    let run = async |folder, line: &str| {
        live.shell
            .run(&format!("wallet --dir {folder} {line}"))
            .await
    };
    let first = run("shop", "invoice create 1 --order-id a").await;
    assert_eq!(
        run("shop", "invoice create 1.00 --order-id a").await["id"],
        first["id"]
    );
    run("shop", "invoice create 2 --order-id b").await;
    assert_eq!(
        run("shop", &format!("invoice cancel {}", field(&first, "id"))).await["state"],
        "cancelled"
    );
    let key = run("shop", "api-key create --scope pay").await;
    assert_eq!(key["daily_cap"], "100.00");
    run("shop", "backup copy").await;

    let page = run("copy", "invoice list --limit 1").await;
    let before = run(
        "copy",
        &format!("invoice list --before {}", page["earlier"]),
    )
    .await;
    assert_eq!(
        [
            &page["invoices"][0]["order_id"],
            &before["invoices"][0]["order_id"]
        ],
        ["b", "a"]
    );
    assert_eq!(
        run("copy", "invoice events").await["events"][0]["type"],
        "invoice.cancelled"
    );
    let listed = run("copy", "api-key list").await;
    assert!(
        listed["keys"][0]["id"] == key["id"] && !listed.to_string().contains(field(&key, "key"))
    );
    run("copy", &format!("api-key revoke {}", field(&key, "id"))).await;
    assert_eq!(
        run("copy", "api-key list").await["keys"],
        serde_json::json!([])
    );
}
