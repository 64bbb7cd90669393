//! Attack 26: spending one coin in two eras.

use paxpay_blindsig::BlindSignature;
use paxpay_protocol::{
    Answer, Certificate, Cursor, Draft, Phase, Policy, Refusal, Shape, Submission, Version,
};
use paxpay_sdk::Change;
use paxpay_testkit::Factory;

use super::*;
use crate::support::{
    RegulatorShorthand, amount, behave, builder, publish, refusal, scripted, scripted_devnet,
    whole_log,
};

/// Transfers that each spend one shared coin, under the first policy.
fn rivals<const N: usize>(net: &Devnet) -> [(Draft, Submission); N] {
    let factory = Factory::new(net.network().file(), Version::NEWEST);
    let shared = factory.plan(Shape::Standard).inputs[0];
    [(); N].map(|()| {
        let mut plan = factory.plan(Shape::Standard);
        plan.inputs[1] = shared;
        factory.submission(&plan).unwrap()
    })
}

async fn sign(net: &Devnet, seats: Range<usize>, submission: &Submission) -> Vec<Answer> {
    let mut answers = Vec::new();
    for member in members(net, seats) {
        answers.push(member.submit(submission.clone()).await.unwrap());
    }
    answers
}

async fn refusals(net: &Devnet, seats: Range<usize>, submission: &Submission) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for member in members(net, seats) {
        refusals.push(refusal(member.submit(submission.clone()).await));
    }
    refusals
}

async fn assert_locked(net: &Devnet, seats: Range<usize>, submission: &Submission) {
    let refusals = refusals(net, seats, submission).await;
    assert!(
        refusals
            .iter()
            .all(|refusal| matches!(refusal, Refusal::Locked { .. })),
        "{refusals:?}"
    );
}

/// The submission with the receipts that the keys of these validators can make.
fn certified_by(net: &Devnet, seats: Range<usize>, submission: &Submission) -> Submission {
    let receipt = |member: &Arc<Member>| {
        (
            member.seat(),
            member.forged_entry(submission).unwrap().answer.receipt,
        )
    };
    Submission {
        certificate: Some(Certificate(
            members(net, seats).iter().map(receipt).collect(),
        )),
        ..submission.clone()
    }
}

/// The first validator seals a log with just these requests.
fn forge_log(net: &Devnet, planted: &[&Submission]) {
    let liar = &net.members()[0];
    let entries = planted
        .iter()
        .map(|submission| liar.forged_entry(submission).unwrap());
    liar.behave(Behaviour::ForgeLog(entries.collect()));
}

async fn replace_policy(net: &Devnet) {
    let regulator = net.regulator().unwrap();
    regulator
        .set_limits(0, Some(amount("50")), None)
        .await
        .unwrap();
}

async fn until_taken(net: &Devnet, heirs: Range<usize>, place: usize) {
    for heir in members(net, heirs) {
        eventually(async || report_of(&heir).await.old_logs[place].is_taken).await;
    }
}

#[tokio::test]
async fn attack_26_a_spend_that_one_sealed_log_shows_and_one_omits_locks_out_its_rival() {
    let net = scripted_devnet().await;
    let [(_, spent), (_, rival)] = rivals(&net);
    // With the liar's receipt that is a quorum. One of the two is not heard from again.
    sign(&net, 1..3, &spent).await;
    forge_log(&net, &[]);
    behave(&net, [1], Behaviour::Down);
    let file = appoint(&net, 4);
    hand_over(&net, &file).await;

    assert_locked(&net, 4..8, &rival).await;
    assert_eq!(
        refusals(&net, 2..4, &rival).await,
        [Refusal::Sealed, Refusal::Sealed]
    );
    net.members()[3].restart().unwrap();
    assert_eq!(refusals(&net, 3..4, &rival).await, [Refusal::Sealed]);
    sign(&net, 4..8, &spent).await;
}

#[tokio::test]
async fn attack_26_an_heir_answers_nobody_until_it_has_a_quorum_of_sealed_logs() {
    let net = scripted_devnet().await;
    let ([(_, spent)], file) = (rivals(&net), appoint(&net, 4));
    for member in members(&net, 0..2) {
        member.publish_network(file.text().into()).await.unwrap();
    }
    until_taken(&net, 4..8, 0).await;
    until_taken(&net, 4..8, 1).await;
    for heir in members(&net, 4..8) {
        assert_eq!(report_of(&heir).await.phase, Phase::Following);
        assert!(heir.submit(spent.clone()).await.unwrap_err().is_transient());
        assert!(
            heir.read_log(Cursor::default())
                .await
                .unwrap_err()
                .is_transient()
        );
        assert!(close(&file, &heir, true).await.is_err());
    }
}

