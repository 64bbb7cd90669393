//! A validator's locks and answers, across races, failed writes and crashes.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::join_all;
use paxpay_protocol::{Certificate, Refusal, Shape, Submission};
use paxpay_rpc::{CallError, Link};
use paxpay_testkit::{Behaviour, Factory};

use crate::running::*;
use crate::support::*;

on_both_stores!(
    attack_12_v1_and_v2_one_of_fifty_rivals_wins_and_a_crash_changes_no_answer,
    v3_and_v6_a_member_that_cannot_write_signs_nothing_and_shows_as_behind,
    v5_a_half_signed_transfer_finishes_under_the_next_policy
);

async fn v3_and_v6_a_member_that_cannot_write_signs_nothing_and_shows_as_behind(store: Store) {
    let mut live = Live::on(store, &blueprint(true, 4)).await;
    if !live.sql(
        3,
        "ALTER TABLE paxpay_records ADD CONSTRAINT disk_full CHECK (false) NOT VALID",
    ) {
        live.fill_disk(3);
    }
    let request = Factory::newest(live.network.file())
        .many(1)
        .unwrap()
        .remove(0);
    assert!(matches!(
        live.client(3).submit(request).await,
        Err(CallError::Unavailable(_))
    ));
    live.regulator()
        .await
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    let status = live
        .shell
        .run("network status --network net/network.toml")
        .await;
    assert!(
        status["spare"] == 0
            && status["validators"][3]["problem"]
                .as_str()
                .unwrap()
                .contains("behind"),
        "{status}"
    );

    live.sql(3, "ALTER TABLE paxpay_records DROP CONSTRAINT disk_full");
    live.cluster.restart(3).await.unwrap();
    eventually(async || live.network.health().await.spare == 1).await;
    assert!(whole_log(&*live.client(3)).await.is_empty());
}

async fn v5_a_half_signed_transfer_finishes_under_the_next_policy(store: Store) {
    let mut live = Live::on(store, &blueprint(true, 4)).await;
    let mut factory = Factory::newest(live.network.file());
    let plan = factory.plan(Shape::Standard);
    let early = factory.submission(&plan).unwrap().1;
    for validator in 1..4 {
        live.cluster.kill(validator).await.unwrap();
    }
    let first_answer = live.client(0).submit(early.clone()).await.unwrap();
    live.cluster.kill(0).await.unwrap();
    for validator in 1..4 {
        live.cluster.restart(validator).await.unwrap();
    }
    live.regulator()
        .await
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    assert_eq!(
        refusal(live.client(1).submit(early).await),
        Refusal::PolicyReplaced { epoch: 1 }
    );

    live.cluster.restart(0).await.unwrap();
    factory.policy = paxpay_rpc::fetch_policy(
        &*live.client(1),
        live.network.file(),
        live.network.settings().scheduler(),
    )
    .await
    .unwrap()
    .verify(live.network.file())
    .unwrap();
    let again = factory.submission(&plan).unwrap().1;
    assert_eq!(
        live.client(0).submit(again.clone()).await.unwrap(),
        first_answer
    );
    for validator in 1..4 {
        live.client(validator).submit(again.clone()).await.unwrap();
    }
}

async fn attack_12_v1_and_v2_one_of_fifty_rivals_wins_and_a_crash_changes_no_answer(store: Store) {
    let mut live = Live::on(store, &blueprint(true, 1)).await;
    let network = live.network.clone();
    let factory = Factory::newest(network.file());
    let (shared, mut plans) = (factory.plan(Shape::Standard).inputs[0], Vec::new());
    plans.resize_with(50, || factory.plan(Shape::Standard));
    plans.iter_mut().for_each(|plan| plan.inputs[1] = shared);
    let rivals: Vec<_> = plans
        .iter()
        .map(|plan| factory.submission(plan).unwrap())
        .collect();
    let race = async |validator: &dyn Link| {
        join_all(
            rivals
                .iter()
                .map(|(_, rival)| validator.submit(rival.clone())),
        )
        .await
    };
    let outcomes = race(&*live.client(0)).await;
    let winner = outcomes.iter().position(Result::is_ok).unwrap();
    let locked = Err(Refusal::Locked {
        holder: rivals[winner].0.id,
    }
    .into());
    assert_eq!(
        outcomes
            .iter()
            .filter(|outcome| **outcome == locked)
            .count(),
        49
    );

    live.cluster.restart(0).await.unwrap();
    let validator = live.client(0);
    assert_eq!(race(&*validator).await, outcomes);
    assert_eq!(whole_log(&*validator).await.len(), 1);
    let mut losers_other_coins = plans.remove((winner + 1) % 50);
    losers_other_coins.inputs.truncate(1);
    validator
        .submit(factory.submission(&losers_other_coins).unwrap().1)
        .await
        .unwrap();
}

