//! A wallet reads four logs of other people's transfers, from their protobuf bytes on.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use paxpay_bench::{cpu_time, peak_memory_mb, reset_peak_memory};
use paxpay_protocol::{Cursor, LogEntry, LogPage};
use paxpay_rpc::{Link, v2};
use paxpay_sdk::Wallet;
use paxpay_testkit::{Behaviour, Devnet, Factory};
use prost::Message;

fn x25519_microseconds() -> f64 {
    let secret = rand::random();
    let mut point = x25519_dalek::X25519_BASEPOINT_BYTES;
    let started = Instant::now();
    for _ in 0..20_000 {
        point = black_box(x25519_dalek::x25519(secret, point));
    }
    started.elapsed().as_secs_f64() * 1e6 / 20_000.0
}

/// A log of `length` copies of one page's entries, each with an ephemeral key of its own.
fn long_log(page_bytes: Arc<Vec<u8>>, length: u64) -> Behaviour {
    Behaviour::EditLog(Arc::new(move |cursor, page| {
        *page = v2::LogPage::decode(&page_bytes[..])
            .unwrap()
            .try_into()
            .unwrap();
        page.entries.truncate((length - cursor.position) as usize);
        for (position, entry) in (cursor.position..).zip(&mut page.entries) {
            entry.submission.request.body.notes[0].0[..8].copy_from_slice(&position.to_le_bytes());
        }
        page.next = Cursor {
            incarnation: 0,
            position: cursor.position + page.entries.len() as u64,
        };
        page.more = page.next.position < length;
    }))
}

pub async fn run() {
    let start = || Devnet::builder().without_catch_up().start();
    let (net, source) = (start().await.unwrap(), start().await.unwrap());
    let submission = Factory::newest(source.network().file())
        .many(1)
        .unwrap()
        .remove(0);
    let entry = LogEntry {
        answer: source.members()[0]
            .submit(submission.clone())
            .await
            .unwrap(),
        submission,
    };
    let page = LogPage {
        entries: vec![entry; LogPage::MAX_ENTRIES],
        next: Cursor::default(),
        more: true,
        policy_epoch: 0,
        network_version: 1,
    };
    let page_bytes = Arc::new(v2::LogPage::from(page).encode_to_vec());
    for length in [10_000, 100_000] {
        net.members()
            .iter()
            .for_each(|member| member.behave(long_log(page_bytes.clone(), length)));
        let (wallet, _) = Wallet::create(net.new_path(), net.network(), "bench")
            .await
            .unwrap();
        reset_peak_memory();
        let before = cpu_time(std::process::id()).unwrap();
        assert!(wallet.sync().await.unwrap().faults.is_empty());
        let each =
            (cpu_time(std::process::id()).unwrap() - before).as_secs_f64() * 1e6 / length as f64;
        let memory = peak_memory_mb(std::process::id()).unwrap();
        let unit = x25519_microseconds();
        println!(
            "scan of {length:>6} transfers: {each:.0} us of CPU each, {:.2} times X25519's \
             {unit:.0} us; peak {memory} MB",
            each / unit
        );
    }
}
