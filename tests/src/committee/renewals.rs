//! Transfers that one committee has confirmed, and that the next holds unsigned when its handover closes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use paxpay_sdk::{Arbiter, ErrorKind, EscrowState, Status, Wallet};
use paxpay_testkit::Tap;

use super::*;
use crate::support::*;

/// What passes between one wallet and the validators.
#[derive(Default)]
struct Line {
    loses_certificates: AtomicBool,
    submissions: AtomicUsize,
}

/// The wallet, whose next request gets a certificate that no validator ever sees. The first validator signs it
/// and logs nothing, the last one never hears of it, and the wallet's post is lost.
async fn with_lost_certificate(net: &Devnet, wallet: &Wallet) -> (Wallet, Arc<Line>) {
    let line = Arc::new(Line::default());
    line.loses_certificates.store(true, Relaxed);
    let tapped = line.clone();
    let tap = Tap::new(net.transport(), move |_, message| {
        let submission = message.submission();
        tapped
            .submissions
            .fetch_add(submission.is_some().into(), Relaxed);
        let is_lost = tapped.loses_certificates.load(Relaxed)
            && submission.is_some_and(|submission| submission.certificate.is_some());
        let loss = CallError::bad_answer("it was lost");
        std::future::ready(if is_lost { Err(loss) } else { Ok(()) })
    });
    let wallet = reopened(wallet, net.settings().transport(tap)).await;
    wallet.sync().await.unwrap();
    behave(net, [0], Behaviour::ForgeLog([].into()));
    behave(net, [3], Behaviour::IgnoreSubmissions);
    (wallet, line)
}

/// Sets the limit of a transfer, and changes the committee. After that the wallet's line works again.
async fn change_all(net: &Devnet, limit: &str, wallet: &Wallet, line: &Line) {
    wallet.flush().await;
    let regulator = net.regulator().unwrap();
    regulator
        .set_limits(0, Some(amount(limit)), None)
        .await
        .unwrap();
    let file = change(net, 4).await;
    wallet.update_network(file.text()).await.unwrap();
    line.loses_certificates.store(false, Relaxed);
}

async fn assert_sync_sends_nothing(wallet: &Wallet, line: &Line) {
    wallet.flush().await;
    let before = line.submissions.load(Relaxed);
    wallet.sync().await.unwrap();
    wallet.flush().await;
    assert_eq!(line.submissions.load(Relaxed), before);
}

#[tokio::test]
async fn v20_a_confirmed_payment_that_the_heirs_hold_unsigned_is_proved_again_and_arrives() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let (alice, line) = with_lost_certificate(&net, &alice).await;
    let id = pay(&alice, to(&bob, "30")).await.id;
    change_all(&net, "50", &alice, &line).await;
    assert_eq!(synced(&bob).await, "0.00");

    assert_eq!(synced(&alice).await, "70.00");
    assert_eq!(synced(&bob).await, "30.00");
    let report = alice.status(id).unwrap();
    assert_eq!((report.status, report.reason), (Status::Confirmed, None));
    assert_sync_sends_nothing(&alice, &line).await;
    let token = report.payments[0].token.as_ref().unwrap();
    assert!(!bob.receive(token).await.unwrap().1);
}

#[tokio::test]
async fn v20_a_confirmed_redemption_that_the_policy_now_forbids_is_settled_under_a_waiver() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let (alice, line) = with_lost_certificate(&net, &alice).await;
    let id = alice
        .redeem_to(amount("30"), "bank", None)
        .await
        .unwrap()
        .id;
    change_all(&net, "20", &alice, &line).await;

    let told = alice.sync().await.unwrap().resumed.pop().unwrap();
    assert_eq!((told.id, told.status), (id, Status::Confirmed));
    assert!(
        told.reason
            .unwrap()
            .contains("Ask the regulator for a waiver")
    );
    assert_sync_sends_nothing(&alice, &line).await;
    assert!(net.issuer().settle_one(id).await.is_err());
    // It holds no later payment up.
    pay(&alice, to(&bob, "5")).await;

    let (regulator, request) = (net.regulator().unwrap(), alice.waiver_request(id).unwrap());
    let review = regulator.check_waiver(&request).await.unwrap();
    assert_eq!(review.held, Some(true));
    let waiver = regulator.waive(&review).unwrap();
    let report = alice.resume(id, Some(&waiver)).await.unwrap();
    assert_eq!((report.status, report.reason), (Status::Confirmed, None));
    assert_eq!(
        net.issuer().settle_one(id).await.unwrap().amount,
        amount("30")
    );
    assert_eq!(synced(&alice).await, "65.00");
    failure(alice.waiver_request(id), ErrorKind::InvalidInput);
    assert_sync_sends_nothing(&alice, &line).await;
}

#[tokio::test]
async fn v20_a_confirmed_claim_that_the_heirs_hold_unsigned_is_proved_again() {
    let net = scripted_devnet().await;
    let (buyer, seller) = alice_and_bob(&net).await;
    let arbiter = Arbiter::create(net.network(), net.new_path()).unwrap();
    let request = seller.escrow_request(Some(amount("30")), None).unwrap();
    let (payment, key) = (request.payment(None).unwrap(), arbiter.key());
    let contract = buyer
        .open_escrow(payment, &key, None)
        .await
        .unwrap()
        .contract
        .text;
    let verdict = buyer.release_escrow(&contract).await.unwrap();
    let (seller, line) = with_lost_certificate(&net, &seller).await;
    let claimed = seller.claim_escrow(&contract, &verdict).await.unwrap();
    assert_eq!(claimed.state, EscrowState::Paid);
    change_all(&net, "50", &seller, &line).await;
    let after_a_restore = async || synced(&restored(&net, &seller).await.unwrap()).await;
    assert_eq!(after_a_restore().await, "0.00");

    assert_eq!(synced(&seller).await, "30.00");
    assert_eq!(after_a_restore().await, "30.00");
    buyer.sync().await.unwrap();
    assert_eq!(
        buyer.escrow(&contract).await.unwrap().state,
        EscrowState::Paid
    );
    assert_sync_sends_nothing(&seller, &line).await;
}

#[tokio::test]
async fn v20_resuming_delivers_a_payment_that_every_former_member_had_accepted() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let (alice, line) = with_lost_certificate(&net, &alice).await;
    // With every answer the wallet sees no need to post. But one log omits it, and another is lost.
    behave(&net, [3], Behaviour::Honest);
    let id = pay(&alice, to(&bob, "30")).await.id;
    behave(&net, [3], Behaviour::Down);
    change_all(&net, "50", &alice, &line).await;
    assert_eq!(synced(&bob).await, "0.00");

    for _ in 0..2 {
        let report = alice.resume(id, None).await.unwrap();
        assert_eq!((report.status, report.reason), (Status::Confirmed, None));
        assert_eq!(
            [synced(&alice).await, synced(&bob).await],
            ["70.00", "30.00"]
        );
    }
}
