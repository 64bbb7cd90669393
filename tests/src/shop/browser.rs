//! The checkout page in headless Chromium, against the real service and validators. The screenshots go to
//! `target/screenshots`.

use std::process::Stdio;

use paxpay_testkit::find_binary;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::rig::*;
use crate::running::Live;

struct Browser {
    driver: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

fn desktop(scheme: &str) -> Value {
    json!({"viewport": {"width": 960, "height": 600}, "colorScheme": scheme})
}

fn phone(scheme: &str) -> Value {
    json!({"viewport": {"width": 360, "height": 740}, "colorScheme": scheme, "isMobile": true, "hasTouch": true})
}

impl Browser {
    fn start() -> Self {
        let mut command = Command::new("node");
        command
            .arg(checkout_root().join("tests/browser/driver.mjs"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // The driver closes the browser and ends when its input does.
        let mut driver = command.spawn().unwrap();
        let answers = BufReader::new(driver.stdout.take().unwrap()).lines();
        Self { driver, answers }
    }

    async fn step(&mut self, step: Value) -> Value {
        self.driver
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{step}\n").as_bytes())
            .await
            .unwrap();
        let mut answer: Value =
            serde_json::from_str(&self.answers.next_line().await.unwrap().unwrap()).unwrap();
        assert!(answer["error"].is_null(), "{step}: {}", answer["error"]);
        answer["value"].take()
    }

    async fn open(&mut self, invoice: &Value, device: Value) {
        assert_eq!(
            self.step(json!(["open", invoice["checkout_url"], device]))
                .await,
            200
        );
    }

    /// Waits for the text, checks that the page fits its window, and takes a screenshot.
    async fn see(&mut self, text: &str, photograph: &str) {
        self.step(json!(["see", text])).await;
        let fits = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
        assert_eq!(
            self.step(json!(["evaluate", fits])).await,
            true,
            "{photograph}"
        );
        let path = find_binary("paxpay").with_file_name(format!("../screenshots/{photograph}.png"));
        self.step(json!(["photograph", path])).await;
    }

    /// The request that the page's link opens, if it asks for a payment.
    async fn request(&mut self) -> Option<String> {
        let shown = self.step(json!(["count", "#open, img"])).await;
        if shown == 0 {
            return None;
        }
        assert_eq!(shown, 2);
        self.step(json!(["attribute", "#open", "href"]))
            .await
            .as_str()
            .map(String::from)
    }

    /// Checks that no script failed or was blocked, and that nothing was loaded from elsewhere.
    async fn expect_clean(mut self, api: &Api) {
        let report = self.step(json!(["report"])).await;
        assert_eq!(report["problems"], json!([]));
        let requests = report["requests"].as_array().unwrap();
        assert!(
            requests
                .iter()
                .all(|url| url.as_str().unwrap().starts_with(&api.url)),
            "{report}"
        );
    }
}

#[tokio::test]
async fn the_checkout_page_goes_through_paid_underpaid_expired_cancelled_and_an_outage() {
    let mut live = Live::start(false, 4).await;
    let (alice, shop) = (live.wallet("alice").await, live.wallet("shop").await);
    live.mint(&alice, "100").await;
    let mut served = Served::start(&live, &shop, &["--name", "Linden Tea House"]).await;
    let (api, mut browser) = (served.api.clone(), Browser::start());
    let back = format!("{}/healthz?order=1&paid=yes", api.url);
    let terms = |seconds: u64| json!({"amount": "12.50", "memo": "Order 1042: a teapot", "expires_in": seconds, "redirect_url": back});

    let invoice = api.invoice(terms(900)).await;
    browser.open(&invoice, desktop("light")).await;
    browser
        .see("Waiting for your payment", "open-desktop-light")
        .await;
    assert_eq!(
        browser
            .step(json!([
                "evaluate",
                "document.querySelector('img').naturalWidth > 0"
            ]))
            .await,
        true
    );
    for key in ["Tab", "Tab", "Enter"] {
        browser.step(json!(["press", key])).await;
    }
    browser.step(json!(["see", "Copied"])).await;
    assert_eq!(
        browser
            .step(json!(["evaluate", "navigator.clipboard.readText()"]))
            .await,
        invoice["uri"]
    );
    pay_request(&alice, &browser.request().await.unwrap(), Some("5")).await;
    browser
        .see("5.00 of 12.50 EUR has arrived", "underpaid-desktop-light")
        .await;
    assert_eq!(
        browser
            .step(json!(["evaluate", "document.activeElement.id"]))
            .await,
        "copy"
    );
    browser.open(&invoice, phone("dark")).await;
    browser
        .see("Please pay the rest", "underpaid-phone-dark")
        .await;
    assert_eq!(
        pay_request(&alice, &browser.request().await.unwrap(), None)
            .await
            .amount
            .to_string(),
        "7.50"
    );
    browser.see("Paid. Thank you", "paid-phone-dark").await;
    browser.step(json!(["arrive", back])).await;

    let invoice = api.invoice(terms(900)).await;
    browser.open(&invoice, phone("light")).await;
    browser
        .see("Waiting for your payment", "open-phone-light")
        .await;
    api.ask(
        &format!("POST /v1/invoices/{}/cancel", field(&invoice, "id")),
        None,
        "",
    )
    .await;
    browser
        .see("This invoice was cancelled", "cancelled-phone-light")
        .await;
    assert_eq!(browser.request().await, None);

    let invoice = api.invoice(terms(900)).await;
    browser.open(&invoice, desktop("dark")).await;
    for validator in 0..2 {
        live.cluster.kill(validator).await.unwrap();
    }
    browser
        .see("cannot reach the payment network", "outage-desktop-dark")
        .await;
    browser
        .open(&api.invoice(terms(2)).await, desktop("dark"))
        .await;
    browser
        .see("Checking for your payment", "checking-desktop-dark")
        .await;
    assert_eq!(browser.request().await, None);
    served.kill().await;
    browser
        .step(json!(["see", "lost its connection to the shop"]))
        .await;
    served.restart(&live).await;
    live.cluster.restart(0).await.unwrap();
    browser
        .see("This invoice has expired", "expired-desktop-dark")
        .await;

    let mut no_script = desktop("light");
    no_script["javaScriptEnabled"] = false.into();
    browser.open(&invoice, no_script).await;
    assert_eq!(browser.step(json!(["count", "#copy"])).await, 0);
    pay_request(&alice, &browser.request().await.unwrap(), None).await;
    browser.step(json!(["arrive", back])).await;

    let hostile = "</bdi><script>alert(1)</script><img src=x onerror=alert(2)>\"'&amp;\u{202e}WWWWWWWWWWWWWWWWWW";
    browser
        .open(
            &api.invoice(json!({"amount": "184467440737095516.15", "memo": hostile}))
                .await,
            phone("light"),
        )
        .await;
    browser
        .see("<script>alert(1)</script>", "hostile-phone-light")
        .await;
    assert_eq!(
        browser
            .step(json!([
                "evaluate",
                "document.querySelector('.memo').textContent"
            ]))
            .await,
        hostile
    );
    assert_eq!(
        browser
            .step(json!([
                "open",
                format!("{}/pay/none", api.url),
                phone("light")
            ]))
            .await,
        404
    );
    browser
        .see("There is no invoice at this address", "missing-phone-light")
        .await;
    browser.expect_clean(&api).await;
}
