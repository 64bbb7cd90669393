//! Webhooks: retries, redirects, giving up, and replays.

use axum::http::StatusCode;
use paxpay_sdk::{ErrorKind, InvoiceTerms};
use paxpay_service::{ServiceFile, WebhookSecret};
use serde_json::json;

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_webhook_is_tried_until_it_arrives_follows_no_redirect_and_can_be_replayed() {
    let net = plain_devnet().await;
    let (shop, receiver) = (net.wallet().await.unwrap(), Receiver::start().await);
    let cancel_one = async || {
        let invoice = shop
            .create_invoice(InvoiceTerms::new(amount("1")))
            .await
            .unwrap();
        shop.cancel_invoice(&invoice.id).await.unwrap().id
    };
    let (file, arrived) = (ServiceFile::of(&shop).unwrap(), || {
        receiver.inbox.lock().accepted.clone()
    });
    cancel_one().await;
    let mut config = any_port();
    // While a secret is being replaced, a receiver that knows only the second one still verifies.
    config.webhook_secret = format!("whsec_{} {SECRET}", "A".repeat(32)).parse().ok();
    config.webhooks = vec![receiver.url()];
    let _service = InProcess::start(&shop, config).await;

    receiver.inbox.lock().answers = vec![(
        StatusCode::TEMPORARY_REDIRECT,
        Some([("location", "/elsewhere")]),
    )];
    let id = cancel_one().await;
    eventually(async || arrived().len() == 1).await;
    let (first_id, first) = arrived().remove(0);
    assert_eq!(
        [&first["type"], &first["data"]["id"], &first["id"]],
        [&json!("invoice.cancelled"), &json!(id), &json!(first_id)]
    );
    assert_eq!(receiver.inbox.lock().paths, ["/hook", "/hook"]);

    let failed = async |answer, count| {
        receiver.inbox.lock().answers = vec![answer];
        cancel_one().await;
        eventually(async || {
            file.undelivered()
                .unwrap()
                .iter()
                .filter(|webhook| webhook.attempts == 1)
                .count()
                == count
        })
        .await;
    };
    failed((StatusCode::GONE, None), 1).await;
    failed(
        (
            StatusCode::TOO_MANY_REQUESTS,
            Some([("retry-after", "3600")]),
        ),
        2,
    )
    .await;
    let undelivered = file.undelivered().unwrap();
    assert!(
        undelivered[0].next_attempt.is_none()
            && undelivered[0].problem.as_ref().unwrap().contains("410")
    );
    assert!(
        undelivered[1].next_attempt
            > Some(paxpay_common::timestamp(paxpay_common::unix_time() + 3000))
    );
    assert_eq!(file.retry_webhooks().unwrap(), 2);
    eventually(async || arrived().len() == 3 && file.undelivered().unwrap().is_empty()).await;

    file.replay_webhooks(0).unwrap();
    eventually(async || arrived().len() == 7).await;
    assert_eq!(
        arrived()
            .iter()
            .filter(|(id, event)| (id, event) == (&first_id, &first))
            .count(),
        2
    );
}

#[tokio::test]
async fn what_a_receiver_has_missed_goes_to_its_new_url() {
    let net = plain_devnet().await;
    let (shop, mut old, new) = (
        net.wallet().await.unwrap(),
        Receiver::start().await,
        Receiver::start().await,
    );
    let serve = async |receiver: &Receiver| {
        let mut config = any_port();
        (config.webhook_secret, config.webhooks) = (SECRET.parse().ok(), vec![receiver.url()]);
        InProcess::start(&shop, config).await
    };
    old.kill().await;
    let (service, file) = (serve(&old).await, ServiceFile::of(&shop).unwrap());
    let invoice = shop
        .create_invoice(InvoiceTerms::new(amount("1")))
        .await
        .unwrap();
    shop.cancel_invoice(&invoice.id).await.unwrap();
    eventually(async || file.undelivered().unwrap().len() == 1).await;
    drop(service);
    let _service = serve(&new).await;
    eventually(async || {
        new.types() == ["invoice.cancelled"] && file.undelivered().unwrap().is_empty()
    })
    .await;
}

#[test]
fn a_secret_that_is_short_or_not_in_the_specifications_form_is_refused() {
    for text in ["", "secret", &SECRET[6..], "whsec_c2hvcnQ=", "whsec_!"] {
        failure(text.parse::<WebhookSecret>(), ErrorKind::InvalidInput);
    }
    assert_eq!(
        format!("{:?}", SECRET.parse::<WebhookSecret>().unwrap()),
        "WebhookSecret { .. }"
    );
}
