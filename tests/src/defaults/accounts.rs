//! Changing a tier, moving to a new phrase, and the regulator's defaults.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::{AuditProof, ReopeningRequest};
use paxpay_sdk::{Admission, Auditor, ErrorKind, LimitsChange, Regulator, Status, Wallet};
use paxpay_testkit::{Behaviour, Devnet};
use serde_json::json;

use crate::running::*;
use crate::support::*;

/// In April, with 50 to send in each tier.
async fn in_april(regulator: &Regulator) {
    regulator
        .set_period("2031-04".parse().unwrap(), true)
        .await
        .unwrap();
    for tier in 0..2 {
        let limits = LimitsChange::default()
            .per_period(Some(amount("50")))
            .transfers(Some(9));
        regulator.change_limits(tier, limits).await.unwrap();
    }
}

fn identity_of(net: &Devnet, wallet: &Wallet) -> String {
    let mut accounts = net.regulator().unwrap().accounts().unwrap().into_iter();
    accounts
        .find(|account| account.address == wallet.address())
        .unwrap()
        .identity
}

#[tokio::test]
async fn m19_three_commands_change_a_tier_and_renew_no_allowance_real_proofs() {
    let live = Live::start(true, 1).await;
    let alice = live.registered_wallet("alice").await;
    let bob = live.wallet("bob").await;
    in_april(&live.regulator().await).await;
    live.mint(&alice, "100").await;
    pay(&alice, to(&bob, "30")).await;

    let attest = format!(
        "{REGULATOR} attest {} --identity alice --tier 1 --out attestation",
        alice.address()
    );
    let refusal = live
        .shell
        .error(&format!("{attest} --next-generation"))
        .await;
    assert!(refusal["message"].as_str().unwrap().contains("--forget"));
    live.shell
        .run("wallet --dir alice reopen-request --out request")
        .await;
    live.shell.run(&format!("{attest} --request request")).await;
    live.shell
        .run("wallet --dir alice register attestation")
        .await;

    let limits = live.shell.run("wallet --dir alice limits").await;
    let shown = [
        "tier",
        "generation",
        "sent",
        "per_period_left",
        "transfers_left",
        "lifetime",
        "remaining",
    ]
    .map(|key| &limits[key]);
    assert_eq!(json!(shown), json!([1, 1, "30.00", "20.00", 8, null, null]));
    failure(alice.pay(to(&bob, "20.01")).await, ErrorKind::OverLimit);
    pay(&alice, to(&bob, "20")).await;
}

#[tokio::test]
async fn m19_a_request_that_is_outdated_forged_or_another_s_reopens_nothing() {
    let net = devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    let reopen = async |request: &str| {
        let admission = Admission::new(alice.address(), identity_of(&net, &alice));
        regulator.reopen(&admission.request(request)).await
    };
    let early = alice.reopening_request(None).await.unwrap();
    pay(&alice, to(&bob, "30")).await;
    assert!(
        failure(reopen(&early).await, ErrorKind::InvalidInput)
            .contains("has made a transfer since")
    );
    let bobs = bob.reopening_request(None).await.unwrap();
    assert!(
        failure(reopen(&bobs).await, ErrorKind::InvalidInput).contains("that person's account")
    );

    let late = alice.reopening_request(None).await.unwrap();
    let network = net.network().id();
    let [earlier, later] =
        [&early, &late].map(|text| ReopeningRequest::from_text(text, network).unwrap());
    let spliced = ReopeningRequest {
        opening: earlier.opening,
        ..later
    };
    assert!(
        failure(
            reopen(&spliced.to_text(network)).await,
            ErrorKind::InvalidInput
        )
        .contains("no valid proof")
    );
    assert_eq!(regulator.policy().await.unwrap().0.epoch, 0);
    assert_eq!(reopen(&late).await.unwrap().opening_total, amount("30"));
}