#[tokio::test]
async fn attack_26_a_planted_rival_is_never_signed_and_a_further_log_frees_the_lock() {
    let net = scripted_devnet().await;
    let ([(_, spent), (_, rival)], [(_, certified), (_, loser)]) = (rivals(&net), rivals(&net));
    sign(&net, 1..3, &spent).await;
    sign(&net, 1..4, &certified_by(&net, 1..4, &certified)).await;
    forge_log(&net, &[&rival, &loser]);
    behave(&net, [1], Behaviour::Down);
    let file = appoint(&net, 4);
    hand_over(&net, &file).await;

    for contested in [&spent, &rival, &loser] {
        assert_locked(&net, 4..8, contested).await;
    }
    for heir in members(&net, 4..8) {
        let log = whole_log(&*heir).await;
        assert!(log.len() == 1 && log[0].submission == certified);
    }
    behave(&net, [1], Behaviour::Honest);
    net.members()[1]
        .publish_network(file.text().into())
        .await
        .unwrap();
    until_taken(&net, 4..8, 1).await;
    sign(&net, 4..8, &spent).await;
    assert_locked(&net, 4..8, &rival).await;
}

#[tokio::test]
async fn attack_26_a_planted_transfer_under_an_old_policy_is_locked_and_not_accepted() {
    let net = scripted_devnet().await;
    let [(_, dropped)] = rivals(&net);
    replace_policy(&net).await;
    forge_log(&net, &[&dropped]);
    behave(&net, [1], Behaviour::Down);
    let file = appoint(&net, 4);
    hand_over(&net, &file).await;

    let heir = &net.all_members()[4];
    assert!(matches!(
        refusals(&net, 4..5, &dropped).await[..],
        [Refusal::Superseded(_)]
    ));
    assert_eq!(
        (
            whole_log(&**heir).await.len(),
            report_of(heir).await.doubtful
        ),
        (0, 1)
    );
    assert!(
        refusal(close(&file, heir, false).await)
            .to_string()
            .contains("could free")
    );
    let stranger = Closing::new(true, &net.members()[0].key().signer(), file.id());
    assert!(
        refusal(heir.close_handover(stranger).await)
            .to_string()
            .contains("own key")
    );

    behave(&net, [1], Behaviour::Honest);
    net.members()[1]
        .publish_network(file.text().into())
        .await
        .unwrap();
    until_taken(&net, 4..5, 1).await;
    assert_eq!(
        refusals(&net, 4..5, &dropped).await,
        [Refusal::PolicyReplaced { epoch: 1 }]
    );
    close(&file, heir, false).await.unwrap();
    assert!(whole_log(&**heir).await.is_empty());
}

#[tokio::test]
async fn attack_26_an_old_certificate_counts_only_for_what_is_inherited_and_only_until_the_close() {
    let net = scripted_devnet().await;
    let ([(_, early), (_, rival)], [(_, late), (_, late_rival)]) = (rivals(&net), rivals(&net));
    let [(_, never_sent)] = rivals(&net);
    sign(&net, 1..3, &early).await;
    sign(&net, 1..3, &late).await;
    replace_policy(&net).await;
    let file = appoint(&net, 4);
    hand_over(&net, &file).await;

    let stolen = |submission| certified_by(&net, 0..4, submission);
    assert_locked(&net, 4..8, &stolen(&rival)).await;
    assert_eq!(
        refusals(&net, 4..5, &stolen(&never_sent)).await,
        [Refusal::PolicyReplaced { epoch: 1 }]
    );
    sign(&net, 4..8, &stolen(&early)).await;
    assert_locked(&net, 4..8, &stolen(&rival)).await;
    for heir in members(&net, 4..8) {
        close(&file, &heir, true).await.unwrap();
        let log = whole_log(&*heir).await;
        assert!(
            log.iter()
                .all(|entry| entry.submission.certificate.is_none())
        );
        assert!(log.len() == 2 && log[1].submission == late && log[1].answer == Answer::UNSIGNED);
    }
    assert!(matches!(
        refusals(&net, 4..5, &stolen(&late)).await[..],
        [Refusal::Superseded(_)]
    ));

    // The third committee reads only the second's logs, and still holds both locks.
    behave(&net, 0..4, Behaviour::Down);
    change(&net, 7).await;
    for rival in [&rival, &late_rival] {
        assert_locked(&net, 8..15, &stolen(rival)).await;
        assert_locked(&net, 8..15, &certified_by(&net, 4..8, rival)).await;
    }
}

