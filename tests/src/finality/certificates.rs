//! The certificates that validators keep, in one process.

use std::sync::Arc;

use paxpay_protocol::{
    Answer, Certificate, Completeness, Cursor, LogPage, Refusal, Submission, Version,
};
use paxpay_rpc::{Depth, Link};
use paxpay_sdk::{Change, ErrorKind, Id};
use paxpay_testkit::{Behaviour, Devnet, Disk, Factory, Member};
use paxpay_validator::{Changes, Reader, Table};

use super::{until_read, until_whole, wipe_and_recover};
use crate::support::*;

async fn change_policy(net: &Devnet) {
    let regulator = net.regulator().unwrap();
    regulator
        .set_limits(1, Some(amount("5")), None)
        .await
        .unwrap();
}

fn keeps(member: &Member, id: Id) -> bool {
    member.validator().certificates(&[id]).unwrap()[0].is_some()
}

fn has_signed(member: &Member, id: Id) -> bool {
    member.validator().has_accepted(&[id]).unwrap()[0]
}

#[tokio::test]
async fn v19_one_honest_peers_certificate_rebuilds_a_share_under_a_later_policy() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    // All four accept it, so its payer posts no certificate.
    let id = pay(&alice, to(&bob, "25")).await.id;
    net.start_catch_up();
    let members = net.members();
    eventually(async || members.iter().all(|member| keeps(member, id))).await;
    change_policy(&net).await;

    members[3].behave(Behaviour::Down);
    wipe_and_recover(&net, &[1, 2]).await;
    members[2].behave(Behaviour::EditLog(Arc::new(|_, page| page.entries.clear())));
    net.start_catch_up();
    eventually(async || has_signed(&members[0], id)).await;

    members[2].behave(Behaviour::Honest);
    until_whole(&members[0]).await;
    assert_eq!(synced(&restored(&net, &bob).await.unwrap()).await, "25.00");
    let listing = members[0].list_log(0, Depth::Whole).await.unwrap();
    assert!(
        listing
            .entries
            .iter()
            .all(|listed| listed.certificate.is_none())
    );
}

#[tokio::test]
async fn v19_a_log_that_is_being_rebuilt_is_unhealthy_and_no_restore_relies_on_it() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "25")).await;
    let logged = whole_log(&*net.members()[1]).await.len() as u64;
    wipe_and_recover(&net, &[1, 2]).await;
    net.members()[3].behave(Behaviour::Down);

    let health = net.network().health().await;
    let first = &health.validators[0];
    assert!(first.problem.as_ref().unwrap().contains("rebuilding") && !health.healthy);
    assert_eq!(first.unsigned_requests, Some(logged));
    assert!(failure(restored(&net, &bob).await, ErrorKind::Unavailable).contains("rebuilding"));

    net.start_catch_up();
    eventually(async || net.network().health().await.healthy).await;
    assert_eq!(
        net.network().health().await.validators[0].unsigned_requests,
        Some(0)
    );
    assert_eq!(synced(&restored(&net, &bob).await.unwrap()).await, "25.00");
}

#[tokio::test]
async fn an_upgraded_store_is_unhealthy_until_it_has_read_enough_logs_that_were_never_lost() {
    let net = scripted_devnet().await;
    let ((alice, bob), members) = (alice_and_bob(&net).await, net.members());
    let id = pay(&alice, to(&bob, "25")).await.id;
    change_policy(&net).await;
    // No validator has followed its peers, so without this record each store is as format 2 left it.
    for member in members {
        let record = (Table::Meta, b"completeness".to_vec());
        let mut forget = |_: &dyn Reader| Ok(Changes::from([(record.clone(), None)]));
        member.store().update(&mut forget).unwrap();
    }
    let problem_of_last = async || net.network().health().await.validators[3].problem.clone();
    assert!(problem_of_last().await.unwrap().contains("certificates"));

    // Two receipts are left within reach, which make no certificate.
    members[1].behave(Behaviour::Down);
    wipe_and_recover(&net, &[2, 3]).await;
    let exhausted = [Completeness::Rebuilding, Completeness::Filling];
    assert_eq!(members[3].validator().become_whole(&exhausted), Ok(false));
    net.start_catch_up();
    until_read(&members[3], &members[0]).await;
    until_read(&members[3], &members[2]).await;
    assert!(problem_of_last().await.is_some());

    members[1].behave(Behaviour::Honest);
    for member in members {
        until_whole(member).await;
        assert!(keeps(member, id) && has_signed(member, id));
    }
    assert_eq!(problem_of_last().await, None);
}

