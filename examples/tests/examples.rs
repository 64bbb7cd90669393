//! Runs the Rust examples.
#![cfg(test)]

use std::net::SocketAddr;
use std::time::Duration;

use paxpay_examples::checkout::Shop;
use paxpay_sdk::{Payment, PaymentRequest, Wallet};
use paxpay_testkit::Devnet;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

#[test]
fn real_proofs_the_quick_start_pays() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_paxpay-quickstart"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "The payment is confirmed.\nBob received 12.50 for lunch.\nAlice has 87.50 left.\n"
    );
}

#[test]
fn in_a_sale_of_a_file_the_honest_party_never_loses() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_paxpay-file-sale"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "BothAreHonest: the buyer has 30.00, and the seller 20.00.\n\
         BuyerNeverReleases: the buyer has 30.00, and the seller 20.00.\n\
         SellerKeepsTheKey: the buyer has 50.00, and the seller 0.00.\n\
         SellerSendsAnotherFile: the buyer has 50.00, and the seller 0.00.\n\
         The arbiter saw 3 contracts.\n"
    );
}

/// A running checkout, which stops when this is dropped.
struct Checkout {
    address: SocketAddr,
    _task: JoinSet<()>,
}

impl Checkout {
    async fn start(wallet: &Wallet) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let shop = Shop::open(wallet.clone()).unwrap();
        let mut task = JoinSet::new();
        task.spawn(async { shop.run(listener).await.unwrap() });
        Self {
            address,
            _task: task,
        }
    }

    async fn ask(&self, request: &str) -> (u16, Value) {
        self.send(request, "").await
    }

    async fn create(&self, amount: &str) -> (u16, Value) {
        self.send("POST /orders", &json!({"amount": amount}).to_string())
            .await
    }

    async fn send(&self, request: &str, body: &str) -> (u16, Value) {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        let mut answer = String::new();
        let headers = "Host: shop\r\nConnection: close\r\nContent-Type: application/json";
        let message = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(message.as_bytes()).await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        let body = answer.split_once("\r\n\r\n").unwrap().1;
        (
            answer[9..12].parse().unwrap(),
            serde_json::from_str(body).unwrap_or(body.into()),
        )
    }

    /// A new order's path, and its payment request.
    async fn order(&self, amount: &str) -> (String, PaymentRequest) {
        let order = self.create(amount).await.1;
        (
            format!("/orders/{}", order["id"].as_str().unwrap()),
            order["uri"].as_str().unwrap().parse().unwrap(),
        )
    }

    async fn status(&self, order: &str) -> Value {
        self.ask(&format!("GET {order}")).await.1["status"].clone()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checkout_sees_a_payment_made_while_it_was_down_and_refunds_it_once() {
    let net = Devnet::builder().simulated_proofs().start().await.unwrap();
    let buyer = net.funded_wallet("100".parse().unwrap()).await.unwrap();
    let shop = net.wallet().await.unwrap();
    let checkout = Checkout::start(&shop).await;
    let ((cheap, short), (order, request)) =
        (checkout.order("5").await, checkout.order("12.5").await);
    assert_eq!(checkout.create("0.001").await.0, 400);
    assert_eq!(checkout.ask("GET /orders/none").await.0, 404);
    assert_eq!(checkout.ask(&format!("POST {order}/refund")).await.0, 400);
    drop(checkout);

    buyer
        .pay(Payment::to(short.address, "4.99".parse().unwrap()).memo(short.memo.unwrap()))
        .await
        .unwrap();
    shop.sync().await.unwrap();
    buyer
        .pay(request.payment(None).unwrap().reply_address(true))
        .await
        .unwrap();
    let checkout = Checkout::start(&shop).await;
    let paid = async {
        while checkout.status(&order).await != "paid" {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(300), paid)
        .await
        .unwrap();
    assert_eq!(checkout.status(&cheap).await, "open");
    assert_eq!(
        checkout.ask(&format!("GET {cheap}")).await.1["state"],
        "underpaid"
    );
    assert_eq!(checkout.ask(&format!("GET {}", &order[..16])).await.0, 404);

    for (key, refunded) in [("dent", "2.00"), ("dent", "2.00"), ("late", "4.00")] {
        let part = json!({"amount": "2"}).to_string();
        let order = checkout
            .send(&format!("POST {order}/refunds/{key}"), &part)
            .await
            .1;
        assert_eq!(
            (&order["status"], &order["refunded"]),
            (&"paid".into(), &refunded.into())
        );
    }

    for _ in 0..2 {
        assert_eq!(
            checkout.ask(&format!("POST {order}/refund")).await.1["status"],
            "refunded"
        );
    }
    buyer.sync().await.unwrap();
    assert_eq!(buyer.balance().unwrap().available.to_string(), "95.01");
    let statement = checkout.ask("GET /statement/2000-01-01/2199-12-31").await.1;
    let lines: Vec<_> = statement.as_str().unwrap().lines().collect();
    assert!(
        lines.len() == 6 && lines[5].split(',').nth_back(3) == Some("4.99"),
        "{lines:?}"
    );
}
