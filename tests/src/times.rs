//! The times that validators put on their logs, and restoring from a date.

use std::sync::Arc;

use paxpay_protocol::{Bytes, Certificate, Cursor, Purpose, Submission, encode};
use paxpay_sdk::{Date, ErrorKind, Result, Wallet};
use paxpay_testkit::{Behaviour, Devnet, Factory, dev_keys};
use paxpay_validator::{Changes, MemoryStore, Reader, Store, Table, Validator};

use crate::reading::{log_strangers, positions, traced};
use crate::support::*;

const DAY: i64 = 24 * 3600;

/// The Unix time of noon on 10 June 2021.
const JUNE_10: i64 = 1_623_326_400;

fn set_clocks(net: &Devnet, times: [i64; 4]) {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    for (member, time) in net.members().iter().zip(times) {
        member.shift_clock(time - now);
    }
}

fn last_day(wallet: &Wallet) -> String {
    wallet.history().unwrap().pop().unwrap().time[..10].into()
}

#[tokio::test]
async fn a_payment_has_the_validators_time_whatever_one_clock_says_and_a_restore_keeps_it() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    for wrong in [1, JUNE_10 + 9000 * DAY] {
        set_clocks(&net, [wrong, JUNE_10, JUNE_10, JUNE_10]);
        let sent = pay(&alice, to(&bob, "1")).await;
        alice.flush().await;
        set_clocks(&net, [JUNE_10 + 5 * DAY; 4]);
        bob.receive(&sent.token.unwrap()).await.unwrap();
        assert!(*last_day(&bob) > *"2025");
        bob.sync().await.unwrap();
        assert_eq!(last_day(&bob), "2021-06-10");
        assert_eq!(last_day(&restored(&net, &bob).await.unwrap()), "2021-06-10");
    }
    // A scripted log has no times, as one of the first release has none.
    behave(&net, [0], Behaviour::EditLog(Arc::new(|_, _| {})));
    assert_eq!(last_day(&restored(&net, &bob).await.unwrap()), "2021-06-10");
}

#[tokio::test]
async fn a_restore_from_a_date_skips_what_is_older_and_an_earlier_date_mends_a_late_one() {
    let net = builder().without_catch_up().start().await.unwrap();
    set_clocks(&net, [JUNE_10 - 2 * DAY; 4]);
    log_strangers(&net, 70).await;
    set_clocks(&net, [JUNE_10 - DAY; 4]);
    let (alice, bob) = alice_and_bob(&net).await;
    let rent = || to(&bob, "30").key("rent");
    let first = pay(&alice, rent()).await;
    alice.flush().await;
    set_clocks(&net, [JUNE_10 + 10 * DAY; 4]);
    net.fund(&alice, amount("5")).await.unwrap();

    let (settings, trace) = traced(&net);
    let network = paxpay_sdk::Network::from_text(net.network().file().text(), settings);
    let (network, phrase) = (network.await.unwrap(), alice.phrase().unwrap());
    let restore = async |folder: &std::path::Path, date: &str| -> Result<Wallet> {
        Wallet::restore(
            folder,
            &network,
            paxpay_sdk::Restore::from(&phrase).since(date.parse()?),
            PASSPHRASE,
        )
        .await
    };
    let available = |wallet: &Wallet| wallet.balance().unwrap().available.to_string();
    // By the validators' clocks it was created on the 9th, but its owner's time zone may differ.
    let copy = restore(&net.new_path(), "2021-06-10").await.unwrap();
    assert_eq!(
        (available(&copy), positions(&trace)),
        ("75.00".into(), vec![64; 4])
    );
    assert_eq!(pay(&copy, rent()).await.id, first.id);

    let folder = net.new_path();
    assert_eq!(
        available(&restore(&folder, "2021-06-15").await.unwrap()),
        "5.00"
    );
    assert_eq!(
        available(&restore(&folder, "2021-06-01").await.unwrap()),
        "75.00"
    );

    let folder = net.new_path();
    for (date, cause) in [("9999-01-01", "future"), ("10/06/2021", "not a date")] {
        assert!(failure(restore(&folder, date).await, ErrorKind::InvalidInput).contains(cause));
    }
    assert!(!folder.exists() && "2021-02-30".parse::<Date>().is_err());
}

fn stored_bytes(store: &MemoryStore) -> usize {
    let mut bytes = 0;
    let mut count = |_, value: Vec<u8>| {
        bytes += value.len();
        Ok(())
    };
    store.for_each(&mut count).map(|()| bytes).unwrap()
}

#[test]
fn a_late_certificate_is_stored_without_its_request_also_after_an_entry_of_the_first_release() {
    let first = paxpay_sdk::founding::Blueprint::default().for_relation(1);
    let founded = dev_keys::found_with(&first, &first.circuits(), &Default::default());
    let founded = founded.unwrap();
    let (network, key) = (Arc::new(founded.network), &founded.validators[0]);
    let store = Arc::new(MemoryStore::default());
    Validator::initialise(&network, key, &*store, 1).unwrap();
    let at_time = |time: u64| {
        let validator = Validator::open(network.clone(), key, store.clone());
        validator.unwrap().with_clock(move || time)
    };
    let submit = |time, submission: &Submission| {
        let batch = std::slice::from_ref(submission);
        at_time(time)
            .answer(batch, &mut rand::thread_rng())
            .remove(0)
            .unwrap()
    };
    let transfers = Factory::newest(&network).many(2).unwrap();
    let answers = [submit(100, &transfers[0]), submit(200, &transfers[1])];

    // The first entry and the format, as the first release would have stored them.
    let entry = at_time(0)
        .log_page(Cursor::default())
        .unwrap()
        .entries
        .remove(0);
    let mut changes = Changes::from([
        ((Table::Log, vec![0; 8]), Some(encode(&entry))),
        ((Table::Meta, b"format".to_vec()), Some(encode(&1u32))),
    ]);
    store
        .update(&mut |_| Ok(std::mem::take(&mut changes)))
        .unwrap();

    for (transfer, answer) in transfers.iter().zip(answers) {
        let id = id_of(transfer, &network);
        let receipt = |(place, key): (u16, &paxpay_protocol::ValidatorKey)| -> (_, Bytes<64>) {
            (
                place,
                key.signer().sign(Purpose::Receipt, network.id(), &id),
            )
        };
        let certified = Submission {
            request: transfer.request.clone(),
            certificate: Some(Certificate(
                (0..3).zip(&founded.validators).map(receipt).collect(),
            )),
        };
        let before = stored_bytes(&store);
        for _ in 0..2 {
            assert!(submit(300, &certified) == answer);
        }
        // The certificate stands once in the log, and once among those that peers can ask for.
        let certificate_bytes = 4 + 3 * 66;
        assert_eq!(
            stored_bytes(&store) - before,
            1 + 8 + 8 + 2 * certificate_bytes
        );
        let last = at_time(0)
            .log_page(Cursor::default())
            .unwrap()
            .entries
            .pop();
        assert!(last.is_some_and(|entry| (entry.submission, entry.answer) == (certified, answer)));
    }
    assert_eq!(
        store.get(Table::Meta, b"format").unwrap(),
        Some(encode(&3u32))
    );

    let validator = at_time(0);
    let page = validator.stamped_page(paxpay_protocol::Cursor::default(), u64::MAX);
    assert_eq!(page.unwrap().1, [None, Some(200), None, Some(200)]);
    let position_at = |time| validator.cursor_at(time).unwrap().position;
    assert_eq!([50, 200, 201, 300, 301].map(position_at), [0, 0, 2, 2, 4]);
}
