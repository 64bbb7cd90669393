//! The commands on a machine that lets them down: full disks, damaged files, low limits, stuck
//! neighbours.

use std::process::{Output, Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::running::*;
use crate::support::*;

#[track_caller]
fn assert_fails_with(output: &Output, words: &[&str]) {
    let said = text(output);
    assert!(
        output.status.code() == Some(1) && words.iter().all(|word| said.contains(word)),
        "{output:?}"
    );
    assert!(
        !["panicked", "CREATE TABLE", "SELECT"]
            .iter()
            .any(|noise| said.contains(noise)),
        "{said}"
    );
}

#[tokio::test]
async fn m10_output_that_cannot_be_written_is_an_error_and_a_closed_pipe_is_not() {
    let live = Live::start(false, 1).await;
    for (command, advice) in [
        (
            "paxpay wallet --dir w create --network net/network.toml",
            "Run `phrase`",
        ),
        ("paxpay wallet --dir w phrase", "carried out"),
        ("paxpay wallet --dir w viewing-key --json", "carried out"),
        ("paxpay wallet --dir w history --csv", "carried out"),
        ("paxpay --help", ""),
        ("paxpay-validator tls-key key.pem", "carried out"),
    ] {
        assert_fails_with(
            &live.shell.sh(&format!("{command} > /dev/full")).await,
            &["No space left", advice],
        );
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = live.shell.paxpay("wallet --dir w history");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
        .wait_with_output()
        .await
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[tokio::test]
async fn m11_a_memo_is_no_formula_under_either_separator() {
    let live = Live::start(false, 1).await;
    let alice = live.wallet("alice").await;
    live.mint(&alice, "100").await;
    for memo in ["a;\"=1+1;", "a; +1", "a,\"@x\";\"\"-1", "a;＝1"] {
        pay(&alice, to(&alice, "1").memo(memo)).await;
    }
    alice.sync().await.unwrap();
    let sheet = live
        .shell
        .sh("paxpay wallet --dir alice history --csv")
        .await
        .stdout;
    for separator in *b",;" {
        let rows = csv::ReaderBuilder::new()
            .delimiter(separator)
            .flexible(true)
            .from_reader(&sheet[..])
            .into_records();
        let cells: Vec<String> = rows
            .flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>())
            .collect();
        let is_formula = |cell: &&String| {
            cell.trim_start_matches([' ', '"'])
                .starts_with(['=', '+', '-', '@', '＝'])
                && *cell != "-1.00"
        };
        assert!(cells.len() > 8);
        assert_eq!(cells.iter().find(is_formula), None);
    }
}

#[tokio::test]
async fn w16_a_command_says_whom_it_waits_for_and_then_goes_on() {
    let live = Live::start(false, 1).await;
    live.wallet("w").await.sync().await.unwrap();
    let lock = std::fs::File::open(live.shell.path("w/wallet.lock")).unwrap();
    lock.lock().unwrap();
    let mut waiting = live
        .shell
        .paxpay("wallet --dir w sync")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(waiting.stderr.take().unwrap()).lines();
    let mut notice = String::new();
    eventually(async || {
        said.next_line()
            .await
            .unwrap()
            .map(|line| notice = line)
            .is_some()
    })
    .await;
    assert!(
        notice.contains(&format!(
            "waiting for process {}, which is using this wallet",
            std::process::id()
        )),
        "{notice}"
    );
    lock.unlock().unwrap();
    assert!(waiting.wait().await.unwrap().success());
}

#[tokio::test]
async fn w17_a_large_file_of_junk_is_refused_in_memory_near_its_size() {
    const BYTES: usize = 100 << 20;
    let live = Live::start(true, 1).await;
    let every_byte: Vec<u8> = (128..=255).chain(0..128).collect();
    for (start, unit, cause) in [
        ("", &b"x\r\n"[..], "the rest of the file was not read"),
        ("", b"pax1 ", "the rest of the file was not read"),
        ("[", b"0,", "the rest of the file was not read"),
        ("[[", b"0,", "the JSON is not valid"),
        ("", &every_byte, "line 1 is not text"),
    ] {
        std::fs::write(
            live.shell.path("junk"),
            [start.as_bytes(), &unit.repeat(BYTES / unit.len())].concat(),
        )
        .unwrap();
        let limit = format!(
            "export TOKIO_WORKER_THREADS=1; ulimit -d {}",
            (BYTES + BYTES / 2) >> 10
        );
        assert_fails_with(
            &live
                .shell
                .sh(&format!(
                    "{limit}; paxpay {REGULATOR} sanctions import junk"
                ))
                .await,
            &[cause],
        );
    }
}

#[tokio::test]
async fn w19_each_failure_names_its_cause_and_the_next_step() {
    let live = Live::start(false, 1).await;
    let (shell, wallet) = (&live.shell, live.wallet("w").await);
    live.mint(&wallet, "1").await;
    let no_room = "trap '' XFSZ; ulimit -f 1; paxpay wallet --dir";
    assert_fails_with(
        &shell.sh(&format!("{no_room} w sync")).await,
        &["disk", "try again"],
    );
    assert_fails_with(
        &shell
            .sh(&format!("{no_room} new create --network net/network.toml"))
            .await,
        &["disk", "try again"],
    );

    let file = shell.path("w/wallet.db");
    let whole = std::fs::read(shell.path("w/wallet.db")).unwrap();
    let scrambled = [&whole[..200], &vec![7; whole.len() - 200]].concat();
    for damaged in [
        &[][..],
        b"not a database at all",
        &whole[..5000],
        &scrambled,
    ] {
        std::fs::write(&file, damaged).unwrap();
        assert_fails_with(
            &shell.sh("paxpay wallet --dir w balance").await,
            &["damaged", "phrase"],
        );
        assert_eq!(std::fs::read(&file).unwrap(), damaged);
    }

    assert_fails_with(
        &live.node(0, "recover").output().await.unwrap(),
        &["running validator", "Stop that first"],
    );
    for program in [
        "paxpay wallet --dir w balance".into(),
        format!("paxpay-validator run --config {}", config(0)),
    ] {
        assert_fails_with(
            &shell.sh(&format!("ulimit -n 8; {program}")).await,
            &["only 8 files", "ulimit -n"],
        );
    }
}
