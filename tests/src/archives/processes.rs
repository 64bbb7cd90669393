//! Real validator processes with an archive in a folder or a bucket.

use std::fs;
use std::process::Stdio;

use paxpay_protocol::Cursor;
use paxpay_testkit::configure;

use super::SEGMENT;
use super::bucket::Bucket;
use crate::running::*;
use crate::support::*;

on_both_stores!(a_kill_at_any_step_of_archiving_loses_nothing_and_every_command_knows_the_archive);

fn set(live: &Live, key: &str, value: &str) {
    configure(&live.shell.path(config(0)), key, value).unwrap();
}

async fn printed(command: &mut tokio::process::Command) -> String {
    text(&command.output().await.unwrap())
}

async fn a_kill_at_any_step_of_archiving_loses_nothing_and_every_command_knows_the_archive(
    store: Store,
) {
    let mut live = Live::on(store, &blueprint(false, 1)).await;
    let spent = transfers(&live, 2 * SEGMENT + 10);
    submit_all(&*live.client(0), &spent).await;
    let log = whole_log(&*live.client(0)).await;
    live.cluster.kill(0).await.unwrap();
    let without_archive = fs::read_to_string(live.shell.path(config(0))).unwrap();
    set(&live, "archive", "'old'");
    set(&live, "keep_entries", "10");

    // Each run is killed one change to a file later than the last, until both segments are archived.
    live.shell.compile_killer().await;
    let is_done = async || {
        printed(&mut live.node(0, "check-archive"))
            .await
            .starts_with("All 2 segments")
    };
    let mut step = 0;
    while !is_done().await {
        step += 1;
        let mut run = live.node(0, "run");
        run.env("LD_PRELOAD", live.shell.path("kill_at.so"))
            .env("KILL_AT", step.to_string());
        let mut process = run.stderr(Stdio::null()).spawn().unwrap();
        eventually(async || process.try_wait().unwrap().is_some() || is_done().await).await;
        drop(process.kill().await);
    }
    assert!(step > 2);
    live.cluster.restart(0).await.unwrap();
    assert_eq!(whole_log(&*live.client(0)).await, log);
    assert_locked(&*live.client(0), &spent).await;
    assert!(
        printed(&mut live.node(0, "backup --out backup"))
            .await
            .contains("refers to 2 segments")
    );
    live.cluster.kill(0).await.unwrap();

    let home = live.cluster.home(0);
    fs::write(home.join("bare.toml"), &without_archive).unwrap();
    let mut bare = live
        .shell
        .program("paxpay-validator", "run --config net/validator-1/bare.toml");
    assert!(printed(&mut bare).await.contains("set `archive`"));
    configure(&home.join("bare.toml"), "store", "'moved'").unwrap();
    let migrate = "migrate --to net/validator-1/bare.toml";
    assert!(
        live.node_error(0, migrate)
            .await
            .contains("Nothing was migrated")
    );
    configure(&home.join("bare.toml"), "archive", "'old'").unwrap();
    succeeded(&mut live.node(0, migrate)).await;

    set(&live, "store", "'restored'");
    for command in ["restore backup", "recover"] {
        succeeded(&mut live.node(0, command)).await;
    }
    live.cluster.restart(0).await.unwrap();
    assert_eq!(whole_log(&*live.client(0)).await, log);
    let files = fs::read_dir(home.join("old"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let segment = files
        .into_iter()
        .find(|path| path.extension().unwrap() == "segment")
        .unwrap();
    fs::write(&segment, "").unwrap();
    let name = segment.file_name().unwrap().to_str().unwrap();
    assert!(
        live.node_error(0, "check-archive")
            .await
            .contains(&format!("damaged: {name}"))
    );
}

#[tokio::test]
async fn a_seaweedfs_bucket_serves_the_log_and_while_it_is_down_payments_go_on() {
    let (mut live, mut bucket) = tokio::join!(Live::start(false, 1), Bucket::start());
    let (spent, environment) = (transfers(&live, 2 * SEGMENT), bucket.environment());
    live.cluster.kill(0).await.unwrap();
    set(&live, "archive", "'s3://paxpay/first'");
    set(&live, "keep_entries", "0");
    let node = |command| {
        let mut node = live.node(0, command);
        node.envs(environment.clone());
        node
    };
    let until_archived = async |count| {
        let all = format!("All {count} segments");
        eventually(async || printed(&mut node("check-archive")).await.starts_with(&all)).await
    };
    let _process = node("run").stderr(Stdio::null()).spawn().unwrap();
    let validator = live.client(0);
    eventually(async || validator.status().await.is_ok()).await;
    submit_all(&*validator, &spent[..SEGMENT]).await;
    until_archived(1).await;

    bucket.kill().await;
    submit_all(&*validator, &spent[SEGMENT..]).await;
    assert_locked(&*validator, &spent).await;
    assert!(
        validator
            .read_log(Cursor::default())
            .await
            .unwrap_err()
            .to_string()
            .contains("archive cannot be read")
    );
    bucket.resume().await;
    until_archived(2).await;
    let logged = whole_log(&*validator).await;
    assert!(
        logged.len() == spent.len() && logged.iter().all(|entry| spent.contains(&entry.submission))
    );
}