#[tokio::test]
async fn m19_a_request_cannot_pass_this_period_s_counters_off_as_the_last_one_s() {
    let net = devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    in_april(regulator).await;
    pay(&alice, to(&bob, "30")).await;
    let text = alice.reopening_request(None).await.unwrap();
    let network = net.network().id();
    let request = ReopeningRequest::from_text(&text, network).unwrap();

    // Four tiers more and one period less pack into the same number.
    let mut opening = paxpay_protocol::encode(&request.opening);
    let end = opening.len() - 48;
    let (period, tier) = (end - 22, end - 22 - 48 - 9);
    assert_eq!(
        (opening[tier], &opening[period..period + 2]),
        (0, &(31 * 12 + 4u16).to_le_bytes()[..])
    );
    (opening[tier], opening[period]) = (4, opening[period] - 1);
    let refusal = paxpay_protocol::decode::<paxpay_protocol::WaiverRequest>(&opening, "opening");
    assert!(refusal.err().unwrap().to_string().contains("no such tier"));
}

#[tokio::test]
async fn m19_counters_are_not_attested_before_relation_3() {
    let net = devnet_under(paxpay_protocol::Version::SECOND).await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    pay(&alice, to(&bob, "30")).await;
    let request = alice.reopening_request(None).await.unwrap();
    let admission = Admission::new(alice.address(), identity_of(&net, &alice)).request(request);
    assert!(
        failure(regulator.reopen(&admission).await, ErrorKind::InvalidInput).contains("relation 3")
    );
    let account = regulator.reopen(&admission.forget(true)).await.unwrap();
    assert_eq!(account.opening_total, amount("30"));
}

#[tokio::test]
async fn m19_an_audit_covers_every_generation_or_is_incomplete_real_proofs() {
    let net = devnet().await;
    let ((alice, bob), regulator) = (alice_and_bob(&net).await, net.regulator().unwrap());
    in_april(regulator).await;
    pay(&alice, to(&bob, "30")).await;
    let request = alice.reopening_request(None).await.unwrap();
    let admission = Admission::new(alice.address(), identity_of(&net, &alice))
        .tier(1)
        .request(request);
    alice
        .register(&regulator.reopen(&admission).await.unwrap().attestation)
        .await
        .unwrap();
    pay(&alice, to(&bob, "5")).await;
    regulator
        .set_period("2031-05".parse().unwrap(), true)
        .await
        .unwrap();

    let (auditor, network) = (Auditor::new(net.network()), net.network().id());
    failure(
        alice.prove("sum(paid) <= 30 in 2031-04", "tax").await,
        ErrorKind::FalseStatement,
    );
    let proof = alice
        .prove("sum(paid) == 35 in 2031-04", "tax")
        .await
        .unwrap();
    let report = auditor.verify(&proof, "tax").unwrap();
    assert_eq!(
        (
            report.first_generation,
            report.generation,
            report.incomplete
        ),
        (0, 1, None)
    );
    let mut cut = AuditProof::from_text(&proof, network).unwrap();
    cut.earlier.clear();
    failure(
        auditor.verify_in_part(&cut.to_text(network), "tax"),
        ErrorKind::InvalidInput,
    );

    for (generation, statement) in [(0, "sum(paid) <= 30"), (1, "sum(paid) <= 5")] {
        let part = alice
            .prove(
                paxpay_sdk::Question::from(statement).generation(generation),
                "tax",
            )
            .await
            .unwrap();
        failure(auditor.verify(&part, "tax"), ErrorKind::Incomplete);
        assert!(
            auditor
                .verify_in_part(&part, "tax")
                .unwrap()
                .incomplete
                .is_some()
        );
        let mut boasting = AuditProof::from_text(&part, network).unwrap();
        boasting.is_latest ^= true;
        failure(
            auditor.verify_in_part(&boasting.to_text(network), "tax"),
            ErrorKind::InvalidInput,
        );
    }
}