#[tokio::test]
async fn attack_26_shares_and_receipts_of_two_eras_make_nothing_together() {
    let net = scripted_devnet().await;
    let [(draft, spent)] = rivals(&net);
    let old = sign(&net, 0..3, &spent).await;
    let file = change(&net, 4).await;
    let new = sign(&net, 4..7, &spent).await;

    let joint = |answers: [&Answer; 3]| {
        let share_of = |answer: &Answer| BlindSignature::from_bytes(&answer.shares[0].0).unwrap();
        BlindSignature::aggregate(&Vec::from_iter(
            answers.map(share_of).into_iter().enumerate(),
        ))
        .unwrap()
    };
    let opening = &draft.openings[0];
    let is_valid = |signature| {
        file.committee()
            .verify_blind(&opening.base, &opening.blinded, &signature)
    };
    let of_old = joint([&old[0], &old[1], &old[2]]);
    let of_new = joint([&new[0], &new[1], &new[2]]);
    assert!(is_valid(of_old) && of_old == of_new);
    assert!(!is_valid(joint([&old[0], &old[1], &new[2]])));

    let verifies = |seats| {
        certified_by(&net, seats, &spent)
            .certificate
            .unwrap()
            .verify(&file, &draft.id)
            .is_ok()
    };
    assert_eq!(
        [1..4, 2..5, 3..6, 1..5, 4..7].map(verifies),
        [true, false, false, false, true]
    );
}

#[tokio::test]
async fn attack_26_a_final_request_that_too_few_taken_logs_show_keeps_the_handover_open() {
    let net = scripted_devnet().await;
    let [(_, spent)] = rivals(&net);
    sign(&net, 0..4, &spent).await;
    replace_policy(&net).await;
    forge_log(&net, &[]);
    behave(&net, [1], Behaviour::Down);
    let file = appoint(&net, 4);
    hand_over(&net, &file).await;
    let heir = &net.all_members()[4];
    assert!(
        refusal(close(&file, heir, false).await)
            .to_string()
            .starts_with("1 inherited")
    );

    behave(&net, [1], Behaviour::Honest);
    net.members()[1]
        .publish_network(file.text().into())
        .await
        .unwrap();
    until_taken(&net, 4..5, 1).await;
    close(&file, heir, false).await.unwrap();
    sign(&net, 4..5, &spent).await;
}

#[tokio::test]
async fn heirs_take_the_policy_that_won_its_epoch_even_if_they_see_the_loser_first() {
    let net = scripted_devnet().await;
    let first = net.network().file().first_policy();
    let key = net.secrets().regulator.as_ref().unwrap();
    let [winner, loser] = [10, 20].map(|limit| {
        let mut terms = first.header.terms;
        (terms.epoch, terms.limits[0].per_transfer) = (1, limit);
        Policy {
            header: terms.sign(key, net.network().id()),
            ..first.to_policy()
        }
    });
    for (member, policy) in net
        .members()
        .iter()
        .zip([&winner, &winner, &winner, &loser])
    {
        member.publish_policy(policy.clone()).await.unwrap();
    }
    behave(&net, 0..3, Behaviour::Down);
    let file = appoint(&net, 4);
    net.members()[3]
        .publish_network(file.text().into())
        .await
        .unwrap();
    until_taken(&net, 4..8, 3).await;
    behave(&net, 0..3, Behaviour::Honest);
    hand_over(&net, &file).await;
    for heir in members(&net, 4..8) {
        assert_eq!(heir.status().await.unwrap().policy, winner.header);
    }
}

#[tokio::test]
async fn no_validator_hands_over_to_a_file_that_brings_a_retired_circuit_back() {
    let net = scripted(builder().with_first_relation()).await;
    let file = appoint(&net, 4);
    publish(&net, [Change::RetireRelation(1)]).await;
    let refused = refusal(net.members()[0].publish_network(file.text().into()).await);
    assert!(refused.to_string().contains("retired circuit"), "{refused}");
}
