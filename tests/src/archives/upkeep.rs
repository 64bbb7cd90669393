//! What an archive asks of its operator: credentials, certificates, room, and tidiness.

use std::fs;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use paxpay_bench::traffic;
use paxpay_testkit::configure;
use tokio::process::Command;

use super::SEGMENT;
use super::fake_bucket::{FakeBucket, ROLE_KEY};
use crate::running::{Live, Store, blueprint, config, succeeded, text};
use crate::support::eventually;

const KEYS: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "paxpay"),
    ("AWS_SECRET_ACCESS_KEY", "not a secret"),
];

/// A lone validator that is stopped, and that has this many segments to move to `archive`.
async fn about_to_archive(segments: usize, archive: &str) -> Live {
    let mut live = Live::on(Store::RocksDb, &blueprint(false, 1)).await;
    let count = (segments * SEGMENT) as u64;
    traffic(&live.network, count, None).await.unwrap();
    live.cluster.kill(0).await.unwrap();
    let config = live.shell.path(config(0));
    configure(&config, "archive", format!("{archive:?}")).unwrap();
    configure(&config, "keep_entries", 0).unwrap();
    live
}

/// A command with only these variables of a bucket's, whatever the tests were started with.
fn node(live: &Live, arguments: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = live.node(0, arguments);
    for (name, _) in std::env::vars() {
        if name.starts_with("AWS_") || name.starts_with("SSL_CERT_") {
            command.env_remove(name);
        }
    }
    command.env("NO_PROXY", "127.0.0.1");
    command.envs(variables.iter().copied());
    command
}

async fn printed(mut command: Command) -> String {
    text(&command.output().await.unwrap())
}

async fn is_archived(live: &Live, variables: &[(&str, &str)]) -> bool {
    let said = printed(node(live, "check-archive", variables)).await;
    said.starts_with("All ") && !said.starts_with("All 0 ")
}

async fn archive_into(bucket: &FakeBucket, live: &Live, variables: &[(&str, &str)]) {
    let mut run = node(live, "run", variables);
    let _process = run.stderr(Stdio::null()).spawn().unwrap();
    eventually(async || {
        assert_eq!(bucket.seen.lock().puts_without_checksum, 0);
        is_archived(live, variables).await
    })
    .await;
}

#[tokio::test]
async fn v28_a_bucket_with_object_lock_is_reached_over_https_if_its_authority_is_trusted() {
    let (live, bucket) = tokio::join!(about_to_archive(1, "s3://logs/1"), FakeBucket::start());
    fs::write(live.shell.path("authority.pem"), &bucket.authority).unwrap();
    let stranger = crate::postgres_access::authority("a stranger").pem();
    fs::write(live.shell.path("stranger.pem"), stranger).unwrap();
    let trusting = |file| {
        let others = [("AWS_ENDPOINT", &bucket.https[..]), ("SSL_CERT_FILE", file)];
        [KEYS, others].concat()
    };
    archive_into(&bucket, &live, &trusting("authority.pem")).await;
    let said = printed(node(&live, "check-archive", &trusting("stranger.pem"))).await;
    assert!(said.contains("UnknownIssuer"), "{said}");
}

#[tokio::test]
async fn v28_the_metadata_service_gives_the_credentials_if_it_is_configured() {
    let (live, bucket) = tokio::join!(about_to_archive(1, "s3://logs/1"), FakeBucket::start());
    let variables = [
        ("AWS_ENDPOINT", &bucket.http[..]),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_METADATA_ENDPOINT", &bucket.http),
    ];
    archive_into(&bucket, &live, &variables).await;
    let seen = bucket.seen.lock();
    assert!(seen.metadata_calls > 0 && seen.stored_by[0].contains(ROLE_KEY));
}

/// The store has no segment, so no command would make a request even if it were not refused.
#[tokio::test]
async fn v28_missing_credentials_are_named_before_anything_is_asked_or_written() {
    let live = about_to_archive(0, "s3://logs/1").await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    let home = live.cluster.home(0);
    fs::copy(home.join("validator.toml"), home.join("next.toml")).unwrap();
    configure(&home.join("next.toml"), "store", "'next'").unwrap();
    let migrate = "migrate --to net/validator-1/next.toml";
    for command in ["check-archive", "restore backup", migrate, "recover", "run"] {
        let said = printed(node(&live, command, &[])).await;
        let needed = [
            KEYS[0].0,
            "AWS_METADATA_ENDPOINT",
            "/etc/paxpay/environment",
        ];
        assert!(needed.iter().all(|name| said.contains(name)), "{said}");
    }
    let said = printed(node(&live, "check-archive", &KEYS[..1])).await;
    assert!(said.contains("set AWS_SECRET_ACCESS_KEY."), "{said}");
    assert!(!home.join("next").exists());
}

fn bytes_in(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).unwrap().flatten();
    // RocksDB's own diary and settings do not grow with the log.
    let records = files.filter(|file| {
        file.path()
            .extension()
            .is_some_and(|kind| kind == "sst" || kind == "log")
    });
    records
        .flat_map(|file| file.metadata())
        .map(|file| file.len())
        .sum()
}

#[tokio::test]
async fn v28_the_store_shrinks_once_its_log_is_archived() {
    let mut live = about_to_archive(3, "old").await;
    let store = live.cluster.home(0).join("store");
    let before = bytes_in(&store);
    live.cluster.restart(0).await.unwrap();
    eventually(async || is_archived(&live, &[]).await && bytes_in(&store) < before / 2).await;
}

#[tokio::test]
async fn v30_abandoned_drafts_are_removed_and_those_of_other_replicas_are_not() {
    let mut live = about_to_archive(1, "old").await;
    let (folder, hash) = (live.cluster.home(0).join("old"), "ab".repeat(32));
    fs::create_dir(&folder).unwrap();
    let plant = |name: String, age: u64| {
        let file = File::create(folder.join(&name)).unwrap();
        let modified = SystemTime::now() - Duration::from_secs(age);
        file.set_modified(modified).unwrap();
        (folder.join(name), file)
    };
    let abandoned = [
        plant(format!("{hash}.segment#1"), 3600),
        plant(format!("{hash}.segment#draft-ofakilledone"), 0),
    ];
    let kept = [
        plant(format!("{hash}.segment#draft-ofaslowone"), 3600),
        plant(format!("{hash}.segment#2"), 0),
        plant(format!("{hash}.segment"), 3600),
        plant("notes.segment#1".into(), 3600),
    ];
    kept[0].1.lock().unwrap();

    live.cluster.restart(0).await.unwrap();
    eventually(async || is_archived(&live, &[]).await).await;
    assert!(abandoned.iter().all(|(path, _)| !path.exists()));
    assert!(kept.iter().all(|(path, _)| path.exists()));
}

#[tokio::test]
async fn v30_a_restore_with_a_wrong_archive_writes_nothing_and_its_retry_works() {
    let mut live = about_to_archive(1, "old").await;
    live.cluster.restart(0).await.unwrap();
    eventually(async || is_archived(&live, &[]).await).await;
    live.cluster.kill(0).await.unwrap();
    succeeded(&mut live.node(0, "backup --out backup")).await;

    let (home, config) = (live.cluster.home(0), live.shell.path(config(0)));
    configure(&config, "store", "'restored'").unwrap();
    configure(&config, "archive", "'odl'").unwrap();
    let said = live.node_error(0, "restore backup").await;
    assert!(!home.join("restored").exists() && !home.join("odl").exists());
    assert!(said.contains("Nothing was restored"), "{said}");
    configure(&config, "archive", "'old'").unwrap();
    succeeded(&mut live.node(0, "restore backup")).await;
}