#[tokio::test]
async fn m19_and_w27_moving_to_a_new_phrase_strands_nothing_though_a_payment_arrives_midway() {
    let net = scripted_devnet().await;
    let old = net.funded_wallet(amount("100")).await.unwrap();
    let regulator = net.regulator().unwrap();
    let payer = net.funded_wallet(amount("10")).await.unwrap();
    let new = Wallet::create(net.new_path(), net.network(), PASSPHRASE)
        .await
        .unwrap()
        .0;
    let ask = async || old.reopening_request(Some(new.address())).await;
    let empty = async || {
        pay(
            &old,
            paxpay_sdk::Payment::to(new.address(), old.whole_balance().await.unwrap()),
        )
        .await
    };

    let redeemed = old
        .redeem_to(amount("1"), "the bank", None)
        .await
        .unwrap()
        .id;
    empty().await;
    assert!(failure(ask().await, ErrorKind::InvalidInput).contains("close it first"));
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    let late = payer.pay(to(&old, "3")).await.unwrap();
    assert_eq!(late.status, Status::Pending);
    behave(&net, 2..4, Behaviour::Honest);
    regulator.close_addresses(&[old.address()]).await.unwrap();
    assert!(failure(ask().await, ErrorKind::InvalidInput).contains("on its way"));
    payer.sync().await.unwrap();
    let review = regulator
        .check_waiver(&payer.waiver_request(late.id).unwrap())
        .await
        .unwrap();
    payer
        .resume(late.id, Some(&regulator.waive(&review).unwrap()))
        .await
        .unwrap();
    assert!(failure(ask().await, ErrorKind::InvalidInput).contains("still holds 3.00"));
    let raised = Admission::new(old.address(), identity_of(&net, &old)).tier(1);
    let raised = regulator
        .reopen(&raised.request(old.reopening_request(None).await.unwrap()))
        .await;
    old.register(&raised.unwrap().attestation).await.unwrap();
    failure(payer.pay(to(&old, "1")).await, ErrorKind::Sanctioned);
    empty().await;

    let admission = Admission::new(new.address(), identity_of(&net, &old));
    let staying = admission
        .clone()
        .request(old.reopening_request(None).await.unwrap());
    assert!(
        failure(regulator.reopen(&staying).await, ErrorKind::InvalidInput)
            .contains("another address")
    );
    let account = regulator
        .reopen(&admission.request(ask().await.unwrap()))
        .await
        .unwrap();
    new.register(&account.attestation).await.unwrap();
    failure(payer.pay(to(&old, "1")).await, ErrorKind::Sanctioned);
    let rejection = paxpay_sdk::Rejection::default();
    let refusal = net.issuer().reject(redeemed, rejection.clone()).await;
    assert!(failure(refusal, ErrorKind::InvalidInput).contains("may have moved"));
    net.issuer()
        .reject(redeemed, rejection.to(new.address()))
        .await
        .unwrap();
    assert_eq!([synced(&old).await, synced(&new).await], ["0.00", "103.00"]);
    pay(&new, to(&payer, "103")).await;
}

#[tokio::test]
async fn m18_and_w27_a_new_period_closes_the_last_and_a_fingerprint_finds_its_person() {
    let live = Live::start(true, 1).await;
    let regulate =
        async |arguments: String| live.shell.run(&format!("{REGULATOR} {arguments}")).await;
    for (arguments, is_open) in [
        ("2031-03", false),
        ("2031-04 --keep-earlier", true),
        ("2031-04", false),
    ] {
        assert_eq!(
            regulate(format!("period {arguments}")).await["earlier_open"],
            is_open
        );
    }
    assert_eq!(
        regulate("limits".into()).await["limits"][0]["lifetime"],
        json!(null)
    );

    let alice = live.registered_wallet("alice").await.address();
    let _bob = live.registered_wallet("bob").await;
    let apk = paxpay_protocol::Bytes(alice.payee(live.network.id()).unwrap().owner.to_bytes());
    for digits in [
        Auditor::new(&live.network).fingerprint(&alice).unwrap(),
        apk.to_string(),
    ] {
        assert_eq!(
            regulate(format!("account {digits}")).await["identity"],
            "alice"
        );
    }
    let nobody = live
        .shell
        .error(&format!("{REGULATOR} account {}", "0".repeat(64)))
        .await;
    assert_eq!(nobody["code"], "not_found");
    regulate("sanctions add --identity alice".into()).await;
    let accounts = regulate("accounts".into()).await;
    assert_eq!(
        json!([0, 1].map(|row| &accounts["accounts"][row]["sanctioned"])),
        json!([true, false])
    );
}
