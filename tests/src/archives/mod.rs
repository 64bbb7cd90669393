//! Validators whose old log entries are in an archive.

mod bucket;
mod fake_bucket;
mod processes;
mod upkeep;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use paxpay_protocol::{Certificate, Cursor, Refusal, Search, Submission};
use paxpay_rpc::Link;
use paxpay_sdk::ErrorKind;
use paxpay_sdk::pool::{ChainAddress, WithdrawalOrder};
use paxpay_testkit::{Devnet, Factory, Member};
use paxpay_validator::{Archive, SEGMENT_ENTRIES, Segments};

use crate::support::*;

const SEGMENT: usize = SEGMENT_ENTRIES as usize;

#[derive(Default)]
struct Shelf {
    objects: Mutex<HashMap<String, Vec<u8>>>,
    is_down: AtomicBool,
    /// It says that it has stored what it is given, and keeps only half.
    is_lossy: AtomicBool,
}

impl Archive for Shelf {
    fn put(&self, name: &str, mut bytes: Vec<u8>) -> Result<(), String> {
        if self.is_lossy.load(Ordering::Relaxed) {
            bytes.truncate(bytes.len() / 2);
        }
        self.objects.lock().insert(name.into(), bytes);
        Ok(())
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err("it is down".into());
        }
        Ok(self.objects.lock().get(name).cloned())
    }
}

async fn lone_validator() -> (Devnet, Arc<Member>) {
    let builder = builder().blueprint(|blueprint| blueprint.validators = 1);
    let net = builder
        .settings(|settings| settings.timeout(SHORT_TIMEOUT))
        .start()
        .await
        .unwrap();
    let validator = net.members()[0].clone();
    (net, validator)
}

/// Adds strangers' transfers until the log ends with a whole segment.
async fn fill_segment(net: &Devnet, validator: &Member) {
    let length = validator.status().await.unwrap().log_length as usize;
    let strangers = Factory::newest(net.network().file()).many(SEGMENT - length % SEGMENT);
    submit_all(validator, &strangers.unwrap()).await;
}

async fn archive_all(net: &Devnet, validator: &Member, shelf: &Arc<Shelf>) {
    validator.archive_into(shelf.clone(), 0).unwrap();
    net.start_duties(false);
    let due = validator.status().await.unwrap().log_length / SEGMENT_ENTRIES;
    eventually(async || Segments::count_in(&*validator.store()).unwrap() == due).await;
}

fn stored_bytes(validator: &Member) -> usize {
    let mut bytes = 0;
    let mut count = |(_, key): (_, Vec<u8>), value: Vec<u8>| {
        bytes += 1 + key.len() + value.len();
        Ok(())
    };
    validator.store().for_each(&mut count).unwrap();
    bytes
}

fn certified(validator: &Member, submission: &Submission) -> Submission {
    let receipt = validator.forged_entry(submission).unwrap().answer.receipt;
    Submission {
        certificate: Some(Certificate([(0, receipt)].into())),
        ..submission.clone()
    }
}

#[tokio::test]
async fn the_store_keeps_little_of_an_old_transfer_and_every_reader_sees_the_same() {
    let (net, validator) = lone_validator().await;
    let (alice, bob) = alice_and_bob(&net).await;
    let request = bob.direct_request(None, None).unwrap();
    pay(&alice, request.payment(Some(amount("10"))).unwrap()).await;
    fill_segment(&net, &validator).await;
    let log = whole_log(&*validator).await;
    let history = restored(&net, &alice).await.unwrap().history().unwrap();
    let start = validator.seek_log(0).await.unwrap();
    let whole_size = stored_bytes(&validator);

    archive_all(&net, &validator, &Arc::default()).await;
    let size = stored_bytes(&validator);
    assert!(
        size <= 400 * SEGMENT && whole_size > 2000 * SEGMENT,
        "{size} of {whole_size}"
    );
    assert_eq!(whole_log(&*validator).await, log);
    assert_eq!(validator.seek_log(0).await.unwrap(), start);
    assert_eq!(
        validator.seek_log(u64::MAX).await.unwrap().position,
        SEGMENT_ENTRIES
    );
    let again = restored(&net, &alice).await.unwrap();
    assert_eq!(
        serde_json::json!(again.history().unwrap()),
        serde_json::json!(history)
    );
    assert_eq!(bob.look_up(&request).await.unwrap().len(), 1);
    pay(&again, to(&bob, "90")).await;
}

