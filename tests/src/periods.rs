//! Periods and their limits, as wallets and the regulator meet them. That the circuit enforces them
//! is tested in `paxpay-circuits`.

use paxpay_protocol::{Refusal, Shape, Version};
use paxpay_rpc::Link;
use paxpay_sdk::{
    Admission, Auditor, ErrorKind, Id, LimitsChange, Month, PolicyView, Redemptions, Status, Wallet,
};
use paxpay_testkit::{Behaviour, Devnet, Factory};

use crate::running::{Live, REGULATOR, Store, blueprint, text};
use crate::support::*;

async fn open(net: &Devnet, month: &str, close_earlier: bool) -> PolicyView {
    let regulator = net.regulator().unwrap();
    regulator
        .set_period(month.parse().unwrap(), close_earlier)
        .await
        .unwrap()
}

async fn limit(net: &Devnet, tier: u8, change: LimitsChange) {
    net.regulator()
        .unwrap()
        .change_limits(tier, change)
        .await
        .unwrap();
}

fn per_period(limit: &str) -> LimitsChange {
    LimitsChange::default().per_period(Some(amount(limit)))
}

fn intake(cap: &str) -> LimitsChange {
    LimitsChange::default()
        .intake(Some(amount(cap)))
        .redemptions(Redemptions::Exempt)
}

async fn wallet_in_tier(net: &Devnet, tier: u8) -> Wallet {
    let (wallet, _) = Wallet::create(net.new_path(), net.network(), PASSPHRASE)
        .await
        .unwrap();
    let admission = Admission::new(wallet.address(), format!("tier {tier}")).tier(tier);
    let account = net.regulator().unwrap().attest(&admission).unwrap();
    wallet.register(&account.attestation).await.unwrap();
    wallet
}

async fn refused(payer: &Wallet, payee: &Wallet, text: &str) -> String {
    failure(payer.pay(to(payee, text)).await, ErrorKind::OverLimit)
}

#[tokio::test]
async fn each_limit_stops_one_unit_past_its_edge_in_each_tier_and_renews_with_the_month() {
    let net = devnet().await;
    let bob = net.wallet().await.unwrap();
    open(&net, "2031-04", true).await;
    let mut wallets = Vec::new();
    for tier in 0..4 {
        let (sending, cap) = (format!("1{tier}"), format!("5{tier}"));
        let change = intake(&cap).per_period(Some(amount(&sending)));
        limit(&net, tier, change.transfers(Some(2 + u32::from(tier)))).await;
        let alice = wallet_in_tier(&net, tier).await;
        net.fund(&alice, amount(&cap)).await.unwrap();
        net.fund(&alice, amount("0.01")).await.unwrap();

        let message = refused(&alice, &bob, &format!("{sending}.01")).await;
        assert!(
            message.contains("sending limit") && message.contains("2031-05"),
            "{message}"
        );
        assert!(failure(alice.consolidate().await, ErrorKind::OverLimit).contains("intake cap"));
        pay(&alice, to(&bob, &sending)).await;
        assert!(
            refused(&alice, &bob, "0.01")
                .await
                .contains("sending limit")
        );
        for _ in 0..=tier {
            assert_eq!(
                alice
                    .redeem_to(amount("1"), "IBAN", None)
                    .await
                    .unwrap()
                    .status,
                Status::Confirmed
            );
        }
        let over_quota = alice.redeem_to(amount("1"), "IBAN", None).await;
        assert!(failure(over_quota, ErrorKind::OverLimit).contains("quota"));
        let left = alice.allowance().unwrap();
        assert_eq!(
            (
                left.per_period_left,
                left.intake_left,
                left.transfers_left,
                left.sent
            ),
            (
                Some(amount("0")),
                Some(amount("0")),
                Some(0),
                amount(&sending)
            )
        );
        wallets.push((alice, sending));
    }
    open(&net, "2031-05", false).await;
    for (alice, sending) in wallets {
        pay(&alice, to(&bob, &sending)).await;
    }
}

#[tokio::test]
async fn a_payment_over_the_intake_cap_can_always_be_redeemed() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    open(&net, "2031-04", true).await;
    let uncashable = LimitsChange::default().intake(Some(amount("10")));
    failure(
        net.regulator().unwrap().change_limits(0, uncashable).await,
        ErrorKind::InvalidInput,
    );
    limit(&net, 0, intake("10").per_transfer(Some(amount("5")))).await;
    assert!(refused(&alice, &bob, "1").await.contains("intake cap"));
    let too_little = alice.redeem_to(amount("89.99"), "IBAN", None).await;
    assert!(failure(too_little, ErrorKind::OverLimit).contains("intake cap"));
    alice.redeem_to(amount("90"), "IBAN", None).await.unwrap();
    pay(&alice, to(&bob, "5")).await;
    assert_eq!(synced(&alice).await, "5.00");
}

