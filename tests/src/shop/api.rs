//! The API: its keys, its errors, payments within a cap, and refunds on one machine or two.

use paxpay_sdk::{ErrorKind, Refund, Wallet};
use paxpay_service::{Config, Exposure, Scope, Service, ServiceFile, fetch_refunds};
use paxpay_testkit::{Behaviour, Devnet};
use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_call_needs_a_key_with_its_scope_that_is_not_revoked() {
    let net = plain_devnet().await;
    let shop = net.wallet().await.unwrap();
    let service = InProcess::start(&shop, any_port()).await;
    let (file, api) = (ServiceFile::of(&shop).unwrap(), &service.api);
    let (about, secret) = file.create_key(Scope::Read, "books", None).unwrap();
    let (reader, document) = (
        api.with_key(&secret),
        api.with_key("").get("/openapi.json").await,
    );

    let mut calls = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods
            .as_object()
            .unwrap()
            .keys()
            .map(|method| method.to_uppercase())
        {
            let call = format!("{method} {}", path.replace("{id}", "0123456789abcdef"));
            assert_eq!(
                refused(api.with_key("paxkey_wrong").ask(&call, None, "").await),
                "401 unauthorized"
            );
            assert_eq!(
                reader.ask(&call, None, "").await.0 == 403,
                method == "POST",
                "{call}"
            );
            calls += 1;
        }
    }
    assert_eq!(calls, 12);
    for reference in document.to_string().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(
            document["components"]["schemas"][name].is_object(),
            "{name}"
        );
    }
    assert_eq!(
        refused(api.ask("POST /v1/payments", Some("1"), "{}").await),
        "403 forbidden"
    );
    assert!(
        reader
            .get("/metrics")
            .await
            .as_str()
            .unwrap()
            .contains("paxpay_shop_answers_total{status=\"401\"} 12")
    );
    file.revoke_key(&about.id).unwrap();
    for call in ["GET /v1/balance", "GET /metrics"] {
        assert_eq!(
            refused(reader.ask(call, None, "").await),
            "401 unauthorized"
        );
    }
    assert_eq!(reader.get("/healthz").await, "alive\n");
}