#[tokio::test]
async fn the_step_needs_no_archive_for_a_repeat_a_rival_or_a_late_certificate() {
    let (net, validator) = lone_validator().await;
    let factory = Factory::newest(net.network().file());
    let (contenders, plain) = (rivals(&factory, 2), factory.many(2).unwrap());
    let (loser, winner) = (&contenders[0], &contenders[1].1);
    submit_all(&*validator, &[loser.1.clone(), plain[1].clone()]).await;
    let answer = validator.submit(plain[0].clone()).await.unwrap();
    fill_segment(&net, &validator).await;
    validator
        .submit(certified(&validator, &plain[1]))
        .await
        .unwrap();
    let shelf = Arc::<Shelf>::default();
    archive_all(&net, &validator, &shelf).await;
    shelf.is_down.store(true, Ordering::Relaxed);
    validator.restart().unwrap();

    assert_eq!(validator.submit(plain[0].clone()).await.unwrap(), answer);
    assert_locked(&*validator, &plain).await;
    // A second message under a base that has been signed would let anyone forge coins.
    let mut other_coins = plain[0].clone();
    other_coins.request.blinded.swap(0, 1);
    assert!(
        validator
            .submit(other_coins)
            .await
            .unwrap()
            .shares
            .is_empty()
    );
    assert_eq!(
        validator
            .submit(certified(&validator, &plain[0]))
            .await
            .unwrap(),
        answer
    );
    for submission in &plain {
        let found = validator
            .find_entries(Search::Id(id_of(submission, net.network().file())))
            .await;
        assert!(found.unwrap()[0].entry.submission.certificate.is_some());
    }

    let mut other_spend = factory.plan(paxpay_protocol::Shape::Standard);
    other_spend.inputs[0] = loser.0.inputs[0];
    let other_spend = factory.submission(&other_spend).unwrap().1;
    assert!(matches!(
        refusal(validator.submit(other_spend.clone()).await),
        Refusal::Locked { .. }
    ));
    validator
        .submit(certified(&validator, winner))
        .await
        .unwrap();
    validator.submit(other_spend).await.unwrap();
    assert_locked(&*validator, std::slice::from_ref(winner)).await;
}

#[tokio::test]
async fn an_archive_that_is_lossy_down_or_damaged_loses_nothing_and_stops_no_payment() {
    let (net, validator) = lone_validator().await;
    let (alice, bob) = alice_and_bob(&net).await;
    fill_segment(&net, &validator).await;
    alice.sync().await.unwrap();
    let (log, shelf) = (whole_log(&*validator).await, Arc::<Shelf>::default());
    shelf.is_lossy.store(true, Ordering::Relaxed);
    validator.archive_into(shelf.clone(), 0).unwrap();
    net.start_duties(false);
    eventually(async || !shelf.objects.lock().is_empty()).await;
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(Segments::count_in(&*validator.store()).unwrap(), 0);

    shelf.is_lossy.store(false, Ordering::Relaxed);
    archive_all(&net, &validator, &shelf).await;
    let flip_a_bit = || {
        shelf
            .objects
            .lock()
            .values_mut()
            .for_each(|bytes| bytes[1000] ^= 1)
    };
    let flip_the_switch = || _ = shelf.is_down.fetch_not(Ordering::Relaxed);
    for (toggle, cause) in [
        (&flip_a_bit as &dyn Fn(), "is damaged"),
        (&flip_the_switch, "cannot be read"),
    ] {
        toggle();
        validator.restart().unwrap();
        let error = validator
            .read_log(Cursor::default())
            .await
            .unwrap_err()
            .to_string();
        assert!(error.ends_with(&format!("its archive {cause}")), "{error}");
        failure(restored(&net, &bob).await, ErrorKind::Unavailable);
        pay(&alice, to(&bob, "1")).await;
        let trouble = validator.status().await.unwrap().trouble.unwrap();
        assert!(trouble.starts_with("its archive"), "{trouble}");
        toggle();
    }
    assert_eq!(whole_log(&*validator).await[..SEGMENT], log);
    assert_eq!(synced(&bob).await, "3.00");
}

#[tokio::test]
async fn a_committee_hands_over_from_its_archive() {
    let (net, validator) = lone_validator().await;
    let (alice, _) = alice_and_bob(&net).await;
    fill_segment(&net, &validator).await;
    archive_all(&net, &validator, &Arc::default()).await;
    crate::committee::change(&net, 1).await;
    assert_eq!(
        synced(&restored(&net, &alice).await.unwrap()).await,
        "100.00"
    );
}

#[tokio::test]
async fn one_call_for_consents_reads_two_segments_and_a_relayer_asks_again_for_the_rest() {
    let pooled = builder()
        .pooled()
        .blueprint(|blueprint| blueprint.validators = 1);
    let net = pooled.start().await.unwrap();
    let (validator, mut ids) = (&net.members()[0], Vec::new());
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    for _ in 0..3 {
        let order = WithdrawalOrder::new(amount("1"), ChainAddress([0xa1; 20]));
        ids.push(alice.withdraw(order).await.unwrap().id);
        fill_segment(&net, validator).await;
    }
    archive_all(&net, validator, &Arc::default()).await;

    let given = validator.consents(ids.clone()).await.unwrap().to_requests;
    let has_consent = Vec::from_iter(ids.iter().map(|id| given.contains_key(id)));
    assert_eq!(has_consent, [false, true, true]);
    let due = net.pool().unwrap().due(amount("0")).await.unwrap();
    assert_eq!(due.iter().filter(|due| due.call.is_some()).count(), 3);
}