#[tokio::test]
async fn where_merges_would_break_the_quota_or_the_cap_one_wide_transfer_pays() {
    let net = devnet().await;
    let (alice, bob) = (net.wallet().await.unwrap(), net.wallet().await.unwrap());
    for _ in 0..7 {
        net.fund(&alice, amount("25")).await.unwrap();
    }
    open(&net, "2031-04", true).await;
    limit(&net, 0, intake("100").transfers(Some(2))).await;
    pay(&alice, to(&bob, "98")).await;
    alice.redeem_to(amount("75"), "IBAN", None).await.unwrap();
    assert_eq!(synced(&alice).await, "2.00");
}

#[tokio::test]
async fn a_daily_timer_changes_the_policy_once_a_month_and_never_goes_back() {
    let net = devnet().await;
    let state = |policy: PolicyView| (policy.epoch, policy.earlier_open);
    assert_eq!(state(open(&net, "2020-04", false).await), (1, true));
    assert_eq!(state(open(&net, "2020-04", false).await), (1, true));
    assert_eq!(state(open(&net, "2020-04", true).await), (2, false));
    assert_eq!(state(open(&net, "2020-04", false).await), (2, false));
    let regulator = net.regulator().unwrap();
    failure(
        regulator
            .set_period("2020-03".parse().unwrap(), false)
            .await,
        ErrorKind::InvalidInput,
    );

    let warning = async || regulator.policy_status().await.unwrap().remove(0).0.warning;
    assert!(warning().await.unwrap().contains("has passed"));
    // The next month draws no warning either, so this holds at midnight too.
    regulator
        .set_period(Month::now().unwrap().next().unwrap(), false)
        .await
        .unwrap();
    assert_eq!(warning().await, None);
}

/// Alice pays Bob 30 in April, which only two validators sign. Then one of those goes down, and May
/// begins.
async fn half_signed_in_april(close_april: bool) -> (Devnet, Wallet, Wallet, Id) {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    open(&net, "2031-04", true).await;
    limit(&net, 0, per_period("30")).await;
    alice.sync().await.unwrap();
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    let sent = alice.pay(to(&bob, "30")).await.unwrap();
    assert_eq!(sent.status, Status::Pending);
    behave(&net, 2..4, Behaviour::Honest);
    behave(&net, [0], Behaviour::Down);
    open(&net, "2031-05", close_april).await;
    (net, alice, bob, sent.id)
}

#[tokio::test]
async fn a_transfer_that_is_half_signed_at_the_turn_of_the_month_finishes_with_a_validator_down() {
    let (_net, alice, bob, id) = half_signed_in_april(false).await;
    assert_eq!(synced(&alice).await, "70.00");
    assert_eq!(alice.status(id).unwrap().status, Status::Confirmed);
    // It used April's allowance, and left May's.
    pay(&alice, to(&bob, "30")).await;
    refused(&alice, &bob, "0.01").await;
    assert_eq!(synced(&bob).await, "60.00");
}

#[tokio::test]
async fn once_its_period_is_closed_it_needs_a_waiver_which_opens_just_that_period() {
    let (net, alice, bob, id) = half_signed_in_april(true).await;
    alice.sync().await.unwrap();
    let report = alice.status(id).unwrap();
    assert!(
        report.status == Status::Held
            && report.reason.unwrap().contains("2031-04, which is closed")
    );
    let regulator = net.regulator().unwrap();
    let review = regulator
        .check_waiver(&alice.waiver_request(id).unwrap())
        .await
        .unwrap();
    assert_eq!(review.period.unwrap().to_string(), "2031-04");
    assert!(
        review
            .findings
            .as_ref()
            .unwrap()
            .contains("sent 30.00 EUR and taken in 100.00 EUR")
    );
    let finished = alice
        .resume(id, Some(&regulator.waive(&review).unwrap()))
        .await;
    assert_eq!(finished.unwrap().status, Status::Confirmed);
    assert_eq!(synced(&bob).await, "30.00");
}

#[tokio::test]
async fn attack_22_a_period_s_terms_cannot_be_evaded_through_relation_1() {
    let net = scripted(builder().with_first_relation()).await;
    let (file, validator) = (net.network().file(), &net.members()[0]);
    limit(&net, 0, per_period("1")).await;
    let policy = validator
        .policy_page(0)
        .await
        .unwrap()
        .verify(file)
        .unwrap();
    let mut factory = Factory::new(file, Version::FIRST);
    let plan = factory.plan(Shape::Standard);
    let under_old = factory.submission(&plan).unwrap().1;
    assert_eq!(
        refusal(validator.submit(under_old.clone()).await),
        Refusal::PolicyReplaced { epoch: 1 }
    );

    let mut relabelled = under_old;
    relabelled.request.policy = Some(policy.header);
    assert!(
        refusal(validator.submit(relabelled).await)
            .to_string()
            .contains("does not admit relation 1")
    );

    factory.policy.header.terms.epoch = 1;
    factory.policy.header.signature = policy.header.signature;
    let stripped = factory.submission(&plan).unwrap().1;
    assert!(
        refusal(validator.submit(stripped).await)
            .to_string()
            .contains("not signed")
    );
    assert!(whole_log(&**validator).await.is_empty());
}

