//! A real validator process whose archive lacks segments.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use paxpay_protocol::{Certificate, Cursor, LogEntry, Submission};
use paxpay_rpc::fetch_certificates;
use paxpay_testkit::configure;
use paxpay_validator::{SEGMENT_ENTRIES, read_backup};

use crate::running::*;
use crate::support::*;

const SEGMENT: usize = SEGMENT_ENTRIES as usize;

/// The first validator's archived files of one kind, the oldest first.
fn files(live: &Live, kind: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(live.cluster.home(0).join("archive"))
        .into_iter()
        .flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == kind));
    files.sort_by_key(|file| file.metadata().unwrap().modified().unwrap());
    files
}

async fn problem(live: &Live) -> String {
    let status = live.status().await;
    status["validators"][0]["problem"]
        .as_str()
        .unwrap_or_default()
        .into()
}

/// A regulated network whose first validator has archived its whole log, of two segments. The first request's
/// certificate is logged in the second segment.
async fn archived() -> (Live, Vec<Submission>) {
    let mut live = Live::start(true, 4).await;
    let spent = transfers(&live, 2 * SEGMENT - 1);
    let mut certificate = Certificate::default();
    for validator in 0..3 {
        let answer = live
            .client(validator)
            .submit(spent[0].clone())
            .await
            .unwrap();
        certificate.0.insert(validator as u16, answer.receipt);
    }
    submit_all(&*live.client(0), &spent[..SEGMENT + 1]).await;
    let certified = Submission {
        certificate: Some(certificate),
        ..spent[0].clone()
    };
    live.client(0).submit(certified).await.unwrap();
    submit_all(&*live.client(0), &spent).await;
    configure(&live.shell.path(config(0)), "archive", "'archive'").unwrap();
    configure(&live.shell.path(config(0)), "keep_entries", 0).unwrap();
    live.cluster.restart(0).await.unwrap();
    eventually(async || {
        let output = live.node(0, "check-archive").output().await.unwrap();
        files(&live, "segment").len() == 2 && !text(&output).starts_with("All 1 ")
    })
    .await;
    (live, spent)
}

/// Runs the first validator, which must stop by itself.
async fn refused_start(live: &Live) -> String {
    let mut process = live.node(0, "run").stderr(Stdio::piped()).spawn().unwrap();
    eventually(async || process.try_wait().unwrap().is_some()).await;
    text(&process.wait_with_output().await.unwrap())
}

#[tokio::test]
async fn v22_a_mistyped_archive_is_refused_and_a_hole_shows_in_the_validators_health() {
    let (mut live, _) = archived().await;
    live.cluster.kill(0).await.unwrap();
    configure(&live.shell.path(config(0)), "archive", "'archvie'").unwrap();
    let refused = refused_start(&live).await;
    assert!(
        refused.contains("is missing") && refused.contains("mend-archive"),
        "{refused}"
    );
    assert!(!live.cluster.home(0).join("archvie").exists());

    configure(&live.shell.path(config(0)), "archive", "'archive'").unwrap();
    let (oldest, aside) = (files(&live, "segment").remove(0), live.shell.path("aside"));
    fs::rename(&oldest, &aside).unwrap();
    live.cluster.restart(0).await.unwrap();
    eventually(async || problem(&live).await.contains("archive")).await;
    fs::rename(&aside, &oldest).unwrap();
    eventually(async || problem(&live).await.is_empty()).await;
}

#[tokio::test]
async fn v22_lost_segments_are_mended_from_the_peers_and_the_store_keeps_little_of_each_transfer() {
    let (mut live, spent) = archived().await;
    let check = async |live: &Live| text(&live.node(0, "check-archive").output().await.unwrap());
    eventually(async || check(&live).await.starts_with("All 4 segments")).await;
    super::processes::until_all_read(&live, &[0, 1, 2, 3]).await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    let (mut backup, mut bytes) = (fs::File::open(live.shell.path("backup")).unwrap(), 0);
    read_backup(&mut backup, &mut |(_, key), value| {
        bytes += 1 + key.len() + value.len();
        Ok(())
    })
    .unwrap();
    println!("{} bytes for each archived transfer", bytes / spent.len());
    assert!(bytes < 400 * spent.len(), "{bytes}");

    let answers = async |live: &Live| {
        let answer_in = |entry: LogEntry| {
            (
                id_of(&entry.submission, live.network.file()),
                entry.answer.shares,
            )
        };
        Vec::from_iter(whole_log(&*live.client(0)).await.into_iter().map(answer_in))
    };
    let incarnation = async |live: &Live| {
        live.client(0)
            .read_log(Cursor::default())
            .await
            .unwrap()
            .next
            .incarnation
    };
    let (before, first_incarnation) = (answers(&live).await, incarnation(&live).await);
    let [first, second] = files(&live, "segment").try_into().unwrap();

    live.cluster.kill(0).await.unwrap();
    fs::write(second, "damaged").unwrap();
    files(&live, "certificates")
        .iter()
        .for_each(|file| fs::remove_file(file).unwrap());
    assert!(refused_start(&live).await.contains("mend-archive"));
    assert!(
        text(&live.node(0, "mend-archive").output().await.unwrap()).starts_with("Mended 3 of 4")
    );
    live.cluster.restart(0).await.unwrap();
    assert_eq!(
        (answers(&live).await, incarnation(&live).await),
        (before.clone(), first_incarnation)
    );
    let ids: Vec<_> = before[..SEGMENT].iter().map(|(id, _)| *id).collect();
    assert_eq!(
        fetch_certificates(&*live.client(0), &ids)
            .await
            .unwrap()
            .len(),
        SEGMENT
    );

    // The index names only the later of the first request's two positions, so this log is another.
    live.cluster.kill(0).await.unwrap();
    fs::remove_file(first).unwrap();
    succeeded(&mut live.node(0, "mend-archive")).await;
    live.cluster.restart(0).await.unwrap();
    assert_ne!(incarnation(&live).await, first_incarnation);
    assert_eq!(
        BTreeSet::from_iter(answers(&live).await),
        BTreeSet::from_iter(before)
    );
    assert!(check(&live).await.starts_with("All 4 segments"));
    assert_eq!(problem(&live).await, "");
    assert_locked(&*live.client(0), &spent).await;
}