#[tokio::test]
async fn a_lock_that_no_certificate_backs_outlives_one_recovery_after_another() {
    let net = scripted_devnet().await;
    let members = net.members();
    let half_signed = Factory::newest(net.network().file()).many(1).unwrap();
    for member in &members[..2] {
        submit_all(&**member, &half_signed).await;
    }
    change_policy(&net).await;
    net.start_catch_up();
    for (seat, peers) in [(0, [1, 2, 3]), (1, [0, 2, 3])] {
        members[seat].replace_store(Disk::default());
        members[seat]
            .recover_from(&*net.transport(), &peers)
            .await
            .unwrap();
        net.start_catch_up();
        until_whole(&members[seat]).await;
    }
    for member in &members[..2] {
        assert_locked(&**member, &half_signed).await;
    }
}

#[tokio::test]
async fn attack_28_a_split_spend_stalls_no_cursor_and_no_rebuilding() {
    let net = scripted_devnet().await;
    let (members, factory) = (net.members(), Factory::newest(net.network().file()));
    let rivals = rivals(&factory, 2);
    for (member, (_, rival)) in members.iter().zip(rivals.iter().cycle()) {
        member.submit(rival.clone()).await.unwrap();
    }
    let later = factory.many(3).unwrap();
    submit_all(&*members[1], &later).await;
    net.start_catch_up();
    let ids = later.iter().map(|later| id_of(later, net.network().file()));
    eventually(async || ids.clone().all(|id| keeps(&members[0], id))).await;
    until_read(&members[0], &members[1]).await;
    assert_eq!(members[0].status().await.unwrap().unsigned_requests, 1);

    wipe_and_recover(&net, &[1, 2, 3]).await;
    net.start_catch_up();
    until_whole(&members[0]).await;
    assert!(ids.clone().all(|id| has_signed(&members[0], id)));
    for (_, rival) in &rivals {
        assert!(matches!(
            refusal(members[0].submit(rival.clone()).await),
            Refusal::Locked { .. }
        ));
    }
}

#[tokio::test]
async fn receipts_are_dropped_once_a_rival_is_certified() {
    let net = scripted_devnet().await;
    let members = net.members();
    let rivals = rivals(&Factory::newest(net.network().file()), 2);
    members[3].submit(rivals[1].1.clone()).await.unwrap();
    for member in &members[..3] {
        member.submit(rivals[0].1.clone()).await.unwrap();
    }
    net.start_catch_up();
    for member in members {
        until_read(member, &members[(usize::from(member.seat()) + 3) % 4]).await;
        eventually(async || {
            has_signed(member, id_of(&rivals[0].1, net.network().file()))
                && member.validator().collecting().unwrap().is_empty()
        })
        .await;
        assert_eq!(member.status().await.unwrap().unsigned_requests, 0);
    }
}

