//! A validator on a PostgreSQL primary that has a synchronous standby.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use futures::future::join_all;
use paxpay_protocol::Submission;
use paxpay_testkit::{Postgres, configure};

use crate::running::*;
use crate::support::*;

/// A lone validator that turns to whichever of the two servers can be written to. Also returns the
/// standby, and the URL of the database on the primary.
async fn with_standby() -> (Live, Postgres, String) {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let (primary, url) = (live.postgres.as_ref().unwrap(), live.store(0));
    let standby = primary.start_standby().unwrap();
    let both = format!(":{},127.0.0.1:{}/", primary.port(), standby.port());
    let either =
        url.replace(&format!(":{}/", primary.port()), &both) + "?target_session_attrs=read-write";
    configure(&live.shell.path(config(0)), "store", format!("{either:?}")).unwrap();
    live.cluster.restart(0).await.unwrap();
    (live, standby, url)
}

#[tokio::test(flavor = "multi_thread")]
async fn v9_a_primary_is_killed_under_load_and_its_promoted_standby_has_every_answered_lock() {
    let (mut live, standby, _) = with_standby().await;
    let (load, client) = (transfers(&live, 600), live.client(0));
    let (answered, is_killed) = (AtomicUsize::new(0), AtomicBool::new(false));
    // Each request waits for those a hundred before it, so the load is steady. The last wait for
    // the kill.
    let send = async |(number, request): (usize, &Submission)| {
        eventually(async || {
            is_killed.load(Relaxed) || number < 500.min(answered.load(Relaxed) + 100)
        })
        .await;
        let answer = client.submit(request.clone()).await.ok()?;
        answered.fetch_add(1, Relaxed);
        Some((request.clone(), answer))
    };
    let fail_over = async {
        eventually(async || answered.load(Relaxed) >= 200).await;
        live.postgres.as_mut().unwrap().kill().unwrap();
        standby.promote().unwrap();
        is_killed.store(true, Relaxed);
    };
    let (outcomes, ()) = tokio::join!(join_all(load.iter().enumerate().map(send)), fail_over);

    // A new process has nothing but the promoted standby to go by.
    live.cluster.restart(0).await.unwrap();
    let (client, (spent, answers)): (_, (Vec<_>, Vec<_>)) =
        (live.client(0), outcomes.into_iter().flatten().unzip());
    assert!(spent.len() >= 200);
    assert_locked(&*client, &spent).await;
    let logged: Vec<_> = whole_log(&*client)
        .await
        .into_iter()
        .map(|entry| entry.answer)
        .collect();
    assert!(answers.iter().all(|answer| logged.contains(answer)));
    submit_all(&*client, &load).await;
}

/// Makes the write of a log entry wait for as long as the table `gate` has a row.
const GATE: &str = r"
    CREATE TABLE gate AS SELECT 1;
    CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP;
        RETURN NEW;
    END $$;
    CREATE TRIGGER gate BEFORE INSERT ON paxpay_records FOR EACH ROW
        WHEN (get_byte(NEW.key, 0) = 3) EXECUTE FUNCTION wait_at_gate()";

fn is_waiting(server: &Postgres, event: &str) -> bool {
    server
        .query(&format!(
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event = '{event}'"
        ))
        .unwrap()
        != "0"
}

/// Keeps cancelling every wait for the standby, so that a call ends one way or the other.
async fn cancelling_waits<T>(server: &Postgres, call: impl Future<Output = T>) -> T {
    let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    tokio::select! {
        outcome = call => outcome,
        () = eventually(async || server.query(cancel).is_err()) => panic!("the server has gone"),
    }
}

async fn no_share_leaves_before_the_standby_has_its_lock(restarts_primary: bool) {
    let (mut live, mut standby, url) = with_standby().await;
    let (request, client) = (transfers(&live, 1).remove(0), live.client(0));
    let mut primary = live.postgres.take().unwrap();

    // The standby goes away just before the request's own transaction commits.
    primary.execute(&url, GATE).unwrap();
    let first_try = tokio::spawn({
        let (client, request) = (client.clone(), request.clone());
        async move { client.submit(request).await }
    });
    eventually(async || is_waiting(&primary, "PgSleep")).await;
    standby.kill().unwrap();
    primary
        .execute(&url, "SET synchronous_commit = off; DELETE FROM gate")
        .unwrap();
    eventually(async || is_waiting(&primary, "SyncRep")).await;
    if restarts_primary {
        primary.restart().unwrap();
    }
    assert!(
        cancelling_waits(&primary, first_try)
            .await
            .unwrap()
            .is_err()
    );
    let is_visible = r"SELECT 1 / count(*) FROM paxpay_records WHERE get_byte(key, 0) = 3";
    primary.execute(&url, is_visible).unwrap();

    // Several times, since the first tries may only find connections that the restart has broken.
    for _ in 0..5 {
        assert!(
            cancelling_waits(&primary, client.submit(request.clone()))
                .await
                .is_err()
        );
        assert!(
            cancelling_waits(&primary, client.read_log(Default::default()))
                .await
                .is_err()
        );
    }

    standby.restart().unwrap();
    eventually(async || client.submit(request.clone()).await.is_ok()).await;
    primary.kill().unwrap();
    standby.promote().unwrap();
    eventually(async || {
        client
            .status()
            .await
            .is_ok_and(|status| status.log_length == 1)
    })
    .await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &[request]).await;
}

#[tokio::test]
async fn v9_no_share_leaves_after_a_restart_of_the_primary_until_the_standby_is_back() {
    no_share_leaves_before_the_standby_has_its_lock(true).await;
}

#[tokio::test]
async fn v9_nor_after_a_cancelled_wait() {
    no_share_leaves_before_the_standby_has_its_lock(false).await;
}

#[tokio::test]
async fn v9_a_running_validator_signs_nothing_from_a_database_that_has_gone_back_in_time() {
    let live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let (spent, client) = (transfers(&live, 1), live.client(0));
    live.sql(0, "CREATE TABLE snapshot AS TABLE paxpay_records");
    submit_all(&*client, &spent).await;
    live.sql(
        0,
        "SELECT FROM paxpay_turn FOR UPDATE; DELETE FROM paxpay_records; INSERT INTO \
         paxpay_records TABLE snapshot",
    );
    let error = client
        .submit(spent[0].clone())
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("lost commits"), "{error}");
    eventually(async || live.status().await["healthy"] == false).await;
    assert!(
        live.node_error(0, "run")
            .await
            .contains("signs nothing until")
    );
}
