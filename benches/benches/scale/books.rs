//! What the size of their books costs a shop, an issuer and a regulator.
//!
//! Each network has as many mints, receipts, invoices and attested people as its size. The mints are dated
//! long ago, so that a listing of today prints the same on both.

use futures::StreamExt;
use paxpay_protocol::{Bytes, NetworkTag, Owner, Payee};
use paxpay_sdk::{
    Address, Admission, Amount, Date, Days, Id, InvoiceState, InvoiceTerms, JournalFilter, Payment,
    RedemptionOrder, Refund, Rejection, Run, Settlement, Wallet,
};
use paxpay_testkit::Devnet;

use crate::compare::compare;

const ROUNDS: usize = 21;
const ROWS_PER_SHEET: usize = 250;
const SHEETS_AT_ONCE: usize = 3;
const A_YEAR: i64 = 365 * 24 * 3600;

struct Books {
    net: Devnet,
    shop: Wallet,
    customer: Wallet,
    invoice: String,
    /// The transfer that paid that invoice.
    payment: Id,
}

fn money(text: &str) -> Amount {
    text.parse().unwrap()
}

fn fresh_name() -> String {
    rand::random::<u128>().to_string()
}

fn stranger(like: &Wallet) -> Address {
    let id = like.network().id();
    let owner = Owner::from_field(Bytes(rand::random()).to_field());
    Address::new(
        NetworkTag::of(id),
        Payee {
            owner,
            ..like.address().payee(id).unwrap()
        },
    )
}

async fn add_entries(net: &Devnet, shop: &Wallet, first: usize) {
    let numbers = first..first + ROWS_PER_SHEET;
    let people: Vec<_> = numbers
        .clone()
        .map(|number| Admission::new(stranger(shop), format!("person {number}")))
        .collect();
    net.regulator()
        .unwrap()
        .attest_many(&people, false)
        .unwrap();
    let rows: Vec<_> = numbers
        .map(|number| Payment::to(shop.address(), money("5")).key(format!("deposit {number}")))
        .collect();
    let minted = net
        .issuer()
        .mint_many(&rows, Run::named(&first.to_string()))
        .await;
    assert!(minted.unwrap().stopped.is_none());
    for _ in &rows {
        shop.create_invoice(InvoiceTerms::new(money("5")))
            .await
            .unwrap();
    }
    shop.sync().await.unwrap();
    net.issuer().supply().await.unwrap();
}

async fn books_of(size: usize) -> Books {
    let net = Devnet::builder()
        .simulated_proofs()
        .blueprint(|blueprint| blueprint.validators = 1);
    let net = net.start().await.unwrap();
    let shop = net.wallet().await.unwrap();
    net.members()[0].shift_clock(-A_YEAR);
    let sheets = futures::stream::iter((0..size).step_by(ROWS_PER_SHEET));
    sheets
        .for_each_concurrent(SHEETS_AT_ONCE, |first| add_entries(&net, &shop, first))
        .await;
    net.members()[0].shift_clock(0);

    let customer = net.funded_wallet(money("1000")).await.unwrap();
    let invoice = shop
        .create_invoice(InvoiceTerms::new(money("500")))
        .await
        .unwrap();
    let request = customer.payee(&invoice.uri).await.unwrap();
    let payment = customer
        .pay(request.payment(None).unwrap().reply_address(true))
        .await
        .unwrap()
        .id;
    shop.sync().await.unwrap();
    assert_eq!(shop.balance().unwrap().coins, size + 1);
    Books {
        net,
        shop,
        customer,
        invoice: invoice.id,
        payment,
    }
}

