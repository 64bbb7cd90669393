//! Reaching PostgreSQL: through a pooler, over TLS, and past a replica that has frozen.

use paxpay_testkit::{Pooler, configure};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::running::*;
use crate::support::*;

fn set_store(live: &Live, url: &str) {
    configure(&live.shell.path(config(0)), "store", format!("{url:?}")).unwrap();
}

#[tokio::test]
async fn v13_a_validator_works_through_pgbouncer_in_transaction_mode() {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let server = live.postgres.as_ref().unwrap();
    let pooler = Pooler::start(server).unwrap();
    set_store(
        &live,
        &server.new_database().unwrap().replace(
            &format!(":{}/", server.port()),
            &format!(":{}/", pooler.port()),
        ),
    );
    succeeded(&mut live.node(0, "init")).await;
    live.cluster.restart(0).await.unwrap();
    let spent = transfers(&live, 200);
    submit_all(&*live.client(0), &spent).await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
}

pub fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut terms = CertificateParams::default();
    terms.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    terms.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(terms, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
async fn v13_sslmode_sslrootcert_and_hostaddr_work_as_libpq_documents_them() {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    live.cluster.kill(0).await.unwrap();
    let (ours, key) = (authority("ours"), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["db.invalid".into()])
        .unwrap()
        .signed_by(&key, &ours)
        .unwrap();
    live.postgres
        .as_mut()
        .unwrap()
        .serve_tls(&(certificate.pem() + &key.serialize_pem()))
        .unwrap();
    std::fs::write(live.cluster.home(0).join("ours.pem"), ours.pem()).unwrap();
    std::fs::write(
        live.cluster.home(0).join("theirs.pem"),
        authority("theirs").pem(),
    )
    .unwrap();

    let url = live.store(0);
    for (host, query, outcome) in [
        (
            "db.invalid",
            "sslmode=verify-full&sslrootcert=ours.pem",
            "initialised already",
        ),
        (
            "other.invalid",
            "sslmode=verify-full&sslrootcert=ours.pem",
            "not valid for name",
        ),
        (
            "other.invalid",
            "sslmode=verify-ca&sslrootcert=ours.pem",
            "initialised already",
        ),
        (
            "other.invalid",
            "sslmode=verify-ca&sslrootcert=theirs.pem",
            "UnknownIssuer",
        ),
        (
            "other.invalid",
            "sslmode=require&sslrootcert=theirs.pem",
            "UnknownIssuer",
        ),
        ("db.invalid", "sslrootcert=system", "certificate"),
        (
            "db.invalid",
            "sslmode=verify-full&sslrootcert=none.pem",
            "cannot read",
        ),
    ] {
        set_store(
            &live,
            &format!(
                "{}?hostaddr=127.0.0.1&{query}",
                url.replace("127.0.0.1", host)
            ),
        );
        let error = live.node_error(0, "init").await;
        assert!(error.contains(outcome), "{host} {query}: {error}");
    }
}

/// A message of PostgreSQL's protocol: its kind, its length, and its body.
fn message(kind: &[u8], body: &[u8]) -> Vec<u8> {
    [kind, &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

#[tokio::test]
async fn v10_a_replica_that_freezes_in_the_middle_of_its_write_does_not_stop_the_others() {
    let live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let (server, url) = (live.postgres.as_ref().unwrap(), live.store(0));
    let database = url.rsplit('/').next().unwrap();
    let take_turn = "SET idle_in_transaction_session_timeout = '10s'; BEGIN; SELECT FROM \
                     paxpay_turn FOR UPDATE\0";
    let up_to_the_freeze = [
        message(
            b"",
            format!("\0\x03\0\0user\0paxpay\0database\0{database}\0\0").as_bytes(),
        ),
        message(b"Q", take_turn.as_bytes()),
        message(b"P", b"\0SELECT 'frozen', $1::bytea\0\0\0"),
        // The first bytes of the statement's long argument.
        message(b"B", &[0; 100_000])[..1000].to_vec(),
    ];
    let mut frozen = TcpStream::connect(("127.0.0.1", server.port()))
        .await
        .unwrap();
    frozen.write_all(&up_to_the_freeze.concat()).await.unwrap();
    let sessions = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT ''frozen%' AND \
                    state = 'active'";
    eventually(async || server.query(sessions).unwrap() == "1").await;

    live.client(0)
        .submit(transfers(&live, 1).remove(0))
        .await
        .unwrap();
    assert_eq!(server.query(sessions).unwrap(), "0");
}