#[tokio::test]
async fn a_statement_about_periods_waits_for_a_later_one_and_says_what_is_undated_real_proofs() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let (auditor, challenge) = (Auditor::new(net.network()), "tax year");
    pay(&alice, to(&bob, "1")).await;
    for (month, paid) in [("2031-04", "2"), ("2031-05", "4")] {
        open(&net, month, true).await;
        pay(&alice, to(&bob, paid)).await;
    }
    pay(&bob, to(&alice, "3")).await;
    let too_early = alice
        .prove("sum(paid) == 6 in 2031-04..2031-05", challenge)
        .await;
    assert!(failure(too_early, ErrorKind::InvalidInput).contains("opened 2031-06"));
    failure(
        alice.prove("sum(paid) == 3 in 2031-04", challenge).await,
        ErrorKind::FalseStatement,
    );

    let proof = alice
        .prove("sum(paid) == 2 in 2031-04", challenge)
        .await
        .unwrap();
    let report = auditor.verify(&proof, challenge).unwrap();
    assert_eq!(
        report.proved,
        ["in 2031-04, the sum of its payments is exactly 2.00 EUR"]
    );
    assert_eq!(report.undated_entries, Some(true));

    open(&net, "2031-06", false).await;
    let proof = bob
        .prove("sum(paid) == 3 in 2031-01..2031-05", challenge)
        .await
        .unwrap();
    assert_eq!(
        auditor.verify(&proof, challenge).unwrap().undated_entries,
        Some(false)
    );
}

#[tokio::test]
async fn attack_23_a_retired_generation_merges_nothing_and_still_answers_an_audit_real_proofs() {
    let net = devnet().await;
    let (alice, bob) = (wallet_in_tier(&net, 0).await, net.wallet().await.unwrap());
    net.fund(&alice, amount("100")).await.unwrap();
    pay(&alice, to(&bob, "30")).await;
    net.fund(&alice, amount("7")).await.unwrap();
    let regulator = net.regulator().unwrap();
    regulator.retire("tier 0").await.unwrap();
    assert!(failure(alice.consolidate().await, ErrorKind::NotRegistered).contains("retired"));

    let next = regulator
        .reopen(
            &Admission::new(alice.address(), "tier 0")
                .request(alice.reopening_request(None).await.unwrap()),
        )
        .await
        .unwrap();
    alice.register(&next.attestation).await.unwrap();
    assert_eq!(alice.consolidate().await.unwrap(), 1);
    let auditor = Auditor::new(net.network());
    for (generation, statement) in [(0, "sum(paid) == 30"), (1, "sum(received) == 7")] {
        let proof = alice
            .prove(
                paxpay_sdk::Question::from(statement).generation(generation),
                "why",
            )
            .await
            .unwrap();
        assert_eq!(
            auditor.verify_in_part(&proof, "why").unwrap().generation,
            generation
        );
    }
    failure(
        alice
            .prove(paxpay_sdk::Question::from("disclose").generation(2), "why")
            .await,
        ErrorKind::NotFound,
    );
}

#[tokio::test]
async fn the_commands_set_and_show_periods_and_limits() {
    let live = Live::on(Store::RocksDb, &blueprint(true, 1)).await;
    let alice = live.registered_wallet("alice").await;
    live.mint(&alice, "100").await;
    let regulate =
        async |arguments: &str| live.shell.run(&format!("{REGULATOR} {arguments}")).await;
    let shown = async |arguments: &str| text(&live.shell.sh(&format!("paxpay {arguments}")).await);

    assert_eq!(regulate("period 2020-04").await["period"], "2020-04");
    let set =
        regulate("limits --per-period 150 --intake 500 --transfers 9 --redemptions exempt").await;
    assert_eq!(set["limits"][0]["per_period"], "150.00");
    pay(
        &alice,
        paxpay_sdk::Payment::to(stranger(&live.network), amount("40")),
    )
    .await;
    let limits = shown("wallet --dir alice limits").await;
    for words in [
        "until the regulator opens 2020-05",
        "110.00 left of 150.00",
        "400.00 left of 500.00",
        "8 left of 9",
    ] {
        assert!(limits.contains(words), "{limits}");
    }
    assert!(
        shown(&format!("{REGULATOR} policy status"))
            .await
            .contains("2020-04 has passed")
    );

    let lifted = regulate("limits --per-period none --transfers None").await;
    assert!(
        lifted["limits"][0]["per_period"].is_null() && lifted["limits"][0]["transfers"].is_null()
    );
    assert_eq!(lifted["limits"][0]["intake"], "500.00");
    for (arguments, cause) in [
        ("period 04-2020", "not a month"),
        ("period 2020-03", "never go back"),
        ("period 2199-04", "over ten years"),
        ("limits --transfers 0", "least is 1"),
        ("limits --transfers -1", "plain digits"),
        (
            "limits --redemptions count",
            "needs redemptions to be exempt",
        ),
        ("limits --redemptions yes", "`count` or `exempt`"),
    ] {
        let error = live.shell.error(&format!("{REGULATOR} {arguments}")).await;
        assert!(
            error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
}