async fn of_the_shop(both: [&Books; 2], today: Days) {
    let statement =
        async |books: &Books| assert_eq!(books.shop.statement(today).unwrap().entries.len(), 1);
    compare("a day's statement", ROUNDS, both, statement).await;
    let show = async |books: &Books| {
        drop(
            books
                .shop
                .check_invoice(&books.invoice[..12])
                .await
                .unwrap(),
        )
    };
    compare("invoice show, with its sync", ROUNDS, both, show).await;
    let list = async |books: &Books| {
        assert_eq!(
            books.shop.invoices(Some(InvoiceState::Paid)).unwrap().len(),
            1
        )
    };
    compare("the paid invoices", ROUNDS, both, list).await;
    let create = async |books: &Books| {
        drop(
            books
                .shop
                .create_invoice(InvoiceTerms::new(money("1")))
                .await
                .unwrap(),
        )
    };
    compare("invoice create", ROUNDS, both, create).await;
    let refund = async |books: &Books| {
        let id = books
            .shop
            .find_id(&books.payment.to_string()[..12])
            .unwrap();
        books
            .shop
            .refund_with(Refund::of(id).amount(money("1")).key(fresh_name()))
            .await
            .unwrap();
    };
    compare("a refund, by a prefix of its id", ROUNDS, both, refund).await;
    let payout = async |books: &Books| {
        let rows = [Payment::to(books.customer.address(), money("1"))];
        books
            .shop
            .pay_many(&rows, Run::named(&fresh_name()))
            .await
            .unwrap();
    };
    compare("paying a sheet", ROUNDS, both, payout).await;
}

async fn of_the_issuer(both: [&Books; 2], today: Days) {
    compare("supply", ROUNDS, both, async |books: &Books| {
        books.net.issuer().supply().await.unwrap();
    })
    .await;
    for (name, filter) in [
        (
            "a day of the issuer's journal",
            JournalFilter::default().days(today),
        ),
        (
            "its lines with one reference",
            JournalFilter::default().reference("deposit 7"),
        ),
    ] {
        let journal = async |books: &Books| {
            assert_eq!(
                books
                    .net
                    .issuer()
                    .journal(filter.clone())
                    .await
                    .unwrap()
                    .entries
                    .len(),
                1
            )
        };
        compare(name, ROUNDS, both, journal).await;
    }
    let mint = async |books: &Books| {
        let rows = [Payment::to(books.customer.address(), money("1")).key(fresh_name())];
        books
            .net
            .issuer()
            .mint_many(&rows, Run::named(&fresh_name()))
            .await
            .unwrap();
    };
    compare("minting a sheet", ROUNDS, both, mint).await;
    let decide = async |books: &Books| {
        for _ in 0..2 {
            books
                .customer
                .redeem(RedemptionOrder::new(money("1"), "bank"))
                .await
                .unwrap();
        }
        let issuer = books.net.issuer();
        let open = books.net.issuer().open_redemptions().await.unwrap();
        issuer
            .settle(&[open[0].id], Settlement::default())
            .await
            .unwrap();
        issuer
            .reject(open[1].id, Rejection::default())
            .await
            .unwrap();
    };
    compare(
        "two redemptions: listed, one settled, one rejected",
        ROUNDS,
        both,
        decide,
    )
    .await;
}

async fn of_the_regulator(both: [&Books; 2]) {
    let attest = async |books: &Books| {
        books
            .net
            .regulator()
            .unwrap()
            .attest(&Admission::new(stranger(&books.shop), fresh_name()))
            .unwrap();
    };
    compare("attest", ROUNDS, both, attest).await;
    let look_up = async |books: &Books| {
        let regulator = books.net.regulator().unwrap();
        regulator.account_of("person 7").await.unwrap();
        assert_eq!(
            regulator
                .journal(Days::default(), Some("person 7"))
                .unwrap()
                .entries
                .len(),
            1
        );
    };
    compare("a person's account and journal", ROUNDS, both, look_up).await;
    let sanction = async |books: &Books| {
        books
            .net
            .regulator()
            .unwrap()
            .sanction_person("person 8")
            .await
            .unwrap();
        books
            .net
            .regulator()
            .unwrap()
            .free_person("person 8")
            .await
            .unwrap();
    };
    compare("sanctioning and freeing a person", ROUNDS, both, sanction).await;
}

/// Filling books of 100,000 entries takes long, and `PAXPAY_ENTRIES` chooses another multiple of 250.
pub async fn run() {
    let size = std::env::var("PAXPAY_ENTRIES").map_or(100_000, |count| count.parse().unwrap());
    let today = Days::new(Some(Date::today()), None).unwrap();
    let (small, large) = (books_of(1000).await, books_of(size).await);
    println!("books of 1000 and {size} entries");
    of_the_shop([&small, &large], today).await;
    of_the_issuer([&small, &large], today).await;
    of_the_regulator([&small, &large]).await;
}