#[tokio::test]
async fn an_order_is_idempotent_ids_match_whole_and_bad_input_is_named() {
    let net = plain_devnet().await;
    let service = InProcess::start(&net.wallet().await.unwrap(), any_port()).await;
    let (api, terms) = (
        &service.api,
        json!({"amount": "5", "order_id": "17", "redirect_url": "https://shop.example/17"}),
    );
    let invoice = api.invoice(terms.clone()).await;
    assert_eq!(
        api.invoice(terms.clone()).await["checkout_url"],
        invoice["checkout_url"]
    );
    let with = |key: &str, value: Value| {
        let mut terms = terms.clone();
        terms[key] = value;
        terms.to_string()
    };
    for (body, expected, cause) in [
        (
            with("amount", json!("6")),
            "409 key_conflict",
            "terms differ",
        ),
        (
            with("redirect_url", json!("https://shop.example/18")),
            "409 key_conflict",
            "redirect_url differs",
        ),
        (
            with("redirect_url", json!("javascript:alert(1)")),
            "400 invalid_input",
            "https://",
        ),
        (
            with("amount", json!(5.1)),
            "400 invalid_input",
            "expected a string",
        ),
        (
            with("amount", json!("0.001")),
            "400 invalid_input",
            "decimals",
        ),
        (
            with("expires_in", json!(u64::MAX)),
            "400 invalid_input",
            "ten years",
        ),
        (
            with("expires", json!(60)),
            "400 invalid_input",
            "unknown field `expires`",
        ),
        (
            with("memo", json!("x".repeat(17_000))),
            "413 invalid_input",
            "16 KiB",
        ),
        ("{".into(), "400 invalid_input", "EOF"),
    ] {
        let answer = api.ask("POST /v1/invoices", None, body).await;
        assert!(
            field(&answer.1["error"], "message").contains(cause),
            "{}",
            answer.1
        );
        assert_eq!(refused(answer), expected);
    }
    let (id, page) = (
        field(&invoice, "id"),
        field(&invoice, "checkout_url")
            .strip_prefix(&api.url)
            .unwrap(),
    );
    for (call, expected) in [
        (format!("GET /v1/invoices/{}", &id[..15]), "404 not_found"),
        (
            format!("POST /v1/invoices/{}/cancel", &id[..8]),
            "404 not_found",
        ),
        (
            format!("POST /v1/invoices/{id}/refunds"),
            "400 invalid_input",
        ),
        (format!("DELETE /v1/invoices/{id}"), "405 invalid_input"),
        (format!("GET /pay/{id}"), "404 "),
        (format!("GET {}", &page[..page.len() - 1]), "404 "),
        (
            format!("GET /pay/{id}{}/qr.svg", "0".repeat(32)),
            "404 not_found",
        ),
        ("GET /v1/invoices?limit=1001".into(), "400 invalid_input"),
        ("GET /v1/events?after=7".into(), "400 invalid_input"),
        (
            "GET /v1/statement?from=yesterday".into(),
            "400 invalid_input",
        ),
    ] {
        assert_eq!(refused(api.ask(&call, None, "").await), expected, "{call}");
    }
    assert_eq!(
        api.get("/v1/invoices?order_id=17&state=unpaid").await["invoices"][0]["id"],
        id
    );
    assert_eq!(
        api.get("/v1/invoices").await["invoices"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_service_refuses_to_show_its_traffic_to_the_network_and_speaks_tls_when_told() {
    let net = plain_devnet().await;
    let shop = net.wallet().await.unwrap();
    type Change = fn(&mut Config);
    let unsafe_configs: [(Change, &str); 5] = [
        (
            |config| config.listen.set_ip([0, 0, 0, 0].into()),
            "--behind-proxy",
        ),
        (
            |config| config.exposure = Exposure::BehindProxy,
            "--public-url",
        ),
        (
            |config| config.public_url = Some("http://pay.example".into()),
            "https://",
        ),
        (
            |config| config.webhooks = vec!["http://127.0.0.1:1/".into()],
            "PAXPAY_WEBHOOK_SECRET",
        ),
        (
            |config| {
                (config.webhooks, config.webhook_secret) =
                    (vec!["http://shop.example/".into()], SECRET.parse().ok())
            },
            "--plain-webhooks",
        ),
    ];
    for (change, advice) in unsafe_configs {
        let mut config = any_port();
        change(&mut config);
        assert!(
            failure(
                Service::bind(shop.clone(), config).await.map(drop),
                ErrorKind::InvalidInput
            )
            .contains(advice)
        );
    }

    let (folder, mut config) = (tempfile::tempdir().unwrap(), any_port());
    let (certificate, key) = (
        folder.path().join("certificate.pem"),
        folder.path().join("key.pem"),
    );
    let renew = || {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        std::fs::write(&certificate, made.cert.pem()).unwrap();
        std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
        http()
            .tls_certs_only([reqwest::Certificate::from_der(made.cert.der()).unwrap()])
            .build()
            .unwrap()
    };
    let first = renew();
    config.exposure = Exposure::Tls {
        certificate: certificate.clone(),
        key: key.clone(),
    };
    let service = InProcess::start(&shop, config).await;
    let url = format!("{}/healthz", service.api.url);
    assert!(url.starts_with("https://") && first.get(&url).send().await.unwrap().status() == 200);
    assert_eq!(renew().get(&url).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_pay_key_pays_each_idempotency_key_once_and_never_past_its_cap() {
    let net = devnet().await;
    let (shop, bob) = alice_and_bob(&net).await;
    let key = new_key(&shop, Scope::Pay, Some("10"));
    let service = InProcess::start(&shop, any_port()).await;
    let api = service.api.with_key(&key);
    let pay = async |api: &Api, name: &str, amount: &str| {
        api.ask(
            "POST /v1/payments",
            Some(name),
            json!({"to": bob.address(), "amount": amount}),
        )
        .await
    };
    let at_once =
        futures::future::join_all(["a", "a", "b", "c"].map(|name| pay(&api, name, "4"))).await;
    let made = at_once
        .iter()
        .filter(|(status, sent)| *status == 200 && sent["replay"] == false);
    assert_eq!(made.count(), 2);
    assert!(
        at_once
            .into_iter()
            .any(|answer| refused(answer) == "422 over_limit")
    );
    assert_eq!(pay(&api, "d", "2").await.1["status"], "confirmed");
    assert_eq!(refused(pay(&api, "d", "1").await), "409 key_conflict");

    drop(service);
    let service = InProcess::start(&shop, any_port()).await;
    assert_eq!(
        refused(pay(&service.api.with_key(&key), "e", "0.01").await),
        "422 over_limit"
    );
    let other = service.api.with_key(&new_key(&shop, Scope::Pay, None));
    assert_eq!(pay(&other, "d", "2").await.1["replay"], true);
    assert_eq!(synced(&bob).await, "10.00");
    assert_eq!(
        other.get("/v1/statement").await["closing"],
        other.get("/v1/balance").await["available"]
    );
}

#[tokio::test]
async fn a_pay_key_refunds_at_once_and_another_key_can_only_ask() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let service = InProcess::start(&shop, any_port()).await;
    let (api, paying) = (
        &service.api,
        service.api.with_key(&new_key(&shop, Scope::Pay, Some("6"))),
    );
    let invoice = api.invoice(json!({"amount": "10"})).await;
    for part in ["4", "6"] {
        pay_request(&alice, field(&invoice, "uri"), Some(part)).await;
    }
    api.until(&invoice, "state", "paid").await;

    let (status, asked) = api.refund(&invoice, "lid", json!({"amount": "5"})).await;
    assert_eq!(
        (
            status,
            field(&asked, "state"),
            asked["parts"].as_array().unwrap().len()
        ),
        (202, "waiting", 2)
    );
    assert_eq!(
        refused(
            api.refund(&invoice, "more", json!({"amount": "5.01"}))
                .await
        ),
        "400 invalid_input"
    );
    assert_eq!(
        refused(api.refund(&invoice, "lid", json!({})).await),
        "409 key_conflict"
    );
    for _ in 0..2 {
        assert_eq!(
            paying
                .refund(&invoice, "lid", json!({"amount": "5"}))
                .await
                .1["state"],
            "paid"
        );
    }
    assert_eq!(
        refused(paying.refund(&invoice, "rest", json!({})).await),
        "422 over_limit"
    );
    let cancel = async |refund: &Value| {
        api.ask(
            &format!("POST /v1/refunds/{}/cancel", field(refund, "id")),
            None,
            "",
        )
        .await
    };
    assert_eq!(refused(cancel(&asked).await), "409 already_exists");
    assert_eq!(
        cancel(&api.get("/v1/refunds").await["refunds"][0]).await.1["state"],
        "cancelled"
    );
    assert_eq!(api.get("/v1/refunds").await["refunds"], json!([]));
    assert_eq!(synced(&alice).await, "95.00");
}

#[tokio::test]
async fn the_keys_machine_pays_only_what_its_own_books_allow_whatever_the_server_says() {
    let net = devnet().await;
    let (alice, shop) = alice_and_bob(&net).await;
    let web = Wallet::watch(
        net.new_path(),
        net.network(),
        &shop.viewing_key(),
        Devnet::PASSPHRASE,
    )
    .await
    .unwrap();
    failure(
        ServiceFile::of(&web)
            .unwrap()
            .create_key(Scope::Pay, "", None),
        ErrorKind::WatchOnly,
    );
    let service = InProcess::start(&web, any_port()).await;
    let (api, invoice) = (
        &service.api,
        service.api.invoice(json!({"amount": "10"})).await,
    );
    let paid = pay_request(&alice, field(&invoice, "uri"), None).await;
    let gift = pay(&alice, to(&shop, "7").reply_address(true)).await;
    api.until(&invoice, "state", "paid").await;
    let honest = api
        .refund(&invoice, "first", json!({"amount": "6"}))
        .await
        .1;

    let forged = |number: u8, payment: String, amount: &str| {
        let mut refund = honest.clone();
        refund["id"] = format!("{number:032}").into();
        refund["parts"] = json!([{"payment": payment, "output": 0, "amount": amount, "to": stranger(net.network())}]);
        refund
    };
    let lies = json!({"refunds": [
        honest,
        honest,
        forged(1, paid.id.to_string(), "4.01"),
        forged(2, gift.id.to_string(), "1"),
        forged(3, "0".repeat(64), "1"),
        forged(4, paid.id.to_string(), "-1"),
    ]});
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let _liar = tokio::spawn(
        axum::serve(socket, axum::Router::new().fallback(axum::Json(lies))).into_future(),
    );
    let checked = fetch_refunds(&shop, &url, "any").await.unwrap();
    assert_eq!(
        Vec::from_iter(checked.iter().map(Result::is_ok)),
        [true, false, false, false, false]
    );

    let due = checked[0].as_ref().unwrap();
    assert!(
        due.to == alice.address()
            && !due.pay(&shop).await.unwrap().replay
            && due.pay(&shop).await.unwrap().replay
    );
    assert!(
        fetch_refunds(&shop, &api.url, &api.key)
            .await
            .unwrap()
            .is_empty()
    );
    api.until(&invoice, "refunded", "6.00").await;
    eventually(async || api.get("/v1/refunds").await["refunds"] == json!([])).await;
    assert!(
        failure(
            fetch_refunds(&shop, &api.url, "wrong").await,
            ErrorKind::Refused
        )
        .contains("401")
    );
    failure(
        fetch_refunds(&shop, "http://shop.example", "any").await,
        ErrorKind::InvalidInput,
    );

    // A refund that is made by hand meanwhile leaves less for one that waits.
    api.refund(&invoice, "second", json!({})).await;
    shop.refund_with(Refund::of(paid.id).amount(amount("1")))
        .await
        .unwrap();
    assert!(matches!(
        fetch_refunds(&shop, &api.url, &api.key).await.unwrap()[..],
        [Err(_)]
    ));
    assert_eq!(synced(&alice).await, "90.00");
}

#[tokio::test]
async fn in_an_outage_the_api_says_so_and_calls_no_invoice_expired() {
    let net = scripted_devnet().await;
    let shop = net.wallet().await.unwrap();
    let service = InProcess::start(&shop, any_port()).await;
    let api = &service.api;
    api.until_ready().await;
    behave(&net, 0..2, Behaviour::Down);
    let invoice = api.invoice(json!({"amount": "1", "expires_in": 1})).await;
    eventually(async || refused(api.ask("GET /readyz", None, "").await) == "503 unavailable").await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let shown = api
        .get(&format!("/v1/invoices/{}", field(&invoice, "id")))
        .await;
    assert_eq!(
        (&shown["state"], &shown["stale"]),
        (&json!("unpaid"), &json!(true))
    );
    behave(&net, 0..2, Behaviour::Honest);
    api.until(&invoice, "state", "expired").await;
    api.until_ready().await;
    assert_eq!(
        api.get("/v1/events").await["events"][0]["type"],
        "invoice.expired"
    );
}
