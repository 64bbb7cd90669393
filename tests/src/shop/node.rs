//! The example shop for Node, against the real service and validators.

use paxpay_testkit::free_ports;
use serde_json::json;

use super::rig::*;
use crate::running::{Live, succeeded};
use crate::support::*;

#[tokio::test]
async fn real_proofs_the_node_shop_ships_one_order_and_has_the_next_refunded() {
    let source = checkout_root().join("examples/node/shop.mjs");
    assert!(std::fs::read_to_string(&source).unwrap().lines().count() < 60);
    let (live, port) = (Live::start(false, 4).await, free_ports(1).unwrap());
    let (alice, shop) = (live.wallet("alice").await, live.wallet("shop").await);
    live.mint(&alice, "100").await;
    let site = Api::new(&format!("http://127.0.0.1:{port}"), "");
    let served = Served::start(
        &live,
        &shop,
        &["--webhook", &format!("{}/webhook", site.url)],
    )
    .await;
    let mut node = live.shell.program("node", "");
    node.arg(source)
        .env("PORT", port.to_string())
        .env("PAXPAY_WEBHOOK_SECRET", SECRET);
    let _node = node
        .env("PAXPAY_URL", &served.api.url)
        .env("PAXPAY_API_KEY", &served.api.key)
        .spawn()
        .unwrap();
    eventually(async || site.ask("GET /orders/none", None, "").await.0 == 404).await;

    let mut order = String::new();
    for expected in ["shipped", "sold out"] {
        assert_eq!(site.ask("POST /orders", None, "").await.0, 303);
        let invoice = served.api.get("/v1/invoices?limit=1").await["invoices"][0].clone();
        order = format!("/orders/{}", field(&invoice, "order_id"));
        let forged = json!({"type": "invoice.paid", "data": invoice});
        assert_eq!(site.ask("POST /webhook", None, forged).await.0, 500);
        assert_eq!(site.get(&order).await, "unpaid");
        pay_request(&alice, field(&invoice, "uri"), None).await;
        eventually(async || site.get(&order).await == expected).await;
    }
    eventually(async || served.api.get("/v1/refunds").await["refunds"][0]["state"] == "waiting")
        .await;

    let refunds = |more: &str| {
        let mut command = live.shell.paxpay(&format!(
            "wallet --dir shop refunds --from {} {more}",
            served.api.url
        ));
        command.env("PAXPAY_API_KEY", &served.api.key);
        command
    };
    assert_eq!(
        crate::running::failed(&mut refunds("--at-most 12")).await["code"],
        "invalid_input"
    );
    assert_eq!(succeeded(&mut refunds("--dry-run")).await["total"], "12.50");
    assert_eq!(
        succeeded(&mut refunds("")).await["paid"][0]["status"],
        "confirmed"
    );
    assert_eq!(succeeded(&mut refunds("")).await["paid"], json!([]));
    eventually(async || site.get(&order).await == "refunded").await;
    assert_eq!(synced(&alice).await, "87.50");
}