#[tokio::test]
async fn attack_28_no_false_certificate_or_receipt_is_kept() {
    let own_receipt_for_all = |_: Cursor, page: &mut LogPage| {
        for entry in &mut page.entries {
            let receipts = (0..4).map(|seat| (seat, entry.answer.receipt));
            entry.submission.certificate = Some(Certificate(receipts.collect()));
        }
    };
    let spoiled_receipts = |_: Cursor, page: &mut LogPage| {
        page.entries
            .iter_mut()
            .for_each(|entry| entry.answer.receipt.0[0] ^= 1);
    };
    for lie in [
        Behaviour::ForgeCertificates,
        Behaviour::EditLog(Arc::new(own_receipt_for_all)),
        Behaviour::EditLog(Arc::new(spoiled_receipts)),
    ] {
        let net = scripted_devnet().await;
        let (members, factory) = (net.members(), Factory::newest(net.network().file()));
        let rivals = rivals(&factory, 2);
        let loser = id_of(&rivals[1].1, net.network().file());
        for (member, (_, rival)) in members.iter().zip(rivals.iter().cycle()) {
            member.submit(rival.clone()).await.unwrap();
        }
        members[3].behave(lie.clone());
        let validator = members[0].validator();
        let page = members[3].read_log(Cursor::default()).await.unwrap();
        let offered = members[3].certificates(vec![loser]).await.unwrap();
        let entries = [(loser, page.entries[0].clone())];
        let is_refused = match lie {
            Behaviour::ForgeCertificates => validator.keep_certificates(&offered).is_err(),
            _ => (validator.collect_receipts(3, &entries, page.next, &mut rand::thread_rng()))
                .is_err(),
        };
        assert!(is_refused);

        net.start_catch_up();
        until_whole(&members[0]).await;
        assert!(!keeps(&members[0], loser) && !has_signed(&members[0], loser));
        assert_eq!(validator.peer_cursor(3), Ok(Cursor::default()));
    }
}

#[tokio::test]
async fn a_retired_circuits_coins_are_signed_only_once_more_peers_than_may_lie_have_logged_them() {
    let net = scripted(builder().with_first_relation()).await;
    let members = net.members();
    let transfer = Factory::new(net.network().file(), Version::FIRST)
        .many(1)
        .unwrap()
        .remove(0);
    let mut certificate = Certificate::default();
    for member in &members[1..] {
        let Answer { receipt, .. } = member.submit(transfer.clone()).await.unwrap();
        certificate.0.insert(member.seat(), receipt);
    }
    publish(&net, [Change::RetireRelation(1)]).await;

    // Whoever has the circuit's trapdoor could bring this certificate with other coins.
    let id = id_of(&transfer, net.network().file());
    let certified = Submission {
        certificate: Some(certificate),
        ..transfer
    };
    assert!(matches!(
        refusal(members[0].submit(certified.clone()).await),
        Refusal::Superseded(_)
    ));
    members[1].submit(certified).await.unwrap();
    behave(&net, [2, 3], Behaviour::Down);
    net.start_catch_up();
    until_read(&members[0], &members[1]).await;
    assert!(keeps(&members[0], id) && !has_signed(&members[0], id));
    members[2].behave(Behaviour::Honest);
    eventually(async || has_signed(&members[0], id)).await;
}

#[tokio::test]
async fn an_heir_signs_under_a_certificate_that_an_old_member_has_kept() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let id = pay(&alice, to(&bob, "25")).await.id;
    net.start_catch_up();
    eventually(async || keeps(&net.members()[1], id)).await;
    change_policy(&net).await;
    // One log is gone and another is empty, so the heirs find only two receipts.
    net.members()[3].behave(Behaviour::Down);
    net.members()[0].behave(Behaviour::ForgeLog([].into()));

    crate::committee::change(&net, 4).await;
    assert_eq!(synced(&restored(&net, &bob).await.unwrap()).await, "25.00");
}

#[tokio::test]
async fn v25_an_heir_fetches_each_request_from_one_log_only() {
    let net = scripted_devnet().await;
    let transfers = Factory::newest(net.network().file()).many(5).unwrap();
    for member in net.members() {
        submit_all(&**member, &transfers).await;
    }
    behave(&net, 1..4, Behaviour::Down);
    net.appoint(1).unwrap();
    net.start_duties(false);
    let heir = net.all_members().remove(4);
    let read = async || {
        Vec::from_iter(
            heir.handover()
                .await
                .unwrap()
                .old_logs
                .iter()
                .map(|log| log.read),
        )
    };
    eventually(async || read().await == [5, 0, 0, 0]).await;
    behave(&net, 1..4, Behaviour::WithholdContents);
    eventually(async || read().await == [5; 4]).await;
    assert_eq!(heir.validator().log_end().unwrap().position, 5);
}