#[tokio::test]
async fn v3_no_share_leaves_when_a_write_fails() {
    let net = scripted_devnet().await;
    let member = &net.members()[0];
    let rivals = rivals(&Factory::newest(net.network().file()), 2);
    member.fail_writes(true);
    assert!(matches!(
        member.submit(rivals[0].1.clone()).await,
        Err(CallError::Unavailable(_))
    ));
    member.fail_writes(false);
    assert!(whole_log(&**member).await.is_empty());
    member.submit(rivals[1].1.clone()).await.unwrap();
}

#[tokio::test]
async fn a_certificate_displaces_a_rival_and_frees_its_other_locks() {
    let net = scripted_devnet().await;
    let factory = Factory::newest(net.network().file());
    let [(lost_plan, loser), (_, winner)] = rivals(&factory, 2).try_into().ok().unwrap();
    let (odd_one, mut certificate) = (&net.members()[3], Certificate::default());
    odd_one.submit(loser).await.unwrap();
    for validator in 0..3 {
        let too_few = Submission {
            certificate: Some(certificate.clone()),
            ..winner.clone()
        };
        assert!(
            refusal(odd_one.submit(too_few).await)
                .to_string()
                .contains("a quorum is 3")
        );
        certificate.0.insert(
            validator,
            net.members()[usize::from(validator)]
                .submit(winner.clone())
                .await
                .unwrap()
                .receipt,
        );
    }
    let mut rest = redrawn(&lost_plan);
    rest.inputs.truncate(1);
    let rest = factory.submission(&rest).unwrap().1;
    assert!(matches!(
        refusal(odd_one.submit(rest.clone()).await),
        Refusal::Locked { .. }
    ));
    odd_one
        .submit(Submission {
            certificate: Some(certificate),
            ..winner
        })
        .await
        .unwrap();
    odd_one.submit(rest).await.unwrap();
}

#[tokio::test]
async fn v6_status_shows_a_member_that_is_behind_and_the_faults_left() {
    let net = scripted_devnet().await;
    assert_eq!(net.network().health().await.spare, 1);
    behave(&net, [3], Behaviour::Down);
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    net.wallet().await.unwrap();
    behave(&net, [3], Behaviour::Honest);

    let health = net.network().health().await;
    let member = &health.validators[3];
    assert_eq!(
        (
            health.healthy,
            health.spare,
            member.healthy,
            member.policy_epoch
        ),
        (true, 0, false, Some(0))
    );
    assert!(member.lag > Some(0) && member.problem.as_ref().unwrap().contains("behind"));
    net.start_catch_up();
    eventually(async || net.network().health().await.spare == 1).await;
}

#[tokio::test]
async fn a_lying_peer_is_ignored_after_one_bad_entry() {
    let net = scripted_devnet().await;
    let factory = Factory::newest(net.network().file());
    let (good, mut bad) = (
        factory
            .submission(&factory.plan(Shape::Standard))
            .unwrap()
            .1,
        factory.many(20).unwrap(),
    );
    bad[0].request.proof = good.request.proof;
    let answer = net.members()[1].submit(good).await.unwrap();
    let lies: Vec<_> = bad
        .into_iter()
        .map(|submission| paxpay_protocol::LogEntry {
            submission,
            answer: answer.clone(),
        })
        .collect();
    let pages = Arc::new(AtomicUsize::new(0));
    let counter = pages.clone();
    behave(
        &net,
        [0],
        Behaviour::EditLog(Arc::new(move |_, page| {
            counter.fetch_add(1, Relaxed);
            (page.entries, page.more) = (lies.clone(), true);
        })),
    );
    let honest_pages = Arc::new(AtomicUsize::new(0));
    let counter = honest_pages.clone();
    let count = move |_, _: &mut _| _ = counter.fetch_add(1, Relaxed);
    behave(&net, [2], Behaviour::EditLog(Arc::new(count)));
    net.start_catch_up();
    eventually(async || !whole_log(&*net.members()[3]).await.is_empty()).await;
    eventually(async || pages.load(Relaxed) >= 3).await;
    // An honest peer is then read thirty more times, and so would the liar be if it were not
    // ignored.
    honest_pages.store(0, Relaxed);
    eventually(async || honest_pages.load(Relaxed) >= 30).await;
    assert_eq!(
        whole_log(&*net.members()[3]).await.len(),
        1,
        "the valid entries behind the bad one were not even tried"
    );
    assert_eq!(pages.load(Relaxed), 3);
}
